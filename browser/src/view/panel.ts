// One view on the page: its heading, its display, and whether that can be trusted.

import type { Address } from "../mail.ts";
import { h, setText } from "../page/dom.ts";
import { number } from "../page/format.ts";
import { Rate } from "../page/rate.ts";
import type { Sample } from "../wire/lane.ts";
import type { View } from "../wire/tab.ts";
import { Bars } from "./bar.ts";
import type { Display } from "./display.ts";
import { formatRecent } from "./format.ts";
import { Pictures } from "./image.ts";
import { Line } from "./line.ts";
import { Markers } from "./map.ts";
import { Pager } from "./pager.ts";
import { Replica } from "./replica.ts";
import type { Group } from "./rows.ts";
import { Table } from "./table.ts";
import { Tiles } from "./tiles.ts";

const displays = new Map<string, new (view: View) => Display>([
  ["line", Line],
  ["table", Table],
  ["image", Pictures],
  ["gauge", Tiles],
  ["stat", Tiles],
  ["bar", Bars],
  ["map", Markers],
]);

export class Panel {
  readonly replica: Replica;
  readonly element: HTMLElement;

  readonly #pace = h("p", { class: "pace hint" });
  readonly #remark = h("p", { class: "remark hint" });
  readonly #waiting = h("p", { class: "waiting" }, "No records yet.");
  readonly #pager = new Pager(() => this.drawSoon());
  readonly #resizes = new ResizeObserver(() => this.drawSoon());
  readonly #rate = new Rate();
  readonly #display: Display;
  /** What it shows while it is paused. Records are still taken in. */
  #held: Group[] | undefined;
  #frame: number | undefined;

  constructor(readonly view: View) {
    this.replica = new Replica(view);
    this.#display = new (displays.get(view.type) ?? Table)(view); // which can show anything
    const title = view.title || view.operator;
    const stage = h("div", { class: "display" }, this.#display.element, this.#waiting);
    this.element = h(
      "section",
      { class: "panel", "aria-label": title, "data-type": view.type, "data-operator": view.operator },
      h("div", { class: "title" }, h("h2", {}, title), this.#pace, this.#pager.element),
      stage,
      this.#remark,
    );
    this.#resizes.observe(stage);
  }

  take(from: Address, sample: Sample): void {
    if (this.replica.take(from, sample) && !this.#held) this.drawSoon();
    this.element.dataset.records = `${this.replica.records}`;
    this.#drawCurrency();
  }

  hold(held: boolean): void {
    this.#held = held ? this.replica.rows.groups() : undefined;
    this.drawSoon();
  }

  /** To be called at a steady pace. */
  tick(): void {
    const { rows, records, skipped, current } = this.replica;
    const rate = this.#rate.read(records + skipped);
    const parts = rows.last ? [`${current ? "Latest" : "Not live. Latest"} ${formatRecent(rows.last.time)}`] : [];
    if (current && rate >= 1) parts.push(`${number(rate)} a second`);
    // What the mesh leaves out of a view that it keeps would have given way already.
    if (skipped > 0 && !this.view.kept) parts.push(`${number(skipped)} skipped`);
    setText(this.#pace, this.#held ? "Paused" : parts.join(" · "));
    this.#drawCurrency();
    if (!this.#held && (this.view.key || this.view.type !== "table")) this.#pager.tick(); // a log stays at its newest
  }

  drawSoon(): void {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = undefined;
      const groups = this.#held ?? this.replica.rows.groups();
      this.#display.element.hidden = groups.length === 0;
      this.#waiting.hidden = groups.length > 0;
      this.#pager.element.hidden ||= groups.length === 0;
      const remark = groups.length > 0 ? this.#display.draw(groups, this.#pager) : "";
      this.element.classList.toggle("paged", !this.#pager.element.hidden);
      const partial = `Only the ${number(groups.length)} keys that changed last are shown.`;
      setText(this.#remark, remark || (this.replica.rows.partial && groups.length > 0 ? partial : ""));
    });
  }

  close(): void {
    cancelAnimationFrame(this.#frame ?? 0);
    this.#resizes.disconnect();
    this.#display.close?.();
  }

  #drawCurrency(): void {
    this.element.classList.toggle("stale", !this.replica.current);
  }
}
