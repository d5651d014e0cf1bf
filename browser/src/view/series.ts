// The points of a line chart: a window on the latest records, split into series.

import type { View } from "../wire/tab.ts";
import type { Shown } from "./display.ts";
import { field, instant, numeric, text } from "./values.ts";

export const maxSeries = 12;
/** The window holds so many records for each key. */
const recordsPerKey = 600;

export interface Series {
  readonly label: string;
  readonly key: string;
  /** Below maxSeries. It is the series' own for as long as it has points. */
  readonly slot: number;
  points: number;
  latest: number;
}

interface Row {
  readonly x: number;
  readonly values: [Series, number][];
}

export class Points {
  /** Whether x is in Unix milliseconds. The first point decides. */
  timed: boolean | undefined;
  /** What is not being drawn. */
  remark = "";

  readonly #series = new Map<string, Series>();
  readonly #rows: Row[] = [];
  /** How many more records may pass before the window has forgotten one that had no room. */
  #crowded = 0;

  constructor(private readonly view: View) {}

  add({ fields, time }: Shown): void {
    const x = this.#x(fields, time);
    const ys = this.#ys(fields);
    if (x === undefined || ys.length === 0) {
      const names = x === undefined ? [this.view.x] : this.view.y;
      this.remark = `The latest record has no number${names.length > 0 ? ` in “${names.join("” or “")}”` : ""} to draw.`;
      return;
    }
    const key = this.view.key ? text(field(fields, this.view.key) ?? null) : "";
    const values: Row["values"] = [];
    for (const [name, y] of ys) {
      const series = this.#find(key, name);
      if (!series) continue;
      series.points++;
      series.latest = y;
      values.push([series, y]);
    }
    this.#crowded = values.length < ys.length ? recordsPerKey : Math.max(0, this.#crowded - 1);
    this.remark = this.#crowded > 0 ? `Only ${maxSeries} series are drawn, and there are more.` : "";
    // A row without values still moves the window on, so that quiet series make room.
    this.#rows.push({ x, values });
    this.#trim();
  }

  get series(): Series[] {
    return [...this.#series.values()];
  }

  /** The x values in order, and then a column for each slot, with nulls where it has no point. */
  columns(): [number[], ...(number | null)[][]] {
    const rows = this.#rows.filter((row) => row.values.length > 0).sort((a, b) => a.x - b.x);
    const ys = Array.from({ length: maxSeries }, () => Array<number | null>(rows.length).fill(null));
    for (const [i, { values }] of rows.entries()) for (const [{ slot }, y] of values) ys[slot][i] = y;
    return [rows.map((row) => row.x), ...ys];
  }

  #x(fields: Shown["fields"], time: number): number | undefined {
    const value = this.view.x ? field(fields, this.view.x) : time;
    const at = this.view.x ? instant(value) : time;
    if (at === undefined && numeric(value) === undefined) return undefined;
    this.timed ??= at !== undefined;
    return numeric(value) ?? (this.timed ? at : undefined);
  }

  #ys(fields: Shown["fields"]): [string, number][] {
    const { x, y, key } = this.view;
    // A timestamp is a number too, and would flatten every other line.
    const measure = (name: string) =>
      name !== x && name !== key && !(/time|^ts$|_at$|^window_/i.test(name) && instant(fields[name]));
    return (y.length > 0 ? y : Object.keys(fields).filter(measure)).flatMap((name) => {
      const value = numeric(field(fields, name));
      return value === undefined ? [] : [[text(name), value]];
    });
  }

  #find(key: string, name: string): Series | undefined {
    const id = JSON.stringify([key, name]);
    if (!this.#series.has(id) && this.#series.size < maxSeries) {
      const taken = this.series.map((series) => series.slot);
      let slot = 0;
      while (taken.includes(slot)) slot++;
      const label = !this.view.key ? name : this.view.y.length === 1 ? key : `${key} ${name}`;
      this.#series.set(id, { label, key, slot, points: 0, latest: 0 });
    }
    return this.#series.get(id);
  }

  #trim(): void {
    if (this.#rows.length <= recordsPerKey) return;
    const keys = new Set(this.series.map((series) => series.key)).size;
    while (this.#rows.length > recordsPerKey * Math.max(1, keys)) {
      for (const [series] of this.#rows.shift()?.values ?? []) series.points--;
    }
    for (const [id, series] of this.#series) if (series.points === 0) this.#series.delete(id);
  }
}
