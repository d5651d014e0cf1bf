// What zones are called. The host knows their rules.

import { zones } from "cldr:zones";
import { hour, minute, offsetAt, pad } from "./clock.ts";

/** From a time on, a zone shares the names of a metazone, such as Europe_Central, or has none. */
type Era = [fromMinute: number, metazone: string, daylightHours?: number];

export interface Zone {
  /** The one of its names that V8 reports. */
  readonly id: string;
  readonly eras: Era[];
}

/** Standard and daylight names, by zone or metazone. */
export type ZoneNames = Record<string, (string | null)[] | undefined>;

let byName: Map<string, Zone> | undefined;

/** Takes any of a zone's names, in any case. */
export function findZone(name: string): Zone | undefined {
  if (!byName) {
    byName = new Map();
    for (const [aliases, eras] of JSON.parse(zones) as [string[], Era[]][]) {
      const zone = { id: aliases[0], eras };
      for (const alias of aliases) byName.set(alias.toLowerCase(), zone);
    }
  }
  return byName.get(name.toLowerCase());
}

function eraAt(zone: Zone, time: number): Era | undefined {
  return zone.eras.filter(([from]) => from * minute <= time).pop();
}

export function isDaylight(zone: Zone, time: number): boolean {
  const [, metazone, hours] = eraAt(zone, time) ?? [];
  if (!metazone) return false;
  // Ireland's law calls summer the standard, and hosts differ in whether they follow it.
  return hours === undefined ? host.daylight(zone.id, time) : offsetAt(zone.id, time) === hours * hour;
}

export function zoneName(names: ZoneNames, zone: Zone, time: number, daylight: boolean): string | undefined {
  const kind = daylight ? 1 : 0;
  return names[zone.id]?.[kind] ?? names[eraAt(zone, time)?.[1] ?? ""]?.[kind] ?? undefined;
}

/** Writes an offset by a locale's patterns, such as "GMT{0}" and "+HH:mm;-HH:mm". The short form leaves out zeros. */
export function offsetName(offset: number, long: boolean, frame = "GMT{0}", patterns = "+HH:mm;-HH:mm"): string {
  const size = Math.abs(offset);
  const [hours, minutes, seconds] = [Math.floor(size / hour), Math.floor(size / minute) % 60, (size / 1000) % 60];
  const fields = [long ? pad(hours) : hours];
  if (long || minutes || seconds) fields.push(pad(minutes));
  if (seconds) fields.push(pad(seconds));
  const pattern = patterns.split(";")[offset < 0 ? 1 : 0];
  return frame.replace(
    "{0}",
    pattern.replace(/H+(.*)mm/, (_, separator) => fields.join(separator)),
  );
}
