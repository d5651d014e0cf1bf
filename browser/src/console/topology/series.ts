// Follows the last hour of a topology's figures, which its supervisor keeps.

import { useEffect, useState } from "preact/hooks";
import { get, repeat, topologyPath } from "../api.ts";
import type { SeriesPoint } from "../types.ts";

export const hour = 3_600_000;
const step = 5000;

/** A null is a gap in its line. */
export type Point = { at: number } & Record<"in" | "out" | "median" | "p99" | "utility" | "best", number | null>;

const gap = { in: null, out: null, median: null, p99: null, utility: null, best: null };

/** Appends points, with a gap for any time that no supervisor has recorded, and drops those over an hour old. */
export function extend(points: Point[], more: SeriesPoint[]): Point[] {
  const all = [...points];
  for (const { time, running, latency, utility = null, best = null, ...rates } of more) {
    const [at, last] = [Date.parse(time), all.at(-1)?.at ?? Number.POSITIVE_INFINITY];
    if (at - last > 1.5 * step) all.push({ at: last + step, ...gap });
    const [median, p99] = [latency?.median_ms ?? null, latency?.p99_ms ?? null];
    all.push(running ? { at, in: rates.in, out: rates.out, median, p99, utility, best } : { at, ...gap });
  }
  return more.length > 0 ? all.filter(({ at }) => at > all[all.length - 1].at - hour) : points;
}

export function useSeries(name: string): Point[] {
  const [points, setPoints] = useState<Point[]>([]);
  useEffect(() => {
    const stop = new AbortController();
    let after = "";
    const ask = async () => {
      // The status says what is wrong if this fails.
      const more = await get<SeriesPoint[]>(`${topologyPath(name)}/series?after=${after}`, stop.signal).catch(() => []);
      after = more.at(-1)?.time ?? after;
      setPoints((points) => extend(points, more));
    };
    repeat(step / 2, ask, stop.signal);
    return () => stop.abort();
  }, [name]);
  return points;
}
