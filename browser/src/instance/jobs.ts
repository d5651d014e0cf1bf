// What stateless and keyed instances have in common when they run a script.

import { decode, excerpt } from "../lane/text.ts";
import { Reject } from "../wire/lane.ts";
import { type Call, type Item, maxResult, type Result } from "../work.ts";
import type { Context } from "./context.ts";

const maxCause = 4096;

/** The result of a job without calls. */
export const noResult: Result = { done: 0, failure: "", outputs: [], keys: [], logs: [] };

/** Spelt out, since a spread would cost several times as much for each record. */
export function callOn({ data, offset, time, port, meta }: Item, input: string, key: number): Call {
  return { data, offset, time, port, meta, input, key };
}

/** Returns the reject for a call, given what its script has put on the errors port. */
export function rejectOf(context: Context, { input, data, time, meta }: Call, skipped: Uint8Array): Reject {
  const cause = String(JSON.parse(decode(skipped))?.error ?? "").slice(0, maxCause);
  return Reject.create({ stage: context.stage.name, input, cause, data, time, meta, refusedMs: context.now });
}

export function tooMuch(operator: string, cause: Uint8Array): string {
  return (
    `operator ${operator} makes more than ${maxResult >> 20} MB of output and state from one record of its source; ` +
    `emit less at a time: ${excerpt(cause)}`
  );
}
