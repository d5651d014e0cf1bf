// Turns chunks into a lane. Under `guarantee: at-least-once` its records stay
// out of the ledger, which gets only marks: places to resume from, once all
// before them is acknowledged.

import type { Origin } from "../lane/origin.ts";
import { sameBytes } from "../lane/text.ts";
import type { Address } from "../mail.ts";
import type { Counts } from "../wire/ledger.ts";
import type { Chunk } from "../work.ts";
import { Holding } from "./holding.ts";
import type { Input } from "./messages.ts";
import { count } from "./viewers.ts";

/** In milliseconds. */
const markEvery = 200;

export class Source extends Holding {
  readonly #unit = this.units[0];
  readonly #origin: Origin = this.outbox.origins[0];
  /** The checkpoint that it starts from is committed before any record moves. */
  #state: "closed" | "opening" | "opened" | "ready" | "reading" | "exhausted" = "closed";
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
    return this.#drained ? this.context.now : this.#marked + markEvery;
  }

  get #markAcknowledged(): boolean {
    return this.#marks.length > 0 && this.#marks[0].next <= this.#origin.floor;
  }

  get #drained(): boolean {
    return this.#state === "exhausted" && this.#origin.floor === this.#origin.next;
  }

  override step(from: Address, message: Input): void {
    switch (message.$type) {
      case "opened":
        this.#state = "opened";
        this.changed ||= !sameBytes(this.#unit.checkpoint, message.checkpoint);
        this.#unit.checkpoint = message.checkpoint;
        break;
      case "chunk":
        this.#state = "ready";
        this.#take(message);
        break;
      case "exhausted":
        this.#state = "exhausted";
        break;
      default:
        super.step(from, message);
    }
  }

  protected work(): void {
    const context = this.context;
    if (context.now >= this.due) this.#commitMark();
    if (this.#drained || (this.#state === "exhausted" && this.stores)) this.end();
    if (context.place.updating || this.#origin.ended || context.failure) return;
    if (this.#state === "closed") {
      this.#state = "opening";
      context.do({ $type: "open", checkpoint: this.#unit.checkpoint });
    }
    if (this.#state === "opened" && this.settled) this.#state = "ready";
    if (this.#state === "ready" && !this.outbox.full) {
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
      this.#origin.append(record);
      count(counts, record);
    }
    this.#counts = counts;
    if (this.stores) {
      Object.assign(this.#unit, { checkpoint, counts });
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
    this.#marked = this.context.now;
    this.changed = true;
  }
}
