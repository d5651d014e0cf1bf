// Each reading puts its sensor's timer off again.
export default function (reading, ctx) {
  ctx.state = reading;
  ctx.setTimer(ctx.params.seconds * 1000);
}

export function timer(ctx) {
  ctx.emit({ sensor: ctx.key, silent_for_s: ctx.params.seconds, last: ctx.state });
  ctx.state = undefined;
}
