import type { KeyedContext } from "./operator";
import type { Reading } from "./readings";

// With `key: room`, each room has a state of its own, which survives moves and crashes.
export default function (reading: Reading, ctx: KeyedContext<number>) {
  ctx.state = (ctx.state ?? 0) + 1;
  return { ...reading, times: ctx.state };
}
