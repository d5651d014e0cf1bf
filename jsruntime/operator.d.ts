// Types for writing wlsp2p operators. Copy this file beside a script, and:
//
//   import type { Context } from "./operator";
//   export default function (flight: Flight, ctx: Context<{ minutes: number }>) { ... }
//
// For console, TextEncoder and the other globals, add "WebWorker" to `lib`.

/** A record. Integers beyond 2^53 are bigint. */
export type Json = null | boolean | number | bigint | string | Json[] | { [key: string]: Json };

/** Where and when a record comes from. */
export interface Meta {
  /** The operator that sent the record. Absent in `timer`, `finish` and sources. */
  readonly input?: string;
  /** The name of the peer that runs this call. */
  readonly peer: string;
  /** Event time, in Unix milliseconds. */
  readonly time: number;
  /** The file that the record was read from, or the path of its HTTP request. */
  readonly path?: string;
  /** The topic that the record arrived on. */
  readonly topic?: string;
  /** Of an MQTT message. */
  readonly retained?: boolean;
  readonly properties?: Readonly<Record<string, Json>>;
  /** Of an HTTP request, without its credentials. The names of headers are in lower case. */
  readonly method?: string;
  readonly query?: Readonly<Record<string, string | string[]>>;
  readonly headers?: Readonly<Record<string, string>>;
}

/** What every script is given. */
export interface Context<Params = Record<string, Json>> {
  /** The operator's `params:`. */
  readonly params: Params;
  readonly meta: Meta;
  /** Emits a record, which is serialized at once. */
  emit(record: unknown): void;
  /** Emits a record to the operators that say `from: this-operator.port`. */
  emitTo(port: string, record: unknown): void;
}

/** What an operator with `key:` is given. */
export interface KeyedContext<State = Json, Params = Record<string, Json>, Key = Json> extends Context<Params> {
  readonly key: Key;
  /** This key's state, as plain JSON. `undefined` forgets the key. */
  state: State | undefined;
  /** Replaces this key's timer with one that calls `timer` in `ms` milliseconds. */
  setTimer(ms: number): void;
  /** The same, when event time reaches `at`, in Unix milliseconds. An operator has timers of one kind. */
  setTimer(when: { at: number }): void;
  clearTimer(): void;
}

/** What a script with no `from` is given. */
export interface SourceContext<State = Json, Params = Record<string, Json>> extends Context<Params> {
  /** Saved with the records, and restored before `start` after a move or a crash. */
  state: State | undefined;
  /** Ends the stream. Later records are dropped. */
  end(): void;
}

/** The default export. What it returns is emitted, unless `undefined` or `null`. */
export type Operator<In = Json, Ctx = Context> = (record: In, ctx: Ctx) => unknown;

/** The exports `timer` and `finish`. What they return is emitted likewise. */
export type Hook<Ctx = KeyedContext> = (ctx: Ctx) => unknown;

/** The export `start`. */
export type Start<Ctx = SourceContext> = (ctx: Ctx) => void | Promise<void>;
