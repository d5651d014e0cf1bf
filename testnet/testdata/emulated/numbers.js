// Numbers of every size, and the same ones each time.
export function start(ctx) {
  let seed = 1;
  const draw = () => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return seed / 2 ** 32;
  };
  for (let n = 0; n < 2000; n++) {
    const [x, y] = [draw(), (draw() - 0.5) * 10 ** Math.floor(draw() * 20 - 4)];
    ctx.emit({ n, key: n % 7, x, y, big: 2 ** 40 + seed, ms: 4_102_444_800_000 + n * 86_400_123 });
  }
}
