// Receives the lanes of a consumer's instance. It gives out each offset once
// and in order, and acknowledges only what is committed.

import { Ack, type Marker, type Probe, type Reject, type Watermark } from "../wire/lane.ts";
import { type Instance, Position, type Unit } from "../wire/ledger.ts";
import type { Item } from "../work.ts";
import { admit, type Limits, maxWaiting, type Post } from "./batch.ts";
import { Inlet, type Route, type Run } from "./inlet.ts";
import type { Placement, Stage } from "./placement.ts";
import { comparePositions, least } from "./position.ts";
import { before, sizeOf } from "./records.ts";
import type { Batch } from "./unpacked.ts";
import { merge } from "./watermark.ts";

export class Inbox {
  readonly #stage: Stage;
  readonly #inlets: Inlet[] = [];
  readonly #byLane = new Map<string, Inlet>();
  /** The inlet that peek starts at. */
  #turn = 0;
  #bytes = 0;

  /** Asks every origin for all that the units have not committed. */
  constructor(
    private place: Placement,
    private readonly self: Instance,
    units: readonly Unit[],
    private readonly limits: Limits,
    private readonly post: Post,
  ) {
    this.#stage = place.stage(self.stage);
    for (const [origin, hops] of this.#stage.feeds) {
      for (const lane of origin.units) {
        const inlet = new Inlet(lane, origin, hops, least(units, lane));
        this.#inlets.push(inlet);
        this.#byLane.set(lane, inlet);
        this.#ack(inlet, inlet.routes);
      }
    }
  }

  /** Whether peek would return something. */
  get pending(): boolean {
    return this.#inlets.some((inlet) => inlet.pending);
  }

  /** Whether every lane has been applied to its end. */
  get ended(): boolean {
    return this.#inlets.every((inlet) => inlet.taken.ended);
  }

  /** That of all that has been applied. */
  get watermark(): Watermark | undefined {
    return merge(this.#inlets.filter(({ taken }) => !taken.ended).map(({ taken }) => taken.watermark));
  }

  /** Follows a new plan, and tells each new origin where the instance stands. */
  replan(place: Placement): void {
    const old = this.place;
    this.place = place;
    for (const inlet of this.#inlets) {
      if (place.holder(inlet.name)?.id !== old.holder(inlet.name)?.id) this.#ack(inlet);
    }
  }

  offer(peer: string, batch: Batch): void {
    const inlet = this.#byLane.get(batch.lane);
    const route = inlet?.route(batch.hop);
    if (!inlet || !route || !admit(this.place, this.#stage, peer, batch) || batch.epoch < inlet.taken.epoch) return;
    if (batch.epoch > inlet.taken.epoch && !inlet.taken.ended) {
      this.#bytes -= inlet.advance(Position.create({ epoch: batch.epoch, offset: batch.floor }));
    }
    const { offset, ended } = inlet.taken;
    const next = route.received === offset && batch.from <= offset;
    const full = this.#bytes >= this.limits.inbox || route.batches.length >= maxWaiting;
    if (ended || batch.to <= route.received) this.#ack(inlet);
    else if (full && !next) route.dropped = true;
    else this.#bytes += route.insert(batch);
  }

  probe(peer: string, probe: Probe): void {
    const inlet = this.#byLane.get(probe.lane);
    if (!inlet || this.place.named(probe.sender, peer)?.stage !== inlet.origin.name) return;
    const route = inlet.route(probe.hop);
    const lacks = route && (probe.epoch > inlet.taken.epoch || route.received < probe.offset);
    if (lacks && this.#wants(inlet, route)) this.#ack(inlet, [route], probe.number);
    else this.#ack(inlet);
  }

  /** Returns what can be applied now: about so many records at most, and a few batches' bytes. */
  peek(limit: number, atLeast: number): Run[] {
    const runs: Run[] = [];
    let bytes = Math.max(atLeast, 4 * this.limits.batch);
    for (let n = 0; n < this.#inlets.length && limit > 0 && bytes > 0; n++) {
      const inlet = this.#inlets[this.#turn];
      this.#turn = (this.#turn + 1) % this.#inlets.length;
      if (!inlet.pending) continue;
      const run = inlet.peek(limit, bytes);
      runs.push(run);
      limit -= run.records.length;
      bytes -= sizeOf(run.records);
    }
    return runs;
  }

  /** Notes that a run from peek, or the start of one, has been applied, and returns what was refused on its way. */
  advance(run: Run): Reject[] {
    const applied = this.#byLane.get(run.lane);
    if (!applied || comparePositions(run.to, applied.taken) <= 0) return [];
    const rejects = applied.rejects(run.to.offset);
    this.#bytes -= applied.advance(run.to);
    for (const inlet of this.#inlets) {
      for (const route of inlet.routes) {
        if (route.dropped && this.#wants(inlet, route)) this.#ack(inlet, [route]);
      }
    }
    return rejects;
  }

  /** Returns the first marker of any of some records of a run that has yet to be applied, and the bounds of those that it marks. */
  marked(run: Run, records: readonly Item[]): [marker: Marker, first: number, end: number] | undefined {
    for (const { from, marker } of this.#byLane.get(run.lane)?.routes[0].batches ?? []) {
      if (from >= run.to.offset) return;
      if (!marker) continue;
      const [first, end] = [before(records, marker.from), before(records, marker.to)];
      if (first < end) return [marker, first, end];
    }
  }

  /** Acknowledges positions, by lane, that the ledger holds for every unit. */
  committed(positions: ReadonlyMap<string, Position>): void {
    for (const inlet of this.#inlets) {
      const position = positions.get(inlet.name);
      if (!position) continue;
      inlet.committed = position;
      this.#ack(inlet);
    }
  }

  /** Reports whether the batches that a route lacks would be taken now. */
  #wants(inlet: Inlet, route: Route): boolean {
    return this.#bytes <= this.limits.inbox / 2 || route.received === inlet.taken.offset;
  }

  /** Tells a lane's origin what is committed, and what some routes lack. */
  #ack({ name: lane, taken: { epoch }, committed }: Inlet, gaps: readonly Route[] = [], probe = 0): void {
    const origin = this.place.holder(lane);
    if (!origin) return;
    const offset = committed.epoch === epoch ? committed.offset : 0;
    const ack = Ack.create({ lane, epoch, offset, sender: this.self.id, probe });
    for (const route of gaps) {
      ack.gaps.set(route.hop, route.received);
      route.dropped = false;
    }
    this.post(this.place.address(origin), ack);
  }
}
