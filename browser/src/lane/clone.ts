// What an outbox has learnt of one instance of a stateless stage. Costs are in
// whole nanoseconds, since a record may take far less than a millisecond.

import type { Receipt } from "../wire/lane.ts";
import type { Instance } from "../wire/ledger.ts";

/** In nanoseconds. */
export const millisecond = 1e6;

const batchTime = 50 * millisecond;
const firstBatch = 16;
const firstWait = 1000 * millisecond;
const minWait = 250 * millisecond;
const maxBackOff = 4000 * millisecond;
export const maxDoubling = 4;

export class Clone {
  /** Offsets that it was given and has not passed on. */
  owed = 0;
  /** Offsets that it gets through in batchTime. */
  size = firstBatch;
  /** Until then, other clones get its share. */
  backoffUntil = -Infinity;
  #cost = 0;
  #turnaround = 0;
  #strikes = 0;
  #doublings = 0;

  constructor(public instance: Instance) {}

  get #workers(): number {
    return Math.max(this.instance.workers, 1);
  }

  get hasCredit(): boolean {
    return this.#strikes > 0 ? this.owed === 0 : this.owed < 2 * this.#workers * this.size;
  }

  /** Estimates when it would be done with one more offset. */
  get backlog(): number {
    return Math.floor(((this.owed + 1) * Math.max(this.#cost, 1)) / this.#workers);
  }

  /** How long it may take over a batch before that is sent again, in milliseconds. */
  get patience(): number {
    const usual = this.#turnaround > 0 ? Math.max(minWait, 3 * this.#turnaround) : firstWait;
    const wait = Math.max(usual, 3 * this.#cost);
    return Math.max(wait, Math.min(wait * 2 ** Math.min(this.#doublings, maxDoubling), maxBackOff)) / millisecond;
  }

  /** Notes that it is overdue. */
  strike(now: number): void {
    this.#strikes++;
    this.#doublings++;
    this.backoffUntil = now + this.patience;
  }

  measure(receipt: Receipt): void {
    const offsets = receipt.to - receipt.from;
    const cost = Math.max(Math.floor(receipt.busyNs / offsets), 1);
    this.#cost = this.#cost > 0 ? Math.floor((3 * this.#cost + cost) / 4) : cost;
    this.#strikes = 0;
    this.backoffUntil = -Infinity;
    this.size = Math.max(1, Math.min(Math.floor(batchTime / this.#cost), Math.max(this.size, 4 * offsets)));
  }

  turnedAround(milliseconds: number): void {
    this.#turnaround = Math.max(milliseconds * millisecond, this.#turnaround - Math.floor(this.#turnaround / 16), 1);
    this.#doublings = 0;
  }
}
