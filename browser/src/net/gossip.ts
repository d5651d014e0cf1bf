// The tab's part in GossipSub: it publishes its metrics on the directory topic, as p2p/internal/gossip expects them.

import { Rumor } from "../wire/mesh.ts";
import { Metrics } from "../wire/peer.ts";
import type { Identity } from "./identity.ts";
import type { Node } from "./node.ts";

/** Metrics are published this often even if they have not moved. */
const repeatMs = 10_000;
const cpuStep = 0.1;

export class Gossip {
  readonly #router: Node["services"]["gossip"];
  readonly #topic: string;
  readonly #self: Identity;
  #told: Metrics | undefined;
  #toldAt = 0;

  constructor(node: Node, mesh: string, self: Identity) {
    this.#router = node.services.gossip;
    this.#topic = `/wlsp2p/1/${mesh}/directory`;
    this.#self = self;
    this.#router.subscribe(this.#topic);
    // A daemon that has just subscribed has missed all that was said since our hello.
    this.#router.addEventListener("subscription-change", () => {
      this.#told = undefined;
    });
  }

  /** Publishes the metrics if they have moved, or if it is time to. */
  offer(metrics: Metrics): void {
    const told = this.#told;
    const now = performance.now();
    const same = told && told.battery === metrics.battery && told.charging === metrics.charging;
    if (same && Math.abs(told.cpu - metrics.cpu) < cpuStep && now - this.#toldAt < repeatMs) return;
    this.#told = metrics;
    this.#toldAt = now;
    const rumor = Rumor.create({
      type: Metrics.$type,
      body: Metrics.encode(metrics).finish(),
      startedMs: this.#self.startedMs,
      uptimeMs: Math.floor(now),
    });
    this.#router.publish(this.#topic, Rumor.encode(rumor).finish()).catch(() => {}); // no daemon is listening yet
  }
}
