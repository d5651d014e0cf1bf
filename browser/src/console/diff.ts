// Compares texts line by line, and merges two edits of one.

/** Says that the lines [from, to) of a text became others. */
export interface Hunk {
  from: number;
  to: number;
  lines: string[];
}

/** Beyond so many pairs of lines, all between the first and the last difference is one hunk. */
const maxPairs = 4_000_000;

/** Returns the fewest changes that make `after` of `before`, in order. */
export function diff(before: string[], after: string[]): Hunk[] {
  let [start, n, m] = [0, before.length, after.length];
  while (start < n && start < m && before[start] === after[start]) start++;
  while (start < n && start < m && before[n - 1] === after[m - 1]) [n, m] = [n - 1, m - 1];
  const [a, b] = [before.slice(start, n), after.slice(start, m)];
  if (a.length * b.length > maxPairs) return [{ from: start, to: n, lines: b }];

  // common[i][j] is how many lines a from i on and b from j on can share.
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i][j] = a[i] === b[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const hunks: Hunk[] = [];
  for (let [i, j] = [0, 0]; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) {
      [i, j] = [i + 1, j + 1];
      continue;
    }
    if (hunks.at(-1)?.to !== start + i) hunks.push({ from: start + i, to: start + i, lines: [] });
    const hunk = hunks[hunks.length - 1];
    if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) hunk.to = start + ++i;
    else hunk.lines.push(b[j++]);
  }
  return hunks;
}

/** Returns the lines [from, to) of a text, after some hunks that lie within them. */
function patched(lines: string[], from: number, to: number, hunks: Hunk[]): string[] {
  const parts = hunks.flatMap((hunk, i) => [lines.slice(hunks[i - 1]?.to ?? from, hunk.from), hunk.lines]);
  return [...parts, lines.slice(hunks.at(-1)?.to ?? from, to)].flat();
}

/** Returns a text with both edits. Where they change the same lines differently it has both, between markers as git writes them. */
export function merge(base: string, mine: string, theirs: string): string {
  const lines = base.split("\n");
  const [ours, others] = [diff(lines, mine.split("\n")), diff(lines, theirs.split("\n"))];
  const overlaps: Hunk[][] = [];
  let end = -1;
  for (const hunk of [...ours, ...others].sort((a, b) => a.from - b.from || a.to - b.to)) {
    if (hunk.from >= end && hunk.from !== overlaps.at(-1)?.[0].from) overlaps.push([]);
    overlaps[overlaps.length - 1].push(hunk);
    end = Math.max(end, hunk.to);
  }
  const cr = base.includes("\r\n") ? "\r" : "";
  const merged = overlaps.map((hunks) => {
    const [from, to] = [hunks[0].from, Math.max(...hunks.map(({ to }) => to))];
    const [a, b] = [ours, others].map((side) => hunks.filter((hunk) => side.includes(hunk)));
    const [yours, deployed] = [patched(lines, from, to, a), patched(lines, from, to, b)];
    if (a.length === 0) return { from, to, lines: deployed };
    if (b.length === 0 || JSON.stringify(yours) === JSON.stringify(deployed)) return { from, to, lines: yours };
    return { from, to, lines: [`<<<<<<< yours${cr}`, ...yours, `=======${cr}`, ...deployed, `>>>>>>> deployed${cr}`] };
  });
  return patched(lines, 0, lines.length, merged).join("\n");
}
