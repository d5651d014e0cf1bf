// Throughput, latency and utility over time, with the controller's decisions on the time axis.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import uPlot from "uplot";
import { clock, compact, delay, rate } from "../format.ts";
import { useWidth } from "../hooks.ts";
import { Switch } from "../parts.tsx";
import { active, type Topology } from "../store.ts";
import type { Decision } from "../types.ts";
import { hour, type Point, useSeries } from "./series.ts";

interface Spec {
  id: string;
  title: string;
  note: string;
  lines: { field: Exclude<keyof Point, "at">; label: string }[];
  /** Its points may stand alone, so each has a dot. */
  sparse?: boolean;
  word: (value: number) => string;
  tick: (value: number) => string;
}

const twoPlaces = (value: number) => value.toFixed(2);

const specs: Spec[] = [
  {
    id: "throughput",
    title: "Throughput",
    note: "Records from the sources, and at the ends",
    lines: [
      { field: "in", label: "in" },
      { field: "out", label: "out" },
    ],
    word: rate,
    tick: compact,
  },
  {
    id: "latency",
    title: "Latency",
    note: "Of sampled records from source to end, in ms",
    lines: [
      { field: "median", label: "median" },
      { field: "p99", label: "99%" },
    ],
    sparse: true,
    word: delay,
    tick: compact,
  },
  {
    id: "utility",
    title: "Utility",
    note: "Of this placement, and of the best one known",
    lines: [
      { field: "utility", label: "now" },
      { field: "best", label: "best" },
    ],
    word: twoPlaces,
    tick: String,
  },
];

const height = 132;
const spans: Record<string, number> = { "1 hour": hour, "5 min": 300_000 };
const leastSpan = 60_000;
const timeSteps = [10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10_800, 21_600, 86_400].map(
  (seconds) => seconds * 1000,
);

/** The time that the charts span. */
function spanOf(points: Point[]): [number, number] {
  const end = points.at(-1)?.at ?? Date.now();
  return [Math.min(points.at(0)?.at ?? end, end - leastSpan), end];
}

export function Charts({ topology, decisions }: { topology: Topology; decisions: Decision[] }) {
  const { status, rates } = topology;
  const all = useSeries(status.name);
  const [span, setSpan] = useState("1 hour");
  const points = all.filter(({ at }) => at > spanOf(all)[1] - spans[span]);
  const [pointed, setPointed] = useState<number>(); // the time under the pointer
  const [from, to] = spanOf(points);
  const marks = decisions
    .map((decision) => ({ ...decision, at: Date.parse(decision.time) }))
    .filter(({ at }) => at >= from);
  const near = marks.findLast(({ at }) => pointed !== undefined && Math.abs(at - pointed) < (to - from) / 40);
  const told = near ?? marks.at(-1);
  const { latency, utility_detail: utility } = status;
  const present = {
    ...rates.totals,
    median: latency?.median_ms,
    p99: latency?.p99_ms,
    utility: utility?.now,
    best: utility?.best,
  };
  const point = pointed === undefined ? present : points.findLast(({ at }) => at <= pointed);
  if (!active(status) && all.every((point) => point.in === null)) return null;
  return (
    <section id="charts" class="card" aria-label="Charts" data-points={points.length} data-marks={marks.length}>
      {specs.map((spec) => (
        <figure key={spec.id} id={spec.id}>
          <figcaption>
            <h2>{spec.title}</h2>
            {spec.lines.map(({ field, label }, i) => (
              <span key={field} class={`key line-${i}`}>
                {label} <b class="number">{point?.[field] == null ? "–" : spec.word(point[field])}</b>
              </span>
            ))}
            <small>{spec.note}</small>
          </figcaption>
          <Plot spec={spec} points={points} marks={marks.map(({ at }) => at)} point={setPointed} />
        </figure>
      ))}
      <div class="foot">
        <p class="decision">
          <span class="mark" />
          {told ? (
            <span>
              <time>{clock(told.at)}</time> <b>{told.operator}</b> {told.action}
              {told.cause && `: ${told.cause}`}
            </span>
          ) : (
            <span>The controller has decided nothing in this time.</span>
          )}
        </p>
        <Switch label="Time span" options={Object.keys(spans)} value={span} set={setSpan} />
      </div>
    </section>
  );
}

interface PlotProps {
  spec: Spec;
  points: Point[];
  marks: number[];
  point: (at?: number) => void;
}

function Plot(props: PlotProps) {
  const frame = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const latest = useRef(props);
  const width = useWidth(frame);
  latest.current = props;

  useLayoutEffect(() => {
    if (!frame.current || width === 0) return;
    const made = new uPlot(
      { ...options(frame.current, () => latest.current), width, height },
      undefined,
      frame.current,
    );
    plot.current = made;
    return () => made.destroy();
  }, [width]);

  const { spec, points, marks } = props;
  useLayoutEffect(() => {
    plot.current?.setData([
      points.map(({ at }) => at),
      ...spec.lines.map(({ field }) => points.map((point) => point[field])),
    ]);
  }, [width, points.length, points.at(-1), marks.join(), matchMedia("(prefers-color-scheme: dark)").matches]);
  return <div class="plot" ref={frame} aria-hidden="true" />;
}

function options(element: HTMLElement, props: () => PlotProps): Omit<uPlot.Options, "width" | "height"> {
  const { spec } = props();
  // As functions, so that they follow a change between light and dark.
  const colour =
    (name: string, alpha = "") =>
    () =>
      getComputedStyle(element).getPropertyValue(`--${name}`) + alpha;
  const axis = { font: "11px Inter, sans-serif", stroke: colour("muted"), ticks: { show: false }, gap: 6 };
  const times = (_: uPlot, ticks: number[], _axis: number, _space: number, step: number) =>
    ticks.map((at) => clock(at).slice(0, step < 60_000 ? 8 : 5));

  const drawMarks = (plot: uPlot) => {
    const { ctx, bbox } = plot;
    const [bottom, size] = [bbox.top + bbox.height, 4.5 * devicePixelRatio];
    ctx.save();
    ctx.fillStyle = ctx.strokeStyle = colour("mark")();
    ctx.lineWidth = devicePixelRatio;
    ctx.setLineDash([size / 2, size / 1.5]);
    for (const at of props().marks) {
      const x = Math.min(plot.valToPos(at, "x", true), bbox.left + bbox.width);
      ctx.stroke(new Path2D(`M${x} ${bbox.top}V${bottom}`));
      ctx.fill(new Path2D(`M${x} ${bottom - size}l${size} ${size} ${-size} ${size} ${-size} ${-size}z`));
    }
    ctx.restore();
  };
  const follow = (plot: uPlot) => {
    const { left = -1 } = plot.cursor;
    props().point(left < 0 ? undefined : plot.posToVal(left, "x"));
  };

  const lines: uPlot.Series[] = [
    {
      stroke: colour("hue"),
      fill: colour("hue", "1c"),
      width: 2,
      points: { show: spec.sparse ?? false, size: 3, fill: colour("hue") },
    },
    { stroke: colour("edge"), width: 1.5, dash: [4, 3], points: { show: false } },
  ];
  return {
    ms: 1,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { show: false }, sync: { key: "charts" } },
    scales: {
      x: { range: () => spanOf(props().points) },
      y: { range: (_, _min, max) => [0, (max || 1) * 1.15] },
    },
    axes: [
      { ...axis, size: 24, space: 72, incrs: timeSteps, grid: { show: false }, values: times },
      {
        ...axis,
        size: 42,
        space: 30,
        grid: { stroke: colour("line"), width: 1 },
        values: (_, ticks) => ticks.map(spec.tick),
      },
    ],
    series: [{}, ...lines.slice(0, spec.lines.length)],
    hooks: { draw: [drawMarks], setCursor: [follow] },
  };
}
