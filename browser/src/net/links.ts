// Keeps a tab linked to a few daemons, and chooses the one that each letter goes by.

import type { Daemon, MailHeader, TabHello, TabNews } from "../wire/mesh.ts";
import { fetchDialInfo, waysTo } from "./addresses.ts";
import type { Identity } from "./identity.ts";
import { expired, type Invite } from "./invite.ts";
import { Link, mailProtocol } from "./link.ts";
import { hangUp, type Node } from "./node.ts";

const maxLinks = 8;

/** The pause after each failure to link doubles between these. */
const minPauseMs = 250;
const maxPauseMs = 5000;

/** The most daemons that are remembered, dead ones included. */
const maxKnown = 128;

/** The most daemons whose last carrier is remembered. */
const maxWaysBack = 1024;

interface LinksOwner {
  hello(): TabHello;
  /** A daemon has spoken. */
  news(news: TabNews): void;
  mail(from: string, header: MailHeader, bytes: Uint8Array): void;
  /** The last open link has closed. */
  cutOff(): void;
  changed(): void;
  /** No daemon will have this tab. The reason is a sentence for a visitor. */
  refused(reason: string): void;
}

/** Spaces out attempts at something. */
class Backoff {
  #pauseMs = minPauseMs;
  notBefore = 0;

  get due(): boolean {
    return performance.now() >= this.notBefore;
  }

  failed(): void {
    this.notBefore = performance.now() + this.#pauseMs * (0.5 + Math.random() / 2);
    this.#pauseMs = Math.min(2 * this.#pauseMs, maxPauseMs);
  }
}

export class Links {
  /** The open links, the oldest first. */
  open: Link[] = [];

  readonly #node: Node;
  readonly #self: Identity;
  readonly #invite: Invite;
  readonly #transports: readonly string[];
  readonly #owner: LinksOwner;
  /** By daemon. A dial that is under way has no link yet. */
  readonly #links = new Map<string, Link | undefined>();
  readonly #pauses = new Map<string, Backoff>();
  readonly #waysBack = new Map<string, Link>();
  /** Each tab prefers other daemons, so that tabs spread over a large mesh. */
  readonly #taste = Math.floor(Math.random() * 0xffff) + 1;
  #dialInfoPause: Backoff | undefined = new Backoff(); // none while it is being asked
  #living: Daemon[] = [];
  #server = "";
  #active = true;

  constructor(node: Node, self: Identity, invite: Invite, transports: readonly string[], owner: LinksOwner) {
    this.#node = node;
    this.#self = self;
    this.#invite = invite;
    this.#transports = transports;
    this.#owner = owner;
    void node.handle(mailProtocol, (stream, connection) => {
      const link = this.#links.get(connection.remotePeer.toString());
      if (link?.dialled.connection === connection) link.accept(stream);
      else stream.abort(new Error("the connection is no link"));
    });
  }

  /** Those that have been sent our hello. */
  get all(): Link[] {
    return [...this.#links.values()].filter((link) => link !== undefined);
  }

  isDaemon(peer: string): boolean {
    return this.#waysBack.has(peer) || this.#self.daemons.some(({ id }) => id === peer);
  }

  /** Returns the link that mail for a peer goes by. A daemon that has carried its mail to us can reach it. */
  toward(peer: string): Link | undefined {
    return [this.#links.get(peer), this.#waysBack.get(peer), this.open[0]].find((link) => link?.state === "open");
  }

  /** Drops silent links, and dials. It is called twice a second. */
  tick(): void {
    for (const link of this.all) link.check();
    if (!this.#active) return;
    if (this.open.length === 0) void this.#knock();
    // A tab that is cut off cannot tell which daemons are alive, so it tries all that it has known.
    const wanted = this.open.length > 0 ? this.#living : this.#self.daemons;
    const free = wanted.filter(({ id }) => !this.#links.has(id) && (this.#pauses.get(id)?.due ?? true));
    const failedAt = ({ id }: Daemon) => this.#pauses.get(id)?.notBefore ?? 0;
    const rank = ({ id }: Daemon) => (id === this.#server ? -1 : this.#rank(id));
    for (const daemon of free.sort((a, b) => failedAt(a) - failedAt(b) || rank(a) - rank(b))) {
      // The page's own daemon is the likeliest to answer, and never waits behind dials to dead ones.
      const urgent = daemon.id === this.#server && this.open.length === 0;
      if (urgent || this.#links.size < maxLinks) void this.#dial(daemon);
    }
  }

  /** Closes every link, and dials no more until `resume`. */
  suspend(): void {
    this.#active = false;
    for (const link of this.all) link.close();
  }

  resume(): void {
    this.#active = true;
    this.#pauses.clear();
    this.tick();
  }

  #rank(id: string): number {
    return [...id].reduce((hash, c) => (hash * this.#taste + c.charCodeAt(0)) % 65537, 0);
  }

  /** Asks the page's own daemon for its addresses, which may have changed since we last heard. */
  async #knock(): Promise<void> {
    const pause = this.#dialInfoPause;
    if (!pause?.due) return;
    this.#dialInfoPause = undefined;
    const info = await fetchDialInfo();
    pause.failed();
    this.#dialInfoPause = pause;
    if (info?.mesh === this.#invite.mesh) {
      this.#server = info.self;
      this.#learn(info.daemons);
      this.tick();
    } else if (info && this.#self.daemons.length === 0) {
      this.#owner.refused("This link is for another mesh than the one at its address. Ask for a new link.");
    } else if (this.open.length === 0 && Date.now() > this.#invite.expiresMs) {
      this.#owner.refused(expired);
    }
  }

  async #dial(daemon: Daemon): Promise<void> {
    const ways = waysTo(daemon, daemon.id === this.#server, this.#transports);
    if (ways.length === 0) return;
    this.#links.set(daemon.id, undefined);
    const dialled = await this.#node.services.dialer.race(ways);
    if (
      !dialled ||
      !this.#active ||
      this.all.length >= maxLinks ||
      dialled.connection.remotePeer.toString() !== daemon.id
    ) {
      if (dialled) hangUp(dialled);
      this.#release(daemon.id);
      return;
    }
    const link = new Link(dialled, this.#owner.hello(), {
      news: (link, news) => this.#hear(link, news),
      mail: (link, header, bytes) => this.#receive(link, header, bytes),
      closed: (link) => this.#closed(link),
    });
    this.#links.set(daemon.id, link);
  }

  #release(daemon: string): void {
    this.#links.delete(daemon);
    const pause = this.#pauses.get(daemon) ?? new Backoff();
    this.#pauses.set(daemon, pause);
    pause.failed();
  }

  #hear(link: Link, news: TabNews): void {
    if (news.refusal !== "") {
      if (news.final) this.#owner.refused(news.refusal);
      return;
    }
    if (!this.open.includes(link)) {
      this.open.push(link);
      this.#pauses.delete(link.peer);
    }
    if (news.daemons.length > 0) {
      this.#listLiving();
      this.#learn(news.daemons);
    }
    this.#owner.news(news);
    if (news.daemons.length > 0) this.tick();
    this.#owner.changed();
  }

  #listLiving(): void {
    this.#living = unique(this.open.flatMap(({ daemons }) => daemons));
  }

  #learn(daemons: Daemon[]): void {
    const known = unique([...daemons, ...this.#self.daemons]);
    for (const { id } of known.splice(maxKnown)) this.#pauses.delete(id);
    this.#self.daemons = known;
  }

  #receive(link: Link, header: MailHeader, bytes: Uint8Array): void {
    if (header.from !== "" && !header.fromTab) {
      if (this.#waysBack.size >= maxWaysBack) this.#waysBack.clear();
      this.#waysBack.set(header.from, link);
    }
    this.#owner.mail(header.from || link.peer, header, bytes);
  }

  #closed(link: Link): void {
    this.#release(link.peer);
    if (!this.open.includes(link)) return;
    this.open = this.open.filter((other) => other !== link);
    this.#listLiving();
    if (this.open.length === 0) {
      for (const greeting of this.all) greeting.close(); // its hello names the run that is ending
      this.#owner.cutOff();
    }
    this.#owner.changed();
  }
}

const unique = (daemons: Daemon[]) => daemons.filter(({ id }, i) => daemons.findIndex((d) => d.id === id) === i);
