import { useEffect, useState } from "preact/hooks";
import { count, list } from "../../page/format.ts";
import { call } from "../api.ts";
import { Graph } from "../graph.tsx";
import { explain, useAction } from "../hooks.ts";
import { Icon, Notice, Prose, Switch, Title } from "../parts.tsx";
import { href } from "../route.ts";
import type { Store } from "../store.ts";
import { Force, withoutFlags } from "../topology/lifecycle.tsx";
import type { Outline, Problem, Sources, Verdict } from "../types.ts";
import { Code, type Place } from "./code.tsx";
import { AddEdge, AddFile, AddOperator } from "./dialogs.tsx";
import { type Written, written } from "./insert.ts";

/** Sources, and the files that differ from them. */
export interface Draft extends Sources {
  changed: Record<string, string>;
}

interface Props {
  store: Store;
  /** Empty for a new topology. */
  name: string;
  operator?: string;
  opened: Draft;
  keep: (draft?: Draft) => void;
  discard: () => void;
}

const checkAfter = 500;
const none: Problem[] = [];
const dialogs = { operator: AddOperator, edge: AddEdge, file: AddFile };

const textsOf = (draft: Draft) => ({ ...draft.files, ...draft.changed });

function operatorsOf(draft: Draft): Written[] {
  try {
    return written(textsOf(draft)[draft.main]);
  } catch {
    return []; // the daemon says what is wrong with the text
  }
}

/** Where an operator is best edited: in its script, or else where it is written. */
function placeOf(draft: Draft, name?: string): Place | undefined {
  const operator = operatorsOf(draft).find((operator) => operator.name === name);
  const texts = textsOf(draft);
  if (!operator) return;
  if (operator.script && Object.hasOwn(texts, operator.script)) return { file: operator.script, line: 1, column: 0 };
  return { file: draft.main, line: texts[draft.main].slice(0, operator.offset).split("\n").length, column: 0 };
}

export function Editor({ store, name, operator, opened, keep, discard }: Props) {
  const [draft, setDraft] = useState(opened);
  const [place, setPlace] = useState(() => placeOf(opened, operator));
  const [chosen, setChosen] = useState(place?.file ?? opened.main);
  const [checked, setChecked] = useState<{ draft: Draft; problems: Problem[]; failure?: string }>();
  const [sound, setSound] = useState<Verdict>(); // the latest that had no problems
  const [fresh, setFresh] = useState(false);
  const [force, setForce] = useState(false);
  const [adding, setAdding] = useState<keyof typeof dialogs>();
  const { run, busy, failure } = useAction();

  const texts = textsOf(draft);
  const file = Object.hasOwn(texts, chosen) ? chosen : draft.main;
  const dirty = Object.keys(draft.changed).length > 0;
  const problems = checked?.problems ?? none;
  const status = store.topologies?.get(name)?.status;
  const resumes = status && status.state !== "finished";

  const show = (place?: Place) => {
    if (!place || !Object.hasOwn(textsOf(draft), place.file)) return;
    setChosen(place.file);
    setPlace({ ...place });
  };
  const change = (file: string, text: string) =>
    setDraft((draft) => {
      const { [file]: before = draft.files[file], ...others } = draft.changed;
      return text === before
        ? draft
        : { ...draft, changed: text === draft.files[file] ? others : { ...others, [file]: text } };
    });
  const apply = (files: Record<string, string>, operator?: string) => {
    const next = { ...draft, changed: { ...draft.changed, ...files } };
    const place = placeOf(next, operator);
    setDraft(next);
    setChosen(place?.file ?? Object.keys(files)[0]);
    setPlace(place);
  };

  const submit = async (verb: "check" | "deploy", signal?: AbortSignal) => {
    const text = name
      ? { topology: name, revision: draft.revision, files: draft.changed }
      : { main: draft.main, files: texts };
    const verdict = await call<Verdict>("POST", `/drafts/${verb}`, { ...text, fresh, force }, signal);
    setChecked({ draft, problems: verdict.problems });
    if (verdict.problems.length === 0) setSound(verdict);
    return verdict;
  };
  const deploy = async () => {
    const verdict = await submit("deploy");
    if (verdict.problems.length > 0) return show(verdict.problems[0]);
    keep();
    await store.refresh();
    location.hash = href("topology", verdict.name, operator);
  };

  useEffect(() => void keep(dirty ? draft : undefined), [draft]);
  useEffect(() => {
    const stop = new AbortController();
    const fail = (error: unknown) =>
      stop.signal.aborted || setChecked({ draft, problems: none, failure: explain(error) });
    const timer = setTimeout(() => submit("check", stop.signal).catch(fail), checked ? checkAfter : 0);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [draft, store.link]);

  const load = async (picked: File[]) => {
    const large = picked.find(({ size }) => size > 1 << 20);
    if (large) throw new Error(`${large.name} is over 1 MB; open only the topology file and its scripts`);
    const changed = Object.fromEntries(await Promise.all(picked.map(async (file) => [file.name, await file.text()])));
    const main =
      picked.find((file) => /\.ya?ml$/i.test(file.name)) ?? picked.find((file) => /\.json$/i.test(file.name));
    if (main) setDraft({ ...draft, main: main.name, files: {}, changed });
    else if (picked.length > 0) apply(changed);
  };

  const Adding = adding && dialogs[adding];
  const names = Object.keys(texts).sort(
    (a, b) => Number(b === draft.main) - Number(a === draft.main) || a.localeCompare(b),
  );
  const mark = (file: string) =>
    problems.some((problem) => problem.file === file) ? (
      <span class="dot bad" role="img" aria-label="has problems" />
    ) : (
      Object.hasOwn(draft.changed, file) && <span class="dot" role="img" aria-label="changed" />
    );
  const node = ({ name, kind }: Outline) => (
    <button
      type="button"
      class="node small"
      data-operator={name}
      onClick={() => show(placeOf(draft, name.split(/[.#]/)[0]))}
    >
      <span class="name">
        <Icon name={kind} />
        <b title={name}>{name}</b>
      </span>
    </button>
  );

  return (
    <div class={`edit hue-${store.topologies?.get(name)?.hue ?? 0}`}>
      <div class="heading">
        <div>
          <Title>{name ? `Edit ${name}` : "New topology"}</Title>
          <p class="muted">
            {!name
              ? "Begin with this one, or open your own files."
              : resumes && !fresh
                ? "A deploy keeps its state and position."
                : "A deploy starts it over."}
          </p>
        </div>
        <div class="row">
          {resumes && (
            <label class="tick">
              <input id="fresh" type="checkbox" checked={fresh} onChange={() => setFresh(!fresh)} />
              Start over
            </label>
          )}
          {fresh && <Force value={force} set={setForce} />}
          {dirty && (
            <button id="discard" type="button" onClick={() => confirm("Discard your changes?") && discard()}>
              Discard
            </button>
          )}
          <button id="deploy" type="button" class="primary" aria-busy={busy} onClick={() => run(deploy)}>
            Deploy
          </button>
        </div>
      </div>
      <Notice tone="bad" text={withoutFlags(failure || (checked?.failure ?? ""))} />
      <div class="bench">
        <section class="card text" aria-label="Files">
          <Switch label="File" options={names} value={file} set={setChosen} mark={mark} />
          <Code file={file} text={texts[file]} problems={problems} place={place} change={change} />
          <div id="verdict" role="status">
            {checked?.draft !== draft && problems.length === 0 ? (
              <p class="muted">Checking…</p>
            ) : problems.length > 0 ? (
              problems.map((problem) => (
                <button key={JSON.stringify(problem)} type="button" class="problem" onClick={() => show(problem)}>
                  <b>{[problem.file, problem.line, problem.column].filter(Boolean).join(":")}</b>{" "}
                  <Prose text={problem.message} />
                </button>
              ))
            ) : checked?.failure ? (
              <p class="muted">Not checked</p>
            ) : (
              <p class="good">
                <Icon name="check" />
                No problems in {count(sound?.operators.length ?? 0, "operator")}
              </p>
            )}
          </div>
        </section>
        <section class={problems.length > 0 ? "card outline behind" : "card outline"} aria-label="The draft's graph">
          <div class="row">
            {(["operator", "edge", "file"] as const).map((what) => (
              <button
                key={what}
                id={`add-${what}`}
                type="button"
                aria-label={`Add ${what}`}
                onClick={() => setAdding(what)}
              >
                <Icon name="plus" />
                {what[0].toUpperCase() + what.slice(1)}
              </button>
            ))}
          </div>
          {sound && (
            <Graph
              operators={sound.operators}
              size={{ width: 140, height: 38 }}
              gap={56}
              node={node}
              edge={({ port }) => ({ label: port })}
            />
          )}
          {sound?.folder && (
            <p id="home" class="muted">
              {sound.home} deploys it, and takes relative paths from <code>{sound.folder}</code>.
            </p>
          )}
          {draft.packages.length > 0 && <p class="muted">Scripts can import {list(draft.packages)}.</p>}
          {!name && (
            <label class="button opener">
              Open files…
              <input
                id="open"
                class="unseen"
                type="file"
                multiple
                onChange={({ currentTarget }) => run(() => load([...(currentTarget.files ?? [])]))}
              />
            </label>
          )}
        </section>
      </div>
      {Adding && (
        <Adding
          files={texts}
          main={draft.main}
          operators={operatorsOf(draft)}
          apply={apply}
          close={() => setAdding(undefined)}
        />
      )}
    </div>
  );
}
