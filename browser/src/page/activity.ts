// What the device is running, and how fast.

import type { Host } from "../host/host.ts";
import { h, resize, setText } from "./dom.ts";
import { count, number } from "./format.ts";
import { Rate } from "./rate.ts";

type Running = ReturnType<Host["running"]>;

/** How many readings the bars show. */
const history = 40;

interface Tally {
  readonly name: string;
  readonly rate: Rate;
  records: number;
  workers: number;
  standby: boolean;
}

export class Activity {
  readonly #rate = h("strong", { id: "rate" }, "0");
  readonly #total = h("strong", { id: "total" }, "0");
  readonly #bars = h("div", { class: "bars", "aria-hidden": "true" });
  readonly #list = h("ul", { id: "running", "aria-label": "Running on this device" });
  readonly element = h(
    "div",
    { class: "activity" },
    h("div", { class: "figures" }, h("p", {}, this.#rate, " records a second"), h("p", {}, this.#total, " so far")),
    this.#bars,
    this.#list,
  );

  readonly #rates: number[] = Array(history).fill(0);
  #tallies = new Map<string, Tally>();
  #records = 0;

  /** Takes a reading. They are to come at a steady pace. */
  show(running: Running): void {
    const before = this.#tallies;
    this.#tallies = tally(running, before);
    const rows = resize(this.#list, this.#tallies.size, () => h("li", {}, h("b"), h("span")));
    let sum = 0;
    for (const [i, { name, rate, records, workers, standby }] of [...this.#tallies.values()].entries()) {
      const perSecond = rate.read(records);
      sum += perSecond;
      this.#records += Math.max(0, records - (before.get(name)?.records ?? 0));
      const pace = `${number(perSecond)}/s`;
      setText(rows[i].children[0], name);
      setText(
        rows[i].children[1],
        standby ? "getting ready" : workers > 0 ? `${count(workers, "worker")} · ${pace}` : pace,
      );
    }
    setText(this.#rate, number(sum));
    setText(this.#total, number(this.#records));
    this.#drawBars(sum);
  }

  #drawBars(latest: number): void {
    this.#rates.shift();
    this.#rates.push(latest);
    const highest = Math.max(1, ...this.#rates);
    for (const [i, bar] of resize(this.#bars, history, () => h("i")).entries()) {
      (bar as HTMLElement).style.height = `${(100 * this.#rates[i]) / highest}%`;
    }
  }
}

/** Sums the instances of each operator, of which a keyed one may have several in a tab. */
function tally(running: Running, before: Map<string, Tally>): Map<string, Tally> {
  const tallies = new Map<string, Tally>();
  for (const { topology, operator, records, workers, standby } of running) {
    const name = `${topology}/${operator}`;
    const sum = tallies.get(name) ?? {
      name,
      rate: before.get(name)?.rate ?? new Rate(),
      records: 0,
      workers: 0,
      standby,
    };
    sum.records += records;
    sum.workers = Math.max(sum.workers, workers);
    sum.standby &&= standby;
    tallies.set(name, sum);
  }
  return tallies;
}
