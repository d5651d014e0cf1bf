// What a topology says as it runs. Each list keeps only its latest rows, and shows the newest first.

import { useRef, useState } from "preact/hooks";
import { count, number } from "../../page/format.ts";
import { operatorPath, topologyPath } from "../api.ts";
import { clock } from "../format.ts";
import { useFeed } from "../hooks.ts";
import { Prose, Switch } from "../parts.tsx";
import { active, type Store } from "../store.ts";
import type { Decision, Glimpse, LogLine, Status } from "../types.ts";
import { Rejects } from "./rejects.tsx";
import { Empty, Record, Rows } from "./rows.tsx";
import { KeyStates } from "./state.tsx";

const maxRecords = 40;
const maxLines = 200;
const maxText = 2000;

interface Props {
  store: Store;
  status: Status;
  operator: string;
  decisions: Decision[];
}

export function Feeds({ store, status, operator, decisions }: Props) {
  const [tab, setTab] = useState(status.rejects > 0 ? "Rejects" : status.state === "failed" ? "Logs" : "Sample");
  const [paused, setPaused] = useState(false);
  const choose = (tab: string) => {
    setTab(tab);
    setPaused(false);
  };
  const written = status.operators[operator].of ?? operator;
  const mark = (tab: string) =>
    tab === "Rejects" && status.rejects > 0 && <span class="dot warn" role="img" aria-label="has some" />;
  return (
    <section id="feeds" class="card" aria-label="Records, logs and decisions">
      <div class="heading">
        <Switch
          label="What to show"
          options={["Sample", "State", "Logs", "Rejects", "Decisions"]}
          value={tab}
          set={choose}
          mark={mark}
        />
        {(tab === "Sample" || tab === "Logs") && active(status) && (
          <button id="pause" type="button" class="plain" onClick={() => setPaused(!paused)}>
            {paused ? "Resume" : "Pause"}
          </button>
        )}
      </div>
      {tab === "Sample" && <Samples key={operator} status={status} operator={operator} paused={paused} />}
      {tab === "State" && <KeyStates key={written} store={store} status={status} operator={written} />}
      {tab === "Logs" && <Logs name={status.name} paused={paused} />}
      {tab === "Rejects" && <Rejects store={store} status={status} />}
      {tab === "Decisions" && <Decisions decisions={decisions} />}
    </section>
  );
}

function Samples({ status, operator, paused }: { status: Status; operator: string; paused: boolean }) {
  const { kind, from = [], errors } = status.operators[operator];
  const inputs = status.order.flatMap((name) => status.operators[name].from ?? []);
  const sides = [
    ...inputs.filter((input) => input.startsWith(`${operator}.`)),
    ...(errors > 0 ? [`${operator}.errors`] : []),
  ];
  // A sink has no output, so it shows what it is given.
  const streams = [...new Set(kind === "sink" ? from : [operator, ...sides])];
  const [stream, setStream] = useState(streams[0]);
  if (!active(status)) return <p class="empty">A sample shows only new records, and {status.name} is not running.</p>;
  return (
    <>
      {streams.length > 1 && <Switch label="Stream" options={streams} value={stream} set={setStream} />}
      <Sample key={stream} name={status.name} stream={stream} paused={paused} />
    </>
  );
}

function Sample({ name, stream, paused }: { name: string; stream: string; paused: boolean }) {
  const skipped = useRef(0);
  const rowsOf = (preview: Glimpse) => {
    skipped.current += preview.skipped;
    return preview.records.map((text) => ({ text }));
  };
  const { rows, total, refusal } = useFeed(`${operatorPath(name, stream)}/glimpses`, {
    keep: maxRecords,
    replays: false,
    rowsOf,
    paused,
  });
  return (
    <>
      <p id="sampled" class="muted number" data-total={total} data-skipped={skipped.current}>
        {count(total, "record")} from <b>{stream}</b>
        {skipped.current > 0 && `, and ${number(skipped.current)} skipped so as not to slow it`}
      </p>
      {rows.length === 0 && <Empty text={refusal || "Waiting for the next record."} />}
      <Rows id="sample" label="Records" rows={rows}>
        {({ text }) => <Record text={text} />}
      </Rows>
    </>
  );
}

function Logs({ name, paused }: { name: string; paused: boolean }) {
  // Taking it apart makes a copy: a slice would keep all of a long string alive.
  const cut = (text: string) => (text.length > maxText ? `${[...text.slice(0, maxText)].join("")}…` : text);
  const rowsOf = (line: LogLine) => [{ ...line, text: cut(line.text) }];
  const { rows, total, refusal } = useFeed(`${topologyPath(name)}/logs?follow=true`, {
    keep: maxLines,
    replays: true,
    rowsOf,
    paused,
  });
  if (rows.length === 0)
    return <Empty text={refusal || "Nothing yet. What scripts print with `console.log` comes here."} />;
  return (
    <>
      <p id="logged" class="muted number" data-total={total}>
        {total > rows.length ? `The latest ${rows.length} of ${number(total)} lines` : count(total, "line")}
      </p>
      <Rows id="logs" label="Log lines" rows={rows}>
        {({ time, operator, peer, level, text }) => (
          <>
            <time>{clock(time)}</time>
            <span class={level}>
              {operator && <b title={peer}>{operator} </b>}
              {text}
            </span>
          </>
        )}
      </Rows>
    </>
  );
}

function Decisions({ decisions }: { decisions: Decision[] }) {
  if (decisions.length === 0) return <Empty text="The present supervisor has decided nothing yet." />;
  return (
    <Rows id="decisions" label="Decisions" rows={decisions.map((decision, id) => ({ ...decision, id }))}>
      {({ time, operator, action, cause }) => (
        <>
          <time>{clock(time)}</time>
          <span>
            <b>{operator}</b> {action}
            <small>
              <Prose text={cause} />
            </small>
          </span>
        </>
      )}
    </Rows>
  );
}
