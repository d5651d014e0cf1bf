// Scores a core at running scripts, on the scale of jsruntime/speed.go.

/** What the test takes goja on a core of a current server. */
const referenceMs = 1.8;
/** Short, so that a round can fit in one turn of a busy core. */
const roundMs = 1;
/** Enough for the compiler to finish with the test. */
const rounds = 60;
/** Cuts the test short where the clock is coarse or the core very busy. */
const maxMs = 300;

/** Mixes what operators do: objects, strings, arithmetic and calls. */
function test(): object {
  const totals: Record<string, number> = {};
  for (let i = 0; i < 1000; i++) {
    const r = { key: `k${i % 37}`, value: (i * 2654435761) % 1000 };
    totals[r.key] = Math.max(totals[r.key] || 0, r.value / 7);
  }
  return totals;
}

export function measureSpeed(now: () => number): number {
  const used: object[] = []; // or the compiler could drop the work
  /** Runs the test until the clock has moved on, so that a round starts and ends on a tick of however coarse a clock. */
  const round = (began: number, ms: number) => {
    for (let runs = 1; ; runs++) {
      used[0] = test();
      const ended = now();
      if (ended - began > ms) return { ended, rate: runs / (ended - began) };
    }
  };
  const rates: number[] = [];
  // Rounds are counted, not time: a thread that was kept waiting has had no time to warm up.
  let { ended } = round(now(), 0);
  for (const deadline = ended + maxMs; rates.length < rounds && (rates.length === 0 || ended < deadline); ) {
    const next = round(ended, roundMs);
    rates.push(next.rate);
    ended = next.ended;
  }
  // Near the best, which other programs disturbed least, but not the very best, which the clock's jitter flatters.
  return rates.sort((a, b) => b - a)[Math.floor(rates.length / 10)] * referenceMs;
}
