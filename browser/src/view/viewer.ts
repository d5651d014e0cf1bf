// Watches an operator's output. A daemon keeps the taps open for as long as it
// is asked to, and the samples come straight from the instances.

import { unpack } from "../lane/records.ts";
import { type Letter, type MailService, viewsActor } from "../mail.ts";
import { button, h, setText } from "../page/dom.ts";
import { count, number } from "../page/format.ts";
import { Rate } from "../page/rate.ts";
import type { Sample } from "../wire/lane.ts";
import type { Showing, View } from "../wire/tab.ts";
import type { Item } from "../work.ts";
import type { Display } from "./display.ts";
import { Pictures } from "./image.ts";
import { Line } from "./line.ts";
import { Table } from "./table.ts";
import { fieldsOf, parse } from "./values.ts";

const watchEveryMs = 500;
/** How long a peer may send samples after a Showing has listed it. That is as long as its tap lasts. */
const sourceLeaseMs = 3000;

const displays = new Map<string, new (view: View) => Display>([
  ["line", Line],
  ["table", Table],
  ["image", Pictures],
]);
const decoder = new TextDecoder();

export class Viewer {
  readonly #pace = h("p", { id: "pace", class: "hint" });
  readonly #trouble = h("p", { id: "trouble", role: "status" });
  readonly #remark = h("p", { id: "remark", class: "hint" });
  readonly #stage = h("div", { id: "display", hidden: "" });
  readonly #hold = button({ id: "hold" }, "Pause", () => {
    this.#held = !this.#held;
    setText(this.#hold, this.#held ? "Resume" : "Pause");
    this.#drawSoon();
  });
  readonly element: HTMLElement;

  readonly #rate = new Rate();
  /** When each lease ends, by peer. */
  readonly #sources = new Map<string, number>();
  readonly #stopLetters: () => void;
  readonly #timer = setInterval(() => this.#watch(), watchEveryMs);
  #showing: Showing | undefined;
  #settings = "";
  #display: Display | undefined;
  #frame: number | undefined;
  /** Whether the picture stands still, to be read. Records are still taken in. */
  #held = false;
  /** Whether the display has records that it has not drawn. */
  #fresh = false;
  #records = 0;
  #skipped = 0;
  #offline = "";

  constructor(
    private readonly mail: MailService,
    name: string,
  ) {
    const title = h(
      "div",
      { class: "title" },
      h("div", {}, h("h1", { id: "view-name" }, name), this.#pace),
      this.#hold,
    );
    this.element = h(
      "section",
      { id: "view", class: "card", "aria-labelledby": "view-name" },
      title,
      this.#trouble,
      this.#stage,
      this.#remark,
    );
    this.#stopLetters = mail.onLetter((letter) => this.#receive(letter));
    this.#watch();
  }

  /** Says why the mesh cannot be reached, or with no text that it can. */
  setOffline(why: string): void {
    this.#offline = why;
    this.#watch();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#stopLetters();
    this.#display?.close?.();
    this.#display = undefined;
  }

  #watch(): void {
    const { daemon } = this.mail;
    if (daemon) this.mail.send(viewsActor, { peer: daemon, actor: viewsActor }, { $type: "wlsp2p.v1.Watch" });
    const rate = this.#rate.read(this.#records + this.#skipped);
    const skipped = this.#skipped > 0 ? ` · ${number(this.#skipped)} skipped` : "";
    setText(this.#pace, `${count(rate, "record")} a second${skipped}`);
    this.#drawTrouble();
  }

  #receive({ from, to, body }: Letter): void {
    if (to !== viewsActor) return;
    // The mail service takes a Showing from daemons only.
    if (body.$type === "wlsp2p.v1.Showing" && from.peer === this.mail.daemon) this.#show(body);
    if (body.$type === "wlsp2p.v1.Sample" && performance.now() < (this.#sources.get(from.peer) ?? 0)) this.#add(body);
  }

  #show(showing: Showing): void {
    const now = performance.now();
    for (const [peer, ends] of this.#sources) if (ends <= now) this.#sources.delete(peer);
    for (const peer of showing.sources) this.#sources.set(peer, now + sourceLeaseMs);
    this.#showing = showing;
    // Without a view the last picture stays, as when the topology has finished.
    const { view } = showing;
    if (view && JSON.stringify(view) !== this.#settings) {
      this.#settings = JSON.stringify(view);
      this.#display?.close?.();
      const Type = displays.get(view.type) ?? Table; // which can show anything
      this.#display = new Type(view);
      this.#stage.replaceChildren(this.#display.element);
      this.#stage.hidden = true;
      this.#fresh = false;
      setText(this.#remark, "");
    }
    this.#drawTrouble();
  }

  #add({ records, skipped }: Sample): void {
    const display = this.#display;
    if (!display) return;
    this.#skipped += skipped;
    let items: Item[] = [];
    try {
      if (records) items = unpack(records);
    } catch {
      this.#skipped += records?.sizes.length ?? 0; // it came from a tab, which can send anything
    }
    for (const { data, time } of items) {
      display.add({ fields: fieldsOf(parse(decoder.decode(data))), time: time || Date.now() });
      this.#records++;
      this.#fresh = true;
    }
    this.#drawSoon();
    this.element.dataset.records = `${this.#records}`;
  }

  #drawSoon(): void {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = undefined;
      if (this.#display && this.#fresh && !this.#held) this.#draw(this.#display);
    });
  }

  #draw(display: Display): void {
    this.#fresh = false;
    this.#stage.hidden = false;
    setText(this.#remark, display.draw());
    this.#drawTrouble();
  }

  #drawTrouble(): void {
    this.#hold.hidden = this.#stage.hidden && !this.#held;
    const trouble = this.#offline || this.#showing?.trouble;
    setText(this.#trouble, trouble || (this.#stage.hidden ? "Waiting for the first record…" : ""));
  }
}
