// What the console knows of the mesh. It asks once a second, and each answer replaces the last.

import { reasonOf } from "../page/format.ts";
import { daemon, get, Refusal, repeat } from "./api.ts";
import { Rates } from "./rates.ts";
import type { About, Peer, Status } from "./types.ts";

const every = 1000;
/** A daemon that is frozen, or behind a cut cable, keeps its connections open. */
const patience = 6000;
const hues = 6;

export interface Topology {
  status: Status;
  rates: Rates;
  hue: number;
}

export class Store {
  link: "connecting" | "live" | "away" | "refused" = "connecting";
  /** When the daemon last answered. */
  heard = 0;
  /** Why the daemon turns the console away, or will not list topologies. */
  refusal = "";
  about?: About;
  peers: Peer[] = [];
  topologies?: Map<string, Topology>;

  #seen = 0;

  /** Asking for topologies may wait for an election, so only the peers say whether the daemon is there. */
  constructor(private readonly changed: () => void) {
    repeat(every, () => this.#askPeers());
    repeat(every, () => this.refresh());
  }

  get admin(): boolean {
    return this.about?.access === "admin" && this.about.role === "admin";
  }

  /** Forgets whom it was talking to, and as who. */
  reconnect(): void {
    this.link = "connecting";
  }

  async #askPeers(): Promise<void> {
    try {
      if (this.link !== "live") this.about = await get("/daemon", AbortSignal.timeout(patience));
      this.peers = await get("/peers", AbortSignal.timeout(patience));
      if (this.link === "away") daemon.dispatchEvent(new Event("back"));
      [this.link, this.heard] = ["live", Date.now()];
    } catch (error) {
      const refused = error instanceof Refusal && error.status < 500;
      this.link = refused ? "refused" : "away";
      if (refused) this.refusal = error.status === 401 ? "" : error.message;
      for (const { rates } of this.topologies?.values() ?? []) rates.interrupt();
    }
    this.changed();
  }

  async refresh(): Promise<void> {
    try {
      const statuses = await get<Status[]>("/topologies", AbortSignal.timeout(5 * patience));
      const old = this.topologies;
      [this.topologies, this.refusal] = [new Map(), ""];
      for (const status of statuses) {
        const { rates, hue } = old?.get(status.name) ?? { rates: new Rates(), hue: this.#seen++ % hues };
        rates.add(Date.now(), status);
        this.topologies.set(status.name, { status, rates, hue });
      }
    } catch (error) {
      if (error instanceof Refusal && this.link === "live") this.refusal = reasonOf(error);
    }
    this.changed();
  }
}

export const active = ({ state }: Status): boolean => state === "running" || state === "pending";
