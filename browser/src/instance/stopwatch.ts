// An instance's part in timing sampled records from their source to an end of the graph.

import type { Post } from "../lane/batch.ts";
import type { Origin } from "../lane/origin.ts";
import { Kind, type Placement } from "../lane/placement.ts";
import type { Address } from "../mail.ts";
import { type Marker, Timing } from "../wire/lane.ts";
import type { Meter } from "./meter.ts";

/** At most, in milliseconds. */
const sampleEvery = 100;
const timeEvery = sampleEvery / 2;
const maxLatencies = 16;

/** What it needs of its instance. */
interface Owner {
  readonly id: number;
  readonly now: number;
  readonly meter: Meter;
  readonly place: Placement;
  readonly post: Post;
}

export class Stopwatch {
  /** In microseconds, for the next report. */
  latencies: number[] = [];
  #sampled = -Infinity;
  #asked = -Infinity;

  constructor(private readonly context: Owner) {}

  /** Marks the last n records that a source has read, unless it has just marked others. */
  sample(origin: Origin, n: number): void {
    const { id, now, meter } = this.context;
    if (now - this.#sampled < sampleEvery) return;
    this.#sampled = now;
    origin.mark({ source: id, readUs: meter.uptimeUs }, origin.next - n, origin.next);
  }

  /** Asks the source how long ago it read records that have come to an end. */
  arrive({ source, readUs }: Marker): void {
    const { id, now, meter, place, post } = this.context;
    const instance = place.instance(source);
    if (!instance || now - this.#asked < timeEvery) return;
    this.#asked = now;
    post(place.address(instance), Timing.create({ sender: id, readUs, askedUs: meter.uptimeUs }));
  }

  /** Answers that question, or takes its answer. The question took half of the round trip. */
  take(from: Address, { sender, readUs, askedUs, ageUs }: Timing): void {
    const { id, meter, place, post } = this.context;
    const [instance, now] = [place.named(sender, from.peer), meter.uptimeUs];
    if (!instance) return;
    if (ageUs === undefined) {
      if (readUs >= 0 && readUs <= now)
        post(place.address(instance), Timing.create({ sender: id, askedUs, ageUs: now - readUs }));
    } else if (
      askedUs >= 0 &&
      askedUs <= now &&
      this.latencies.length < maxLatencies &&
      place.stage(instance.stage).kind === Kind.SOURCE
    ) {
      this.latencies.push(Math.max(ageUs - Math.trunc((now - askedUs) / 2), 0));
    }
  }
}
