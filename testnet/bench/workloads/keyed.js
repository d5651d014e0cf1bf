export default function (flight, ctx) {
  ctx.state ??= { flights: 0, delay: 0 };
  ctx.state.flights++;
  ctx.state.delay += flight.delay;
}

export function finish({ key, state }) {
  return { origin: key, flights: state.flights, mean: state.delay / state.flights };
}
