// Invents a weather report for each airport, and then a new one for one of them every second.

const skies = ["clear", "cloudy", "fog", "rain", "snow", "thunderstorms"];
const pick = (list) => list[Math.floor(Math.random() * list.length)];

export function start(ctx) {
  const report = (airport) => ctx.emit({ airport, sky: pick(skies), fahrenheit: 20 + Math.round(Math.random() * 60) });
  ctx.params.airports.forEach(report);
  setInterval(() => report(pick(ctx.params.airports)), 1000);
}
