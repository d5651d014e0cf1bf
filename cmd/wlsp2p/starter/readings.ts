import type { SourceContext } from "./operator";

export interface Reading {
  room: string;
  celsius: number;
}

const rooms = ["attic", "hall", "kitchen"];

// A script with no `from` is a source. Its state is saved with its records.
export function start(ctx: SourceContext<number, { count?: number }>) {
  setInterval(() => {
    const n = ctx.state ?? 0;
    if (n >= (ctx.params.count ?? Infinity)) return ctx.end();
    ctx.state = n + 1;
    ctx.emit({ room: rooms[n % rooms.length], celsius: Math.round(21 + 4 * Math.sin(n / 5)) });
  }, 25);
}
