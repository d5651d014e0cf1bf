// The markers of one lane, which say when a source read the records that some of its offsets derive from.

import { Marker } from "../wire/lane.ts";

const maxMarkers = 256;

export class Markers {
  /** By offset. */
  #all: Marker[] = [];

  /** Notes that the offsets [from, to) derive from what a marker marks, and forgets those below the floor. */
  add({ source, readUs }: Pick<Marker, "source" | "readUs">, from: number, to: number, floor: number): void {
    this.#all = this.#all.filter((marker) => marker.to > floor);
    if (from === to) return;
    if (this.#all.length === maxMarkers) this.#all = this.#all.filter((_, n) => n % 2 === 0);
    this.#all.push(Marker.create({ from, to, source, readUs }));
  }

  /** Returns the first marker of any of the offsets [from, to). */
  within(from: number, to: number): Marker | undefined {
    return this.#all.find((marker) => marker.to > from && marker.from < to);
  }
}
