// What stands beside a draft's text: its graph, the means to add to it, and its variables.

import { useRef, useState } from "preact/hooks";
import { list } from "../../page/format.ts";
import { bytes } from "../format.ts";
import { Graph } from "../graph.tsx";
import { FileButton, Icon } from "../parts.tsx";
import type { Place } from "../route.ts";
import type { Outline as Node, Verdict } from "../types.ts";
import { AddEdge, AddFile, AddOperator, type Props as DialogProps } from "./dialogs.tsx";
import { type Draft, operatorsOf, placeOf, textsOf } from "./draft.ts";
import { setVariable, variables } from "./insert.ts";

const dialogs = { operator: AddOperator, edge: AddEdge, file: AddFile };

interface Props {
  draft: Draft;
  verdict?: Verdict;
  show: (place?: Place) => void;
  apply: DialogProps["apply"];
  open: (files: File[]) => void;
  remove: (name: string) => void;
}

export function Outline({ draft, verdict, show, apply, open, remove }: Props) {
  const [adding, setAdding] = useState<keyof typeof dialogs>();
  const lastSound = useRef<Verdict>(null);
  if (verdict?.problems.length === 0) lastSound.current = verdict;
  const sound = lastSound.current;
  const Adding = adding && dialogs[adding];
  const node = ({ name, kind }: Node) => (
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
    <section class={sound === verdict ? "card outline" : "card outline behind"} aria-label="The draft's graph">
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
          size={{ width: 140, height: 44 }}
          gap={50}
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
      <ul id="uploads">
        {Object.entries(draft.uploads).map(([name, { size }]) => (
          <li key={name}>
            <span>
              <b>{name}</b> <small>{bytes(size)}</small>
              {sound && sound === verdict && (
                <small>
                  {sound.uploads?.includes(name) ? "A deploy uploads it" : "No source reads it, so it is not uploaded"}
                </small>
              )}
            </span>
            <button type="button" class="plain" aria-label={`Remove ${name}`} onClick={() => remove(name)}>
              <Icon name="close" />
            </button>
          </li>
        ))}
      </ul>
      <FileButton id="open" label="Open files…" multiple take={open} />
      {Adding && (
        <Adding
          files={textsOf(draft)}
          main={draft.main}
          operators={operatorsOf(draft)}
          apply={apply}
          close={() => setAdding(undefined)}
        />
      )}
    </section>
  );
}

/** A field for each of a topology's `vars`, which writes into its text. */
export function Variables({ text, set }: { text: string; set: (text: string) => void }) {
  const all = variables(text);
  if (all.length === 0) return null;
  return (
    <section id="variables" class="card" aria-labelledby="variables-title">
      <h2 id="variables-title">Variables</h2>
      {all.map(({ name, value }) => (
        <label key={name} class="field">
          {name}
          <input
            name={name}
            value={value}
            autocapitalize="off"
            autocomplete="off"
            spellcheck={false}
            onInput={({ currentTarget }) => set(setVariable(text, name, currentTarget.value))}
          />
        </label>
      ))}
    </section>
  );
}
