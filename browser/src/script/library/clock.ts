// Converts between times and what a zone's clocks show. A wall time is the latter, counted as if it were UTC.

import { links } from "cldr:zones";

export const minute = 60_000;
export const hour = 60 * minute;
const day = 24 * hour;

export const NativeDate = Date;
export const { getTime, setTime } = Date.prototype;

export const pad = (n: number, digits = 2) => `${n}`.padStart(digits, "0");

let linked: Record<string, string | undefined> | undefined;

export function offsetAt(zone: string, time: number): number {
  if (time >= 0) return host.offset(zone, time);
  // Zones that have agreed since 1970 are one zone to V8, while Go keeps their earlier years apart.
  linked ??= JSON.parse(links) as Record<string, string>;
  return host.offset(linked[zone] ?? zone, time);
}

export const toWall = (zone: string, time: number) => (Number.isNaN(time) ? time : time + offsetAt(zone, time));

/** A wall time that occurs twice, or never, is read with the offset from before the change, as the language says. */
export function fromWall(zone: string, wall: number): number {
  if (Number.isNaN(wall)) return wall;
  const before = offsetAt(zone, wall - day);
  if (offsetAt(zone, wall - before) === before) return wall - before;
  const after = offsetAt(zone, wall + day);
  return wall - (offsetAt(zone, wall - after) === after ? after : before);
}
