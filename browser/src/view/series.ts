// The points of a line chart: a view's rows, split into series and broken at their gaps.

import type { View } from "../wire/tab.ts";
import { labelOf, measures, noNumber } from "./readings.ts";
import { type Group, latest, type Row } from "./rows.ts";
import { field, instant, numeric } from "./values.ts";

export const maxSeries = 12;

/** A line breaks where a step is so many times longer than nine in ten of its steps are. */
const gapFactor = 3;
/** A shorter pause is the network's. */
const leastGapMs = 1000;

export interface Series {
  readonly id: string;
  readonly label: string;
  /** In the order of x. A y of null breaks the line. */
  readonly points: [x: number, y: number | null][];
  readonly latest: number;
}

export interface Chart {
  /** Whether x is in Unix milliseconds. */
  readonly timed: boolean;
  readonly series: Series[];
  /** What is not being drawn. */
  readonly remark: string;
}

export function chartOf(view: View, groups: readonly Group[]): Chart {
  const rawX = ({ fields, time }: Row) => (view.x ? field(fields, view.x) : time);
  const timed = !view.x || groups.some((group) => instant(rawX(latest(group))) !== undefined);
  const xOf = (row: Row) => numeric(rawX(row)) ?? (timed ? instant(rawX(row)) : undefined);
  const names = [...new Set(groups.flatMap(({ rows }) => rows.flatMap((row) => measuresOf(view, row))))];

  const series: Series[] = [];
  let remark = "";
  for (const group of groups) {
    for (const name of names) {
      const points = group.rows.flatMap((row): [number, number][] => {
        const [x, y] = [xOf(row), numeric(field(row.fields, name))];
        return x === undefined || y === undefined ? [] : [[x, y]];
      });
      if (points.length === 0) continue;
      if (series.length === maxSeries) {
        return { timed, series, remark: `Only ${maxSeries} series are drawn, and there are more.` };
      }
      points.sort(([a], [b]) => a - b);
      series.push({
        id: JSON.stringify([group.id, name]),
        label: labelOf(view, group, name, names.length),
        points: breakAtGaps(points, timed ? leastGapMs : 0),
        latest: points[points.length - 1][1],
      });
    }
    const last = latest(group);
    if (xOf(last) === undefined) remark = noNumber([view.x]);
    else if (names.every((name) => numeric(field(last.fields, name)) === undefined)) remark = noNumber(view.y);
  }
  return { timed, series, remark };
}

/** A row is looked at in every frame, and belongs to one view. */
const measured = new WeakMap<Row, string[]>();

function measuresOf(view: View, row: Row): string[] {
  const names = measured.get(row) ?? measures(view, row.fields);
  measured.set(row, names);
  return names;
}

function breakAtGaps(points: [number, number][], least: number): Series["points"] {
  const steps = points.slice(1).map(([x], i) => x - points[i][0]);
  const sorted = steps.filter((step) => step > 0).sort((a, b) => a - b);
  const longest = Math.max(least, gapFactor * sorted[Math.floor(0.9 * (sorted.length - 1))]);
  return points.flatMap((point, i): Series["points"] =>
    steps[i] > longest ? [point, [point[0] + steps[i] / 2, null]] : [point],
  );
}

/** The x values of all lines in order, and then a column for each. A line goes on past undefined, and is absent at null. */
export function align(lines: Series["points"][]): [number[], ...(number | null | undefined)[][]] {
  const points = lines.flatMap((line, n) => line.map(([x, y]) => ({ x, y, n }))).sort((a, b) => a.x - b.x);
  const columns = lines.map(() => Array<number | null | undefined>(points.length).fill(undefined));
  const last = lines.map(() => -1);
  for (const [i, { y, n }] of points.entries()) {
    if (y === null || columns[n][last[n]] === null) columns[n].fill(null, last[n] + 1, i);
    columns[n][i] = y;
    last[n] = i;
  }
  return [points.map(({ x }) => x), ...columns];
}
