// Watches one view of a topology, or all of them. A daemon keeps the taps open for as long as it
// is asked to, and the samples come straight from the instances.

import { type Letter, type MailService, viewsActor } from "../mail.ts";
import { h, setText } from "../page/dom.ts";
import { type Showing, type View, Watch } from "../wire/tab.ts";
import { Panel } from "./panel.ts";

const watchEveryMs = 500;
/** How long a peer may send samples after a Showing has listed it. That is as long as its tap lasts. */
const sourceLeaseMs = 3000;

export class Dashboard {
  readonly #trouble = h("p", { id: "trouble", role: "status" });
  readonly #board = h("div", { id: "board" });
  readonly element = h("div", { id: "view", class: "empty" }, this.#trouble, this.#board);

  /** By the actor that its samples go to, which names the topology's run. */
  #panels = new Map<string, Panel>();
  /** When each lease ends, by peer. */
  readonly #sources = new Map<string, number>();
  readonly #closing = new AbortController();
  readonly #stopLetters: () => void;
  readonly #timer = setInterval(() => this.#watch(), watchEveryMs);
  #held = false;
  #offline = "";
  #hindrance = "";

  constructor(private readonly mail: MailService) {
    this.#stopLetters = mail.onLetter((letter) => this.#receive(letter));
    const { signal } = this.#closing;
    document.addEventListener("visibilitychange", () => this.#watch(), { signal });
    const redraw = () => this.#panels.forEach((panel) => void panel.drawSoon());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw, { signal });
    this.#watch();
  }

  /** Says why the mesh cannot be reached, or with no text that it can. */
  setOffline(why: string): void {
    this.#offline = why;
    this.#watch();
  }

  /** Makes the picture stand still, to be read, or go on. */
  hold(held: boolean): void {
    this.#held = held;
    for (const panel of this.#panels.values()) panel.hold(held);
  }

  close(): void {
    clearInterval(this.#timer);
    this.#closing.abort();
    this.#stopLetters();
    for (const panel of this.#panels.values()) panel.close();
  }

  #watch(): void {
    const watch = Watch.create();
    for (const panel of this.#panels.values()) {
      panel.tick();
      watch.restarts.set(panel.view.operator, panel.replica.restarts);
      watch.finals.set(panel.view.operator, panel.replica.final);
    }
    const { daemon } = this.mail;
    if (daemon) this.mail.send(viewsActor, { peer: daemon, actor: viewsActor }, watch);
    setText(this.#trouble, this.#offline || this.#hindrance);
  }

  #receive({ from, to, body }: Letter): void {
    const ours = from.peer === this.mail.daemon;
    if (body.$type === "wlsp2p.v1.Showing" && ours) this.#show(body);
    if (body.$type === "wlsp2p.v1.Sample" && (ours || performance.now() < (this.#sources.get(from.peer) ?? 0))) {
      this.#panels.get(to)?.take(from, body);
    }
  }

  #show({ incarnation, views, trouble }: Showing): void {
    const now = performance.now();
    for (const [peer, ends] of this.#sources) if (ends <= now) this.#sources.delete(peer);
    for (const { peer } of views.flatMap((view) => view.sources)) this.#sources.set(peer, now + sourceLeaseMs);
    this.#hindrance = trouble;
    setText(this.#trouble, this.#offline || trouble);
    if (incarnation === "") return; // the last picture stays, and is marked as old

    const before = [...this.#panels.values()];
    this.#panels = new Map(
      views.map((view) => {
        const actor = `${viewsActor}/${incarnation}/${view.operator}`;
        const old = this.#panels.get(actor);
        return [actor, old && settings(old.view) === settings(view) ? old : new Panel(view)];
      }),
    );
    const panels = [...this.#panels.values()];
    for (const [i, { replica }] of panels.entries()) if (views[i].sources.length > 0) replica.final = "";
    if (panels.length === before.length && panels.every((panel, i) => panel === before[i])) return;
    for (const panel of before) if (!panels.includes(panel)) panel.close();
    for (const panel of panels) if (!before.includes(panel)) panel.hold(this.#held);
    this.element.classList.toggle("empty", panels.length === 0);
    this.#board.replaceChildren(...inRows(panels));
  }
}

const settings = (view: View) => JSON.stringify({ ...view, sources: [] });

/** Deals panels into rows that are about as full, in order. Single figures take less room than the rest. */
function inRows(panels: Panel[]): HTMLElement[] {
  const small = ({ view }: Panel) => ["stat", "gauge"].includes(view.type) && !view.key;
  const width = (panel: Panel) => (small(panel) ? 1 : 2);
  const total = panels.reduce((sum, panel) => sum + width(panel), 0);
  const rows = Array.from({ length: Math.max(1, Math.round(Math.sqrt(total / 2.6))) }, (): Panel[] => []);
  let dealt = 0;
  for (const panel of panels) {
    rows[Math.floor(((dealt + width(panel) / 2) / total) * rows.length)].push(panel);
    dealt += width(panel);
    panel.element.classList.toggle("small", small(panel));
  }
  return rows
    .filter((row) => row.length > 0)
    .map((row) => h("div", { class: row.every(small) ? "row small" : "row" }, ...row.map(({ element }) => element)));
}
