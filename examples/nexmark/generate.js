// An auction site's people, auctions and bids, in Nexmark's proportions of 1 : 3 : 46, and a table
// of labels. The same seed always gives the same events.

const states = { OR: "Portland", ID: "Boise", CA: "San Diego", WA: "Seattle", AZ: "Phoenix", WY: "Cheyenne" };
const firstNames = ["Ada", "Bo", "Chen", "Dara", "Emil", "Fatima", "Gus", "Hana"];
const lastNames = ["Abara", "Berg", "Costa", "Dubois", "Endo", "Fox", "Gupta"];
const items = ["bicycle", "camera", "clock", "guitar", "kettle", "lamp", "sofa", "tent"];
const channels = ["Apple", "Google", "Facebook", "Baidu"];

export function start(ctx) {
  let seed = ctx.params.seed;
  const below = (n) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * n);
  };
  const pick = (list) => list[below(list.length)];
  // Newcomers are the most active, and the others soon lose interest.
  const recent = (count, active) => count - below(Math.min(count, below(2) ? active : 10));
  // The first day ends a minute after the first event.
  const timeOf = (n) => Date.UTC(2025, 0, 1, 23, 59) + Math.floor((n * 1000) / ctx.params.perSecond);
  const price = () => (1 + below(999)) * 10 ** below(6);

  for (let key = 0; key < 1000; key++) ctx.emitTo("labels", { key, label: `${pick(items)}-${key}` });
  let people = 0;
  let auctions = 0;
  for (let n = 0; n < ctx.params.events; n++) {
    const time = timeOf(n);
    if (n % 50 === 0) {
      const state = pick(Object.keys(states));
      const name = `${pick(firstNames)} ${pick(lastNames)}`;
      ctx.emitTo("people", { id: ++people, name, city: states[state], state, time });
    } else if (n % 50 <= 3) {
      const auction = { id: ++auctions, item: pick(items), seller: recent(people, 1000), category: 10 + below(5) };
      ctx.emitTo("auctions", { ...auction, reserve: price(), time, expires: timeOf(n + 1 + below(3000)) });
    } else {
      const id = below(2) ? below(1000) : -1;
      const channel = id < 0 ? pick(channels) : `channel-${id}`;
      const url = `https://example.com/${pick(items)}/${below(100)}/lot/item?ref=1${id % 10 > 0 ? `&channel_id=${id}` : ""}`;
      const bid = { auction: recent(auctions, 100), bidder: recent(people, 1000), price: price() };
      ctx.emitTo("bids", { ...bid, channel, url, time, note: `for the ${pick(items)}` });
    }
  }
}
