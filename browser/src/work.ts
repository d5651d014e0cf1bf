// The contract between an instance, which decides what to do, and the scripts
// and sensors that do it. internal/lane/work is its Go twin, and explains it.

import type { Script, Sensor } from "./wire/tab.ts";

/** Bounds the bytes of outputs and states in one Result. */
export const maxResult = 32 << 20;

/** The port of what was skipped under `on_error: skip`. */
export const errorsPort = "errors";

/** A record on its way. */
export interface Item {
  /** JSON, in UTF-8. */
  readonly data: Uint8Array;
  readonly offset: number;
  /** Event time, in Unix milliseconds. */
  readonly time: number;
  readonly port: string;
  /** Its part of `ctx.meta`, as internal/record describes it. */
  readonly meta: string;
}

export type Hook = "record" | "timer" | "finish";

/** One invocation of a script. Only the time is set unless the hook is "record". */
export interface Call extends Item {
  readonly input: string;
  /** An index into the job's keys. */
  readonly key: number;
}

export interface KeyState {
  /** Canonical JSON. */
  readonly key: string;
  /** JSON; empty when there is none. */
  readonly state: Uint8Array;
  /** In Unix milliseconds; 0 when there is none. */
  readonly timer: number;
}

export interface Job {
  readonly hook: Hook;
  readonly calls: readonly Call[];
  /** Absent in a stateless job. */
  readonly keys?: readonly KeyState[];
}

export interface Output {
  readonly call: number;
  readonly port: string;
  readonly data: Uint8Array;
}

export interface Log {
  readonly level: string;
  readonly text: string;
}

/** The outcome of a job's first `done` calls. Unless that is all of them, `keys` is void. */
export interface Result {
  readonly done: number;
  readonly failure: string;
  readonly outputs: readonly Output[];
  readonly keys: readonly KeyState[];
  readonly logs: readonly Log[];
}

/** Records that a source read in one go. Their offsets are unset. */
export interface Chunk {
  readonly records: readonly Item[];
  readonly checkpoint: Uint8Array;
  readonly logs: readonly Log[];
}

/** Runs one operator's jobs. A rejection fails the topology, with the error's message. */
export interface Pool {
  /** How many workers it has just now. */
  readonly workers: number;
  run(job: Job): Promise<Result>;
  /** Ends its workers. Promises that are pending then never settle. */
  close(): void;
}

/** A script with no input, or a sensor. A rejection fails the topology. */
export interface Source {
  /** Resumes from a checkpoint, and returns the one that it starts at. */
  open(checkpoint: Uint8Array): Promise<Uint8Array>;
  /** Waits for at most so many records; undefined is the end. */
  read(limit: number): Promise<Chunk | undefined>;
  close(): void;
}

export interface ScriptConfig {
  readonly operator: string;
  readonly script: Script;
  /** A bundle. */
  readonly code: Uint8Array;
  /** The most that it may run at once. */
  readonly workers: number;
}

/** What a tab can run. A rejection fails the topology. */
export interface Engine {
  startPool(config: ScriptConfig): Promise<Pool>;
  startSource(config: ScriptConfig): Promise<Source>;
}

/** Opens a sensor that the tab's owner has allowed. */
export type OpenSensor = (sensor: Sensor) => Source;
