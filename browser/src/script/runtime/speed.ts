// Scores a core at running scripts, on the scale of jsruntime/speed.go.

/** What the test takes goja on a core of a current server. */
const referenceMs = 1.8;
const roundMs = 4;
/** Long enough for the compiler to finish with the test, and for some round to go undisturbed. */
const totalMs = 70;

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
  let best = 0;
  // Rounds are counted, not time: a thread that was kept waiting has had no time to warm up.
  let { ended } = round(now(), 0);
  const deadline = ended + 4 * totalMs;
  for (let rounds = 0; rounds < totalMs / roundMs && ended < deadline; rounds++) {
    const next = round(ended, roundMs);
    best = Math.max(best, next.rate);
    ended = next.ended;
  }
  return best * referenceMs;
}
