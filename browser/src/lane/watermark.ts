// How far event time has come. A tab has no windows, and only passes watermarks on.

import type { Watermark } from "../wire/lane.ts";

/** Returns a watermark's time, or -Infinity if that is not known. */
export const timeOf = (watermark?: Watermark): number => (watermark?.known ? watermark.time : -Infinity);

/** Returns the lowest of the watermarks that are not idle, or else the highest. */
export function merge(lanes: readonly (Watermark | undefined)[]): Watermark | undefined {
  const busy = lanes.filter((watermark) => !watermark?.idle);
  if (busy.some((watermark) => !watermark?.known)) return undefined;
  if (busy.length > 0) return busy.reduce((a, b) => (timeOf(b) < timeOf(a) ? b : a));
  return lanes.length > 0 ? lanes.reduce((a, b) => (timeOf(b) > timeOf(a) ? b : a)) : undefined;
}
