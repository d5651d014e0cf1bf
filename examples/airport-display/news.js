// Invents a headline for each airport's city, and then a new one for one of them every three seconds.

const headlines = ["Marathon closes the centre", "Home team wins", "New rail link opens", "Jazz festival starts today"];
const pick = (list) => list[Math.floor(Math.random() * list.length)];

export function start(ctx) {
  const report = (airport) => ctx.emit({ airport, headline: pick(headlines) });
  ctx.params.airports.forEach(report);
  setInterval(() => report(pick(ctx.params.airports)), 3000);
}
