// Sends the lanes of one instance. It alone decides which clone gets which
// range, and when a range is sent again.

import { type Ack, Probe, type Receipt } from "../wire/lane.ts";
import type { Instance, Unit } from "../wire/ledger.ts";
import type { Item } from "../work.ts";
import { deliver, type Limits, type Post } from "./batch.ts";
import { Branch } from "./branch.ts";
import { Clone, millisecond } from "./clone.ts";
import { Flight } from "./flight.ts";
import { Origin } from "./origin.ts";
import type { Placement } from "./placement.ts";
import { liftRetries } from "./rejects.ts";
import { Trunk } from "./trunk.ts";
import type { Batch } from "./unpacked.ts";

/** Of a branch; beyond it, waiting records share batches. */
const maxFlights = 256;

const maxBusy = 24 * 3600_000 * millisecond;
const maxBytesOut = 2 ** 32;
/** How many instances of a stage `limits.outbox` keeps busy. */
const windowFeeds = 2;

export class Outbox {
  readonly origins: Origin[] = [];
  readonly #trunks: Trunk[];
  /** By stage. */
  #clones = new Map<string, Clone[]>();
  /** The origin that gets the next credit. */
  #turn = 0;
  /** Sent so far. */
  #probes = 0;
  /** The bytes that may be under way. That grows with the widest stage that is fed, up to half an inbox. */
  #window = 0;

  constructor(
    private place: Placement,
    private readonly self: Instance,
    private readonly limits: Limits,
    private readonly post: Post,
  ) {
    const stage = place.stage(self.stage);
    this.#trunks = stage.children(-1).map((hop) => new Trunk(stage, hop));
    this.replan(place);
  }

  /** Adds the lane of a unit, with the outputs that the ledger holds. */
  resume(unit: Unit, outputs: readonly Item[]): void {
    const branches = this.#trunks.map((trunk) => new Branch(trunk, unit.floor));
    this.origins.push(new Origin(unit, outputs, branches));
  }

  /** Whether the instance must stop producing: the backpressure. */
  get full(): boolean {
    return this.origins.reduce((bytes, origin) => bytes + origin.bytes, 0) >= this.#window;
  }

  /** Whether no flight is under way. */
  get idle(): boolean {
    return this.origins.every((origin) => origin.branches.every((branch) => branch.flights.length === 0));
  }

  replan(place: Placement): void {
    const known = new Map([...this.#clones.values()].flat().map((clone) => [clone.instance.id, clone]));
    const follow = (instance: Instance): Clone => {
      const clone = known.get(instance.id) ?? new Clone(instance);
      clone.instance = instance;
      return clone;
    };
    const stages = new Set(this.#trunks.flatMap((trunk) => [...trunk.stateless.values()]));
    const fed = this.#trunks.flatMap((trunk) => [...trunk.stateless.values(), ...trunk.consumers.values()]);
    const widest = Math.max(0, ...fed.map((name) => place.stage(name).active.length));
    const { outbox, inbox } = this.limits;
    this.#window = Math.max(outbox, Math.min(Math.floor(outbox / windowFeeds) * widest, Math.floor(inbox / 2)));
    this.place = place;
    this.#clones = new Map([...stages].map((name) => [name, place.stage(name).active.map(follow)]));
    this.#recall((clone) => !place.instance(clone.instance.id));
  }

  ack(peer: string, ack: Ack): void {
    const origin = this.origins.find(({ name }) => name === ack.lane);
    const consumer = this.place.named(ack.sender, peer);
    if (!origin || !consumer || ack.epoch > origin.epoch) return;
    const current = ack.epoch === origin.epoch;
    for (const unit of current ? this.place.units(consumer) : []) {
      origin.acked.set(unit, Math.max(origin.acked.get(unit) ?? 0, ack.offset));
    }
    for (const branch of origin.branches) {
      const { consumers, stateless } = branch.trunk;
      branch.settle(origin.acked);
      for (const [hop, offset] of ack.gaps) {
        const stage = consumers.get(hop) ?? stateless.get(hop);
        if (stage === consumer.stage && branch.isNews(ack.sender, ack.probe, this.#probes)) {
          branch.rewind(current ? offset : 0, ack.sender);
        }
      }
    }
  }

  receipt(now: number, peer: string, receipt: Receipt): void {
    const origin = this.origins.find(({ name }) => name === receipt.lane);
    const stage = this.place.named(receipt.sender, peer)?.stage ?? "";
    const clone = this.#clones.get(stage)?.find(({ instance }) => instance.id === receipt.sender);
    const branch = origin?.branches.find(({ trunk }) => trunk.stateless.get(receipt.hop) === stage);
    if (!clone || !branch || receipt.epoch !== origin?.epoch || !plausible(receipt, origin)) return;
    clone.measure(receipt);
    for (const flight of branch.flights) flight.receive(now, receipt);
  }

  /** Deals with flights that are overdue. It is due often unless the outbox is idle, and pump is due after it. */
  tick(now: number): void {
    const late = new Set<Clone>();
    for (const flight of this.#flights()) {
      const { holdup } = flight;
      if (holdup && flight.stuck(now) > holdup.patience) late.add(holdup);
    }
    for (const origin of this.origins) {
      for (const branch of origin.branches) {
        if (branch.probe(now)) this.#probe(origin, branch);
      }
    }
    for (const clone of late) clone.strike(now);
    if (late.size > 0) this.#recall((clone) => late.has(clone));
  }

  /** Forgets what is acknowledged, and sends all that credit allows. */
  pump(now: number): void {
    for (const origin of this.origins) origin.trim();
    for (let idle = 0; idle < this.origins.length; ) {
      const origin = this.origins[this.#turn];
      this.#turn = (this.#turn + 1) % this.origins.length;
      idle++;
      for (const branch of origin.branches) {
        if (this.#sendNext(now, origin, branch)) idle = 0;
      }
    }
  }

  #flights(): Flight[] {
    return this.origins.flatMap((origin) => origin.branches.flatMap((branch) => branch.flights));
  }

  /** Takes back every flight that has yet to pass a clone that matches. */
  #recall(match: (clone: Clone) => boolean): void {
    for (const flight of this.#flights()) {
      if ([...flight.legs.values()].some((leg) => match(leg.clone))) flight.recall();
    }
  }

  #probe({ name: lane, epoch }: Origin, { trunk, delivered: offset }: Branch): void {
    const probe = { lane, epoch, offset, sender: this.self.id, number: ++this.#probes };
    for (const [hop, stage] of trunk.consumers) {
      for (const consumer of this.place.stage(stage).active) {
        this.post(this.place.address(consumer), Probe.create({ ...probe, hop }));
      }
    }
  }

  /** Sends a branch's oldest recalled flight, or else a new one. */
  #sendNext(now: number, origin: Origin, branch: Branch): boolean {
    const { flights, trunk, cursor } = branch;
    const limit = Math.min(origin.released, this.place.cut(origin.name));
    const recalled = flights.findIndex((flight) => !flight.sent);
    const n = recalled < 0 ? flights.length : recalled;
    if (recalled < 0 && (cursor >= limit || n >= maxFlights)) return false;
    if (n > 0 && trunk.load >= this.#window) return false;

    const clones = new Map<number, Clone>();
    let size = Infinity;
    for (const [hop, stage] of trunk.stateless) {
      const clone = this.#choose(now, stage);
      if (!clone) return false;
      clones.set(hop, clone);
      size = Math.min(size, clone.size);
    }

    flights[n] ??= new Flight(trunk, cursor, Math.min(limit, cursor + size));
    const flight = flights[n];
    const from = Math.max(flight.from, branch.floor);
    const { records, bytes, to } = origin.take(from, flight.to, Math.floor(this.limits.batch / trunk.growth));
    if (recalled < 0) branch.cursor = to;
    else if (to < flight.to) flights.splice(n + 1, 0, new Flight(trunk, to, flight.to, true, flight.only));
    flight.from = from;
    flight.to = to;
    flight.launch(now, bytes, clones);

    const { name: lane, epoch, floor } = origin;
    const end = origin.ended && to === origin.next;
    const via = new Map([...clones].map(([hop, clone]) => [hop, clone.instance.id]));
    const way = { hop: trunk.hop, via, sender: this.self.id, revision: this.place.listing.revision };
    const watermark = origin.watermarkAt(to);
    const range = {
      lane,
      epoch,
      from,
      to,
      end,
      floor,
      watermark,
      tentative: 0,
      combinable: false,
      marker: origin.markers.within(from, to),
    };
    const batch: Batch = { $type: "batch", ...range, ...way, only: flight.only, records, rejects: [], retries: [] };
    deliver(this.place, liftRetries(this.place.stage(this.self.stage), batch), this.post);
    return true;
  }

  /** Returns the clone that has credit and would finish first. One that was lately overdue is passed over, unless all were. */
  #choose(now: number, stage: string): Clone | undefined {
    const clones = this.#clones.get(stage) ?? [];
    const trusted = clones.filter((clone) => now >= clone.backoffUntil);
    let best: Clone | undefined;
    for (const clone of trusted.length > 0 ? trusted : clones) {
      if (clone.hasCredit && (!best || clone.backlog < best.backlog)) best = clone;
    }
    return best;
  }
}

/** Reports whether a clone could have sent a receipt. */
function plausible({ from, to, busyNs, bytesOut }: Receipt, origin: Origin): boolean {
  return from < to && to <= origin.next && busyNs >= 0 && busyNs <= maxBusy && bytesOut <= maxBytesOut;
}
