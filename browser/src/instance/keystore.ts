// A keyed instance's working state. It visits a worker only for the length of a job.

import { byteLength, compareText, noBytes, sameBytes } from "../lane/text.ts";
import { KeyState as Stored } from "../wire/ledger.ts";
import type { KeyState } from "../work.ts";

interface Entry extends KeyState {
  /** In the heap of timers, if it has one. */
  place: number;
}

/** The bytes that a key accounts for. It is forgotten when they are 0. */
export function keySize({ key, state, timer }: KeyState): number {
  return state.length === 0 && timer === 0 ? 0 : byteLength(key) + state.length;
}

export class KeyStore {
  bytes = 0;
  /** Of the keys that have changed since the last flush. */
  dirtyBytes = 0;
  /** By key: the timer that the ledger has. */
  readonly #dirty = new Map<string, number>();
  readonly #entries = new Map<string, Entry>();
  readonly #timers = new Timers();

  get size(): number {
    return this.#entries.size;
  }

  /** When the first timer is due, or Infinity. */
  get nextTimer(): number {
    return this.#timers.first?.timer ?? Infinity;
  }

  get(key: string): KeyState {
    const entry = this.#entries.get(key);
    return { key, state: entry?.state ?? noBytes, timer: entry?.timer ?? 0 };
  }

  /** Takes keys from the ledger. */
  load(keys: readonly Stored[]): void {
    for (const { key, state, timerMs } of keys) this.#put(key, state, timerMs);
  }

  /** Gives a key a value that the next flush will hold. */
  change(key: string, state: Uint8Array, timer: number): void {
    const old = this.get(key);
    if (old.timer === timer && sameBytes(old.state, state)) return;
    this.#put(key, state, timer);
    this.dirtyBytes += state.length + (this.#dirty.has(key) ? -old.state.length : byteLength(key));
    if (!this.#dirty.has(key)) this.#dirty.set(key, old.timer);
  }

  /** Returns the keys that have changed since the last call. */
  flush(): Stored[] {
    const changed = [...this.#dirty].map(([key, oldTimerMs]) => {
      const { state, timer } = this.get(key);
      return { $type: Stored.$type, key, state, timerMs: timer, patch: noBytes, oldTimerMs };
    });
    this.#dirty.clear();
    this.dirtyBytes = 0;
    return changed;
  }

  sorted(): string[] {
    return [...this.#entries.keys()].sort(compareText);
  }

  /** Lists up to so many keys whose timers are due, soonest first. They stay set until their job has run. */
  due(now: number, limit: number): string[] {
    const timers = this.#timers;
    const due: Entry[] = [];
    for (let entry = timers.first; entry && entry.timer <= now && due.length < limit; entry = timers.first) {
      timers.remove(entry);
      due.push(entry);
    }
    for (const entry of due) timers.add(entry);
    return due.map((entry) => entry.key);
  }

  #put(key: string, state: Uint8Array, timer: number): void {
    const old = this.#entries.get(key);
    if (old?.timer) this.#timers.remove(old);
    const entry = { key, state: state.slice(), timer, place: 0 }; // a view would pin the whole message
    const size = keySize(entry);
    this.bytes += size - (old ? keySize(old) : 0);
    if (timer) this.#timers.add(entry);
    if (size > 0) this.#entries.set(key, entry);
    else this.#entries.delete(key);
  }
}

/** A binary heap whose entries know their places, so that any can be removed. */
class Timers {
  readonly #heap: Entry[] = [];

  get first(): Entry | undefined {
    return this.#heap[0];
  }

  add(entry: Entry): void {
    this.#settle(entry, this.#heap.push(entry) - 1);
  }

  remove(entry: Entry): void {
    const last = this.#heap.pop();
    if (last && last !== entry) this.#settle(last, entry.place);
  }

  /** Puts an entry in a free place, or as far above or below it as it belongs. */
  #settle(entry: Entry, place: number): void {
    const heap = this.#heap;
    for (;;) {
      const parent = (place - 1) >> 1;
      let child = 2 * place + 1;
      if (child + 1 < heap.length && sooner(heap[child + 1], heap[child])) child++;
      const up = place > 0 && sooner(entry, heap[parent]);
      if (!up && !(child < heap.length && sooner(heap[child], entry))) break;
      const other = up ? parent : child;
      heap[place] = heap[other];
      heap[place].place = place;
      place = other;
    }
    heap[place] = entry;
    entry.place = place;
  }
}

const sooner = (a: Entry, b: Entry): boolean => (a.timer - b.timer || compareText(a.key, b.key)) < 0;
