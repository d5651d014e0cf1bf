// Date.parse. The language defines only the ISO form, and each engine guesses at the rest. This guesses as V8 does.

import { fromWall, minute, NativeDate } from "./clock.ts";

const { parse: nativeParse, UTC } = NativeDate;

/** What most records hold. Every engine reads this alike, and many times faster than parseAny. */
const usual =
  /^[1-9]\d{3}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])[T ](?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d{3,9})?)?(?:Z|[+-](?:0\d|1[0-4]):[0-5]\d)?$/;
const isoDate = /^(\d{4}|(?!-0{6})[+-]\d{6})(?!\d)(?:-(0[1-9]|1[0-2])(?!\d)(?:-(0[1-9]|[12]\d|3[01])(?!\d))?)?/;
const isoTime = /^T(\d\d):(\d\d)(?::(\d\d)(?:\.(\d+))?)?(?:(Z)|([+-])([01]\d|2[0-3]):?([0-5]\d))?$/i;
const token = /\d+|(?:(?!\s)[A-\uffff])+|\s+|\([^)]*\)?|[\s\S]/g;

const months = "jan feb mar apr may jun jul aug sep oct nov dec".split(" ");
const zoneHours = new Map(
  Object.entries({
    z: 0,
    ut: 0,
    utc: 0,
    gmt: 0,
    edt: -4,
    est: -5,
    cdt: -5,
    cst: -6,
    mdt: -6,
    mst: -7,
    pdt: -7,
    pst: -8,
  }),
);

/** What a text says. */
interface Fields {
  /** Up to three numbers, in an order that is yet to be guessed. */
  date: number[];
  namedMonth?: number;
  /** Hour, minute, second and millisecond, or the first few. */
  time: number[];
  /** 0 after AM, and 12 after PM. */
  half?: number;
  /** Minutes ahead of UTC. Without it the time is local. */
  offset?: number;
}

const isNumber = (text = "") => text >= "0" && text < ":";
const isWord = (text = "") => text >= "A" && text.trim() !== "";
const milliseconds = (digits = "") => Number(digits.padEnd(3, "0").slice(0, 3));

export function parseDate(text: string, zone: string): number {
  return (usual.test(text) && parseUsual(text, zone)) || parseAny(text, zone);
}

/** An engine may give NaN for a day such as February 30, which V8 takes. */
function parseUsual(text: string, zone: string): number {
  const iso = text.replace(" ", "T");
  const hasOffset = iso.endsWith("Z") || "+-".includes(iso[iso.length - 6]);
  return hasOffset ? nativeParse(iso) : fromWall(zone, nativeParse(`${iso}Z`));
}

function parseAny(text: string, zone: string): number {
  const [start = "", year, month = 1, day = 1] = isoDate.exec(text) ?? [];
  const rest = text.slice(start.length);
  if (!start) return compose(readLoosely(text, []), zone, false);
  const date = [Number(year), Number(month), Number(day)];
  if (!rest) return compose({ date, time: [], offset: 0 }, zone, true);
  if (/^T(?![A-z])/i.test(rest)) return compose(readISOTime(rest, date), zone, true);
  const read = date.slice(0, start.slice(1).split("-").length);
  return compose(readLoosely(read.length < 3 ? rest.replace(/^-/, "") : rest, read), zone, false);
}

function readISOTime(text: string, date: number[]): Fields | undefined {
  const found = isoTime.exec(text);
  if (!found) return undefined;
  const [, h, m, s = 0, fraction, utc, sign, hours, minutes] = found;
  const ahead = sign ? Number(`${sign}1`) * (60 * Number(hours) + Number(minutes)) : undefined;
  return { date, time: [Number(h), Number(m), Number(s), milliseconds(fraction)], offset: utc ? 0 : ahead };
}

/** Reads forms such as "Mar 15 2026 8:00 PM GMT+0100". date holds the numbers that came before text. */
function readLoosely(text: string, date: number[]): Fields | undefined {
  const tokens: string[] = text.match(token) ?? [];
  const fields: Fields = { date, time: [] };
  const { time } = fields;
  const skip = (symbol: string) => tokens[0] === symbol && !!tokens.shift();
  const continuesTime = (n: number) => time.length > 0 && time.length < 4 && n < (time.length === 3 ? 1000 : 60);
  const endTime = (n: number) => time.push(n, ...[0, 0, 0].slice(time.length));

  function readNumber(n: number): boolean {
    if (skip(":")) return time.push(n) <= 4;
    if (skip(".") && continuesTime(n)) {
      time.push(n);
      return isNumber(tokens[0]) && (time.length === 4 || endTime(milliseconds(tokens.shift())) > 0);
    }
    if (continuesTime(n)) {
      endTime(n);
      return /^(\s+|[zZ+-]|)$/.test(tokens[0] ?? "");
    }
    skip("-");
    return date.push(n) <= 3;
  }

  /** A word that means nothing, such as a weekday, may come only before the numbers. */
  function readWord(word: string, afterNumber: boolean): boolean {
    const [month, hours] = [months.indexOf(word.slice(0, 3)), zoneHours.get(word)];
    if ((word === "am" || word === "pm") && time.length > 0) fields.half = word === "am" ? 0 : 12;
    else if (month >= 0) {
      fields.namedMonth = month + 1;
      skip("-");
    } else if (hours !== undefined && afterNumber) fields.offset = 60 * hours;
    else return !afterNumber && !isNumber(tokens[0]);
    return true;
  }

  function readOffset(sign: number): boolean {
    const digits = isNumber(tokens[0]) ? (tokens.shift() ?? "") : "";
    const n = Number(digits);
    let minutes = digits.length <= 2 ? 60 * n : 60 * Math.floor(n / 100) + (n % 100);
    if (skip(":")) minutes = 60 * n + (isNumber(tokens[0]) ? Number(tokens.shift()) : 0);
    fields.offset = sign * minutes;
    return digits.length > 0 && digits.length <= 4;
  }

  let afterNumber = date.length > 0;
  for (let next = tokens.shift(); next !== undefined; next = tokens.shift()) {
    const isSign = next === "+" || next === "-";
    const isOffset = isSign && (fields.offset === 0 || time.length > 0);
    let valid = !afterNumber || !(isSign || next === ")");
    if (isNumber(next)) valid = readNumber(Number(next));
    else if (isWord(next)) valid = readWord(next.toLowerCase(), afterNumber);
    else if (isOffset) valid = readOffset(Number(`${next}1`));
    if (!valid) return undefined;
    afterNumber ||= isOffset || isNumber(next);
  }
  return fields;
}

const isDay = (n: number) => n >= 1 && n <= 31;

/** Returns the year, month and day. A number that cannot be a day is the year; without one, 1 stands for 2001. */
function guessDate({ date: [a, b = 1, c = 1], namedMonth }: Fields): number[] {
  let [year, month, day] = isDay(a) ? [c, a, b] : [a, b, c];
  if (namedMonth) [year, month, day] = isDay(a) ? [b, namedMonth, a] : [a, namedMonth, b];
  if (year >= 0 && year < 100) year += year < 50 ? 2000 : 1900;
  return [year, month, day];
}

function compose(fields: Fields | undefined, zone: string, iso: boolean): number {
  if (!fields?.date.length) return Number.NaN;
  const [year, month, day] = iso ? fields.date : guessDate(fields);
  const { half, offset } = fields;
  const [h = 0, m = 0, s = 0, ms = 0] = fields.time;
  const isClock = half === undefined ? h < 24 || (h + m + s + ms === 24 && h === 24) : h <= 12;
  if (!(month >= 1 && month <= 12 && isDay(day) && isClock && m < 60 && s < 60 && ms < 1000)) return Number.NaN;
  const midnight = new NativeDate(0).setUTCFullYear(year, month - 1, day);
  const wall = midnight + UTC(1970, 0, 1, half === undefined ? h : (h % 12) + half, m, s, ms);
  return new NativeDate(offset === undefined ? fromWall(zone, wall) : wall - offset * minute).getTime();
}
