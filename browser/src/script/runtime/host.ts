// What the libraries need of an engine, taken from the Intl that Node and browsers have.

import type { Host } from "../library/host.ts";

const { Collator, DateTimeFormat } = Intl;

const day = 86_400_000;
const maxTime = 8.64e15;
const maxCached = 10_000;

/** Returns a function that gives the name of a zone at a time. */
function namer(timeZone: string, timeZoneName: "long" | "longOffset") {
  const { format } = new DateTimeFormat("en-US", { timeZone, timeZoneName });
  return (time: number) => format(Math.max(-maxTime, Math.min(time, maxTime)));
}

/** Intl takes microseconds to answer, so this keeps the offsets at which days begin. */
function offsets(zone: string): (time: number) => number {
  const name = namer(zone, "longOffset");
  const ask = (time: number) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT(.)(\d+):(\d+)(?::(\d+))?/.exec(name(time)) ?? [];
    return (sign === "-" ? -1000 : 1000) * (3600 * Number(hours) + 60 * Number(minutes) + Number(seconds));
  };
  const atDay = cached((n: number) => ask(n * day));
  return (time) => {
    const n = Math.floor(time / day);
    return atDay(n) === atDay(n + 1) ? atDay(n) : ask(time);
  };
}

function cached<K, V>(make: (key: K) => V): (key: K) => V {
  const made = new Map<K, V>();
  return (key) => {
    let value = made.get(key);
    if (value === undefined) {
      value = make(key);
      if (made.size === maxCached) made.clear();
      made.set(key, value);
    }
    return value;
  };
}

function makeHost(zone: string): Host {
  const offsetsOf = cached(offsets);
  const namesOf = cached((zone: string) => namer(zone, "long"));
  return {
    zone: zone || "UTC",
    offset: (zone, time) => (zone === "UTC" ? 0 : offsetsOf(zone)(time)),
    // A zone whose summer time has no name shows its offset.
    daylight: (zone, time) => /Summer|Daylight|GMT/.test(namesOf(zone)(time)),
    collator: (locale, sensitivity) => new Collator(locale, { sensitivity }).compare,
  };
}

export function installLibraries(libraries: string[], zone: string): void {
  const host = makeHost(zone);
  for (const code of libraries) new Function("host", code)(host);
}
