// The tab's libp2p node, which dials only when told to and listens nowhere.

import { gossipsub } from "@libp2p/gossipsub";
import {
  type Connection,
  type MultiaddrConnection,
  type PrivateKey,
  type Stream,
  serviceCapabilities,
  type Upgrader,
} from "@libp2p/interface";
import { noise } from "@libp2p/noise";
import { webRTCDirect } from "@libp2p/webrtc";
import { webSockets } from "@libp2p/websockets";
import { webTransport } from "@libp2p/webtransport";
import { yamux } from "@libp2p/yamux";
import { createLibp2p } from "libp2p";
import type { Transport, Way } from "./addresses.ts";

export type Node = Awaited<ReturnType<typeof startNode>>;

export const startNode = (privateKey: PrivateKey) =>
  createLibp2p({
    privateKey,
    connectionEncrypters: [noise()],
    streamMuxers: [yamux({ enableKeepAlive: false })],
    connectionMonitor: { enabled: false }, // links have their own heartbeats
    services: {
      dialer: (components: Components) => new Dialer(components),
      // GossipSub insists on identify, but needs none: it learns of a daemon when that opens a stream.
      identify: () => ({ [serviceCapabilities]: ["@libp2p/identify"] }),
      // With a degree of 0 the tab passes nothing on.
      gossip: gossipsub({ D: 0, Dlo: 0, Dhi: 0, Dscore: 0, Dout: 0, Dlazy: 0, gossipFactor: 0 }),
    },
  });

type Needs<F extends () => (components: never) => unknown> = Parameters<ReturnType<F>>[0];
type Components = Needs<typeof webTransport> &
  Needs<typeof webRTCDirect> &
  Needs<typeof webSockets> & { upgrader: Upgrader };

export interface Dialled {
  readonly connection: Connection;
  /** The socket or session under the connection. */
  readonly raw: MultiaddrConnection;
  readonly transport: Transport;
}

/** How long each transport has to itself before the next one starts, and each address. */
const transportLeadMs = 300;
const addressLeadMs = 150;
/** A transport that the daemon has answered on is not blocked, only slow, and gets this much more. */
const answeredLeadMs = 1500;
const dialTimeoutMs = 15_000;
/** The most that a transport is given for having been slow last time. */
const maxLeadMs = 5000;

/** Races a daemon's addresses. libp2p's own dialer tries one at a time, for six seconds each. */
class Dialer {
  readonly #upgrader: Upgrader;
  readonly #transports;
  #last: { transport: Transport; tookMs: number } | undefined;

  constructor(components: Components) {
    this.#upgrader = components.upgrader;
    this.#transports = {
      webtransport: webTransport()(components),
      // Left to itself, it would ask public STUN servers.
      "webrtc-direct": webRTCDirect({ rtcConfiguration: { iceServers: [] } })(components),
      websocket: webSockets()(components),
    };
  }

  /** Returns the first connection that opens, or nothing. */
  race(ways: Way[][]): Promise<Dialled | undefined> {
    // What worked last goes first, with time to work again: on a busy device, rival handshakes only slow each other.
    const won = ([{ transport }]: Way[]) => Number(transport === this.#last?.transport);
    const leadMs = Math.min(Math.max(transportLeadMs, 2 * (this.#last?.tookMs ?? 0)), maxLeadMs);
    const waiting = ways
      .toSorted((a, b) => won(b) - won(a))
      .flatMap((list, t) => list.map((way, a) => ({ way, due: t * leadMs + a * addressLeadMs })));
    waiting.sort((a, b) => a.due - b.due);
    return new Promise((resolve) => {
      const running = new Set<AbortController>();
      let timer: number | undefined;
      let over = false;
      const finish = (winner?: Dialled) => {
        if (over) return winner && hangUp(winner);
        over = true;
        clearTimeout(timer);
        for (const attempt of running) attempt.abort();
        resolve(winner);
      };
      const nextIn = (ms: number) => {
        clearTimeout(timer);
        if (!over) timer = setTimeout(next, ms);
      };
      const next = async () => {
        const step = waiting.shift();
        if (!step) return running.size === 0 ? finish() : nextIn(dialTimeoutMs);
        nextIn(waiting.length > 0 ? waiting[0].due - step.due : dialTimeoutMs);
        const attempt = new AbortController();
        const timeout = setTimeout(() => attempt.abort(), dialTimeoutMs);
        running.add(attempt);
        const began = performance.now();
        const dialled = await this.#dial(step.way, attempt.signal, () => nextIn(Math.max(leadMs, answeredLeadMs)));
        if (dialled && !over) this.#last = { transport: dialled.transport, tookMs: performance.now() - began };
        clearTimeout(timeout);
        running.delete(attempt);
        if (dialled) finish(dialled);
        else if (!over && running.size === 0) void next();
      };
      void next();
    });
  }

  async #dial({ transport, address }: Way, signal: AbortSignal, answered: () => void): Promise<Dialled | undefined> {
    const onProgress = ({ type }: { type: string }) => {
      if (type === "webtransport:open-authentication-stream") answered();
    };
    let raw: MultiaddrConnection | undefined;
    const upgradeOutbound: Upgrader["upgradeOutbound"] = (...args) => {
      [raw] = args;
      return this.#upgrader.upgradeOutbound(...args);
    };
    try {
      const upgrader = { upgradeOutbound } as Upgrader; // a dial uses no more of it
      const connection = await this.#transports[transport].dial(address, { upgrader, signal, onProgress });
      return raw && { connection, raw, transport };
    } catch {
      return undefined;
    }
  }
}

/** Closes a connection without waiting for anything. A daemon notices the end of `stream` sooner than the connection's. */
export function hangUp({ connection, raw, transport }: Dialled, stream?: Stream): void {
  const reason = new Error("hung up");
  // The abort of a stream waits for any write that is under way. If the session has been closed
  // by then, Chromium 156 crashes. So the session goes first, which leaves no stream to abort.
  if (transport === "webtransport") raw.abort(reason);
  stream?.abort(reason);
  // Aborting a WebSocket leaves it open, as libp2p gives a close code that browsers refuse.
  if (transport === "websocket") connection.close().catch(() => {});
  else connection.abort(reason);
}
