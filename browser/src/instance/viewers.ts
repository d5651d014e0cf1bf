// Taps and logs. They hold nothing up: what does not fit their budget is counted and left out.

import type { Post } from "../lane/batch.ts";
import type { Stage } from "../lane/placement.ts";
import { pack, recordSize } from "../lane/records.ts";
import { byteLength } from "../lane/text.ts";
import type { Address } from "../mail.ts";
import { Logs } from "../wire/control.ts";
import { Sample, type Tap } from "../wire/lane.ts";
import type { Counts } from "../wire/ledger.ts";
import { errorsPort, type Item, type Log } from "../work.ts";
import type { Meter } from "./meter.ts";

const maxTaps = 32;
const tapLease = 3000;
const maxBudget = 8 << 20;

const logBurst = 4 << 20;
const logPerSecond = 1 << 20;
const lineOverhead = 64;

interface Lease {
  readonly viewer: Address;
  readonly port: string;
  readonly expires: number;
  budget: number;
  skipped: number;
}

/** What Viewers needs of its instance's context. */
interface Observed {
  readonly id: number;
  readonly now: number;
  readonly stage: Stage;
  readonly meter: Meter;
  readonly post: Post;
  tellSupervisor(body: Logs): void;
}

export class Viewers {
  #taps: Lease[] = [];
  /** A token bucket for log lines, in bytes. */
  #spent = 0;
  #spentAt = 0;

  constructor(private readonly context: Observed) {}

  renewTap(from: Address, { port, budget, viewerPeer, viewerActor }: Tap): void {
    const { now, post } = this.context;
    const viewer = viewerPeer ? { peer: viewerPeer, actor: viewerActor } : from;
    const taps = this.#liveTaps();
    const found = taps.findIndex((tap) => tap.viewer.peer === viewer.peer && tap.viewer.actor === viewer.actor);
    const n = found < 0 ? taps.length : found;
    if (n === maxTaps) return;
    post(viewer, Sample.create({ skipped: taps[n]?.skipped }));
    taps[n] = { viewer, port, expires: now + tapLease, budget: Math.min(budget, maxBudget), skipped: 0 };
  }

  #liveTaps(): Lease[] {
    this.#taps = this.#taps.filter((tap) => this.context.now <= tap.expires);
    return this.#taps;
  }

  /** Gives the taps their share of some output, and measures it. */
  show(records: readonly Item[]): void {
    this.context.meter.emit(records, this.context.stage.setsPriority);
    for (const tap of this.#liveTaps()) {
      const sample: Item[] = [];
      for (const record of records) {
        if (record.port !== tap.port) continue;
        if (tap.budget > 0) {
          tap.budget -= recordSize(record);
          sample.push({ data: record.data, offset: 0, time: record.time, port: "", meta: "" });
        } else {
          tap.skipped++;
        }
      }
      if (sample.length > 0) this.context.post(tap.viewer, { ...Sample.create(), records: pack(sample) });
    }
  }

  /** Sends lines to the supervisor. */
  log(lines: readonly Log[]): void {
    if (lines.length === 0) return;
    const { id, now } = this.context;
    this.#spent = Math.max(0, this.#spent - Math.floor(((now - this.#spentAt) / 1000) * logPerSecond));
    this.#spentAt = now;
    const sent: (Log & { timeMs: number })[] = [];
    for (let line of lines) {
      const over = this.#spent > logBurst;
      if (over) {
        const text = `${lines.length - sent.length} lines were dropped: an instance may log 1 MB a second`;
        line = { level: "warn", text };
      }
      this.#spent += byteLength(line.text) + lineOverhead;
      sent.push({ ...line, timeMs: Math.floor(now) });
      if (over) break;
    }
    this.context.tellSupervisor(Logs.create({ instance: id, lines: sent }));
  }
}

/** Adds an output to some counts. */
export function count(counts: Counts, output: Item): void {
  if (output.port === errorsPort) counts.errors++;
  else counts.out++;
}
