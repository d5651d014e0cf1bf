// The figures that a stat, a gauge or a bar shows: one for each key and field.

import type { View } from "../wire/tab.ts";
import { roundUp } from "./display.ts";
import { decimalsOf, formatNumber, formatTime, momentOf, namesThings } from "./format.ts";
import { type Group, latest } from "./rows.ts";
import { field, numeric, text } from "./values.ts";

const maxFields = 24;

export interface Reading {
  readonly label: string;
  /** Which of the fields it is. */
  readonly column: number;
  readonly value: number | undefined;
  readonly text: string;
  readonly time: number;
}

/** The fields that a view draws of a record: those of its `y`, or else the numbers that measure something. */
export function measures({ x, y, key }: View, fields: Record<string, unknown>): string[] {
  const measure = (name: string) =>
    name !== x &&
    name !== key &&
    numeric(fields[name]) !== undefined &&
    !namesThings(name) &&
    momentOf(name, fields[name]) === undefined;
  return y.length > 0 ? y : Object.keys(fields).filter(measure).slice(0, maxFields);
}

export const labelOf = (view: View, group: Group, name: string, names: number): string =>
  !view.key ? text(name) : names === 1 ? group.label : `${group.label} ${text(name)}`;

export function readingsOf(view: View, groups: readonly Group[]): Reading[] {
  const found = new Set(groups.flatMap((group) => measures(view, latest(group).fields)));
  if (found.size === 0 && view.type === "stat") {
    for (const name of groups.flatMap((group) => Object.keys(latest(group).fields))) found.add(name);
    found.delete(view.key);
  }
  const names = [...found].slice(0, maxFields);
  // The numbers of one field line up.
  const decimals = names.map((name) =>
    Math.max(...groups.map((group) => decimalsOf(numeric(field(latest(group).fields, name)) ?? 0))),
  );
  return groups.flatMap((group) =>
    names.map((name, column) => {
      const { fields, time } = latest(group);
      const raw = field(fields, name) ?? "–";
      const at = momentOf(name, raw);
      const value = at === undefined ? numeric(raw) : undefined;
      const figure = value === undefined ? text(raw) : formatNumber(raw as number | bigint, decimals[column]);
      const label = labelOf(view, group, name, names.length);
      return { label, column, value, text: at === undefined ? figure : formatTime(at), time };
    }),
  );
}

/** The ends of a scale: the view's own, or else round numbers that take in zero and every reading. */
export function scaleOf({ min, max }: View, readings: readonly Reading[], least = 0): [number, number] {
  const values = readings.map(({ value }) => value ?? 0);
  const [lowest, highest] = [Math.min(0, ...values), Math.max(least, ...values)];
  const from = min ?? (lowest < 0 ? -roundUp(-lowest) : 0);
  const to = max ?? (highest > 0 ? roundUp(highest) : 0);
  if (from < to) return [from, to];
  return max === undefined ? [from, from + roundUp(Math.abs(from) || 1)] : [to - roundUp(Math.abs(to) || 1), to];
}

export const noNumber = (names: readonly string[]): string =>
  `The latest record has no number${names.length > 0 ? ` in “${names.join("” or “")}”` : ""} to draw.`;
