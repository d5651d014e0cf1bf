// How long the other end of a link or a call has said nothing.

/** Each end speaks twice a second. */
export const silenceMs = 3000;

/** A longer gap between two looks means that this tab was not running, and could not have heard anything. */
const maxGapMs = 1000;

/** After this long, whoever was silent, the other end has given up. */
const sleepMs = 30_000;

/** Uses the wall clock, since the monotonic clock stops while the device sleeps. */
export class Silence {
  #heard = Date.now();
  #looked = this.#heard;
  #listenedMs = 0;

  get slept(): boolean {
    return Date.now() - this.#heard > sleepMs;
  }

  broken(): void {
    this.#heard = this.#looked = Date.now();
    this.#listenedMs = 0;
  }

  /** Reports whether this tab has run for this long and heard nothing. It is to be asked about twice a second. */
  exceeds(ms: number): boolean {
    const now = Date.now();
    this.#listenedMs += Math.min(Math.abs(now - this.#looked), maxGapMs);
    this.#looked = now;
    return this.#listenedMs > ms || this.slept;
  }
}
