// What stateless and keyed instances have in common when they run a script.

import { excerpt } from "../lane/text.ts";
import { type Call, type Item, maxResult, type Result } from "../work.ts";

/** The result of a job without calls. */
export const noResult: Result = { done: 0, failure: "", outputs: [], keys: [], logs: [] };

/** Spelt out, since a spread would cost several times as much for each record. */
export function callOn({ data, offset, time, port, meta }: Item, input: string, key: number): Call {
  return { data, offset, time, port, meta, input, key };
}

export function tooMuch(operator: string, cause: Uint8Array): string {
  return (
    `operator ${operator} makes more than ${maxResult >> 20} MB of output and state from one record of its source; ` +
    `emit less at a time: ${excerpt(cause)}`
  );
}
