// What can go wrong in a script, and how it is put to the user.

import { maxDepth, maxSize } from "../protocol.ts";
import { byteLength, clip, isDeeper } from "../text.ts";

const { stringify } = JSON;

/** A failure that the script did not throw. */
export class Trouble {
  constructor(readonly cause: string) {}
}

export const stackOverflow = "stack overflow in the script; look for recursion without end";

/** Engines have no class for it, only their own words. */
export const isOverflow = (error: Error) =>
  /^(Maximum call stack size exceeded|too much recursion)/.test(error.message);

/** As much of a record as a message shows. */
export const excerpt = (json: string) => clip(json, 200);

/** The {error, record} for a failed call. A record too large or deep to be wrapped is replaced by an excerpt. */
export function skipped(message: string, record: string): string {
  const wrap = (json: string) => `{"error":${stringify(message)},"record":${json}}`;
  const whole = wrap(record || "null");
  return byteLength(whole) > maxSize || isDeeper(record, maxDepth - 1) ? wrap(stringify(excerpt(record))) : whole;
}
