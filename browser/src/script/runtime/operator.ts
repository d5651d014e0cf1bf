// A script that has inputs. It runs one call at a time, and is the scope of that call's ctx.

import { type Hook, maxResult } from "../../work.ts";
import { nameAt } from "../columns.ts";
import type { PackedJob } from "../protocol.ts";
import { byteLength } from "../text.ts";
import { makeContext, type Scope } from "./context.ts";
import { Trouble } from "./errors.ts";
import { parse, recordJSON } from "./json.ts";
import type { Export, Script } from "./script.ts";

export const tooMuch = `one call's records and state exceed the limit of ${maxResult >> 20} MB; emit less at a time`;

/** One key of a job. */
export interface Slot {
  readonly key: string;
  /** JSON, or empty. */
  state: string;
  /** Of state, in bytes. */
  size: number;
  timer: number;
  /** The state as the script has it, once asked for. */
  live: { value: unknown } | undefined;
  /** Whether live holds the work of completed calls that state lacks. */
  unsaved: boolean;
  /** How much of size the result's size includes. */
  counted: number;
}

export interface Emitted {
  readonly call: number;
  readonly port: string;
  readonly json: string;
}

/** Counts a little beside the data, so that a result of tiny records fits the message that a daemon takes. */
export const outputSize = ({ port, json }: Emitted) => byteLength(json) + port.length + 16;

/** A call in progress. */
export class Invocation {
  usedState = false;
  /** In bytes. */
  emitted = 0;
  meta: object | undefined;
  key: unknown;

  constructor(
    readonly job: PackedJob,
    readonly index: number,
    /** Absent in a stateless job. */
    readonly slot: Slot | undefined,
    /** Those of the whole job so far. */
    readonly outputs: Emitted[],
  ) {}
}

export class Operator implements Scope {
  readonly hooks: Record<Hook, Export | undefined>;
  readonly ctx: object;
  current: Invocation | undefined;
  #warned = false;

  constructor(readonly script: Script) {
    this.hooks = { record: script.export("default"), timer: script.export("timer"), finish: script.export("finish") };
    if (!this.hooks.record) {
      throw new Trouble("the script has no default export; write `export default function (record, ctx) {...}`");
    }
    this.cancelTimers();
    this.ctx = makeContext(script.load.params, this);
  }

  /** Keeps one call's callbacks from running during another. */
  cancelTimers(): void {
    const { loop, logs } = this.script;
    if (!loop.hasTimers) return;
    loop.cancelTimers();
    if (this.#warned) return;
    this.#warned = true;
    logs.add(
      "warn",
      () =>
        "a setTimeout or setInterval outlived the call that set it, and was cancelled; await it, or use ctx.setTimer",
    );
  }

  emit(port: string, value: unknown): void {
    const now = this.#now();
    const output = { call: now.index, port, json: recordJSON(value) };
    const emitted = now.emitted + outputSize(output);
    if (emitted > maxResult) throw new TypeError(tooMuch);
    now.emitted = emitted;
    now.outputs.push(output);
  }

  meta(): object {
    const now = this.#now();
    const { job, index } = now;
    const input = nameAt(job.inputs, index);
    now.meta ??= {
      ...(parse(nameAt(job.metas, index)) as object),
      ...(input && { input }),
      peer: job.peer,
      time: job.times[index],
    };
    return now.meta;
  }

  key(): unknown {
    const now = this.#now();
    now.key ??= now.slot && parse(now.slot.key);
    return now.key;
  }

  state(): unknown {
    const slot = this.#keyed("ctx.state");
    slot.live ??= { value: parse(slot.state) };
    this.#now().usedState = true;
    return slot.live.value;
  }

  setState(value: unknown): void {
    this.#keyed("ctx.state").live = { value };
    this.#now().usedState = true;
  }

  setTimer(due: number): void {
    this.#keyed("a timer").timer = due;
  }

  end(): void {
    throw new TypeError("ctx.end is for sources, and this operator has a `from`");
  }

  #now(): Invocation {
    if (!this.current) throw new TypeError("ctx was used after its call had ended; await what uses it");
    return this.current;
  }

  #keyed(feature: string): Slot {
    const { slot } = this.#now();
    if (!slot) throw new TypeError(`${feature} needs a key; add \`key:\` to this operator in the topology`);
    return slot;
  }
}
