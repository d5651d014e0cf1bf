// Turns a topology's running counts into its present rates.

import type { Status } from "./types.ts";

/** At one a second, a minute. */
export const maxRecent = 60;
/** Counts arrive by reports and commits, so a single second's rate would jump about. */
const smoothOver = 4;
/** Over fewer milliseconds, one record more or less would double a rate. */
const leastSpan = 800;

/** Finds the operator that an input names. Both ports and operators may have dots in their names. */
export const producer = (input: string, has: (name: string) => boolean): string =>
  has(input) ? input : input.replace(/\.[^.]*$/, "");

const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

export class Rates {
  /** What the sources have lately given, oldest first. */
  recent: number[] = [];
  #readings: { at: number; status: Status }[] = [];
  #interrupted = false;

  add(at: number, status: Status): void {
    if (this.#interrupted || status.state !== "running") [this.#readings, this.#interrupted] = [[], false];
    if (status.state !== "running") return;
    this.#readings = [...this.#readings.slice(-smoothOver), { at, status }];
    if (this.totals) this.recent = [...this.recent.slice(1 - maxRecent), this.totals.in];
  }

  /** Says that nothing is known of this moment. The rates stay as they were until something is. */
  interrupt(): void {
    this.#interrupted = true;
  }

  /** What the sources give, and what the sinks and the operators that nothing reads end with. */
  get totals(): { in: number; out: number } | undefined {
    if (this.#readings.length < 2) return undefined;
    const { operators, order } = this.#readings[this.#readings.length - 1].status;
    const read = new Set(order.flatMap((name) => operators[name].from ?? []));
    const result = (name: string) => (operators[name].kind === "sink" ? this.in(name) : this.out(name));
    return {
      in: sum(order.filter(this.#isSource).map(this.out)),
      out: sum(order.filter((name) => !read.has(name)).map(result)),
    };
  }

  /** Records a second. A count that falls has begun anew, and says nothing of that step. It is unknown at first. */
  #rate(count: (status: Status) => number | undefined): number | undefined {
    let [records, ms] = [0, 0];
    for (const [i, now] of this.#readings.slice(1).entries()) {
      const before = this.#readings[i];
      const gain = (count(now.status) ?? Number.NaN) - (count(before.status) ?? Number.NaN);
      if (gain >= 0) [records, ms] = [records + gain, ms + now.at - before.at];
    }
    return ms >= leastSpan ? (records / ms) * 1000 : undefined;
  }

  in = (name: string): number => this.#rate((status) => status.operators[name]?.in) ?? 0;

  out = (name: string): number => this.#rate((status) => status.operators[name]?.out) ?? 0;

  /** What an operator handles: what it reads or, if it is a source, makes. */
  flow = (name: string): number => (this.#isSource(name) ? this.out(name) : this.in(name));

  /** The part of that which one peer handles. A new instance inherits its partitions' counts, so each is compared only with itself. */
  flowOn(name: string, peer: string): number {
    const instances = (status?: Status) => status?.operators[name]?.instances ?? [];
    const all = instances(this.#readings.at(-1)?.status);
    const rateOf = (id: number) => this.#rate((status) => instances(status).find((other) => other.id === id)?.in);
    return sum(all.filter((one) => one.peer === peer).map(({ id }) => rateOf(id) ?? this.flow(name) / all.length));
  }

  #isSource = (name: string) => this.#readings.at(-1)?.status.operators[name]?.kind === "source";
}
