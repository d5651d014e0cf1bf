// Turns readings of a growing total into a rate that is steady enough to read.

const spanMs = 3000;

export class Rate {
  #readings: { at: number; total: number }[] = [];

  /** Returns the growth a second over the last few. A total that falls has started anew. */
  read(total: number, at = performance.now()): number {
    if (total < (this.#readings.at(-1)?.total ?? 0)) this.#readings = [];
    this.#readings.push({ at, total });
    while (this.#readings.length > 2 && at - this.#readings[1].at >= spanMs) this.#readings.shift();
    const first = this.#readings[0];
    return at > first.at ? (1000 * (total - first.total)) / (at - first.at) : 0;
  }
}
