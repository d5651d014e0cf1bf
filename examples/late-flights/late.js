// Keeps the flights that are more than `minutes` late.
export default function (flight, ctx) {
  if (flight.delay > ctx.params.minutes) return { ...flight, late: true };
}
