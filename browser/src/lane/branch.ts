// A lane's progress down one of the edges that leave its origin.

import { maxDoubling } from "./clone.ts";
import { type Flight, maxOnly } from "./flight.ts";
import type { Trunk } from "./trunk.ts";

/** How long consumers may be silent before they are asked why, in milliseconds. */
const probeAfter = 200;

/** One edge, with all the routes that begin with it. The partitions of an instance share it. */

export class Branch {
  /** By instance: the probes that its outbox had sent when it last filled a gap. */
  readonly #filled = new Map<number, number>();
  /** The first offset that no flight has covered. */
  cursor: number;
  readonly flights: Flight[] = [];
  /** Since when its consumers have owed an answer. */
  #quiet?: number;
  /** Sent since they last made progress. */
  #probes = 0;

  constructor(
    readonly trunk: Trunk,
    /** Acknowledged by all of its consumers. */
    public floor: number,
  ) {
    this.cursor = floor;
  }

  /** Retires the flights that every unit has acknowledged. */
  settle(acked: ReadonlyMap<string, number>): void {
    const floor = this.trunk.units.reduce((least, unit) => Math.min(least, acked.get(unit) ?? 0), Infinity);
    if (floor <= this.floor) return;
    this.floor = floor;
    this.cursor = Math.max(this.cursor, floor);
    this.#quiet = undefined;
    this.#probes = 0;
    while (this.flights.length > 0 && this.flights[0].to <= floor) this.flights.shift()?.recall();
  }

  /** Whether a gap is still to be filled. No probe counts that was sent before the last filling for that instance. */
  isNews(instance: number, probe: number, probesSent: number): boolean {
    if (probe !== 0 && probe <= (this.#filled.get(instance) ?? 0)) return false;
    if (this.#filled.size > maxOnly) this.#filled.clear();
    this.#filled.set(instance, probesSent);
    return true;
  }

  /** Marks the flights that reach past an offset to be sent again, for a consumer's instance. */
  rewind(offset: number, instance: number): void {
    for (const flight of this.flights) {
      if (flight.to > offset) flight.repeatFor(instance);
    }
  }

  /** The offset below which its consumers should have everything. */
  get delivered(): number {
    let offset = this.floor;
    for (const flight of this.flights) {
      if (!flight.delivered) break;
      offset = flight.to;
    }
    return offset;
  }

  /** Reports whether its consumers are to be probed now, and takes it that they are. */
  probe(now: number): boolean {
    if (this.delivered <= this.floor) {
      this.#quiet = undefined;
      return false;
    }
    this.#quiet ??= now;
    if (now - this.#quiet < probeAfter << Math.min(this.#probes, maxDoubling - 1)) return false;
    this.#quiet = now;
    this.#probes++;
    return true;
  }
}
