// A tab's copy of one view's rows. The stage that keeps them numbers its samples, and the first
// has them all. So a tab that finds one missing has only to ask for a new start.

import { unpack } from "../lane/records.ts";
import type { Address } from "../mail.ts";
import type { Sample } from "../wire/lane.ts";
import type { View } from "../wire/tab.ts";
import type { Item } from "../work.ts";
import { Rows } from "./rows.ts";
import { fieldsOf, parse } from "./values.ts";

/** Samples that were under way when it asked for a new start are out of turn too. */
const restartEveryMs = 2000;
/** Each renewal of a tap is answered, twice a second. */
const silenceMs = 3000;

const decoder = new TextDecoder();

export class Replica {
  rows: Rows;
  /** For a Watch. */
  restarts = 0;
  final = "";
  /** How many records have come since it was opened, and how many more went by unseen. */
  records = 0;
  skipped = 0;

  #sender = "";
  #number = 0;
  #restarted = 0;
  /** By the wall clock, which goes on while a device sleeps. */
  #heard = 0;

  constructor(private readonly view: View) {
    this.rows = new Rows(view);
  }

  /** Whether the rows are known to be the present ones. */
  get current(): boolean {
    return this.final !== "" || Date.now() - this.#heard < silenceMs;
  }

  /** Returns whether the rows have changed. */
  take(from: Address, sample: Sample): boolean {
    const { number } = sample;
    const sender = `${from.peer} ${from.actor}`;
    // A lower number is no mere repeat: after a lapse, the same sender counts from 1 again.
    if (number > 1 && (sender !== this.#sender || number !== this.#number + 1)) {
      this.#restart();
      return false;
    }
    if (number === 1) this.rows = new Rows(this.view);
    [this.#sender, this.#number, this.#heard, this.final] = [sender, number, Date.now(), sample.final];
    this.rows.partial ||= sample.partial;
    this.skipped += sample.skipped;

    let items: Item[] = [];
    try {
      items = unpack(sample.records);
    } catch {
      this.skipped += sample.records?.sizes.length ?? 0; // it came from a tab, which can send anything
    }
    for (const { data, time } of items) {
      this.rows.add({ fields: fieldsOf(parse(decoder.decode(data))), time: time || Date.now(), bytes: data.length });
    }
    if (number !== 1) this.records += items.length;
    return number === 1 || items.length > 0;
  }

  #restart(): void {
    this.#heard = 0;
    this.#sender = "";
    if (Math.abs(Date.now() - this.#restarted) < restartEveryMs) return;
    this.#restarted = Date.now();
    this.restarts++;
  }
}
