// One topology: its graph, its charts, and one of its operators in detail.

import { useEffect, useState } from "preact/hooks";
import { count, list, sentence } from "../../page/format.ts";
import { get, repeat, topologyPath } from "../api.ts";
import { withoutFlags } from "../changes.tsx";
import { shelved } from "../edit/shelf.ts";
import { percent, span } from "../format.ts";
import { useAction, useAnswer } from "../hooks.ts";
import { Bar, Blank, Icon, Notice, Pill, Title } from "../parts.tsx";
import { href } from "../route.ts";
import type { Store } from "../store.ts";
import type { Explanation, Status } from "../types.ts";
import { download } from "./backup.tsx";
import { Charts } from "./charts.tsx";
import { Failure } from "./failure.tsx";
import { Feeds } from "./feeds.tsx";
import { Flow } from "./flow.tsx";
import { Lifecycle } from "./lifecycle.tsx";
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
  const { value: draft } = useAnswer(() => shelved(store, name), []);
  const backup = useAction();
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
  const chosen = status.order.find((other) => other === (operator ?? status.failure?.operator)) ?? status.order.at(0);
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
        <div class="row actions">
          <a id="history" class="button plain" href={href("history", name)}>
            History
          </a>
          {store.admin && (
            <>
              <button
                id="backup"
                type="button"
                class="plain"
                aria-busy={backup.busy}
                onClick={() => backup.run(() => download(name))}
              >
                Back up
              </button>
              <Lifecycle store={store} status={status} />
              <a id="edit" class="button primary" href={href("edit", name)}>
                <Icon name="edit" />
                Edit
              </a>
            </>
          )}
        </div>
      </div>
      <Notice tone="bad" text={backup.failure} />
      {status.state === "failed" ? (
        <Failure status={status} admin={store.admin} />
      ) : (
        <Notice tone="warn" text={status.reason} />
      )}
      {draft && store.admin && (
        <p id="waiting" class="notice quiet">
          <Icon name="edit" />
          <span>
            A draft waits in this browser, with changes to {list(Object.keys({ ...draft.changed, ...draft.uploads }))}.{" "}
            <a href={href("edit", name)}>Go on with it</a>
          </span>
        </p>
      )}
      {status.owed > 0 && (
        <Notice
          tone="warn"
          text={`It ${status.draining ? "is delivering" : "keeps"} ${count(status.owed, "record")} that a sink has yet to get.`}
        />
      )}
      {status.warnings.map((warning) => (
        <Notice key={warning} tone="quiet" text={withoutFlags(warning)} />
      ))}
      {chosen && (
        <>
          <section id="graph" class="card" aria-label="The graph">
            <Flow topology={topology} explained={explained} chosen={chosen} />
            <Progress {...status} />
          </section>
          <Charts topology={topology} decisions={explanation.decisions} />
          <div class="details">
            <OperatorPanel
              key={chosen}
              store={store}
              topology={topology}
              name={chosen}
              explained={explained.get(chosen)}
            />
            <Feeds store={store} status={status} operator={chosen} decisions={explanation.decisions} />
          </div>
        </>
      )}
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
