// Makes up `count` tweets, as fast as they are taken.

const words =
  "stream peer browser café mesh phone battery record clone tab today again never slow fast 🌊 #p2p @you".split(" ");

/** The same id always gives the same tweet, so the output can be checked. */
export function tweet(id) {
  let seed = id + 1;
  const pick = (n) => {
    seed = (seed * 48271) % 2147483647;
    return seed % n;
  };
  const text = Array.from({ length: 10 + pick(15) }, () => words[pick(words.length)]).join(" ");
  return { id, user: `user${pick(1000)}`, text };
}

export function start(ctx) {
  for (let id = 0; id < ctx.params.count; id++) ctx.emit(tweet(id));
  ctx.end();
}
