// The time for instances, whose timeouts need a clock that never goes back and
// whose scripts need the date.

let origin = -Infinity;

/** Returns Unix milliseconds. It follows the wall clock forwards only, as after a sleep. */
export function now(): number {
  const elapsed = performance.now();
  origin = Math.max(origin, Date.now() - elapsed);
  return origin + elapsed;
}
