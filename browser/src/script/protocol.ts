// What the page and a script's worker say to each other. jsruntime/internal/frame is its Go twin.

import type { Hook, Log } from "../work.ts";
import type { Names, Texts } from "./columns.ts";

/** Limits on a record, or a key's state: bytes of JSON, and levels. */
export const maxSize = 16 << 20;
export const maxDepth = 500;
/** Bounds the name of a side output, in bytes. */
export const maxPort = 256;
/** Limits on the logs of one result: lines, and bytes in a line. */
export const maxLogs = 5000;
export const maxLogText = 4 << 10;

/** Stands for the index of a call when none can be named. */
export const noCall = -1;

/** A worker that is busy says so with the first call that it begins this long after it last did. */
export const beatMs = 50;

/** How far a source may run ahead of its reader, in bytes: between turns, and within one. */
export const maxLead = 256 << 10;
export const maxLeadInTurn = 4 << 20;

/** What a script did that fails it. */
export interface Fault {
  /** What happened, and what to do about it. */
  readonly cause: string;
  /** file:line:column, or empty. */
  readonly where: string;
}

export const inModule = "while loading";
export const inSource = "as a source";

/** The message for a fault during something, such as "on record 7". */
export const explain = (operator: string, { cause, where }: Fault, during: string) =>
  `operator ${operator}: ${where && `${where}: `}${cause} (${during})`;

/** Gives a worker its script. */
export interface Load {
  readonly kind: "load";
  readonly operator: string;
  readonly code: Uint8Array;
  readonly params: string;
  readonly skipErrors: boolean;
  readonly source: boolean;
  readonly slowdown: number;
  /** An IANA name; empty is UTC. */
  readonly zone: string;
  /** The code of those in library/ that the bundle needs. */
  readonly libraries: string[];
}

export interface PackedJob {
  readonly kind: "job";
  readonly hook: Hook;
  readonly peer: string;
  /** These have an entry for each call. */
  readonly data: Texts;
  readonly times: Float64Array;
  readonly inputs: Names;
  readonly metas: Names;
  readonly keyOf: Float64Array;
  /** These have an entry for each key. */
  readonly keys: string[];
  readonly states: Texts;
  readonly timers: Float64Array;
  /** Calls that ended earlier workers, to be failed with a cause and not run. */
  readonly condemned: ReadonlyMap<number, string>;
  /** Whether to report every call as it begins. */
  readonly announce: boolean;
}

export type Order =
  | Load
  | PackedJob
  | { readonly kind: "speed" }
  | { readonly kind: "open"; readonly peer: string; readonly state: Uint8Array }
  /** Lets a source go on that was held between turns. */
  | { readonly kind: "go" };

export interface PackedResult {
  readonly kind: "result";
  readonly done: number;
  readonly failure: string;
  /** These have an entry for each output. */
  readonly data: Texts;
  readonly calls: Float64Array;
  readonly ports: Names;
  /** These have an entry for each key, if all calls are done. */
  readonly states: Texts;
  readonly timers: Float64Array;
  readonly logs: Log[];
  readonly elapsedMs: number;
}

export interface PackedChunk {
  readonly kind: "chunk";
  readonly data: Texts;
  readonly times: Float64Array;
  readonly ports: Names;
  readonly logs: Log[];
  /** One text, from which the source resumes after these records. */
  readonly state: Texts;
  readonly ended: boolean;
  /** Sent in mid-turn, in case the turn goes on for long. It is best read with what follows. */
  readonly early: boolean;
}

/** What a chunk counts for in a source's lead. */
export const weigh = ({ data, state, logs }: PackedChunk) =>
  256 + data.bytes.length + 16 * data.ends.length + state.bytes.length + logs.reduce((n, l) => n + l.text.length, 0);

export type Report =
  | PackedResult
  | PackedChunk
  /** The worker works, and has no script yet. */
  | { readonly kind: "hello" }
  | { readonly kind: "speed"; readonly score: number }
  /** The module was evaluated. A source says where its `start` is. */
  | { readonly kind: "ready"; readonly where: string }
  /** Starts the script's clock afresh. */
  | { readonly kind: "begin"; readonly call: number }
  /** Stops it. The worker has then `ms` to spend on sleep, or else is waiting for something. */
  | { readonly kind: "rest"; readonly ms?: number; readonly busyMs?: number }
  /** A source waits for its reader: at a gate, or for "go". */
  | { readonly kind: "held"; readonly gate?: string }
  /** A source has no gate left to wait at, and will not go on. */
  | { readonly kind: "stranded" }
  /** The worker cannot go on. */
  | ({ readonly kind: "fault" } & Fault);
