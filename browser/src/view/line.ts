// A line chart, drawn by uPlot. The legend is our own, so that a keyboard can
// work it and a screen reader can read the latest values from it.

import uPlot from "uplot";
import { button, h, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import { type Display, rem } from "./display.ts";
import { formatNumber, withUnit } from "./format.ts";
import type { Group } from "./rows.ts";
import { align, chartOf, maxSeries, type Series } from "./series.ts";

const slots = Array.from({ length: maxSeries }, (_, slot) => slot);
const compact = new Intl.NumberFormat("en", { maximumSignificantDigits: 4, notation: "compact" });

const day = 86_400_000;
const steps = (unit: number, ...counts: number[]) => counts.map((n) => n * unit);
/** Between ticks. uPlot's own go from one second to five, which leaves a phone a single tick. */
const timeSteps = [
  ...steps(1, 1, 2, 5, 10, 20, 50, 100, 200, 500),
  ...steps(1000, 1, 2, 5, 10, 15, 30),
  ...steps(60_000, 1, 2, 5, 10, 15, 30),
  ...steps(day / 24, 1, 2, 3, 6, 12),
  ...steps(day, 1, 2, 5, 10, 15, 30, 60, 90, 180),
  ...steps(365 * day, 1, 2, 5, 10, 25, 50, 100),
];

/** A series that is being drawn. Its slot, and so its colour, is its own for as long as it has points. */
interface Entry {
  readonly slot: number;
  readonly button: HTMLButtonElement;
  series: Series;
  hidden: boolean;
}

export class Line implements Display {
  readonly #chart = h("div", { class: "chart", role: "img", "aria-label": "A line chart. Its latest values follow." });
  readonly #legend = h("div", { class: "legend", role: "group", "aria-label": "Series" });
  readonly element = h("div", { class: "line" }, this.#chart, this.#legend);

  readonly #entries = new Map<string, Entry>();
  #plot: uPlot | undefined;
  /** All that the plot's options follow from. */
  #layout = "";

  constructor(private readonly view: View) {}

  draw(groups: readonly Group[]): string {
    const { timed, series, remark } = chartOf(this.view, groups);
    this.#drawLegend(series);
    const size = { width: this.#chart.clientWidth, height: this.#chart.clientHeight };
    const layout = JSON.stringify([size, timed, series.length === 1, this.#colour("line")]);
    if (!this.#plot || layout !== this.#layout) {
      this.#plot?.destroy();
      this.#plot = new uPlot({ ...size, ...this.#options(timed, series.length === 1) }, undefined, this.#chart);
      this.#layout = layout;
    }
    this.#plot.setData(this.#columns());
    this.#drawValues();
    return remark;
  }

  close(): void {
    this.#plot?.destroy();
  }

  #columns(): uPlot.AlignedData {
    const shown = [...this.#entries.values()].filter(({ hidden }) => !hidden);
    return align(slots.map((slot) => shown.find((entry) => entry.slot === slot)?.series.points ?? []));
  }

  #colour(name: string): string {
    return getComputedStyle(this.#chart).getPropertyValue(`--${name}`).trim();
  }

  #options(timed: boolean, alone: boolean): Omit<uPlot.Options, "width" | "height"> {
    const em = 0.8 * rem();
    const font = `${Math.round(em)}px system-ui, sans-serif`;
    const grid = { stroke: this.#colour("line"), width: Math.ceil(em / 24) };
    const axis = { font, stroke: this.#colour("muted"), grid, ticks: { show: false }, gap: em / 2 };
    const line = (slot: number): uPlot.Series => {
      const stroke = this.#colour(`series-${slot}`);
      const points = { show: false, filter: dots, fill: stroke, size: em / 2, width: 0 };
      return { stroke, width: em / 6, cap: "round", points, fill: alone ? `${stroke}1f` : undefined };
    };
    const { min, max, x } = this.view;
    const range = (_: uPlot, lowest: number, highest: number): uPlot.Range.MinMax => {
      const [from, to] = uPlot.rangeNum(Math.min(min ?? lowest, lowest), Math.max(max ?? highest, highest), 0.1, true);
      return [min ?? from, max ?? to];
    };
    const along = timed
      ? { values: timeTicks, incrs: timeSteps }
      : { values: ticks, label: x, labelFont: font, labelSize: 1.5 * em };
    return {
      ms: 1,
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
      padding: [em, 2 * em, 0, 0],
      scales: { x: { time: timed }, y: { range } },
      axes: [
        { ...axis, ...along, space: 7 * em, size: 2.2 * em, grid: { show: false } },
        {
          ...axis,
          values: ticks,
          space: 3.5 * em,
          size: (_, labels) => em * (1 + 0.62 * Math.max(2, ...(labels ?? []).map((label) => label.length))),
        },
      ],
      series: [{}, ...slots.map(line)],
      hooks: { setCursor: [() => this.#drawValues()] },
    };
  }

  #drawLegend(all: Series[]): void {
    for (const [id, entry] of this.#entries) {
      if (all.some((series) => series.id === id)) continue;
      entry.button.remove();
      this.#entries.delete(id);
    }
    for (const [i, series] of all.entries()) {
      const entry = this.#entries.get(series.id) ?? this.#addEntry(series);
      entry.series = series;
      setText(entry.button.children[0], series.label);
      if (this.#legend.children[i] !== entry.button) this.#legend.insertBefore(entry.button, this.#legend.children[i]);
    }
  }

  #addEntry(series: Series): Entry {
    const taken = Array.from(this.#entries.values(), ({ slot }) => slot);
    const entry: Entry = {
      slot: slots.findIndex((slot) => !taken.includes(slot)),
      series,
      hidden: false,
      button: button({ "aria-pressed": "true" }, "", () => {
        entry.hidden = !entry.hidden;
        entry.button.setAttribute("aria-pressed", `${!entry.hidden}`);
        this.#plot?.setData(this.#columns());
      }),
    };
    entry.button.style.setProperty("--series", `var(--series-${entry.slot})`);
    entry.button.append(h("span"), h("b", {}, "–"));
    this.#entries.set(series.id, entry);
    return entry;
  }

  /** Shows each series' value at or before the pointer, or else its latest. */
  #drawValues(): void {
    const at = this.#plot?.data[0][this.#plot.cursor.idx ?? -1];
    for (const { series, button } of this.#entries.values()) {
      const value = at === undefined ? series.latest : series.points.findLast(([x]) => x <= at)?.[1];
      const figure = typeof value === "number" ? withUnit(formatNumber(value), this.view.unit) : "–";
      setText(button.children[1], figure);
      // It only ever widens, or the legend would shake.
      const width = Number.parseInt(button.style.getPropertyValue("--width"), 10) || 0;
      button.style.setProperty("--width", `${Math.max(width, figure.length)}ch`);
    }
  }
}

/** Picks the points that get a dot: the last, and those that no line would show. */
function dots(plot: uPlot, series: number): number[] {
  const ys = plot.data[series];
  const given = Array.from(ys.keys()).filter((i) => ys[i] !== undefined);
  const joined = (n: number) => typeof ys[given[n]] === "number";
  return given.filter((_, n) => joined(n) && (n === given.length - 1 || (!joined(n - 1) && !joined(n + 1))));
}

/** Writes 2M for 2,000,000, unless that would round a tick. */
function ticks(_: uPlot, values: number[]): string[] {
  const round = values.every((value) => Number(value.toPrecision(4)) === value);
  return values.map((value) => (round && Math.abs(value) >= 1e4 ? compact.format(value) : formatNumber(value)));
}

/** Writes times in the visitor's manner, with the parts that differ from tick to tick. */
function timeTicks(_plot: uPlot, times: number[], _axis: number, _space: number, stepMs: number): string[] {
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  const formats: [number, Intl.DateTimeFormatOptions][] = [
    [28 * day, { year: "numeric", month: "short" }],
    [day, { month: "short", day: "numeric" }],
    [day / 8, { weekday: "short", ...clock }],
    [60_000, clock],
    [1000, { ...clock, second: "2-digit" }],
    [0, { minute: "2-digit", second: "2-digit", fractionalSecondDigits: 3 }],
  ];
  const format = new Intl.DateTimeFormat(undefined, formats.find(([least]) => stepMs >= least)?.[1]);
  return times.map((time) => (Math.abs(time) < 8.64e15 ? format.format(time) : ""));
}
