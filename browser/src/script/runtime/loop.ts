// A script's event loop. Its timers are kept here, and not by the engine, so
// that a callback runs only during the call that set it. A turn is one entry
// into the script, with the promise jobs that follow it.

import { Trouble } from "./errors.ts";
import type { Platform } from "./platform.ts";

/** About 25 days, as in browsers. */
const maxDelay = 2 ** 31 - 1;

const resolve = Promise.resolve.bind(Promise);

interface Timer {
  readonly id: number;
  due: number;
  /** 0 for a timeout. */
  readonly period: number;
  readonly callback: () => void;
}

export const isThenable = (value: unknown) =>
  ((typeof value === "object" && value !== null) || typeof value === "function") &&
  typeof (value as { then?: unknown }).then === "function";

export class Loop {
  /**
   * Whether the script may make promises. Only a trip through the engine's own
   * loop runs their jobs, and that costs more than a light call does.
   */
  defers: boolean;
  /** Spent waiting for timers, so far. */
  sleptMs = 0;

  readonly #timers = new Map<number, Timer>();
  /** The same timers, the soonest last. */
  #queue: Timer[] = [];
  #lastID = 0;

  constructor(
    readonly platform: Platform,
    code: string,
  ) {
    this.defers = /\b(async|Promise|queueMicrotask)\b/.test(code);
  }

  globals() {
    const set =
      (repeat: boolean) =>
      (callback: unknown, delay: unknown, ...args: unknown[]) => {
        if (typeof callback !== "function") {
          throw new TypeError("the first argument of setTimeout and setInterval must be a function");
        }
        const ms = Math.min(Math.max(Number(delay) || 0, repeat ? 1 : 0), maxDelay);
        const id = ++this.#lastID;
        this.#add({ id, due: this.platform.now() + ms, period: repeat ? ms : 0, callback: () => callback(...args) });
        return id;
      };
    const clear = (id: unknown) => {
      const timer = this.#timers.get(Number(id));
      if (timer) this.#remove(timer);
    };
    return {
      setTimeout: set(false),
      setInterval: set(true),
      clearTimeout: clear,
      clearInterval: clear,
      queueMicrotask: (callback: () => void) => void resolve().then(() => callback()),
    };
  }

  get hasTimers(): boolean {
    return this.#queue.length > 0;
  }

  cancelTimers(): void {
    this.#timers.clear();
    this.#queue = [];
  }

  /** Runs a turn. It throws what that throws, or else the first rejection that it leaves unhandled. */
  async turn(enter: () => void): Promise<void> {
    let failure: { reason: unknown } | undefined;
    try {
      enter();
    } catch (reason) {
      failure = { reason };
    }
    const unhandled = await this.platform.drain();
    failure ??= unhandled;
    if (failure) throw failure.reason;
  }

  /** Runs turns until what f returns is final: a promise until it settles, anything else until no timer is left. */
  async finish(f: () => unknown): Promise<unknown> {
    let promised = false;
    let outcome: (() => unknown) | undefined;
    await this.turn(() => {
      const value = f();
      promised = isThenable(value);
      if (!promised) {
        outcome = () => value;
        return;
      }
      this.defers = true;
      resolve(value).then(
        (result) => {
          outcome = () => result;
        },
        (reason) => {
          outcome = () => {
            throw reason;
          };
        },
      );
    });
    while (!(outcome && (promised || !this.hasTimers))) {
      if (!this.hasTimers) {
        throw new Trouble(
          "the script's promise can never settle, as nothing is left to run; resolve or reject it on every path",
        );
      }
      await this.sleep();
      await this.turn(() => this.fireTimer());
    }
    return outcome();
  }

  /** Waits until the first timer is due. */
  async sleep(): Promise<void> {
    const began = this.platform.now();
    const ms = (this.#queue.at(-1)?.due ?? began) - began;
    if (ms <= 0) return;
    await this.platform.sleep(Math.ceil(ms));
    this.sleptMs += this.platform.now() - began;
  }

  /** Calls the first timer's callback. */
  fireTimer(): void {
    const timer = this.#queue.at(-1);
    if (!timer) return;
    this.#remove(timer);
    if (timer.period > 0) {
      // An interval keeps its pace, but does not make up for turns it missed.
      timer.due = Math.max(timer.due + timer.period, this.platform.now());
      this.#add(timer);
    }
    timer.callback();
  }

  #add(timer: Timer): void {
    this.#timers.set(timer.id, timer);
    this.#queue.splice(this.#place(timer), 0, timer);
  }

  #remove(timer: Timer): void {
    this.#timers.delete(timer.id);
    this.#queue.splice(this.#place(timer), 1);
  }

  /** Counts the timers that come after this one. */
  #place({ due, id }: Timer): number {
    let [low, high] = [0, this.#queue.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      const other = this.#queue[middle];
      if ((other.due - due || other.id - id) > 0) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
