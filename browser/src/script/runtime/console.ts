// A script's console, and the lines that it leaves.

import type { Log } from "../../work.ts";
import { maxLogs, maxLogText } from "../protocol.ts";
import { clip } from "../text.ts";
import type { Bundle } from "./bundle.ts";
import { recordJSON } from "./json.ts";

/** Collects lines up to a limit, and counts the rest. */
export class Logbook {
  #lines: Log[] = [];
  /** Of lines added since `take`, dropped ones included. */
  count = 0;

  /** Calls text only if there is room. */
  add(level: string, text: () => string): void {
    const line = this.count < maxLogs && { level, text: clip(text(), maxLogText) };
    if (line && this.count < maxLogs) this.#lines.push(line); // text may have logged
    this.count++;
  }

  /** Forgets the lines that were added since there were so many. */
  rewind(count: number): void {
    this.#lines.length = Math.min(count, this.#lines.length);
    this.count = count;
  }

  take(): Log[] {
    const lines = this.#lines;
    const dropped = this.count - lines.length;
    if (dropped > 0) {
      lines.push({ level: "warn", text: `${dropped} more log lines were dropped; a batch keeps ${maxLogs}` });
    }
    this.#lines = [];
    this.count = 0;
    return lines;
  }
}

export function makeConsole(logs: Logbook, bundle: Bundle) {
  const logAt =
    (level: string) =>
    (...values: unknown[]) =>
      logs.add(level, () => format(values, bundle));
  const [debug, info, warn, error] = ["debug", "info", "warn", "error"].map(logAt);
  const assert = (holds: unknown, ...values: unknown[]) => (holds ? undefined : error("Assertion failed:", ...values));
  return { debug, trace: debug, log: info, info, dir: info, table: info, warn, error, assert };
}

/** Joins values with spaces, after filling the placeholders of the first. */
function format(values: unknown[], bundle: Bundle): string {
  if (values.length > 1 && typeof values[0] === "string") {
    const filled = (values.shift() as string).replace(/%([%sdifjoO])/g, (placeholder, verb) => {
      if (verb === "%") return verb;
      if (values.length === 0) return placeholder;
      const value = values.shift();
      return show(verb === "i" && typeof value === "number" ? Math.trunc(value) : value, bundle);
    });
    values.unshift(filled);
  }
  return values.map((value) => show(value, bundle)).join(" ");
}

/** Renders a value for a person: data as JSON, an error with its position. */
export function show(value: unknown, bundle: Bundle): string {
  if (typeof value === "function") return "[Function]";
  if (typeof value !== "object" || value === null || value instanceof RegExp) return String(value);
  if (value instanceof Error) {
    const where = bundle.origin(value);
    return where ? `${value} at ${where}` : `${value}`;
  }
  try {
    if (value instanceof Map || value instanceof Set) return `${value[Symbol.toStringTag]} ${recordJSON([...value])}`;
    return recordJSON(value);
  } catch {
    return `[${Array.isArray(value) ? "Array" : "Object"} that is not JSON]`;
  }
}
