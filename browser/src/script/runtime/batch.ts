// A job being run.
//
// Small state is saved after every call, so a failed call is undone by dropping
// the live value. Large state stays live through a span of calls, normally the
// whole job, and is saved at its end. That can go wrong in two ways, and both
// rewind to the start of the span:
//
//  1. A call fails after using unsaved state, which it may have half changed.
//     The span is run again to end before that call.
//  2. The state cannot be saved. Half the span is run again, and so on, until
//     the span is the one call that is to blame.

import { errorsPort } from "../../work.ts";
import { joinTexts, numbersOf, splitTexts } from "../columns.ts";
import { explain, type Fault, type PackedJob, type PackedResult } from "../protocol.ts";
import { byteLength } from "../text.ts";
import { smallState } from "./context.ts";
import { excerpt, skipped, Trouble } from "./errors.ts";
import { stateJSON } from "./json.ts";
import { isThenable } from "./loop.ts";
import { Invocation, type Operator, type Slot } from "./operator.ts";
import { Outputs, tooMuch } from "./outputs.ts";
import type { Export, Script } from "./script.ts";

/** How a span ends: as planned, with the result complete, or with the length of a span to try instead. */
type Ending = "next" | "stop" | number;

export class Batch {
  readonly #script: Script;
  readonly #hook: Export | undefined;
  readonly #records: string[];
  readonly #outputs = new Outputs();
  #slots: Slot[];
  #done = 0;
  #failure = "";
  /** Of the states in the result, in bytes. */
  #size = 0;

  constructor(
    readonly operator: Operator,
    readonly job: PackedJob,
  ) {
    this.#script = operator.script;
    this.#hook = operator.hooks[job.hook];
    this.#records = splitTexts(job.data);
    this.#slots = splitTexts(job.states).map((state, i) => {
      const size = byteLength(state);
      return { key: job.keys[i], state, size, timer: job.timers[i], live: undefined, unsaved: false, counted: 0 };
    });
  }

  async run(): Promise<void> {
    const calls = this.#records.length;
    const { logs } = this.#script;
    for (let length = calls; this.#done < calls; ) {
      const slots = this.#slots.map((slot) => ({ ...slot }));
      const [done, size, outputs, lines] = [this.#done, this.#size, this.#outputs.length, logs.count];
      const ending = await this.#span(Math.min(done + length, calls));
      if (ending === "stop") break;
      if (ending === "next") {
        length = Math.min(2 * length, calls);
      } else {
        [this.#slots, this.#done, this.#size, length] = [slots, done, size, ending];
        this.#outputs.cut(outputs);
        logs.rewind(lines);
      }
    }
    this.operator.current = undefined;
  }

  result(): Omit<PackedResult, "elapsedMs"> {
    const slots = this.#done === this.#records.length ? this.#slots : [];
    return {
      kind: "result",
      done: this.#done,
      failure: this.#failure,
      ...this.#outputs.pack(),
      states: joinTexts(slots.map((slot) => slot.state)),
      timers: numbersOf(slots, (slot) => slot.timer),
      logs: this.#script.logs.take(),
    };
  }

  /** Runs the calls before end, and saves all state. */
  async #span(end: number): Promise<Ending> {
    const start = this.#done;
    const hook = this.#hook;
    for (let i = start; i < end; i++) {
      const now = this.#begin(i);
      const { slot } = now;
      if (slot && this.job.hook === "timer") slot.timer = 0; // even if the call fails, or it would be due for ever
      const before = slot && { ...slot };
      const cause = this.job.condemned.get(i);
      let fault = cause === undefined ? undefined : { cause, where: "" };
      if (hook && !fault) {
        try {
          const value = this.#invoke(hook, i);
          this.#conclude(now, value instanceof Later ? await value.promise : value, end - start === 1);
        } catch (thrown) {
          fault = this.#script.describe(thrown);
        }
        this.operator.cancelTimers();
      }
      if (fault) {
        this.#outputs.cut(now.first);
        if (slot) Object.assign(slot, before);
        if (this.#script.load.skipErrors && now.usedState && slot?.unsaved) return i - start;
        if (!this.#skip(now, fault)) return "stop";
      }
      if (slot) this.#count(slot);
      if (i > 0 && !this.#outputs.fit(0, this.#size)) {
        this.#outputs.cut(now.first);
        return "stop";
      }
      this.#done++;
    }
    return this.#saveAll(start, end) ? "next" : (end - start) >> 1;
  }

  #begin(i: number): Invocation {
    this.#script.beat(i, this.job.announce || i === 0);
    const slot = this.#slots.length > 0 ? this.#slots[this.job.keyOf[i]] : undefined;
    this.operator.current = new Invocation(this.job, i, slot, this.#outputs, this.#outputs.length);
    return this.operator.current;
  }

  /** Calls the script, and returns what that does, or a Later. */
  #invoke(hook: Export, i: number): unknown {
    const { loop } = this.#script;
    if (loop.defers) return new Later(loop.finish(() => this.#call(hook, i)));
    const value = this.#call(hook, i);
    return loop.hasTimers || isThenable(value) ? new Later(loop.finish(() => value)) : value;
  }

  #call({ call }: Export, i: number): unknown {
    const { ctx, records } = this.operator;
    if (this.job.hook !== "record") return call(ctx);
    const { bytes, ends } = this.job.data;
    return call(records.read(this.#records[i], bytes, i > 0 ? ends[i - 1] : 0, ends[i]), ctx);
  }

  /** Emits what a call returned. If it is alone in its span, state of any size is saved. */
  #conclude(now: Invocation, value: unknown, alone: boolean): void {
    if (value !== undefined && value !== null) this.operator.emit("", value);
    const { slot } = now;
    if (!slot) return;
    if (now.usedState) {
      slot.unsaved = true;
      if (alone || slot.size <= smallState) save(slot);
    }
    if (!this.#outputs.fit(now.first, slot.size)) throw new Trouble(tooMuch);
  }

  /** Reports whether every state could be saved, and fits. */
  #saveAll(start: number, end: number): boolean {
    for (let i = end - 1; i >= start && this.#slots.length > 0; i--) {
      const slot = this.#slots[this.job.keyOf[i]];
      if (!slot.unsaved) continue;
      this.#begin(i);
      try {
        save(slot);
      } catch {
        return false;
      }
      this.#count(slot);
      if (!this.#outputs.fit(0, this.#size)) return false;
    }
    return true;
  }

  /** Applies on_error to a call, and reports whether the job goes on. */
  #skip(now: Invocation, { cause, where }: Fault): boolean {
    const { load, logs } = this.#script;
    const message = explain(load.operator, { cause, where: where || (this.#hook?.where() ?? "") }, this.#during(now));
    if (!load.skipErrors) {
      this.#failure = message;
      return false;
    }
    logs.add("error", () => message);
    this.#outputs.add(now.index, errorsPort, skipped(message, this.#records[now.index]));
    return true;
  }

  /** Names a call in a message. */
  #during({ index, slot }: Invocation): string {
    const what = this.job.hook === "record" ? `on record ${excerpt(this.#records[index])}` : `in ${this.job.hook}`;
    return slot ? `${what} for key ${excerpt(slot.key)}` : what;
  }

  /** Brings the result's size up to date with a slot's saved state. */
  #count(slot: Slot): void {
    this.#size += slot.size - slot.counted;
    slot.counted = slot.size;
  }
}

/** What a call will return. Only such calls are awaited, which keeps the others fast. */
class Later {
  constructor(readonly promise: Promise<unknown>) {}
}

/** Drops the live value too, so that the next call sees just what it would at the start of another job. */
function save(slot: Slot): void {
  slot.state = stateJSON(slot.live?.value);
  slot.size = byteLength(slot.state);
  slot.live = undefined;
  slot.unsaved = false;
}
