// Stats and gauges: a tile for each reading, as large as the room allows.

import { h, resize, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import { clamp, type Display, rem, svg } from "./display.ts";
import { formatNumber, formatRecent } from "./format.ts";
import { Pager } from "./pager.ts";
import { noNumber, type Reading, readingsOf, scaleOf } from "./readings.ts";
import type { Group } from "./rows.ts";

/** Two thirds of a circle, open at the bottom. */
const arc = "M 11.9 70 A 44 44 0 1 1 88.1 70";
/** A gauge that is given no `max` goes at least this far, which suits a percentage. */
const usualMax = 100;

/** The least size of a tile in rem, and the shape in which its content is largest. */
const shapes = { stat: { width: 8, height: 4.75, aspect: 1.9 }, gauge: { width: 7.5, height: 7.5, aspect: 1.05 } };

export class Tiles implements Display {
  readonly element: HTMLElement;
  readonly #gauge: boolean;

  constructor(private readonly view: View) {
    this.#gauge = view.type === "gauge";
    this.element = h("div", { class: `tiles ${view.type}` });
  }

  draw(groups: readonly Group[], pager: Pager): string {
    const all = readingsOf(this.view, groups);
    const { width, height, aspect } = shapes[this.#gauge ? "gauge" : "stat"];
    const across = Math.max(1, Math.floor(this.element.clientWidth / (width * rem())));
    const room = across * Math.max(1, Math.floor(this.element.clientHeight / (height * rem())));
    const shown = pager.take(all, room);
    arrange(this.element, Pager.share(all.length, room), aspect);

    const { unit } = this.view;
    const length = Math.max(3, ...all.map(({ text }) => Math.min(text.length, 24)));
    this.element.style.setProperty("--length", `${length + (this.#gauge ? 0 : unit.length / 2)}`);
    this.element.classList.toggle("alone", all.length === 1);
    const scale = scaleOf(this.view, all, usualMax);
    for (const [i, tile] of resize(this.element, shown.length, () => this.#tile()).entries()) {
      const part = (name: string) => tile.querySelector(`.${name}`) as Element;
      setText(part("label"), shown[i].label);
      setText(part("value"), shown[i].text);
      setText(part("unit"), shown[i].value === undefined ? "" : unit);
      // A key that has fallen silent keeps its last value, so each says when that came.
      setText(part("time"), this.view.key ? formatRecent(shown[i].time) : "");
      if (this.#gauge) turnDial(part("dial"), shown[i], scale);
    }
    const drawn = this.#gauge ? all.some(({ value }) => value !== undefined) : all.length > 0;
    return drawn ? "" : noNumber(this.view.y);
  }

  #tile(): HTMLElement {
    const figure = h("p", { class: "figure" }, h("b", { class: "value" }), h("span", { class: "unit" }));
    const [label, time] = ["label", "time"].map((name) => h("p", { class: name }));
    if (!this.#gauge) return h("div", { class: "tile" }, label, figure, time);
    const drawing = svg(
      "svg",
      { viewBox: "0 0 100 86", "aria-hidden": "true" },
      svg("path", { class: "track", d: arc }),
      svg("path", { class: "level", d: arc, pathLength: 100 }),
      svg("text", { x: 14, y: 83 }),
      svg("text", { x: 86, y: 83 }),
    );
    return h("div", { class: "tile" }, h("div", { class: "dial" }, drawing, figure), label, time);
  }
}

function turnDial(dial: Element, { value }: Reading, [min, max]: [number, number]): void {
  const share = value === undefined ? 0 : (value - min) / (max - min);
  const level = dial.querySelector(".level") as SVGElement;
  level.style.strokeDasharray = `${100 * clamp(0, share, 1)} 200`;
  level.style.opacity = value === undefined ? "0" : "1";
  dial.classList.toggle("beyond", share < 0 || share > 1);
  for (const [i, end] of dial.querySelectorAll("text").entries()) setText(end, formatNumber(i === 0 ? min : max));
}

/** Gives a grid the columns and rows that let so many things of one shape be largest. */
export function arrange(grid: HTMLElement, count: number, aspect: number): void {
  const size = (columns: number) =>
    Math.min(grid.clientWidth / columns / aspect, grid.clientHeight / Math.ceil(count / columns));
  let best = 1;
  for (let columns = 2; columns <= count; columns++) if (size(columns) > size(best)) best = columns;
  const rows = Math.max(1, Math.ceil(count / best));
  grid.style.setProperty("--columns", `${Math.max(1, Math.ceil(count / rows))}`);
  grid.style.setProperty("--rows", `${rows}`);
}
