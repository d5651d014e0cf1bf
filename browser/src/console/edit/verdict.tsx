// What is wrong with a draft: by the daemon's check, and by what the deployed version has failed on.

import { count } from "../../page/format.ts";
import type { Answer } from "../hooks.ts";
import { Icon, Prose } from "../parts.tsx";
import type { Place } from "../route.ts";
import { placeIn, withoutRecord } from "../topology/failure.tsx";
import { useRejects } from "../topology/rejects.tsx";
import type { Problem, Status, Verdict } from "../types.ts";
import { type Draft, fileFor, placeOf } from "./draft.ts";

/** Returns the places at which the deployed version fails or refuses records, in the files that the draft has not changed. */
export function useFaults(draft: Draft, status?: Status): Problem[] {
  const rejects = useRejects(
    status?.name ?? "",
    "",
    status?.rejects && `${status.deploy} ${Math.min(status.rejects, 50)}`,
  );
  const errors = [
    ...(status?.failure
      ? [{ operator: status.failure.operator, error: status.reason, lead: "It has failed here" }]
      : []),
    ...rejects.map((reject) => ({ ...reject, lead: "It has set records aside here" })),
  ];
  const faults = new Map<string, Problem>();
  for (const { operator, error, lead } of errors) {
    const named = placeIn(error);
    const file = named && fileFor(draft, operator, named.file);
    const place = file ? { ...named, file } : placeOf(draft, status?.operators[operator]?.of ?? operator);
    if (!place || Object.hasOwn(draft.changed, place.file) || faults.has(`${place.file}:${place.line}`)) continue;
    const cause = withoutRecord(error).replace(named ? /^operator \S+: .+?:\d+(:\d+)?: / : /^operator \S+: /, "");
    faults.set(`${place.file}:${place.line}`, { ...place, message: `${lead}: ${cause}` });
  }
  return [...faults.values()];
}

interface Props {
  checked: Answer<Verdict | undefined>;
  faults: Problem[];
  /** Another version has been deployed since the draft began. */
  outdated: boolean;
  show: (place: Place) => void;
}

export function VerdictBar({ checked: { value: verdict, stale, failure }, faults, outdated, show }: Props) {
  const problems = [...(verdict?.problems ?? []), ...faults];
  const warning = outdated
    ? "Another version has been deployed; merge it, above"
    : verdict?.dry_run?.refusal && "The text is sound, but a deploy would be refused";
  return (
    <div id="verdict" role="status">
      {warning && (
        <p class="warn">
          <Icon name="warn" />
          {warning}
        </p>
      )}
      {problems.map((problem) => (
        <button key={JSON.stringify(problem)} type="button" class="problem" onClick={() => show(problem)}>
          <b>{[problem.file, problem.line, problem.column].filter(Boolean).join(":")}</b>{" "}
          <Prose text={problem.message} />
        </button>
      ))}
      {warning || problems.length > 0 ? null : stale || !verdict ? (
        <p class="muted">{failure ? "Not checked" : "Checking…"}</p>
      ) : (
        <p class="good">
          <Icon name="check" />
          No problems in {count(verdict.operators.length, "operator")}
        </p>
      )}
    </div>
  );
}
