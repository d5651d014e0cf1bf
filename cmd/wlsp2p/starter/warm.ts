import type { Context } from "./operator";
import type { Reading } from "./readings";

// This is called for each record. What it returns is emitted.
export default function (reading: Reading, ctx: Context<{ above: number }>) {
  if (reading.celsius > ctx.params.above) return reading;
}
