import type { Stage } from "./placement.ts";

export class Trunk {
  /** The names of its stages, by hop. */
  readonly stateless = new Map<number, string>();
  readonly consumers = new Map<number, string>();
  /** Of the consumers. */
  readonly units: string[] = [];
  /** The weight of the flights that are sent. */
  load = 0;
  /** The most bytes that a byte has lately become on the way. */
  growth = 1;

  constructor(
    origin: Stage,
    readonly hop: number,
  ) {
    for (let n = hop; n < origin.hops[hop].end; n++) {
      const { stage } = origin.hops[n];
      (stage.consumer ? this.consumers : this.stateless).set(n, stage.name);
      this.units.push(...stage.units);
    }
  }
}
