// A table of the latest records, or of the latest one for each key. Its text is as large as the
// room allows. Where its columns would not fit, each row becomes a list of names and values.

import { h, resize, setText } from "../page/dom.ts";
import type { View } from "../wire/tab.ts";
import { clamp, type Display, rem } from "./display.ts";
import { decimalsOf, formatNumber, formatTime, momentOf, namesDegrees, namesThings } from "./format.ts";
import { Pager } from "./pager.ts";
import { type Group, latest, type Row } from "./rows.ts";
import { field, numeric, text } from "./values.ts";

const maxColumns = 24;
const maxFieldName = 200;
/** In characters. Longer text wraps. */
const widestColumn = 40;
/** In em, as in view.css. */
const [rowHeight, charWidth, cellPadding] = [2.1, 0.6, 1.4];
/** The size of the text, in rem. */
const [smallest, largest] = [0.6, 2.5];
const legiblePx = 12;

/** What a column has held so far. It only ever grows, or the table would shake as its values change. */
interface Column {
  readonly name: string;
  width: number;
  decimals: number;
  numbers: boolean;
}

export class Table implements Display {
  readonly #head = h("tr");
  readonly #body = h("tbody");
  readonly #table = h("table", {}, h("thead", {}, this.#head), this.#body);
  readonly element = h("div", { class: "table" }, this.#table);

  readonly #columns = new Map<string, Column>();
  readonly #measured = new WeakSet<Row>();
  #tooWide = false;
  /** How much wider its text has turned out than was reckoned. */
  #stretch = 1;
  /** The tallest row that there has been in this layout, in pixels. */
  #tallest = { layout: "", height: 0 };

  constructor(private readonly view: View) {
    for (const name of [view.key, view.x, ...view.y]) if (name !== "") this.#addColumn(name);
  }

  draw(groups: readonly Group[], pager: Pager): string {
    const rows = this.view.key ? groups.map(latest) : groups.flatMap((group) => group.rows);
    for (const row of rows) this.#measure(row);
    if (!this.view.key) rows.reverse();
    const columns = [...this.#columns.values()];
    const { clientWidth: width, clientHeight: height } = this.element;

    const widest =
      width / this.#stretch / columns.reduce((sum, column) => sum + column.width * charWidth + cellPadding, 0);
    const stacked = widest < Math.max(legiblePx, smallest * rem());
    const share = Pager.share(this.view.key ? rows.length : this.view.depth, height / (rowHeight * rem()) - 1);
    const filling = clamp(rem(), height / (rowHeight * (share + 1)), largest * rem());
    const size = Math.floor(10 * (stacked ? Math.max(14, 0.75 * rem()) : Math.min(widest, filling))) / 10;
    this.element.classList.toggle("stacked", stacked);
    this.element.style.fontSize = `${size}px`;
    for (const [i, cell] of resize(this.#head, columns.length, () => h("th", { scope: "col" })).entries()) {
      setText(cell, columns[i].name);
      cell.classList.toggle("number", columns[i].numbers);
      (cell as HTMLElement).style.width = `${columns[i].width + 2}ch`;
    }

    // Text that wraps makes a row taller than was reckoned, and then fewer fit.
    const layout = `${width} ${size} ${columns.length}`;
    if (layout !== this.#tallest.layout) this.#tallest = { layout, height: rowHeight * size - 1 };
    for (let reckoned = -1; reckoned < this.#tallest.height; ) {
      reckoned = this.#tallest.height;
      const room = (height - (stacked ? 0 : this.#head.offsetHeight) + 1) / reckoned;
      this.#fill(pager.take(rows, room), columns);
      const heights = Array.from(this.#body.rows, (row) => row.getBoundingClientRect().height);
      this.#tallest.height = Math.max(reckoned, ...heights);
    }
    if (!stacked && this.#table.offsetWidth > width + 1) {
      this.#stretch *= Math.max(1.05, this.#table.offsetWidth / width);
      return this.draw(groups, pager);
    }
    return this.#tooWide ? "Some fields are left out. The view's y can name those to show." : "";
  }

  #fill(rows: Row[], columns: Column[]): void {
    for (const [i, row] of resize(this.#body, rows.length, () => h("tr")).entries()) {
      for (const [j, cell] of (resize(row, columns.length, () => h("td")) as HTMLElement[]).entries()) {
        const value = field(rows[i].fields, columns[j].name);
        const shown = this.#text(columns[j], value);
        setText(cell, shown);
        cell.title = shown === text(value) ? "" : text(value);
        cell.dataset.name = columns[j].name;
        cell.classList.toggle("number", columns[j].numbers);
        cell.classList.toggle("long", columns[j].width === widestColumn);
        cell.classList.toggle("key", columns[j].name === this.view.key);
      }
    }
  }

  #addColumn(name: string): void {
    if (!this.#columns.has(name)) {
      this.#columns.set(name, { name, width: Math.min(name.length, widestColumn), decimals: 0, numbers: false });
    }
  }

  #measure(row: Row): void {
    if (this.#measured.has(row)) return;
    this.#measured.add(row);
    for (const name of this.view.y.length > 0 ? [] : Object.keys(row.fields)) {
      if (this.#columns.size < maxColumns && name.length <= maxFieldName) this.#addColumn(name);
      else this.#tooWide ||= !this.#columns.has(name);
    }
    for (const column of this.#columns.values()) {
      const value = field(row.fields, column.name);
      if (this.#isAmount(column, value)) {
        column.numbers = true;
        const decimals = namesDegrees(column.name) ? 5 : Math.min(decimalsOf(Number(value)), 6);
        column.decimals = Math.max(column.decimals, decimals);
      }
      column.width = clamp(column.width, this.#text(column, value).length, widestColumn);
    }
  }

  #isAmount({ name }: Column, value: unknown): value is number | bigint {
    const isName = name === this.view.key || namesThings(name);
    return numeric(value) !== undefined && !isName && momentOf(name, value) === undefined;
  }

  #text(column: Column, value: unknown): string {
    if (this.#isAmount(column, value)) return formatNumber(value, Math.max(column.decimals, decimalsOf(Number(value))));
    const at = momentOf(column.name, value);
    return at === undefined ? text(value) : formatTime(at);
  }
}
