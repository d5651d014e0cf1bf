// Reads what a worker sends. A script shares its thread with the code that
// writes these reports, and can change what that relies on. So nothing is passed
// on unchecked: a daemon drops a tab that sends it a record which is not JSON.

import { type Item, type Job, type Log, maxResult, type Result } from "../work.ts";
import { bytesAt, nameAt, splitTexts, type Texts } from "./columns.ts";
import {
  type Fault,
  maxDepth,
  maxLogs,
  maxLogText,
  maxPort,
  maxSize,
  type PackedChunk,
  type PackedResult,
  type Report,
} from "./protocol.ts";
import { byteLength, clip, isDeeper } from "./text.ts";

/** The fault of a script whose worker's report is refused. */
export const garbled: Fault = {
  cause: "its worker sent what is not a valid result; look for code that changes the language's built-in objects",
  where: "",
};

const levels = ["debug", "info", "warn", "error"];

function must(holds: boolean): asserts holds {
  if (!holds) throw new Error(garbled.cause);
}

const isCount = (n: number, most = Number.MAX_SAFE_INTEGER) => Number.isInteger(n) && n >= 0 && n <= most;

/** Text for a person. It may have been clipped already, and then ends in an ellipsis. */
export const checkText = (text: unknown) => (typeof text === "string" ? clip(text, maxLogText + 3) : "");

export const checkFault = (report: Report): Fault =>
  report.kind === "fault" ? { cause: checkText(report.cause), where: checkText(report.where) } : garbled;

/** Returns undefined if the result is refused. */
export function checkResult(job: Job, packed: PackedResult): Result | undefined {
  try {
    const { done, calls, ports, timers } = packed;
    const failure = checkText(packed.failure);
    const whole = done === job.calls.length;
    must(isCount(done, job.calls.length) && (whole ? failure === "" : done > 0 || failure !== ""));

    const outputs = checkJSON(packed.data, false).map((data, i) => {
      must(isCount(calls[i], done - 1) && (i === 0 || calls[i] >= calls[i - 1]));
      return { call: calls[i], port: checkPort(nameAt(ports, i)), data };
    });
    const states = checkJSON(packed.states, true);
    must(packed.data.bytes.length + packed.states.bytes.length <= maxResult);
    const keys = (whole ? (job.keys ?? []) : []).map(({ key }, i) => {
      must(isCount(timers[i]));
      // States are kept for long, and would keep the whole buffer with them.
      return { key, state: states[i].slice(), timer: timers[i] };
    });
    return { done, failure, outputs, keys, logs: checkLogs(packed.logs) };
  } catch {
    return undefined;
  }
}

/** Returns undefined if the chunk is refused. */
export function checkChunk(packed: PackedChunk): { records: Item[]; state: Uint8Array; logs: Log[] } | undefined {
  try {
    const records = checkJSON(packed.data, false).map((data, i) => {
      must(isCount(packed.times[i]));
      return { data, offset: 0, time: packed.times[i], port: checkPort(nameAt(packed.ports, i)), meta: "" };
    });
    const states = checkJSON(packed.state, true);
    must(states.length === 1);
    return { records, state: states[0], logs: checkLogs(packed.logs) };
  } catch {
    return undefined;
  }
}

/** Returns the texts, if each is JSON that internal/record takes. */
function checkJSON(texts: Texts, mayBeEmpty: boolean): Uint8Array[] {
  const { bytes, ends } = texts;
  must(bytes instanceof Uint8Array && bytes.length <= maxResult && ends instanceof Uint32Array);
  for (let i = 0, start = 0; i < ends.length; start = ends[i++]) {
    must(isCount(ends[i], bytes.length) && isCount(ends[i] - start, maxSize));
  }
  return splitTexts(texts).map((json, i) => {
    if (json !== "" || !mayBeEmpty) JSON.parse(json);
    must(!json.includes("\n") && !isDeeper(json, maxDepth));
    return bytesAt(texts, i);
  });
}

function checkPort(port: string): string {
  must(port === "" || (typeof port === "string" && byteLength(port) <= maxPort));
  return port;
}

function checkLogs(logs: Log[]): Log[] {
  must(Array.isArray(logs) && logs.length <= maxLogs + 1);
  return Array.from(logs, ({ level, text }) => {
    must(levels.includes(level));
    return { level, text: checkText(text) };
  });
}
