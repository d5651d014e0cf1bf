// One link to one daemon: the tab's end of p2p/internal/link/tab.go, and the mail that goes over it.

import type { Stream } from "@libp2p/interface";
import { type Daemon, type MailHeader, TabBeat, TabHello, TabNews } from "../wire/mesh.ts";
import type { Signed } from "../wire/peer.ts";
import { classOf, type Envelope, framed, mailReader } from "./envelope.ts";
import { Deframer, frame, maxFromDaemon } from "./frames.ts";
import { type Dialled, hangUp } from "./node.ts";
import { Queue } from "./queue.ts";
import { Silence, silenceMs } from "./silence.ts";

/** wire.Protocol: the version that a daemon must speak too. */
const protocol = 4;

const tabProtocol = "/wlsp2p/tab/1.0.0";
export const mailProtocol = "/wlsp2p/mail/1.0.0";

const maxNews = 2 << 20;

const helloTimeoutMs = 20_000;

interface LinkEvents {
  /** The link is open once the daemon sends a TabNews that is not a refusal. */
  news(link: Link, news: TabNews): void;
  mail(link: Link, header: MailHeader, bytes: Uint8Array): void;
  closed(link: Link): void;
}

export class Link {
  readonly peer: string;
  readonly dialled: Dialled;
  state: "greeting" | "open" | "closed" = "greeting";
  /** What this daemon last told us. */
  daemons: Daemon[] = [];
  iceServers: string[] = [];

  readonly #events: LinkEvents;
  readonly #beats = new Queue(() => this.close());
  readonly #queues = new Map<string, Queue>();
  #stream: Stream | undefined;
  #early: Stream[] = [];
  readonly #silence = new Silence();

  constructor(dialled: Dialled, hello: TabHello, events: LinkEvents) {
    this.peer = dialled.connection.remotePeer.toString();
    this.dialled = dialled;
    this.#events = events;
    dialled.connection.addEventListener("close", () => this.close());
    this.#beats.push(frame(TabHello.encode({ ...hello, protocol }).finish()));
    this.#open(tabProtocol, this.#beats, (stream) => {
      this.#stream = stream;
      this.#read(stream, new Deframer(maxNews, (bytes) => this.#hear(TabNews.decode(bytes))));
    });
  }

  /** Answers a heartbeat, or tells the daemon a new card. */
  beat(card?: Signed): void {
    this.#beats.push(frame(TabBeat.encode(TabBeat.create({ card })).finish()));
  }

  /** Sends to the daemon, or through it. */
  send(peer: string, envelope: Envelope): void {
    let queue = this.#queues.get(classOf(envelope));
    if (!queue) {
      queue = new Queue(() => this.close());
      this.#queues.set(classOf(envelope), queue);
      this.#open(mailProtocol, queue);
    }
    queue.push(framed(envelope, peer === this.peer ? "" : peer));
  }

  /** Reads a stream of mail that the daemon has opened, which may overtake its first news. */
  accept(stream: Stream): void {
    if (this.state === "greeting") {
      this.#early.push(stream);
      return;
    }
    const take = (header: MailHeader, bytes: Uint8Array) => this.#events.mail(this, header, bytes);
    this.#read(stream, mailReader(maxFromDaemon, take));
  }

  /** Closes the link if the daemon has been silent. */
  check(): void {
    if (this.#silence.exceeds(this.state === "open" ? silenceMs : helloTimeoutMs)) this.close();
  }

  close(): void {
    if (this.state === "closed") return;
    this.state = "closed";
    hangUp(this.dialled, this.#stream);
    this.#events.closed(this);
  }

  #hear(news: TabNews): void {
    if (this.state === "closed") return;
    if (this.state === "greeting" && news.refusal === "" && news.protocol !== protocol) {
      // Only a daemon of version 1 lets in a tab of another.
      const refusal = "This page is newer than the mesh. Upgrade wlsp2p on its daemons, or reload the page.";
      this.#hear(TabNews.create({ refusal, final: true }));
      return;
    }
    if (news.daemons.length > 0) this.daemons = news.daemons;
    if (news.iceServers.length > 0) this.iceServers = news.iceServers;
    if (news.refusal === "") {
      this.state = "open";
      this.beat(); // from here, not from a timer: those of a hidden tab are slowed
    }
    this.#events.news(this, news);
    if (news.refusal !== "") this.close();
    for (const stream of this.#early.splice(0)) this.accept(stream);
  }

  #open(protocol: string, queue: Queue, opened?: (stream: Stream) => void): void {
    this.dialled.connection
      .newStream(protocol, { signal: AbortSignal.timeout(helloTimeoutMs) })
      .then((stream) => {
        stream.addEventListener("close", () => this.close());
        // The stream's own listener first sends what it holds, in a microtask.
        stream.addEventListener("drain", () => queueMicrotask(() => queue.flush()));
        opened?.(stream);
        queue.connect({ ready: () => !stream.writableNeedsDrain, write: (piece) => stream.send(piece) });
      })
      .catch(() => this.close());
  }

  #read(stream: Stream, frames: Deframer): void {
    stream.addEventListener("message", ({ data }) => {
      if (this.#silence.slept) this.close(); // what has waited that long is no sign of life
      if (this.state === "closed") return;
      this.#silence.broken();
      try {
        for (const chunk of data instanceof Uint8Array ? [data] : data) frames.push(chunk);
      } catch {
        this.close();
      }
    });
  }
}
