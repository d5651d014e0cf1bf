// A range of a lane that has been sent down a branch and is not yet acknowledged.

import type { Receipt } from "../wire/lane.ts";
import type { Clone } from "./clone.ts";
import { Spans } from "./spans.ts";
import type { Trunk } from "./trunk.ts";

/** A flight's way through one clone. */
interface Leg {
  readonly clone: Clone;
  readonly done: Spans;
  /** That came out. */
  bytes: number;
}

/** Bounds the instances that a batch names. */
export const maxOnly = 256;

export class Flight {
  /** False while it waits to be sent again. */
  sent = false;
  /** When it was sent, or last passed a hop. */
  #moved = 0;
  /** When a clone last passed on what was ahead of it. */
  #queued = 0;
  /** By hop, in order: the stateless hops that have yet to pass it on. */
  readonly legs = new Map<number, Leg>();
  /** Of its records at the origin. */
  #bytes = 0;
  /** While sent: the most bytes that it is expected to take anywhere. */
  #weight = 0;

  constructor(
    private readonly trunk: Trunk,
    public from: number,
    public to: number,
    /** It was sent before, so a receipt's timing says nothing. */
    private repeat = false,
    /** If any: it was delivered, and only these instances have asked for it again. */
    public only: number[] = [],
  ) {}

  /** Whether it should have reached its consumers. */
  get delivered(): boolean {
    return this.sent && this.legs.size === 0;
  }

  /** The first clone that has yet to pass it on. */
  get holdup(): Clone | undefined {
    return this.legs.values().next().value?.clone;
  }

  /** Takes the credit of the clones that it will pass, by hop. */
  launch(now: number, bytes: number, clones: ReadonlyMap<number, Clone>): void {
    this.sent = true;
    this.#moved = now;
    this.#bytes = bytes;
    this.#weigh(Math.floor(bytes * this.trunk.growth));
    for (const [hop, clone] of clones) {
      clone.owed += this.to - this.from;
      this.legs.set(hop, { clone, done: new Spans(), bytes: 0 });
    }
  }

  /** Marks it to be sent again. */
  recall(): void {
    for (const [hop, leg] of this.legs) this.#endLeg(hop, leg);
    this.repeat ||= this.sent;
    this.trunk.load -= this.#weight;
    this.sent = false;
    this.#weight = 0;
  }

  /** Marks it to be sent again, for a consumer's instance that lacks it. */
  repeatFor(instance: number): void {
    if (this.delivered) this.only = [instance];
    else if (this.only.length === maxOnly) this.only = [];
    else if (this.only.length > 0 && !this.only.includes(instance)) this.only = [...this.only, instance];
    this.recall();
  }

  /** For how long nothing has brought it nearer. The wait behind other flights does not count. */
  stuck(now: number): number {
    return now - Math.max(this.#moved, this.#queued);
  }

  /** Notes a receipt. */
  receive(now: number, { hop, from, to, bytesOut, sender }: Receipt): void {
    const leg = this.legs.get(hop);
    if (to <= this.from && leg?.clone.instance.id === sender) this.#queued = now;
    const overlap = Math.min(to, this.to) - Math.max(from, this.from);
    if (!leg || overlap <= 0) return;
    leg.done.add(from, to);
    leg.bytes += Math.floor((bytesOut * overlap) / (to - from));
    this.#weigh(leg.bytes);
    const share = (this.#bytes * (to - from)) / (this.to - this.from);
    this.trunk.growth = Math.max(1, bytesOut / Math.max(share, 1), this.trunk.growth * 0.95);
    if (leg.done.covers(this.from, this.to)) {
      if (!this.repeat) leg.clone.turnedAround(now - this.#moved);
      this.#endLeg(hop, leg);
    }
    this.#moved = now;
  }

  #endLeg(hop: number, leg: Leg): void {
    leg.clone.owed -= this.to - this.from;
    this.legs.delete(hop);
  }

  #weigh(bytes: number): void {
    if (bytes <= this.#weight) return;
    this.trunk.load += bytes - this.#weight;
    this.#weight = bytes;
  }
}
