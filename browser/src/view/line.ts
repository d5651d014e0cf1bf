// A line chart, drawn by uPlot. The legend is our own, so that a keyboard can
// work it and a screen reader can read the latest values from it.

import uPlot from "uplot";
import { button, h, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import type { Display, Shown } from "./display.ts";
import { maxSeries, Points, type Series } from "./series.ts";

const slots = Array.from({ length: maxSeries }, (_, slot) => slot);
const font = "12px system-ui, sans-serif";
const precise = new Intl.NumberFormat("en", { maximumSignificantDigits: 6 });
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

export class Line implements Display {
  readonly #chart = h("div", { class: "chart", role: "img", "aria-label": "A line chart. Its latest values follow." });
  readonly #legend = h("div", { id: "legend", role: "group", "aria-label": "Series" });
  readonly element = h("div", {}, this.#chart, this.#legend);

  readonly #points: Points;
  readonly #entries = new Map<Series, HTMLButtonElement>();
  readonly #closing = new AbortController();
  readonly #resizes = new ResizeObserver(() => this.#plot?.setSize(this.#size()));
  #plot: uPlot | undefined;

  constructor(private readonly view: View) {
    this.#points = new Points(view);
    this.#resizes.observe(this.#chart);
    const { signal } = this.#closing;
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#plot?.redraw(), { signal });
  }

  add(record: Shown): void {
    this.#points.add(record);
  }

  draw(): string {
    if (this.#points.timed !== undefined) {
      this.#plot ??= new uPlot(this.#options(), undefined, this.#chart);
      this.#plot.setData(this.#points.columns());
      this.#drawLegend();
    }
    return this.#points.remark;
  }

  close(): void {
    this.#closing.abort();
    this.#resizes.disconnect();
    this.#plot?.destroy();
  }

  #size() {
    return { width: this.#chart.clientWidth, height: this.#chart.clientHeight };
  }

  #options(): uPlot.Options {
    // As functions, so that they follow a change between light and dark.
    const colour = (name: string) => () => getComputedStyle(this.#chart).getPropertyValue(`--${name}`);
    const axis = { font, stroke: colour("muted"), grid: { stroke: colour("line"), width: 1 }, ticks: { show: false } };
    const line = (slot: number): uPlot.Series => {
      const stroke = colour(`series-${slot}`);
      return { stroke, width: 2, spanGaps: true, points: { fill: stroke } };
    };
    const { timed } = this.#points;
    return {
      ...this.#size(),
      ms: 1,
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false } },
      scales: { x: { time: timed } },
      axes: [
        {
          ...axis,
          space: 64,
          gap: 10,
          ...(timed
            ? { values: timeTicks, incrs: timeSteps }
            : { values: ticks, label: this.view.x, labelFont: font, size: 30 }),
        },
        {
          ...axis,
          values: ticks,
          size: (_, labels) => 16 + 8 * Math.max(2, ...(labels ?? []).map((label) => label.length)),
        },
      ],
      series: [{}, ...slots.map(line)],
      hooks: { setCursor: [() => this.#drawValues()] },
    };
  }

  #drawLegend(): void {
    const current = this.#points.series;
    for (const [series, entry] of this.#entries) {
      if (current.includes(series)) continue;
      entry.remove();
      this.#entries.delete(series);
      this.#plot?.setSeries(series.slot + 1, { show: true }); // for the next to have its slot
    }
    for (const series of current.filter((series) => !this.#entries.has(series))) {
      const entry = button({ "aria-pressed": "true" }, "", () => {
        const show = entry.getAttribute("aria-pressed") === "false";
        entry.setAttribute("aria-pressed", `${show}`);
        this.#plot?.setSeries(series.slot + 1, { show });
      });
      entry.style.setProperty("--series", `var(--series-${series.slot})`);
      entry.append(h("span", {}, series.label), h("b"));
      this.#entries.set(series, entry);
      this.#legend.append(entry);
    }
    this.#drawValues();
  }

  /** Shows each series' value at or before the pointer, or else its latest. */
  #drawValues(): void {
    const at = this.#plot?.cursor.idx ?? undefined;
    for (const [series, entry] of this.#entries) {
      const column = this.#plot?.data[series.slot + 1] as (number | null)[];
      const value = at === undefined ? series.latest : column.findLast((y, i) => i <= at && y !== null);
      setText(entry.children[1], typeof value === "number" ? precise.format(value) : "–");
    }
  }
}

/** Writes 2M for 2,000,000, unless ticks would then look alike. */
function ticks(_: uPlot, values: number[]): string[] {
  const short = values.map((value) => (Math.abs(value) < 1e4 ? precise : compact).format(value));
  return new Set(short).size === values.length ? short : values.map(String);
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
