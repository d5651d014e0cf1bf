// What the types of view have in common.

export interface Shown {
  readonly fields: Record<string, unknown>;
  /** In Unix milliseconds. */
  readonly time: number;
}

export interface Display {
  readonly element: HTMLElement;
  /** Takes a record in. It touches no element, and what it keeps is bounded. */
  add(record: Shown): void;
  /** Shows what has been added, and returns a remark on what could not be, if any. */
  draw(): string;
  close?(): void;
}

/** The latest value for each of so many keys. The key that has been quiet longest gives way. */
export class Latest<T> {
  readonly #values = new Map<string, T>();
  /** Whether any key has given way. */
  overflowed = false;

  constructor(readonly limit: number) {}

  set(key: string, value: T): void {
    this.#values.delete(key);
    this.#values.set(key, value);
    if (this.#values.size <= this.limit) return;
    const [oldest] = this.#values.keys();
    this.#values.delete(oldest);
    this.overflowed = true;
  }

  newestFirst(): [string, T][] {
    return [...this.#values].reverse();
  }

  byKey(): [string, T][] {
    return [...this.#values].sort(([a], [b]) => collator.compare(a, b) || (a < b ? -1 : 1));
  }
}

const collator = new Intl.Collator(undefined, { numeric: true });
