// Counts flights. The operator is keyed by origin, so each airport has its own ctx.state.
export default function (_flight, ctx) {
  ctx.state ??= { flights: 0 };
  ctx.state.flights++;
}

export function finish(ctx) {
  return { origin: ctx.key, ...ctx.state };
}
