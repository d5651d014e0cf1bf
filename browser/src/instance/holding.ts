// A holder at work. It commits before it emits: only the ledger's confirmation
// releases outputs and acknowledges inputs. One commit is under way at a time,
// and the work that is done meanwhile makes up the next.

import { Outbox } from "../lane/outbox.ts";
import { pack } from "../lane/records.ts";
import { sizeOfRejects } from "../lane/rejects.ts";
import type { Address } from "../mail.ts";
import type { Report } from "../wire/control.ts";
import { Ack, Receipt, type Reject } from "../wire/lane.ts";
import { Change, Commit, Committed, Counts, Unit } from "../wire/ledger.ts";
import type { Item } from "../work.ts";
import type { Context, Kind } from "./context.ts";
import type { Input } from "./messages.ts";

/** In milliseconds. */
const tick = 50;

/** What the ledger holds of a unit. */
export interface Granted {
  readonly unit: Unit;
  readonly outputs: readonly Item[];
}

export abstract class Holding implements Kind {
  /** As they would be committed now. The outbox has an origin for each. */
  protected readonly units: (Unit & { counts: Counts })[];
  protected readonly outbox: Outbox;
  /** Since the last commit was made. */
  protected changed = false;
  /** For the next commit. */
  #rejects: Reject[] = [];
  #rejectBytes = 0;
  #number = 0;
  /** Under way. */
  #commit?: Commit;
  #ticked = -Infinity;

  constructor(
    protected readonly context: Context,
    granted: readonly Granted[],
  ) {
    this.units = granted.map(({ unit }) => ({ ...Unit.create(unit), counts: Counts.create(unit.counts) }));
    this.outbox = new Outbox(context.place, context.self, context.limits, context.post);
    for (const { unit, outputs } of granted) this.outbox.resume(unit, outputs);
  }

  /** Starts whatever its role can start. */
  protected abstract work(): void;
  /** Whether its role has records that it has not passed on. */
  protected abstract readonly busy: boolean;
  /** When its role wants a tick, or Infinity. */
  protected abstract readonly due: number;

  /** Whether a commit holds the lanes as they stand. */
  protected get stores(): boolean {
    return true;
  }

  /** Whether the ledger has all that has been done. */
  protected get settled(): boolean {
    return !this.changed && !this.#commit;
  }

  /** Whether the next commit has so many rejects that work must wait for it. */
  protected get crowded(): boolean {
    return this.#rejectBytes >= this.context.limits.outbox;
  }

  get wake(): number {
    return Math.min(this.due, this.outbox.idle ? Infinity : this.#ticked + tick);
  }

  replan(): void {
    this.outbox.replan(this.context.place);
  }

  step(from: Address, message: Input): void {
    const { now } = this.context;
    switch (message.$type) {
      case Committed.$type:
        if (message.number === this.#commit?.number && this.context.fromLedger(from)) this.committed(this.#commit);
        break;
      case Ack.$type:
        this.outbox.ack(from.peer, message);
        break;
      case Receipt.$type:
        this.outbox.receipt(now, from.peer, message);
        break;
      case "tick":
        this.#ticked = now;
        this.outbox.tick(now);
    }
  }

  proceed(): void {
    this.#pump(); // first, since acknowledgements make room for work
    this.work();
    this.#pump();
    if (!this.changed || this.#commit) return;
    this.changed = false;
    const contents = { changes: this.changes(), rejects: this.#rejects };
    this.#commit = { ...Commit.create({ ...this.context.name, number: ++this.#number }), ...contents };
    [this.#rejects, this.#rejectBytes] = [[], 0];
    this.context.ask(this.#commit);
  }

  describe(report: Report): void {
    report.busy = !this.settled || (!this.context.failure && this.busy);
    const { meter } = report;
    if (!meter) return;
    for (const { next, floor } of this.outbox.origins) {
      meter.produced += next;
      meter.delivered += floor;
    }
    meter.throttled = this.outbox.full;
  }

  /** Returns the next commit's part for each unit. */
  protected changes(): Change[] {
    return this.units.map((unit, n) => {
      const change = Change.create();
      if (this.stores) {
        const origin = this.outbox.origins[n];
        change.outputs = pack(origin.since(unit.next));
        unit.floor = origin.floor;
        unit.next = origin.next;
      }
      const { name, generation, floor, next, ended, checkpoint, counts, clocks } = unit;
      change.unit = Unit.create({ name, generation, floor, next, ended, checkpoint, counts, clocks });
      return change;
    });
  }

  protected committed({ changes }: Commit): void {
    for (const [n, origin] of this.outbox.origins.entries()) origin.release(changes[n].unit?.next ?? 0);
    this.#commit = undefined;
    this.context.answered();
  }

  /** Puts rejects into the next commit, which must also hold the positions that pass them. */
  protected setAside(rejects: readonly Reject[]): void {
    for (const reject of rejects) this.#rejects.push(reject);
    this.#rejectBytes += sizeOfRejects(rejects);
  }

  /** Marks the units as ended, and ends their lanes. */
  protected end(): void {
    for (const [n, unit] of this.units.entries()) {
      if (unit.ended) continue;
      unit.ended = this.changed = true;
      this.outbox.origins[n].end();
    }
  }

  #pump(): void {
    const { now } = this.context;
    for (const [n, origin] of this.outbox.origins.entries()) {
      if (this.units[n].eager && !origin.ended) origin.release(origin.next);
    }
    if (this.outbox.idle) this.#ticked = now;
    this.outbox.pump(now);
  }
}
