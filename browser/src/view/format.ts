// Numbers and times, as views write them.

import { instant } from "./values.ts";

const maxDecimals = 6;
const significant = 4;

/**
 * How many decimals a number is written with. One that somebody has rounded keeps its own,
 * apart from the noise of binary arithmetic. The whole part is never rounded away.
 */
export function decimalsOf(n: number): number {
  const clean = Number(n.toPrecision(14));
  for (let decimals = 0; decimals <= maxDecimals; decimals++) {
    if (Number(clean.toFixed(decimals)) === clean) return decimals;
  }
  return Math.min(12, Math.max(1, significant - 1 - Math.floor(Math.log10(Math.abs(n)))));
}

export function formatNumber(n: number | bigint, decimals?: number): string {
  if (typeof n === "number" && n !== 0 && !(Math.abs(n) >= 1e-7 && Math.abs(n) < 1e21)) {
    return Number(n.toPrecision(significant)).toExponential();
  }
  const [whole, fraction] = (typeof n === "bigint" ? `${n}` : n.toFixed(decimals ?? decimalsOf(n))).split(".");
  const grouped = whole.replace(/\B(?=(\d{3})+$)/g, ",");
  return fraction ? `${grouped}.${fraction}` : grouped;
}

export const withUnit = (figure: string, unit: string): string => (unit ? `${figure}\u00a0${unit}` : figure);

const words = (name: string) =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z]+/);
const named = (pattern: RegExp) => (name: string) => words(name).some((word) => pattern.test(word));

/** Whether a field's numbers are names, whose digits stay as they are. */
export const namesThings = named(/^(id|zip|postcode|code|port|serial|phone|imei|year)$/);
/** Four digits of these would be a kilometre off. */
export const namesDegrees = named(/^(lat|latitude|lon|lng|longitude)$/);
const namesTimes = named(/^(time|timestamp|date|datetime|ts|t|at|start|end|since|until|when|seen|created|updated)$/);
const namesAmounts = named(/^(bytes|count|total|sum|size|n)$/);

const year = 365 * 86_400_000;

/** The Unix milliseconds of a field that holds a moment: by its name, by its zone, or by being about now. */
export function momentOf(name: string, value: unknown): number | undefined {
  const at = instant(value);
  if (at === undefined) return undefined;
  if (typeof value === "string") return /(Z|[+-]\d\d:\d\d)$/.test(value) ? at : undefined;
  if (namesAmounts(name) || namesThings(name)) return undefined;
  return namesTimes(name) || Math.abs(at - Date.now()) < 5 * year ? at : undefined;
}

const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" } as const;
const timeOnly = new Intl.DateTimeFormat(undefined, clock);
const thisYear = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...clock });
const anyYear = new Intl.DateTimeFormat(undefined, { year: "numeric", month: "short", day: "numeric", ...clock });

/** In the visitor's zone and manner. */
export function formatTime(at: number): string {
  if (!(Math.abs(at) < 8.64e15)) return "";
  return (new Date(at).getFullYear() === new Date().getFullYear() ? thisYear : anyYear).format(at);
}

/** Leaves today's date out. */
export const formatRecent = (at: number): string =>
  new Date(at).toDateString() === new Date().toDateString() ? timeOnly.format(at) : formatTime(at);
