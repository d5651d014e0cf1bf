// Writes a time by a pattern.

import { NativeDate, offsetAt, pad, toWall } from "../clock.ts";
import { isDaylight, offsetName, type Zone, zoneName } from "../zones.ts";
import type { Locale } from "./locale.ts";
import { type Part, unsupported } from "./options.ts";
import { isField, kindOf, tokensOf } from "./pattern.ts";

/** What the options and the parts of a DateTimeFormat call each kind of field. */
export const typeByKind: Record<string, string> = {
  E: "weekday",
  G: "era",
  y: "year",
  M: "month",
  d: "day",
  a: "dayPeriod",
  H: "hour",
  m: "minute",
  s: "second",
  S: "fractionalSecond",
  z: "timeZoneName",
};

type Write = (wall: Date, time: number) => string;

const yearOfEra = (year: number) => (year > 0 ? year : 1 - year);

/** By letter: the number that a field shows, or the index of its name. */
const readers: Record<string, ((wall: Date) => number) | undefined> = {
  G: (wall) => (wall.getUTCFullYear() > 0 ? 1 : 0),
  y: (wall) => yearOfEra(wall.getUTCFullYear()),
  M: (wall) => wall.getUTCMonth() + 1,
  L: (wall) => wall.getUTCMonth() + 1,
  E: (wall) => wall.getUTCDay(),
  c: (wall) => wall.getUTCDay(),
  d: (wall) => wall.getUTCDate(),
  a: (wall) => (wall.getUTCHours() < 12 ? 0 : 1),
  H: (wall) => wall.getUTCHours(),
  k: (wall) => wall.getUTCHours() || 24,
  K: (wall) => wall.getUTCHours() % 12,
  h: (wall) => wall.getUTCHours() % 12 || 12,
  m: (wall) => wall.getUTCMinutes(),
  s: (wall) => wall.getUTCSeconds(),
};

function zoneWriter(field: string, { dates, tag }: Locale, zone: Zone): Write {
  const long = field.length === 4;
  const offset = (time: number) => offsetName(offsetAt(zone.id, time), long, ...dates.offset);
  if (field[0] === "O") return (_, time) => offset(time);
  const names = (long ? dates.longZones : dates.shortZones) ?? unsupported(`the long names of zones in "${tag}"`);
  return (_, time) => {
    if (time < 0 && names[zone.id] && zone.id !== "UTC") unsupported(`the name of ${zone.id} before 1970`);
    return zoneName(names, zone, time, isDaylight(zone, time)) ?? offset(time);
  };
}

function writer(field: string, locale: Locale, zone: Zone): Write {
  const [letter, width] = [field[0], field.length];
  if (kindOf(field) === "z") return zoneWriter(field, locale, zone);
  if (letter === "S") return (wall) => pad(wall.getUTCMilliseconds(), 3).slice(0, width);
  const read = readers[letter] ?? unsupported(`these options in "${locale.tag}"`);
  if (field === "yy") return (wall) => pad(read(wall) % 100);
  const isMonth = kindOf(field) === "M";
  const names = locale.dates.names[isMonth ? field : letter.repeat(Math.max(width, 3))];
  return names ? (wall) => names[read(wall) - (isMonth ? 1 : 0)] : (wall) => pad(read(wall), width);
}

export function compile(pattern: string, locale: Locale, zone: Zone): (time: number) => Part[] {
  const steps: { type: string; write: Write }[] = [];
  let literal = "";
  const endLiteral = () => {
    const text = literal;
    if (text) steps.push({ type: "literal", write: () => text });
    literal = "";
  };
  for (const token of tokensOf(pattern)) {
    if (isField(token)) {
      endLiteral();
      steps.push({ type: typeByKind[kindOf(token)], write: writer(token, locale, zone) });
    } else {
      literal += token === "''" ? "'" : token.replaceAll("'", "");
    }
  }
  endLiteral();
  return (time) => {
    const wall = new NativeDate(toWall(zone.id, time));
    return steps.map(({ type, write }) => ({ type, value: write(wall, time) }));
  };
}
