// One topology: its graph, its charts, and one of its operators in detail.

import { useEffect, useState } from "preact/hooks";
import { list, sentence } from "../../page/format.ts";
import { call, get, repeat, topologyPath } from "../api.ts";
import { percent, span } from "../format.ts";
import { useAction } from "../hooks.ts";
import { Bar, Blank, Dialog, Icon, Notice, Pill, Title } from "../parts.tsx";
import { href } from "../route.ts";
import { active, type Store } from "../store.ts";
import type { Explanation, Status } from "../types.ts";
import { Charts } from "./charts.tsx";
import { Feeds } from "./feeds.tsx";
import { Flow } from "./flow.tsx";
import { OperatorPanel } from "./operator.tsx";

/** It is the costliest thing to ask a supervisor. */
const explainEvery = 2000;

function useExplanation(name: string): Explanation {
  const [explanation, setExplanation] = useState<Explanation>({ operators: [], decisions: [] });
  useEffect(() => {
    const stop = new AbortController();
    // The status says what is wrong if this fails.
    const ask = () => get<Explanation>(`${topologyPath(name)}/explanation`, stop.signal).then(setExplanation, () => {});
    repeat(explainEvery, ask, stop.signal);
    return () => stop.abort();
  }, [name]);
  return explanation;
}

export function TopologyPage({ store, name, operator }: { store: Store; name: string; operator?: string }) {
  const explanation = useExplanation(name);
  const [stopping, setStopping] = useState(false);
  const topology = store.topologies?.get(name);
  if (!store.topologies) return <Notice tone="warn" text={sentence(store.refusal)} />;
  if (!topology) {
    return (
      <Blank title="No such topology">
        <p>
          None is named {name}. <a href="#/">The mesh</a> lists them.
        </p>
      </Blank>
    );
  }

  const { status, hue } = topology;
  const chosen = status.order.find((other) => other === operator) ?? status.order.at(0);
  const explained = new Map(explanation.operators?.map((op) => [op.name, op]));
  return (
    <div class={`topology hue-${hue}`}>
      <div class="heading">
        <div>
          <div class="row">
            <Title>{name}</Title>
            <span id="state" role="status">
              <Pill of={status.state} />
            </span>
          </div>
          <p class="muted">
            {status.supervisor && `Supervised by ${status.supervisor} · `}
            {status.keepers.length > 0 && `kept by ${list(status.keepers)}`}
          </p>
        </div>
        {store.admin && (
          <div class="row">
            {(active(status) || status.state === "failed") && (
              <button id="stop" type="button" onClick={() => setStopping(true)}>
                <Icon name="stop" />
                Stop
              </button>
            )}
            <a id="edit" class="button primary" href={href("edit", name)}>
              <Icon name="edit" />
              Edit
            </a>
          </div>
        )}
      </div>
      <Notice tone={status.state === "failed" ? "bad" : "warn"} text={status.reason} />
      {status.warnings.map((warning) => (
        <Notice key={warning} tone="quiet" text={warning} />
      ))}
      {chosen && (
        <>
          <section id="graph" class="card" aria-label="The graph">
            <Flow topology={topology} explained={explained} chosen={chosen} />
            <Progress {...status} />
          </section>
          {topology.history.points.length > 0 && <Charts topology={topology} decisions={explanation.decisions} />}
          <div class="details">
            <OperatorPanel
              key={chosen}
              store={store}
              topology={topology}
              name={chosen}
              explained={explained.get(chosen)}
            />
            <Feeds status={status} operator={chosen} decisions={explanation.decisions} />
          </div>
        </>
      )}
      {stopping && <Stop store={store} name={name} close={() => setStopping(false)} />}
    </div>
  );
}

function Progress({ progress: { done, total, eta_s } }: Status) {
  if (total === 0) return null;
  return (
    <p class="progress">
      Input read
      <Bar share={done / total} />
      <span class="number">
        {percent(done / total)}
        {eta_s ? ` · ${span(eta_s)} left` : ""}
      </span>
    </p>
  );
}

function Stop({ store, name, close }: { store: Store; name: string; close: () => void }) {
  const { run, busy, failure } = useAction();
  const stop = async () => {
    await call("POST", `${topologyPath(name)}/stop`);
    await store.refresh();
    close();
  };
  return (
    <Dialog title={`Stop ${name}?`} close={close} submit={() => run(stop)}>
      <p>
        Its state and its position are discarded. What its sinks have written stays, until a new deploy starts it over.
      </p>
      <Notice tone="bad" text={failure} />
      <div class="row end">
        <button type="button" onClick={close}>
          Keep it
        </button>
        <button type="submit" class="danger" aria-busy={busy}>
          Stop
        </button>
      </div>
    </Dialog>
  );
}
