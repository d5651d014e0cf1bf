// Pages for what does not fit a view. On a wide screen they turn by themselves.

import { button, h, setText } from "../page/dom.ts";
import { number } from "../page/format.ts";

const turnEveryMs = 10_000;
/** How long a page that somebody has turned to stays. */
const readingMs = 60_000;

export class Pager {
  readonly #range = h("span", { class: "range" });
  readonly element = h(
    "div",
    { class: "pager", hidden: "" },
    button({ "aria-label": "Previous page" }, "‹", () => this.#turn(-1, readingMs)),
    this.#range,
    button({ "aria-label": "Next page" }, "›", () => this.#turn(1, readingMs)),
  );

  #page = 0;
  #pages = 1;
  #due = 0;

  constructor(private readonly turned: () => void) {}

  /** How many items each page has, if it has room for so many and all are to be about as full. */
  static share(items: number, room: number): number {
    return Math.max(1, Math.ceil(items / Math.max(1, Math.ceil(items / Math.max(1, Math.floor(room))))));
  }

  /** Returns the items of the present page. */
  take<T>(items: readonly T[], room: number): T[] {
    const share = Pager.share(items.length, room);
    if (this.#pages === 1) this.#due = performance.now() + turnEveryMs;
    this.#pages = Math.max(1, Math.ceil(items.length / share));
    this.#page = Math.min(this.#page, this.#pages - 1);
    const first = this.#page * share;
    const page = items.slice(first, first + share);
    this.element.hidden = this.#pages === 1;
    setText(this.#range, `${number(first + 1)}–${number(first + page.length)} of ${number(items.length)}`);
    return page;
  }

  tick(): void {
    if (this.#pages > 1 && performance.now() >= this.#due && matchMedia("(min-width: 50em)").matches) {
      this.#turn(1, turnEveryMs);
    }
  }

  #turn(by: number, staysMs: number): void {
    this.#page = (this.#page + by + this.#pages) % this.#pages;
    this.#due = performance.now() + staysMs;
    this.turned();
  }
}
