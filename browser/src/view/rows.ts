// The records that a view shows: the latest of each key. The stage that keeps
// a view in the mesh has the same rule (internal/lane/instance/viewrows.go).

import type { View } from "../wire/tab.ts";
import { field, stringify, text } from "./values.ts";

/** More than the mesh keeps, since a tab's own records come without passing through it. */
const maxBytes = 32 << 20;

export interface Row {
  readonly fields: Record<string, unknown>;
  /** In Unix milliseconds. */
  readonly time: number;
  readonly bytes: number;
}

/** The rows of one key, of which there is at least one. */
export interface Group {
  /** The key as JSON, because 1 and "1" differ. */
  readonly id: string;
  readonly label: string;
  /** Oldest first. */
  readonly rows: Row[];
}

export const latest = ({ rows }: Group): Row => rows[rows.length - 1];

const collator = new Intl.Collator(undefined, { numeric: true });

export class Rows {
  /** Whether a key has had to give way. */
  partial = false;
  /** The last to come. */
  last: Row | undefined;

  /** The key that has been quiet longest is first. */
  readonly #groups = new Map<string, Group>();
  #bytes = 0;

  constructor(private readonly view: Pick<View, "key" | "keys" | "depth">) {}

  add(row: Row): void {
    const { key, keys, depth } = this.view;
    const value = key ? (field(row.fields, key) ?? null) : "";
    const id = stringify(value);
    const group = this.#groups.get(id) ?? { id, label: text(value), rows: [] };
    this.#groups.delete(id);
    this.#groups.set(id, group);
    group.rows.push(row);
    this.#bytes += row.bytes;
    this.last = row;
    if (group.rows.length > depth) this.#dropOldest(group);
    for (const quiet of this.#groups.values()) {
      while (quiet.rows.length > 0 && (this.#groups.size > keys || this.#bytes > maxBytes)) this.#dropOldest(quiet);
      if (quiet.rows.length > 0) break;
    }
  }

  /** A copy, in the order of the keys. */
  groups(): Group[] {
    const copies = Array.from(this.#groups.values(), (group) => ({ ...group, rows: [...group.rows] }));
    return copies.sort((a, b) => collator.compare(a.label, b.label) || (a.id < b.id ? -1 : 1));
  }

  #dropOldest(group: Group): void {
    this.#bytes -= group.rows.shift()?.bytes ?? 0;
    if (group.rows.length > 0) return;
    this.#groups.delete(group.id);
    this.partial = true;
  }
}
