// The first screen: the mesh, its topologies, and what has happened lately.

import { count, sentence } from "../../page/format.ts";
import { shelved } from "../edit/shelf.ts";
import { clock, rate } from "../format.ts";
import { useAction, useAnswer, useFeed } from "../hooks.ts";
import { Icon, Notice, Pill, Title } from "../parts.tsx";
import { href } from "../route.ts";
import { active, type Store, type Topology } from "../store.ts";
import { Restore } from "../topology/backup.tsx";
import type { MeshEvent } from "../types.ts";
import { Board } from "./board.tsx";

export function MeshPage({ store }: { store: Store }) {
  const { run, busy, failure } = useAction();
  const { value: draft } = useAnswer(() => shelved(store, ""), []);
  const topologies = [...(store.topologies?.values() ?? [])];
  // A closed tab stays a member for a while.
  const peers = store.peers.filter((peer) => peer.alive || peer.kind === "daemon");
  const alive = peers.filter((peer) => peer.alive);
  const tabs = alive.filter((peer) => peer.kind === "browser").length;
  const facts = [
    count(alive.length - tabs, "daemon"),
    tabs > 0 && count(tabs, "browser"),
    count(
      alive.reduce((cores, peer) => cores + peer.cores, 0),
      "core",
    ),
    alive.length < peers.length && `${peers.length - alive.length} away`,
  ];
  return (
    <>
      <div class="heading">
        <div>
          <Title>Mesh</Title>
          <p class="muted">{facts.filter(Boolean).join(" · ")}</p>
        </div>
        {store.admin && (
          <div class="row" aria-busy={busy}>
            <Restore store={store} run={run} />
            <a id="new" class="button primary" href="#/new">
              <Icon name={draft ? "edit" : "plus"} />
              {draft ? "Go on with the draft" : "New topology"}
            </a>
          </div>
        )}
      </div>
      <Notice tone="warn" text={sentence(store.refusal)} />
      <Notice tone={failure ? "bad" : "quiet"} text={busy ? "Restoring…" : failure} />
      <div class="mesh">
        <section id="topologies" class="card" aria-labelledby="topologies-title">
          <h2 id="topologies-title">Topologies</h2>
          {store.topologies?.size === 0 && (
            <p class="muted">
              None yet. {store.admin ? "Write one here, or run" : "An admin can run"} <code>wlsp2p deploy</code>.
            </p>
          )}
          <ul>
            {topologies
              .toSorted((a, b) => Number(active(b.status)) - Number(active(a.status)))
              .map((topology) => (
                <Summary key={topology.status.name} {...topology} />
              ))}
          </ul>
        </section>
        <Board peers={peers} topologies={topologies.filter(({ status }) => active(status))} />
        <Events />
      </div>
    </>
  );
}

function Summary({ status, rates: { recent: rates }, hue }: Topology) {
  const top = Math.max(...rates, 1) * 1.15;
  const line = rates.map((value, i) => `${(i / (rates.length - 1)) * 100},${24 - (value / top) * 23}`).join(" ");
  const troubled = status.order.find((name) => ["retrying", "failed"].includes(status.operators[name].health ?? ""));
  const remark = troubled
    ? `${troubled} is ${status.operators[troubled].health}`
    : status.rejects > 0
      ? `${count(status.rejects, "record")} set aside`
      : status.bottleneck && `${status.bottleneck} is the bottleneck`;
  return (
    <li>
      <a class={`summary hue-${hue}`} href={href("topology", status.name)}>
        <b>{status.name}</b>
        <Pill of={status.state} />
        {status.state === "running" && rates.length > 1 && (
          <>
            <svg viewBox="0 0 100 24" preserveAspectRatio="none" aria-hidden="true">
              <polygon points={`0,24 ${line} 100,24`} />
              <polyline points={line} />
            </svg>
            <span class="number">{rate(rates.at(-1) ?? 0)}</span>
          </>
        )}
        {(status.reason || remark) && <small>{status.reason || remark}</small>}
      </a>
    </li>
  );
}

function Events() {
  const { rows } = useFeed("/events?follow=true", { keep: 6, replays: true, rowsOf: (event: MeshEvent) => [event] });
  return (
    <section id="events" class="card" aria-labelledby="events-title">
      <h2 id="events-title">Lately</h2>
      <ol>
        {rows.toReversed().map((event) => (
          <li key={event.id}>
            <time>{clock(event.time)}</time>
            <span>
              {event.topology && <b>{event.topology} · </b>}
              {event.text}
            </span>
          </li>
        ))}
      </ol>
    </section>
  );
}
