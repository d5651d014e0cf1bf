// Turns chunks into a lane. Under `guarantee: at-least-once` its records stay
// out of the ledger, which gets only marks: places to resume from, once all
// before them is acknowledged.

import type { Origin } from "../lane/origin.ts";
import { noBytes, sameBytes } from "../lane/text.ts";
import type { Address } from "../mail.ts";
import type { Report } from "../wire/control.ts";
import type { Reject } from "../wire/lane.ts";
import type { Counts } from "../wire/ledger.ts";
import { type Chunk, errorsPort } from "../work.ts";
import { Holding } from "./holding.ts";
import { callOn, rejectOf } from "./jobs.ts";
import type { Input } from "./messages.ts";
import { count } from "./viewers.ts";

/** In milliseconds. */
const markEvery = 200;

export class Source extends Holding {
  readonly #unit = this.units[0];
  readonly #origin: Origin = this.outbox.origins[0];
  /** The checkpoint that it starts from is committed before any record moves. */
  #state: "closed" | "opening" | "opened" | "ready" | "reading" = "closed";
  #exhausted = false;
  /** What the last read gave, until it is taken. */
  #arrived?: Chunk;
  /** Rejects that wait for a mark to pass their offsets. */
  #unread: Reject[] = [];
  /** Of all that was read. */
  #counts = this.#unit.counts;
  readonly #marks: { next: number; checkpoint: Uint8Array; counts: Counts }[] = [];
  #marked = -Infinity;

  protected override get stores(): boolean {
    return !this.#unit.eager || this.#unit.ended;
  }

  protected get busy(): boolean {
    return this.due < Infinity;
  }

  protected get due(): number {
    if (!this.#markAcknowledged) return Infinity;
    const last = (this.#exhausted || this.context.place.halt > 0) && this.#drained;
    return last ? this.context.now : this.#marked + markEvery;
  }

  get #markAcknowledged(): boolean {
    return this.#marks.length > 0 && this.#marks[0].next <= this.#origin.floor;
  }

  get #drained(): boolean {
    return this.#origin.floor === this.#origin.next;
  }

  override step(from: Address, message: Input): void {
    switch (message.$type) {
      case "opened":
        this.#state = "opened";
        this.changed ||= !sameBytes(this.#unit.checkpoint, message.checkpoint);
        this.#unit.checkpoint = message.checkpoint;
        break;
      case "chunk":
        this.#arrived = message;
        break;
      case "exhausted":
        this.#exhausted = true;
        break;
      default:
        super.step(from, message);
    }
  }

  override describe(report: Report): void {
    super.describe(report);
    if (!report.busy && this.#drained) report.halted = this.context.place.halt;
  }

  protected work(): void {
    const context = this.context;
    const { closing, pausing, still } = context.place;
    this.#exhausted ||= closing;
    if (this.#arrived && !pausing && !this.#origin.ended) {
      this.#take(this.#arrived);
      [this.#arrived, this.#state] = [undefined, "ready"];
    }
    if (context.now >= this.due) this.#commitMark();
    if (this.#exhausted && !pausing && (this.#drained || this.stores)) this.end();
    if (still || this.#exhausted || this.#origin.ended || context.failure) return;
    if (this.#state === "closed") {
      this.#state = "opening";
      context.do({ $type: "open", checkpoint: this.#unit.checkpoint });
    }
    if (this.#state === "opened" && this.settled) this.#state = "ready";
    if (this.#state === "ready" && !this.outbox.full && !this.crowded) {
      this.#state = "reading";
      context.do({ $type: "read" });
    }
  }

  #take({ records, checkpoint, logs }: Chunk): void {
    const { viewers, limits } = this.context;
    viewers.log(logs);
    if (records.length === 0) return;
    viewers.show(records);
    const counts = { ...this.#counts, in: this.#counts.in + records.length };
    for (const record of records) {
      if (record.port === errorsPort && this.context.stage.keepsRejects) {
        const reject = rejectOf(this.context, callOn({ ...record, data: noBytes }, "", 0), record.data);
        this.#unread.push({ ...reject, offset: this.#origin.next });
      }
      this.#origin.append(record);
      count(counts, record);
    }
    this.context.stopwatch.sample(this.#origin, records.length);
    this.#counts = counts;
    if (this.stores) {
      Object.assign(this.#unit, { checkpoint, counts });
      this.setAside(this.#unread.splice(0));
      this.changed = true;
      return;
    }
    const marks = this.#marks;
    if (marks.length > 1 && marks.length * checkpoint.length > limits.outbox) marks.pop();
    marks.push({ next: this.#origin.next, checkpoint, counts });
  }

  /** Moves the unit to the last mark that is acknowledged. */
  #commitMark(): void {
    while (this.#markAcknowledged) Object.assign(this.#unit, this.#marks.shift());
    this.#unit.floor = this.#unit.next;
    this.setAside(this.#unread.filter((r) => r.offset < this.#unit.next));
    this.#unread = this.#unread.filter((r) => r.offset >= this.#unit.next);
    this.#marked = this.context.now;
    this.changed = true;
  }
}
