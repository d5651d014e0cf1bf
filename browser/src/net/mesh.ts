// A tab's connection to a mesh: its membership, its card, and the mail of its actors.

import type { Address, Letter, MailService, Message } from "../mail.ts";
import { type MailHeader, MemberCard, Signal, TabHello, type TabNews } from "../wire/mesh.ts";
import { Metrics, type Signed } from "../wire/peer.ts";
import { transports } from "./addresses.ts";
import { Direct } from "./direct.ts";
import { type Envelope, seal, tabsTake, unseal } from "./envelope.ts";
import { maxFromTab } from "./frames.ts";
import { Gossip } from "./gossip.ts";
import { Identity } from "./identity.ts";
import type { Invite } from "./invite.ts";
import { Links } from "./links.ts";
import { startNode } from "./node.ts";

export { BadInvite, type Invite, parseInvite } from "./invite.ts";

interface Card {
  name: string;
  version: string;
  cores: number;
  speed: number;
  capabilities: string[];
  paused: boolean;
}

export type Standing =
  | { kind: "connecting" }
  /** `tabs` counts the other tabs that this one has a direct link to. */
  | { kind: "linked"; daemons: { name: string; transport: string }[]; tabs: number }
  | { kind: "reconnecting" }
  /** `reason` is a sentence for a visitor. */
  | { kind: "ended"; reason: string };

const tickMs = 500;
const leaveTimeoutMs = 2000;
const left = "This device has left the mesh.";

export class Mesh implements MailService {
  readonly #invite: Invite;
  readonly #self: Identity;
  readonly #direct: Direct;
  readonly #letters = new Listeners<[Letter]>();
  readonly #runEnds = new Listeners<[]>();
  readonly #standings = new Listeners<[]>();
  readonly #ended = new AbortController();
  #links: Links | undefined;
  #gossip: Gossip | undefined;
  #card: Card;
  #revision = 0;
  #metrics = Metrics.create();
  #name: string;
  #standing: Standing = { kind: "connecting" };
  #shown = "";
  #tickedAt = 0;
  #leaving = false;

  /** Starts connecting. `transports` narrows the choice among webtransport, webrtc-direct and websocket. */
  constructor(options: { invite: Invite; card: Card; transports?: string[] }) {
    this.#invite = options.invite;
    this.#card = { ...options.card };
    this.#name = fitName(options.card.name);
    this.#self = new Identity(options.invite);
    this.#direct = new Direct(this.id, {
      iceServers: () => [...new Set(this.#links?.open.flatMap((link) => link.iceServers))],
      carry: (peer, envelope) => this.#carry(peer, envelope),
      signal: (peer, signal) => this.#carry(peer, seal("", "signal", signal)),
      mail: (from, header, bytes) => this.#receive(from, true, header, bytes),
      changed: () => this.#show(),
    });
    this.#start(options.transports ?? transports).catch((error) => {
      this.#end(`This browser cannot join a mesh (${error}).`);
    });
  }

  get id(): string {
    return this.#self.id;
  }

  get startedMs(): number {
    return this.#self.startedMs;
  }

  get daemon(): string | undefined {
    return this.#links?.open[0]?.peer;
  }

  /** As the mesh knows it, which adds a suffix to one that is taken. A change is announced as one of standing. */
  get name(): string {
    return this.#name;
  }

  get standing(): Standing {
    return this.#standing;
  }

  onStanding(changed: () => void): () => void {
    return this.#standings.add(changed);
  }

  onLetter(receive: (letter: Letter) => void): () => void {
    return this.#letters.add(receive);
  }

  onRunEnd(ended: () => void): () => void {
    return this.#runEnds.add(ended);
  }

  send(sender: string, to: Address, body: Message): void {
    if (this.daemon === undefined || to.actor === "") return;
    const envelope = seal(sender, to.actor, body);
    if (!envelope || envelope.bytes.length > maxFromTab) {
      console.error(`dropped a ${body.$type}, which is too large or not for a tab to send`);
    } else if (tabsTake(envelope.type) && !this.#links?.isDaemon(to.peer)) {
      this.#direct.send(to.peer, envelope);
    } else {
      this.#carry(to.peer, envelope);
    }
  }

  revise(change: Partial<Card>): void {
    const card = { ...this.#card, ...change };
    if (JSON.stringify(card) === JSON.stringify(this.#card)) return;
    this.#card = card;
    this.#announce();
  }

  /** `battery` is a percentage, and `cpu` a share from 0 to 1. */
  setMetrics(metrics: { battery?: number; charging: boolean; cpu: number }): void {
    this.#metrics = Metrics.create(metrics);
    this.#gossip?.offer(this.#metrics);
  }

  /** Ends this run, as being cut off would, so that supervisors place its work anew. */
  endRun(): void {
    this.#links?.suspend();
    if (this.#standing.kind !== "ended") this.#links?.resume();
  }

  /** Ends the membership. It resolves once the linked daemons have heard so, or have had their time to. */
  async leave(): Promise<void> {
    if (this.daemon !== undefined && !this.#leaving) {
      this.#leaving = true;
      this.#announce();
      await new Promise((resolve) => {
        this.#ended.signal.addEventListener("abort", resolve);
        setTimeout(resolve, leaveTimeoutMs);
      });
    }
    this.#end(left);
  }

  async #start(allowed: readonly string[]): Promise<void> {
    const { signal } = this.#ended;
    addEventListener("pagehide", () => this.#hide(), { signal });
    addEventListener("pageshow", ({ persisted }) => persisted && this.#comeBack(), { signal });
    const node = await startNode(this.#self.key);
    if (signal.aborted) return node.stop();
    const timer = setInterval(() => this.#tick(), tickMs);
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      void node.stop();
    });
    this.#gossip = new Gossip(node, this.#invite.mesh, this.#self);
    this.#links = new Links(node, this.#self, this.#invite, allowed, {
      hello: () => this.#hello(),
      news: (news) => this.#hear(news),
      mail: (from, header, bytes) => this.#receive(from, header.fromTab, header, bytes),
      cutOff: () => this.#beginRun(),
      changed: () => this.#show(),
      refused: (reason) => this.#end(reason),
    });
    this.#links.tick();
  }

  /** Without this, a daemon would take 2.5 s to notice that a tab on WebRTC has closed. */
  #hide(): void {
    this.#links?.suspend();
    this.#self.keep();
  }

  #comeBack(): void {
    this.#self.take();
    this.#links?.resume();
  }

  /** Runs on a timer, and on heartbeats too, since the timers of a hidden tab are slowed. */
  #tick(): void {
    const now = performance.now();
    if (now - this.#tickedAt < tickMs / 2) return;
    this.#tickedAt = now;
    this.#links?.tick();
    this.#direct.tick();
    if (this.daemon !== undefined) this.#gossip?.offer(this.#metrics);
  }

  #signedCard(): Signed {
    const { name, cores } = this.#card;
    const peer = {
      ...this.#card,
      name: fitName(name),
      cores: Math.floor(cores),
      browser: true,
      startedMs: this.startedMs,
    };
    return this.#self.sign(MemberCard.create({ peer, revision: this.#revision, left: this.#leaving }));
  }

  #hello(): TabHello {
    const { credential, admission } = this.#self;
    const card = { ...this.#signedCard(), credential };
    return TabHello.create({ card, admission, issuerKey: this.#invite.issuerKey, metrics: this.#metrics });
  }

  #announce(): void {
    this.#revision++;
    const card = this.#signedCard();
    for (const link of this.#links?.all ?? []) link.beat(card);
  }

  #hear(news: TabNews): void {
    if (news.credential.length > 0) this.#self.credential = news.credential;
    this.#name = news.name || this.#name;
    this.#tick();
  }

  #carry(peer: string, envelope: Envelope | undefined): void {
    if (envelope) this.#links?.toward(peer)?.send(peer, envelope);
  }

  #receive(peer: string, fromTab: boolean, header: MailHeader, bytes: Uint8Array): void {
    let body: ReturnType<typeof unseal>;
    try {
      body = unseal(header.type, bytes, fromTab);
    } catch {
      return; // Another tab can send what a daemon passes and we cannot read, such as a number above 2^53.
    }
    if (body?.$type === Signal.$type) this.#direct.hear(peer, body);
    else if (body) this.#letters.call({ from: { peer, actor: header.sender }, to: header.target, body });
  }

  #beginRun(): void {
    this.#direct.reset();
    this.#self.beginRun();
    this.#runEnds.call();
  }

  #end(reason: string): void {
    if (this.#ended.signal.aborted) return;
    this.#standing = { kind: "ended", reason };
    this.#links?.suspend();
    this.#ended.abort();
    this.#standings.call();
  }

  #show(): void {
    if (this.#standing.kind === "ended") return;
    const daemons = (this.#links?.open ?? []).map(({ daemons, dialled }) => ({
      name: daemons[0]?.name ?? "",
      transport: dialled.transport,
    }));
    if (daemons.length === 0 && this.#standing.kind === "connecting") return;
    const standing: Standing =
      daemons.length > 0 ? { kind: "linked", daemons, tabs: this.#direct.open } : { kind: "reconnecting" };
    const shown = JSON.stringify([standing, this.#name]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    this.#standing = standing;
    this.#standings.call();
  }
}

/** Makes a name one that daemons take: printable, and at most 64 bytes. */
function fitName(name: string): string {
  const printable = name.replace(/[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, "").trim();
  const { read } = new TextEncoder().encodeInto(printable, new Uint8Array(64));
  return printable.slice(0, read) || "tab";
}

/** An exception in one listener affects neither the other listeners nor the link. */
class Listeners<Args extends unknown[]> {
  readonly #all = new Set<(...args: Args) => void>();

  add(listener: (...args: Args) => void): () => void {
    this.#all.add(listener);
    return () => this.#all.delete(listener);
  }

  call(...args: Args): void {
    for (const listener of [...this.#all]) {
      try {
        listener(...args);
      } catch (error) {
        reportError(error);
      }
    }
  }
}
