// Shows how two versions differ: in their text, and in what a deploy of one over the other would do.

import { useMemo } from "preact/hooks";
import { list, sentence } from "../page/format.ts";
import { diff } from "./diff.ts";
import { Notice, Tick } from "./parts.tsx";
import type { DryRun } from "./types.ts";

const context = 2;

/** The lines that differ, with a few around them. Each is a sign, its number and its text. */
function unified(before: string[], after: string[]): (readonly [string, number | "", string])[] {
  const hunks = diff(before, after);
  let shift = 0;
  return hunks.flatMap(({ from, to, lines }, i) => {
    const same = (from: number, to: number) =>
      before.slice(from, to).map((text, n) => [" ", from + shift + n + 1, text] as const);
    const shown = i === 0 ? 0 : Math.min(hunks[i - 1].to + context, from);
    const start = Math.max(from - context, shown);
    const rows = [
      ...(i > 0 && start > shown ? [[" ", "", "⋯"] as const] : []),
      ...same(start, from),
      ...before.slice(from, to).map((text) => ["-", "", text] as const),
      ...lines.map((text, n) => ["+", from + shift + n + 1, text] as const),
    ];
    shift += lines.length - (to - from);
    return [...rows, ...same(to, Math.min(to + context, hunks[i + 1]?.from ?? before.length))];
  });
}

function FileDiff({ name, before, after }: { name: string; before?: string; after?: string }) {
  const linesOf = (text?: string) => text?.replace(/\r?\n$/, "").split(/\r?\n/) ?? [];
  const rows = useMemo(() => unified(linesOf(before), linesOf(after)), [before, after]);
  return (
    <figure class="diff">
      <figcaption>
        <b>{name}</b>
        <small>{before === undefined ? "added" : after === undefined ? "removed" : ""}</small>
      </figcaption>
      {rows.length === 0 && <p class="muted">Only its line ends differ.</p>}
      {rows.map(([sign, number, text], i) => {
        const Line = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
        return (
          <Line key={i}>
            <span aria-hidden="true">{`${number} ${sign}`}</span>
            <span>{text}</span>
          </Line>
        );
      })}
    </figure>
  );
}

export function TextDiff({ before, after }: { before: Record<string, string>; after: Record<string, string> }) {
  const names = Object.keys({ ...before, ...after }).filter((name) => before[name] !== after[name]);
  if (names.length === 0) return <p class="muted">The text is the same.</p>;
  return (
    <>
      {names.map((name) => (
        <FileDiff key={name} name={name} before={before[name]} after={after[name]} />
      ))}
    </>
  );
}

const fates = {
  kept: "keeps its state",
  discarded: "loses its state",
  "in the way": "its state is in the way",
  none: "",
};

/** Words a daemon's advice for the console. */
export const withoutFlags = (text: string): string =>
  text
    .replace(
      /deploy with (--reset [\w-]+ ?)+/,
      (all) =>
        `tick ${list(
          all
            .split(" --reset ")
            .slice(1)
            .map((name) => `“Reset ${name.trim()}”`),
        )}`,
    )
    .replace(/see `wlsp2p rejects \S+`, and then add --retry or --drop/, "read, retry or drop them under “Rejects”")
    .replace(/(deploy )?with --fresh/, "tick “Start over”")
    .replace("with --force", "by ticking “Discard records too”");

/** What a deploy would do to each operator. It offers to reset those whose state is in its way. */
export function Consequences(props: { of: DryRun; reset: string[]; setReset: (reset: string[]) => void }) {
  const { of: run, reset, setReset } = props;
  const touched = run.operators.filter(
    ({ change, state }) => change !== "same" || (state !== "kept" && state !== "none"),
  );
  const kept = run.operators.filter(({ change, state }) => change === "same" && state === "kept");
  const resettable = [...new Set([...reset, ...(run.reset ?? [])])].sort();
  return (
    <div id="consequences">
      {run.action === "none" && !run.refusal && <p class="muted">No operator would change.</p>}
      <ul>
        {(run.settings ?? []).length > 0 && (
          <li>
            <b>The topology</b> changed: {run.settings?.join(", ")}
          </li>
        )}
        {touched.map(({ name, change, keys, state }) => (
          <li key={name} data-operator={name}>
            <b>{name}</b> {change !== "same" && change}
            {keys?.length ? `: ${keys.join(", ")}` : ""}
            {fates[state] && <span class={`pill ${state === "kept" ? "good" : "warn"}`}>{fates[state]}</span>}
          </li>
        ))}
      </ul>
      {kept.length > 0 && run.action !== "none" && (
        <p class="muted">The state of {list(kept.map(({ name }) => name))} stays as it is.</p>
      )}
      <Notice
        tone="warn"
        text={withoutFlags(sentence(run.refusal?.replace(/(--reset [\w-]+);.*--fresh$/, "$1") ?? ""))}
      />
      {resettable.map((name) => (
        <Tick
          key={name}
          id={`reset-${name}`}
          label={`Reset ${name}`}
          value={reset.includes(name)}
          set={(on) => setReset(on ? [...reset, name] : reset.filter((other) => other !== name))}
        />
      ))}
    </div>
  );
}
