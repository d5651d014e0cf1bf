// Emits so many records at a rate. Each says when it was due, and one that is held up catches up.

const airports = ["ATL", "JFK", "LAX", "ORD"];

export function start(ctx) {
  const { feed, rate, records } = ctx.params;
  ctx.state ??= { n: 0, began: Date.now() };
  const due = () => ctx.state.began + (ctx.state.n * 1000) / rate;
  setInterval(() => {
    while (ctx.state.n < records && due() <= Date.now()) {
      const at = due();
      const n = ctx.state.n++;
      ctx.emit({ feed, n, due: at, to: airports[n % airports.length], text: `${feed} ${n} `.repeat(20) });
    }
    if (ctx.state.n === records) ctx.end();
  }, 10);
}
