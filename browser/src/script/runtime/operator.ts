// A script that has inputs. It runs one call at a time, and is the scope of that call's ctx.

import type { Hook } from "../../work.ts";
import { nameAt } from "../columns.ts";
import type { PackedJob } from "../protocol.ts";
import { makeContext, type Scope } from "./context.ts";
import { Trouble } from "./errors.ts";
import { parse, recordJSON } from "./json.ts";
import { type Outputs, tooMuch } from "./outputs.ts";
import type { Export, Script } from "./script.ts";
import { RecordReader } from "./shape.ts";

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

/** A call in progress. */
export class Invocation {
  usedState = false;
  meta: object | undefined;
  key: unknown;

  constructor(
    readonly job: PackedJob,
    readonly index: number,
    /** Absent in a stateless job. */
    readonly slot: Slot | undefined,
    /** Those of the whole job so far. */
    readonly outputs: Outputs,
    /** How many of them are from earlier calls. */
    readonly first: number,
  ) {}
}

export class Operator implements Scope {
  readonly hooks: Record<Hook, Export | undefined>;
  readonly ctx: object;
  readonly records = new RecordReader();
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
    const { index, outputs, first } = this.#now();
    outputs.add(index, port, recordJSON(value));
    if (outputs.fit(first, 0)) return;
    outputs.cut(outputs.length - 1);
    throw new TypeError(tooMuch);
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
