// A table of the latest records, or of the latest one for each key.

import { h, resize, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import { type Display, Latest, type Shown } from "./display.ts";
import { field, numeric, stringify, text } from "./values.ts";

const maxRows = 50;
const maxKeys = 200;
const maxColumns = 24;
const maxFieldName = 200;

interface Cell {
  readonly text: string;
  readonly number: boolean;
}

export class Table implements Display {
  readonly #head = h("tr");
  readonly #body = h("tbody");
  // It scrolls, so a keyboard has to be able to reach it.
  readonly element = h(
    "div",
    { class: "table", tabindex: "0", role: "region", "aria-label": "Latest records" },
    h("table", {}, h("thead", {}, this.#head), this.#body),
  );

  readonly #columns: Set<string>;
  readonly #rows: Latest<Cell[]>;
  #count = 0;
  #tooWide = false;

  constructor(private readonly view: View) {
    this.#columns = new Set([view.key, view.x, ...view.y].filter((name) => name !== ""));
    this.#rows = new Latest(view.key ? maxKeys : maxRows);
  }

  add({ fields }: Shown): void {
    const { key, y } = this.view;
    for (const name of y.length > 0 ? [] : Object.keys(fields)) {
      if (this.#columns.size < maxColumns && name.length <= maxFieldName) this.#columns.add(name);
      else this.#tooWide ||= !this.#columns.has(name);
    }
    const cells = Array.from(this.#columns, (name) => {
      const value = field(fields, name);
      return { text: text(value), number: numeric(value) !== undefined };
    });
    // As JSON, because 1 and "1" are different keys.
    this.#rows.set(key ? text(stringify(field(fields, key) ?? null)) : `${this.#count++}`, cells);
  }

  draw(): string {
    const columns = [...this.#columns];
    const rows = (this.view.key ? this.#rows.byKey() : this.#rows.newestFirst()).map(([, cells]) => cells);
    const numbers = columns.map((_, i) => rows.some((cells) => cells[i]?.number));
    const fill = (row: Element, make: () => Element, texts: (string | undefined)[]) => {
      for (const [i, cell] of resize(row, columns.length, make).entries()) {
        setText(cell, texts[i] ?? "");
        cell.classList.toggle("number", numbers[i]);
      }
    };
    fill(this.#head, () => h("th", { scope: "col" }), columns);
    // Columns only ever widen, or they would shake as their values change.
    for (const [i, head] of [...this.#head.cells].entries()) {
      const width = Math.max(parseInt(head.style.width, 10) || 0, ...rows.map((cells) => cells[i]?.text.length ?? 0));
      head.style.width = head.style.minWidth = `${width}ch`;
    }
    for (const [i, row] of resize(this.#body, rows.length, () => h("tr")).entries()) {
      fill(
        row,
        () => h("td"),
        rows[i].map((cell) => cell.text),
      );
    }
    if (this.view.key && this.#rows.overflowed) return `Only the ${maxKeys} keys that changed last are shown.`;
    return this.#tooWide ? "Some fields are left out. The view's y can name those to show." : "";
  }
}
