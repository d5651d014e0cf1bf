// Runs batches on several workers at once, and passes them on in the order they
// came. It promises nothing: origins send again whatever it drops or dies with.

import { admit, batchSize, contentsOf, forward, maxWaiting, split } from "../lane/batch.ts";
import { sizeOf } from "../lane/records.ts";
import { withRejects } from "../lane/rejects.ts";
import { Spans } from "../lane/spans.ts";
import type { Batch } from "../lane/unpacked.ts";
import type { Address } from "../mail.ts";
import type { Report } from "../wire/control.ts";
import { Receipt, type Reject } from "../wire/lane.ts";
import { Counts } from "../wire/ledger.ts";
import { errorsPort, type Item } from "../work.ts";
import type { Context, Kind } from "./context.ts";
import { callOn, noResult, rejectOf, tooMuch } from "./jobs.ts";
import type { Input, Ran } from "./messages.ts";
import { count } from "./viewers.ts";

const maxEarly = 256;

interface Queued {
  batch: Batch;
  readonly input: string;
  job?: number;
  ran?: Ran;
}

export class Stateless implements Kind {
  readonly wake = Infinity;
  /** From a plan that it has not been told yet. */
  readonly #early: { peer: string; batch: Batch }[] = [];
  #earlyBytes = 0;
  readonly #queue: Queued[] = [];
  #bytes = 0;
  #running = 0;
  #jobs = 0;
  readonly #counts = Counts.create();
  /** By route, so that a range that is computed again is not counted, logged or shown again. */
  readonly #passed = new Map<string, { epoch: number; spans: Spans }>();

  constructor(private readonly context: Context) {}

  replan(): void {
    this.#earlyBytes = 0;
    for (const { peer, batch } of this.#early.splice(0)) this.#offer(peer, batch);
  }

  step(from: Address, message: Input): void {
    if (message.$type === "batch") this.#offer(from.peer, message);
    if (message.$type === "ran") {
      this.#running--;
      const queued = this.#queue.find(({ job }) => job === message.id);
      if (queued) queued.ran = message;
    }
  }

  proceed(): void {
    const context = this.context;
    const queue = this.#queue;
    while (!context.failure && queue.length > 0 && (queue[0].ran || queue[0].batch.records.length === 0)) {
      this.#passOn(queue[0]);
    }
    if (context.failure || !context.prepared) return;
    const workers = Math.max(context.self.workers, 1);
    for (const queued of queue.slice(0, 2 * workers)) {
      if (queued.job || queued.batch.records.length === 0 || this.#running >= workers) continue;
      const calls = queued.batch.records.map((record) => callOn(record, queued.input, 0));
      this.#running++;
      queued.job = ++this.#jobs;
      context.do({ $type: "run", id: queued.job, job: { hook: "record", calls } });
    }
  }

  describe(report: Report): void {
    report.ready = this.context.prepared;
    report.busy = this.#queue.length > 0 && !this.context.failure;
    report.counts = { ...this.#counts };
  }

  #offer(peer: string, batch: Batch): void {
    const { failure, limits, place, stage } = this.context;
    if (failure || this.#bytes >= limits.inbox || this.#queue.length >= maxWaiting) return;
    if (batch.revision > place.listing.revision) {
      this.#postpone(peer, batch);
      return;
    }
    const hop = admit(place, stage, peer, batch);
    if (!hop) return;
    const held = this.#queue.find((queued) => covers(queued.batch, batch));
    if (held) {
      const only = held.batch.only.join() === batch.only.join() ? batch.only : [];
      held.batch = { ...held.batch, via: batch.via, revision: batch.revision, only };
    } else {
      this.#queue.push({ batch, input: hop.input });
      this.#bytes += batchSize(batch);
    }
  }

  #postpone(peer: string, batch: Batch): void {
    const early = this.#early;
    while (early.length >= maxEarly || this.#earlyBytes >= this.context.limits.outbox) {
      this.#earlyBytes -= batchSize(early[0].batch);
      early.shift();
    }
    early.push({ peer, batch });
    this.#earlyBytes += batchSize(batch);
  }

  /** Forwards the head of the queue, or as many whole offsets of it as the script got through. */
  #passOn(head: Queued): void {
    const context = this.context;
    const { result, tookNs } = head.ran ?? { result: noResult, tookNs: 0 };
    let done = head.batch;
    if (result.done < done.records.length) {
      const stop = done.records[result.done].offset;
      if (result.failure) context.fail(result.failure);
      else if (stop === done.records[0].offset) context.fail(tooMuch(context.stage.name, done.records[0].data));
      if (stop === done.from) {
        context.viewers.log(result.logs);
        return;
      }
      [done, head.batch] = split(done, stop);
      head.job = head.ran = undefined;
      this.#bytes -= contentsOf(done);
    } else {
      this.#queue.shift();
      this.#bytes -= batchSize(done);
    }

    const outputs: Item[] = [];
    const rejects: Reject[] = [];
    for (const { call, data, port } of result.outputs) {
      if (call >= done.records.length) break;
      const { offset, time, meta } = done.records[call];
      outputs.push({ data, offset, time, port, meta });
      if (port !== errorsPort || !context.stage.keepsRejects) continue;
      const last = rejects.at(-1);
      const at = { lane: done.lane, epoch: done.epoch, offset, hop: done.hop };
      const reject = rejectOf(context, callOn(done.records[call], head.input, 0), data);
      rejects.push({ ...reject, ...at, index: last?.offset === offset ? last.index + 1 : 0 });
    }
    if (this.#firstTime(done)) {
      this.#counts.in += done.records.length;
      for (const output of outputs) count(this.#counts, output);
      context.viewers.log(result.logs);
      context.viewers.show(outputs);
    } else {
      context.meter.emit(outputs, false); // it has counted the calls, and the two make a ratio
    }
    const { place, id: sender, post } = context;
    forward(place, sender, withRejects({ ...done, records: outputs }, rejects), post);
    const origin = place.holder(done.lane);
    if (!origin) return;
    const { lane, epoch, from, to, hop } = done;
    const receipt = Receipt.create({ lane, epoch, from, to, hop, sender, busyNs: tookNs, bytesOut: sizeOf(outputs) });
    post(place.address(origin), receipt);
  }

  #firstTime({ lane, hop, epoch, floor, from, to }: Batch): boolean {
    const route = `${hop} ${lane}`;
    const known = this.#passed.get(route);
    const spans = known?.epoch === epoch ? known.spans : new Spans();
    this.#passed.set(route, { epoch, spans });
    spans.add(0, floor);
    const first = !spans.covers(from, to);
    spans.add(from, to);
    return first;
  }
}

const covers = (a: Batch, b: Batch): boolean =>
  a.lane === b.lane && a.hop === b.hop && a.epoch === b.epoch && a.from <= b.from && b.to <= a.to;
