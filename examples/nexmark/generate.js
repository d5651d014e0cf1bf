// An auction site's people, auctions and bids, in Nexmark's proportions of 1 : 3 : 46.
// The same seed always gives the same events.

const states = { OR: "Portland", ID: "Boise", CA: "San Diego", WA: "Seattle", AZ: "Phoenix", WY: "Cheyenne" };
const firstNames = ["Ada", "Bo", "Chen", "Dara", "Emil", "Fatima", "Gus", "Hana"];
const lastNames = ["Abara", "Berg", "Costa", "Dubois", "Endo", "Fox", "Gupta"];
const items = ["bicycle", "camera", "clock", "guitar", "kettle", "lamp", "sofa", "tent"];

export function start(ctx) {
  let seed = ctx.params.seed;
  const below = (n) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * n);
  };
  const pick = (list) => list[below(list.length)];
  // Newcomers are the most active.
  const recent = (count) => count - below(below(2) ? count : Math.min(count, 10));

  let people = 0;
  let auctions = 0;
  for (let n = 0; n < ctx.params.events; n++) {
    const time = Date.UTC(2025, 0, 1) + n * 20;
    if (n % 50 === 0) {
      const state = pick(Object.keys(states));
      const name = `${pick(firstNames)} ${pick(lastNames)}`;
      ctx.emitTo("people", { id: ++people, name, city: states[state], state, time });
    } else if (n % 50 <= 3) {
      const auction = { id: ++auctions, item: pick(items), seller: recent(people), category: 10 + below(5), time };
      ctx.emitTo("auctions", auction);
    } else {
      ctx.emitTo("bids", { auction: recent(auctions), bidder: recent(people), price: 1 + below(1000), time });
    }
  }
}
