// A bar for each reading. They lie on their sides, which leaves room for their names.

import { h, resize, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import { clamp, type Display, rem } from "./display.ts";
import { withUnit } from "./format.ts";
import { Pager } from "./pager.ts";
import { noNumber, readingsOf } from "./readings.ts";
import type { Group } from "./rows.ts";
import { maxSeries } from "./series.ts";

/** The height of a row, in rem. */
const [lowest, highest] = [1.7, 5];

export class Bars implements Display {
  readonly element = h("ul", { class: "bar-chart" });

  constructor(private readonly view: View) {}

  draw(groups: readonly Group[], pager: Pager): string {
    const all = readingsOf(this.view, groups);
    // Names make a ranking. Hours, sizes and several fields have an order of their own.
    const ranked = this.view.key && all.length === groups.length && !groups.every(({ label }) => /^-?\d/.test(label));
    if (ranked) all.sort((a, b) => (b.value ?? -Number.MAX_VALUE) - (a.value ?? -Number.MAX_VALUE));

    const { clientWidth, clientHeight, style } = this.element;
    const room = clientHeight / (lowest * rem());
    const row = Math.min(clientHeight / Pager.share(all.length, room), highest * rem());
    style.setProperty("--row", `${row}px`);
    style.fontSize = `${clamp(0.9 * rem(), Math.min(0.42 * row, clientWidth / 30), 2 * rem())}px`;

    const values = all.map(({ value }) => value ?? 0);
    const min = this.view.min ?? Math.min(0, ...values);
    const max = this.view.max ?? Math.max(0, ...values);
    const percent = (n: number) => (max > min ? 100 * clamp(0, (n - min) / (max - min), 1) : 0);
    const shown = pager.take(all, room);
    const make = () => h("li", {}, h("span", { class: "label" }), h("span", { class: "track" }, h("i")), h("b"));
    for (const [i, item] of resize(this.element, shown.length, make).entries()) {
      const { label, value, text, column } = shown[i];
      const [from, to] = [percent(Math.min(0, value ?? 0)), percent(Math.max(0, value ?? 0))];
      setText(item.children[0], label);
      Object.assign((item.querySelector("i") as HTMLElement).style, {
        left: `${from}%`,
        width: `${to - from}%`,
        background: `var(--series-${column % maxSeries})`,
      });
      setText(item.children[2], value === undefined ? text : withUnit(text, this.view.unit));
    }
    return all.some(({ value }) => value !== undefined) ? "" : noNumber(this.view.y);
  }
}
