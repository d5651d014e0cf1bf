// One lane at a consumer, whose routes advance together.

import type { Reject, Watermark } from "../wire/lane.ts";
import { Position } from "../wire/ledger.ts";
import type { Item } from "../work.ts";
import { batchSize, contentsOf, split } from "./batch.ts";
import type { Stage } from "./placement.ts";
import { before, recordSize } from "./records.ts";
import type { Batch } from "./unpacked.ts";

/** The next offsets of one lane, with all its routes merged. */
export interface Run {
  readonly lane: string;
  readonly from: number;
  readonly to: Position;
  /** By offset, then by route. */
  readonly records: readonly Item[];
  /** For each record, the operator that it came from. */
  readonly inputs: readonly string[];
  /** At its start. */
  readonly since: Watermark | undefined;
}

/** Returns the part of a run below an offset. */
export function runBefore(run: Run, offset: number): Run {
  const records = run.records.slice(0, before(run.records, offset));
  return { ...run, to: Position.create({ epoch: run.to.epoch, offset, watermark: run.since }), records };
}

export class Inlet {
  readonly routes: readonly Route[];
  taken: Position;
  committed: Position;

  constructor(
    readonly name: string,
    readonly origin: Stage,
    hops: readonly number[],
    at: Position,
  ) {
    this.routes = hops.map((hop) => new Route(hop, origin.hops[hop].input, at.offset));
    this.taken = this.committed = at;
  }

  route(hop: number): Route | undefined {
    return this.routes.find((route) => route.hop === hop);
  }

  /** The offset below which every route is complete. */
  get received(): number {
    return this.routes.reduce((least, route) => Math.min(least, route.received), Infinity);
  }

  get pending(): boolean {
    return this.received > this.taken.offset;
  }

  /** Merges the routes by offset. It stops between offsets, once it has so many records or bytes. */
  peek(limit: number, bytes: number): Run {
    const cursors = this.routes.map((route) => new Cursor(route));
    const { received } = this;
    const records: Item[] = [];
    const inputs: string[] = [];
    for (let size = 0, last = Infinity; ; ) {
      let first: Cursor | undefined;
      let offset = received;
      for (const cursor of cursors) {
        if (cursor.offset < offset) {
          first = cursor;
          offset = cursor.offset;
        }
      }
      if (!first || (offset > last && (records.length >= limit || size >= bytes))) {
        const [route, since] = [this.routes[0], this.taken.watermark];
        const watermark = route.batches.findLast((batch) => batch.to <= offset && batch.watermark)?.watermark ?? since;
        const to = Position.create({ epoch: this.taken.epoch, offset, ended: route.endsAt(offset), watermark });
        return { lane: this.name, from: this.taken.offset, to, records, inputs, since };
      }
      const record = first.take();
      records.push(record);
      inputs.push(first.route.input);
      size += recordSize(record);
      last = offset;
    }
  }

  /** Returns the rejects that have come for the offsets below one. */
  rejects(to: number): Reject[] {
    return this.routes.flatMap(({ batches }) => batches.flatMap((batch) => batch.rejects.filter((r) => r.offset < to)));
  }

  /** Drops what lies before a position, and returns its size. */
  advance(to: Position): number {
    const anew = to.epoch > this.taken.epoch;
    let freed = 0;
    for (const route of this.routes) {
      freed += route.drop(anew ? Infinity : to.offset);
      if (anew) route.received = to.offset;
    }
    this.taken = to;
    return freed;
  }
}

/** The batches that came by one path. */
export class Route {
  /** In order, none overlapping. */
  readonly batches: Batch[] = [];
  /** A batch was turned away, and the origin has not been told. */
  dropped = false;

  constructor(
    readonly hop: number,
    readonly input: string,
    /** Every offset below it has arrived. */
    public received: number,
  ) {}

  /** Keeps the parts of a batch that it lacks, and returns their size. */
  insert(batch: Batch): number {
    let added = 0;
    for (let i = 0, from = Math.max(batch.from, this.received); from < batch.to; i++) {
      const held: Batch | undefined = this.batches[i];
      const to = Math.min(held?.from ?? Infinity, batch.to);
      if (from < to) {
        const rest = from > batch.from ? split(batch, from)[1] : batch;
        const part = to < batch.to ? split(rest, to)[0] : rest;
        this.batches.splice(i, 0, part);
        added += batchSize(part);
      }
      from = Math.max(from, this.batches[i].to);
    }
    for (const held of this.batches) {
      if (held.from === this.received) this.received = held.to;
    }
    return added;
  }

  /** Forgets the offsets below one, and returns their size. */
  drop(to: number): number {
    const { batches } = this;
    const kept = batches.findIndex((batch) => batch.to > to);
    const freed = batches.splice(0, kept < 0 ? batches.length : kept).reduce((sum, gone) => sum + batchSize(gone), 0);
    if (kept < 0 || batches[0].from >= to) return freed;
    const [gone, rest] = split(batches[0], to);
    batches[0] = rest;
    return freed + contentsOf(gone);
  }

  endsAt(offset: number): boolean {
    const last = this.batches.at(-1);
    return last?.to === offset && last.end;
  }
}

/** Walks the records of a route. */
class Cursor {
  /** Of the next record; Infinity after the last. */
  offset = Infinity;
  #batch = 0;
  #record = 0;

  constructor(readonly route: Route) {
    this.#seek();
  }

  take(): Item {
    const record = this.route.batches[this.#batch].records[this.#record++];
    this.#seek();
    return record;
  }

  #seek(): void {
    const { batches } = this.route;
    while (this.#batch < batches.length && this.#record === batches[this.#batch].records.length) {
      this.#batch++;
      this.#record = 0;
    }
    this.offset = this.#batch < batches.length ? batches[this.#batch].records[this.#record].offset : Infinity;
  }
}
