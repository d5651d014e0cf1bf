// One operator: its counts, why it is where it is, and the means to move and scale it.

import { useState } from "preact/hooks";
import { count, number, sentence } from "../../page/format.ts";
import { call, operatorPath } from "../api.ts";
import { delay, percent, rate } from "../format.ts";
import { useAction } from "../hooks.ts";
import { Icon, Notice, Pill, Prose } from "../parts.tsx";
import { href } from "../route.ts";
import { active, type Store, type Topology } from "../store.ts";
import type { Explained, Operator, Placement } from "../types.ts";

const kinds: Record<string, string> = {
  source: "Source",
  script: "Script",
  keyed: "Script with state",
  query: "Query",
  lookup: "Lookup",
  sink: "Sink",
};

/** A large mesh has hundreds of peers that are simply not needed. */
const shortList = 6;

const clones = (op: Operator) => op.kind !== "source" && op.kind !== "sink";

interface Props {
  store: Store;
  topology: Topology;
  name: string;
  explained?: Explained;
}

export function OperatorPanel({ store, topology: { status, rates }, name, explained }: Props) {
  const op = status.operators[name];
  const { run, busy, failure } = useAction();
  const [all, setAll] = useState(false);
  const place = (placement: Placement) =>
    run(async () => {
      await call("PUT", `${operatorPath(status.name, name)}/placement`, placement);
      await store.refresh();
    });

  const steers = store.admin && active(status);
  const isAway = (name: string) => store.peers.some((peer) => peer.name === name && !peer.alive);
  const instanceOn = (peer: string) =>
    active(status) ? op.instances.find((instance) => instance.peer === peer) : undefined;
  const candidates = active(status)
    ? (explained?.peers ?? []).toSorted((a, b) => Number(b.chosen) - Number(a.chosen))
    : [];
  const shown = all ? candidates : candidates.slice(0, Math.max(shortList, op.instances.length + 2));
  const about = [
    kinds[op.kind ?? ""],
    explained?.key && `by ${explained.key}`,
    op.from && `· reads ${op.from.join(", ")}`,
  ];
  const figures = Object.entries({
    In: op.kind !== "source" && number(op.in),
    Out: op.kind !== "sink" && number(op.out),
    Errors: number(op.errors + Number(status.failure?.operator === name)), // the record that it failed on is still to come
    Rejects: op.rejects > 0 && number(op.rejects),
    Late: op.late > 0 && number(op.late),
    Queue: op.queued !== undefined && number(op.queued),
    Buffered: op.buffer && number(op.buffer.records),
    Dropped: op.buffer && number(op.buffer.dropped),
    Latency: active(status) && op.latency && delay(op.latency.median_ms),
    Busy: active(status) && explained && percent(explained.busy),
  }).filter(([, value]) => value);

  return (
    <section id="operator" class="card" aria-labelledby="operator-title" aria-busy={busy}>
      <div class="heading">
        <div>
          <h2 id="operator-title">{name}</h2>
          <p class="muted">{about.filter(Boolean).join(" ")}</p>
        </div>
        {store.admin && (
          <a class="button" href={href("edit", status.name, op.of ?? name)} aria-label={`Edit ${name}`}>
            <Icon name="edit" />
            Edit
          </a>
        )}
      </div>
      {(explained?.query || explained?.does) && <pre>{(explained.query ?? explained.does)?.trim()}</pre>}
      <dl>
        {figures.map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd class="number">{value}</dd>
          </div>
        ))}
      </dl>
      {op.health && (
        <p id="health" class="health">
          <Pill of={op.health} />
          <span>{[op.detail, op.last_error && `Last error: ${op.last_error}`].filter(Boolean).join(". ")}</span>
        </p>
      )}
      {shown.length > 0 && <h3>Where it runs, and why</h3>}
      <ul class="candidates">
        {shown.map(({ peer, rank, fit, eligible, reason }) => {
          const instance = instanceOn(peer);
          return (
            <li key={peer} class={instance ? "chosen" : ""} data-peer={peer}>
              <span>
                <b>{peer}</b> <Prose text={reason} />
                <small class="number">
                  rank {rank.toFixed(2)}
                  {instance && ` · ${rate(rates.flowOn(name, peer))}`}
                  {instance && instance.workers > 0 && ` · ${count(instance.workers, "worker")}`}
                  {instance?.health && ` · ${instance.health}`}
                </small>
              </span>
              {steers && eligible && !isAway(peer) && !(instance && op.instances.length === 1) && (
                <button
                  type="button"
                  class={fit ? "" : "plain unfit"}
                  aria-label={`Move ${name} to ${peer}`}
                  onClick={() => place({ peer })}
                >
                  Move here
                </button>
              )}
            </li>
          );
        })}
      </ul>
      {shown.length < candidates.length && (
        <button type="button" class="plain" onClick={() => setAll(true)}>
          Show all {candidates.length} peers
        </button>
      )}
      {active(status) && status.utility_detail?.why && <p class="muted">{sentence(status.utility_detail.why)}</p>}
      {steers && <Steering op={op} place={place} />}
      <Notice tone="bad" text={failure} />
    </section>
  );
}

function Steering({ op, place }: { op: Operator; place: (placement: Placement) => void }) {
  if (!clones(op) && !op.manual) return null;
  const scale = (event: Event) => {
    event.preventDefault();
    place({ peers: Number(new FormData(event.currentTarget as HTMLFormElement).get("peers")) });
  };
  return (
    <form class="steering" onSubmit={scale}>
      {clones(op) && (
        <>
          <label>
            Run on
            <input
              key={op.instances.length}
              name="peers"
              type="number"
              min="1"
              max="1024"
              required
              defaultValue={String(op.manual?.peers ?? Math.max(op.instances.length, 1))}
            />
            peers
          </label>
          <button id="scale" type="submit">
            Scale
          </button>
        </>
      )}
      {op.manual && (
        <button
          id="auto"
          type="button"
          class="plain"
          title="It is placed by hand, and the controller leaves it alone"
          onClick={() => place({})}
        >
          Back to automatic
        </button>
      )}
    </form>
  );
}
