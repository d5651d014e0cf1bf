// Shows what a draft makes of sample records. The daemon runs it in virtual time, from empty state, with no connector.

import { useState } from "preact/hooks";
import { count, sentence } from "../../page/format.ts";
import { call, follow, operatorPath } from "../api.ts";
import { parseExactly } from "../exact.ts";
import { useAction, useAnswer } from "../hooks.ts";
import { Choice, Notice, Switch } from "../parts.tsx";
import { useRejects } from "../topology/rejects.tsx";
import { Empty, Record, Rows } from "../topology/rows.tsx";
import type { Status, Trial } from "../types.ts";
import { type Draft, operatorsOf } from "./draft.ts";
import { stepsOf } from "./samples.ts";

const runAfter = 400;
const maxRows = 100;
const maxTaken = 10;
const takeFor = 5000;

interface Props {
  draft: Draft;
  /** The draft, as the daemon takes it. */
  request: object;
  /** The daemon has found no problem in it. */
  sound: boolean;
  status?: Status;
  setSamples: (samples: Draft["samples"]) => void;
}

/** Returns the next few records of a running operator. */
async function liveRecords(name: string, operator: string): Promise<string> {
  const [records, enough] = [[] as unknown[], new AbortController()];
  const timer = setTimeout(() => enough.abort(), takeFor);
  try {
    for await (const samples of follow<{ records?: unknown[] }>(
      `${operatorPath(name, operator)}/records`,
      enough.signal,
      parseExactly,
    )) {
      records.push(...samples.flatMap((sample) => sample.records ?? []).slice(0, maxTaken - records.length));
      if (records.length === maxTaken) break;
    }
  } catch (error) {
    if (!enough.signal.aborted) throw error;
  }
  clearTimeout(timer);
  enough.abort();
  if (records.length === 0)
    throw new Error(`${operator} has emitted nothing in ${takeFor / 1000} s; type some records, or try again`);
  return records.map((record) => JSON.stringify(record)).join("\n");
}

export function Preview({ draft, request, sound, status, setSamples }: Props) {
  const operators = operatorsOf(draft);
  const names = operators.filter(({ sink }) => !sink).map(({ name }) => name);
  const inputs = [...names, ...new Set(operators.flatMap(({ streams }) => streams))];
  const given = inputs.filter((name) => draft.samples[name]?.trim());
  const [picked, setPicked] = useState("");
  const input = inputs.includes(picked) ? picked : (given[0] ?? inputs[0] ?? "");
  const { run, busy, failure } = useAction();

  const trial = useAnswer(
    async (signal) => {
      if (!sound || given.length === 0) return;
      const steps = Object.fromEntries(given.map((name) => [name, stepsOf(name, draft.samples[name])]));
      return call<Trial>("POST", "/drafts/test", { draft: request, given: steps, end: true }, signal, parseExactly);
    },
    [sound, JSON.stringify([request, given, draft.samples])],
    runAfter,
  );

  // The records that the deployed version has failed on, or set aside, by the operator that they came from.
  const rejects = useRejects(status?.name ?? "", "", status?.rejects && Math.min(status.rejects, maxTaken));
  const refused = [
    ...(status?.failure?.record ? [status.failure] : []),
    ...rejects.map(({ operator, record }) => ({ operator, record: JSON.stringify(record) })),
  ].flatMap(({ operator, record }) => {
    const [from, ...more] = status?.operators[operator]?.from ?? [];
    return inputs.includes(from) && more.length === 0 ? [{ from, record }] : [];
  });
  const takeRefused = () => {
    const { from } = refused[0];
    const records = refused.filter((other) => other.from === from).slice(0, maxTaken);
    setSamples({ [from]: records.map(({ record }) => record).join("\n") });
    setPicked(from);
  };
  const running = status?.state === "running" && Object.hasOwn(status.operators, input);

  return (
    <section id="preview" class="card" aria-labelledby="preview-title">
      <div class="given">
        <h2 id="preview-title">Try it on sample records</h2>
        <Choice
          label="As if they came from"
          name="input"
          value={input}
          set={setPicked}
          options={inputs.map((name) => [name, given.includes(name) ? `${name} •` : name] as const)}
        />
        <textarea
          id="samples"
          class="mono"
          aria-label={`The records of ${input}`}
          placeholder={'{"room": "attic", "celsius": 21}\nsensors/attic {"celsius": 22}\nwait 10m'}
          rows={7}
          autocapitalize="off"
          spellcheck={false}
          value={draft.samples[input] ?? ""}
          onInput={({ currentTarget }) => setSamples({ [input]: currentTarget.value })}
        />
        <div class="row">
          {running && (
            <button
              id="take-live"
              type="button"
              aria-busy={busy}
              onClick={() => run(async () => setSamples({ [input]: await liveRecords(status.name, input) }))}
            >
              Take live records
            </button>
          )}
          {refused.length > 0 && (
            <button id="take-refused" type="button" onClick={takeRefused}>
              Take refused records
            </button>
          )}
        </div>
        <Notice tone="warn" text={failure} />
      </div>
      <div id="output" class="output" aria-busy={trial.stale}>
        {trial.failure ? (
          <Notice tone="warn" text={trial.failure} />
        ) : trial.value ? (
          <Outputs trial={trial.value} order={operators.map(({ name }) => name)} />
        ) : (
          <Empty
            text={
              given.length === 0
                ? "Give it some records, and see what each operator would emit. Nothing is deployed, read or written."
                : sound
                  ? "Running…"
                  : "It runs once the draft has no problems."
            }
          />
        )}
      </div>
    </section>
  );
}

function Outputs({ trial, order }: { trial: Trial; order: string[] }) {
  const outputs = trial.outputs ?? {};
  const rank = (stream: string) => order.indexOf(stream.split(".")[0]);
  const streams = Object.keys(outputs).sort((a, b) => rank(a) - rank(b) || a.localeCompare(b));
  const logs = trial.logs ?? [];
  const [chosen, setChosen] = useState("");
  const options = [...streams, ...(logs.length > 0 ? ["its logs"] : [])];
  const shown = options.includes(chosen)
    ? chosen
    : (streams.find((s) => s.endsWith(".errors")) ?? streams.at(-1) ?? "");
  const texts =
    outputs[shown]?.map(({ record }) => JSON.stringify(record)) ??
    logs.map(({ operator, text }) => `${operator}: ${text}`);
  const mark = (option: string) => <small class="number">{(outputs[option] ?? logs).length}</small>;
  return (
    <>
      <Notice tone="bad" text={sentence(trial.failure?.text ?? trial.problems[0]?.message ?? "")} />
      <Switch label="Output" options={options} value={shown} set={setChosen} mark={mark} />
      {texts.length === 0 && <Empty text={`Nothing comes of these records at ${shown}.`} />}
      {texts.length > maxRows && (
        <p class="muted">
          The first {maxRows} of {count(texts.length, "record")}
        </p>
      )}
      <Rows
        id="outputs"
        label={`The output of ${shown}`}
        rows={texts
          .slice(0, maxRows)
          .map((text, id) => ({ text, id }))
          .reverse()}
      >
        {({ text }) => (outputs[shown] ? <Record text={text} /> : text)}
      </Rows>
    </>
  );
}
