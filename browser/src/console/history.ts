// Turns a topology's running counts into rates, and keeps what the charts show.

import type { Status } from "./types.ts";

/** At one a second, a quarter of an hour. */
export const maxPoints = 900;
/** Counts arrive by reports and commits, so a single second's rate would jump about. */
const smoothOver = 4;

/** A null is a gap in its line. */
export interface Point {
  at: number;
  in: number | null;
  out: number | null;
  delay: number | null;
  utility: number | null;
  best: number | null;
}

const gap = { in: null, out: null, delay: null, utility: null, best: null };

/** Finds the operator that an input names. Both ports and operators may have dots in their names. */
export const producer = (input: string, has: (name: string) => boolean): string =>
  has(input) ? input : input.replace(/\.[^.]*$/, "");

export class History {
  readonly points: Point[] = [];
  #readings: { at: number; status: Status }[] = [];
  #interrupted = true;

  add(at: number, status: Status): void {
    if (status.state !== "running") {
      this.interrupt(at);
      this.#readings = [];
      return;
    }
    if (this.#interrupted) [this.#readings, this.#interrupted] = [[], false];
    this.#readings = [...this.#readings.slice(-smoothOver), { at, status }];
    const { operators, order, utility_detail: detail } = status;
    const read = new Set(order.flatMap((name) => operators[name].from ?? []));
    const sources = order.filter((name) => operators[name].kind === "source");
    const ends = order.filter((name) => !read.has(name));
    const result = (name: string) => (operators[name].kind === "sink" ? this.in(name) : this.out(name));
    const sum = (rates: number[]) => (this.#readings.length > 1 ? rates.reduce((a, b) => a + b, 0) : null);
    this.#push({
      at,
      in: sum(sources.map(this.out)),
      out: sum(ends.map(result)),
      delay: detail?.delay_ms ?? null,
      utility: detail?.now ?? null,
      best: detail?.best ?? null,
    });
  }

  /** Says that nothing is known of this moment. The rates stay as they were until something is. */
  interrupt(at: number): void {
    if (!this.#interrupted) this.#push({ at, ...gap });
    this.#interrupted = true;
  }

  #push(point: Point): void {
    if (this.points.push(point) > maxPoints) this.points.shift();
  }

  /** Records a second. A count that falls has begun anew, and says nothing of that step. */
  #rate(count: (status: Status) => number | undefined): number {
    let [records, ms] = [0, 0];
    for (const [i, now] of this.#readings.slice(1).entries()) {
      const before = this.#readings[i];
      const gain = (count(now.status) ?? Number.NaN) - (count(before.status) ?? Number.NaN);
      if (gain >= 0) [records, ms] = [records + gain, ms + now.at - before.at];
    }
    return ms > 0 ? (records / ms) * 1000 : 0;
  }

  in = (name: string): number => this.#rate((status) => status.operators[name]?.in);

  out = (name: string): number => this.#rate((status) => status.operators[name]?.out);

  /** What an operator handles: what it reads or, if it is a source, makes. */
  flow = (name: string): number => (this.#isSource(name) ? this.out(name) : this.in(name));

  /** The part of that which one peer handles. */
  flowOn(name: string, peer: string): number {
    const instances = (status: Status) => status.operators[name]?.instances ?? [];
    const latest = this.#readings.at(-1)?.status;
    if (this.#isSource(name) && latest) return this.out(name) / instances(latest).length;
    return this.#rate((status) => instances(status).find((instance) => instance.peer === peer)?.in);
  }

  #isSource = (name: string) => this.#readings.at(-1)?.status.operators[name]?.kind === "source";
}
