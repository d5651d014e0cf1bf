// A set of offsets, held as sorted ranges that do not touch.

/** Beyond so many, the lowest gap is closed. */
const maxSpans = 1024;

export class Spans {
  readonly #spans: { from: number; to: number }[] = [];

  /** Puts [from, to) in the set. */
  add(from: number, to: number): void {
    if (from >= to) return;
    const spans = this.#spans;
    let first = 0;
    while (first < spans.length && spans[first].to < from) first++;
    let last = first;
    for (; last < spans.length && spans[last].from <= to; last++) {
      from = Math.min(from, spans[last].from);
      to = Math.max(to, spans[last].to);
    }
    spans.splice(first, last - first, { from, to });
    if (spans.length > maxSpans) spans.splice(0, 2, { from: spans[0].from, to: spans[1].to });
  }

  covers(from: number, to: number): boolean {
    return this.#spans.some((span) => span.from <= from && to <= span.to);
  }
}
