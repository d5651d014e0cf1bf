// Numbers the records of one lane, and keeps them until every consumer has acknowledged them.

import type { Marker, Watermark } from "../wire/lane.ts";
import type { Unit } from "../wire/ledger.ts";
import type { Item } from "../work.ts";
import type { Branch } from "./branch.ts";
import { Markers } from "./markers.ts";
import { before, recordSize, sizeOf } from "./records.ts";

export class Origin {
  readonly name: string;
  readonly epoch: number;
  /** Offsets below it are acknowledged and gone. */
  floor: number;
  /** Offsets below it may be sent. */
  released: number;
  next: number;
  /** Offset next-1 is the end, and has no record. */
  ended: boolean;
  /** Of the records that it keeps. */
  bytes: number;
  /** By consumer's unit. */
  readonly acked = new Map<string, number>();
  readonly markers = new Markers();
  /** From floor on. */
  readonly #log: Item[];
  /** Watermarks, each with the offset from which it holds. */
  readonly #announced: [number, Watermark][] = [];

  /** Resumes a lane from what the ledger holds of it. */
  constructor(
    unit: Unit,
    outputs: readonly Item[],
    readonly branches: readonly Branch[],
  ) {
    this.name = unit.name;
    this.epoch = unit.epoch;
    this.floor = unit.floor;
    this.released = this.next = unit.next;
    this.ended = unit.ended;
    this.#log = outputs.slice(before(outputs, unit.floor));
    this.bytes = sizeOf(this.#log);
  }

  append({ data, time, port, meta }: Item): void {
    const record = { data, offset: this.next++, time, port, meta };
    this.#log.push(record);
    this.bytes += recordSize(record);
  }

  end(): void {
    this.next++;
    this.ended = true;
  }

  /** Says that a watermark holds after the records so far. */
  announce(watermark: Watermark): void {
    while (this.#announced.length > 1 && this.#announced[1][0] <= this.floor) this.#announced.shift();
    this.#announced.push([this.next, watermark]);
  }

  watermarkAt(offset: number): Watermark | undefined {
    return this.#announced.findLast(([from]) => from <= offset)?.[1];
  }

  /** Notes that the offsets [from, to) derive from the records that a marker marks. */
  mark(marker: Pick<Marker, "source" | "readUs">, from: number, to: number): void {
    this.markers.add(marker, from, to, this.floor);
  }

  release(to: number): void {
    this.released = Math.max(this.released, to);
  }

  /** Returns the records that are kept from an offset on. */
  since(from: number): Item[] {
    return this.#log.slice(Math.max(from - this.floor, 0));
  }

  /** Returns the start of a range that fits so many bytes, or its first record, and where that ends. */
  take(from: number, to: number, budget: number): { records: Item[]; bytes: number; to: number } {
    const records: Item[] = [];
    let bytes = 0;
    for (let i = from - this.floor; i < Math.min(to - this.floor, this.#log.length); i++) {
      const record = this.#log[i];
      if (records.length > 0 && bytes + recordSize(record) > budget) return { records, bytes, to: record.offset };
      records.push(record);
      bytes += recordSize(record);
    }
    return { records, bytes, to };
  }

  /** Forgets what is acknowledged. */
  trim(): void {
    const floor = this.branches.reduce((least, branch) => Math.min(least, branch.floor), this.released);
    if (floor <= this.floor) return;
    this.bytes -= sizeOf(this.#log.splice(0, floor - this.floor));
    this.floor = floor;
  }
}
