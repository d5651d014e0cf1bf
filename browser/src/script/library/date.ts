// Makes Date's local time that of the topology's zone. Dates stay the engine's own objects.

import { englishNames } from "cldr:zones";
import { fromWall, getTime, minute, NativeDate, offsetAt, pad, setTime, toWall } from "./clock.ts";
import { define } from "./define.ts";
import { parseDate } from "./parse.ts";
import { findZone, isDaylight, offsetName, type ZoneNames, zoneName } from "./zones.ts";

type Method = (this: Date, ...args: unknown[]) => number;

const { zone } = host;
const { prototype, now, UTC } = NativeDate;
const native = prototype as unknown as Record<string, Method>;
const { toUTCString } = prototype;

const wallOf = (date: Date) => new NativeDate(toWall(zone, getTime.call(date)));

for (const field of ["FullYear", "Month", "Date", "Day", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
  const [get, set] = [native[`getUTC${field}`], native[`setUTC${field}`]];
  define(prototype, {
    [`get${field}`](this: Date) {
      return get.call(wallOf(this));
    },
  });
  if (!set) continue;
  define(prototype, {
    [`set${field}`](this: Date, ...args: unknown[]) {
      return setTime.call(this, fromWall(zone, set.apply(wallOf(this), args)));
    },
  });
}

let names: ZoneNames | undefined;

/** Moves a time from before 1970 or after 2037 to a recent year that has the same calendar. */
function recent(time: number): number {
  if (time >= 0 && time < 2 ** 31 * 1000) return time;
  const dayOf = (month: number, day: number) => new NativeDate(new NativeDate(time).setUTCMonth(month, day));
  const isLeap = dayOf(1, 29).getUTCMonth() === 1;
  // 2012 and 2023 begin on a Sunday. Twelve years later is a weekday later, and after 28 all repeats.
  const years = (isLeap ? 4 : 15) + 12 * dayOf(0, 1).getUTCDay();
  return new NativeDate(time).setUTCFullYear(2008 + (years % 28));
}

/** V8 gives a zone the name that it has today, whatever the date. */
function nameAt(time: number): string {
  const [found, today] = [findZone(zone), UTC(2037, 0)];
  names ??= JSON.parse(englishNames) as ZoneNames;
  const daylight = !!found && isDaylight(found, time);
  const name = found && zoneName(names, found, today, daylight);
  return name ?? offsetName(offsetAt(zone, daylight ? time : today), true);
}

function dateText(date: Date): string {
  const [weekday, day, month] = toUTCString.call(wallOf(date)).split(/,? /);
  const year = wallOf(date).getUTCFullYear();
  return `${weekday} ${month} ${day} ${year < 0 ? `-${pad(-year, 6)}` : pad(year, 4)}`;
}

function timeText(date: Date): string {
  const time = getTime.call(date);
  const minutes = Math.trunc(offsetAt(zone, time) / minute);
  const offset = `${minutes < 0 ? "-" : "+"}${pad(Math.floor(Math.abs(minutes) / 60))}${pad(Math.abs(minutes) % 60)}`;
  return `${toUTCString.call(wallOf(date)).slice(-12, -4)} GMT${offset} (${nameAt(recent(time))})`;
}

const fullText = (date: Date) => `${dateText(date)} ${timeText(date)}`;
const ifValid = (date: Date, text: typeof fullText) => (Number.isNaN(getTime.call(date)) ? "Invalid Date" : text(date));

function primitive(value: unknown): unknown {
  if (Object(value) !== value) return value;
  const object = value as { [Symbol.toPrimitive]?(hint: string): unknown; valueOf(): unknown };
  const result = object[Symbol.toPrimitive]?.("default") ?? object.valueOf();
  return Object(result) === result ? `${object}` : result;
}

function timeOf(args: unknown[]): unknown {
  if (args.length === 0) return now();
  if (args.length > 1) return fromWall(zone, UTC(...(args as [number])));
  if (typeof args[0] === "number" || args[0] instanceof NativeDate) return args[0];
  const value = primitive(args[0]);
  return typeof value === "string" ? parseDate(value, zone) : value;
}

function LocalDate(...args: unknown[]): Date | string {
  if (new.target === LocalDate) return new NativeDate(timeOf(args) as number); // which is faster on goja
  return new.target ? Reflect.construct(NativeDate, [timeOf(args)], new.target) : fullText(new NativeDate());
}

Object.defineProperties(LocalDate, { name: { value: "Date" }, length: { value: 7 }, prototype: { value: prototype } });
define(LocalDate, { now, UTC, parse: (text: unknown) => parseDate(`${text}`, zone) });
define(globalThis, { Date: LocalDate });
define(prototype, {
  constructor: LocalDate,
  getTimezoneOffset(this: Date) {
    const time = getTime.call(this);
    return Math.trunc((time - toWall(zone, time)) / minute);
  },
  getYear(this: Date) {
    return this.getFullYear() - 1900;
  },
  setYear(this: Date, value: number) {
    const year = Math.trunc(value);
    return this.setFullYear(year >= 0 && year <= 99 ? 1900 + year : year);
  },
  toString(this: Date) {
    return ifValid(this, fullText);
  },
  toDateString(this: Date) {
    return ifValid(this, dateText);
  },
  toTimeString(this: Date) {
    return ifValid(this, timeText);
  },
});
