// One sensor, from the visitor's permission to the topologies that read it.
// The hardware is held while it is being tried and while it is being read, and
// at no other time. Without it the feeds go quiet and never fail: the mesh sees
// the capability go, and moves the operator.

import type { Source } from "../work.ts";
import { type Device, type Reading, refused } from "./device.ts";
import { Feed } from "./feed.ts";

export class Sensor {
  /** Why it is off, unless the visitor chose that. */
  trouble = "";

  #consent: "off" | "asking" | "given" = "off";
  #paused = false;
  #wanted = false;
  #hardware: AbortController | undefined;
  #latest: Reading | undefined;
  #permission: Promise<PermissionStatus | undefined> | undefined;
  readonly #feeds = new Set<Feed>();
  readonly #listeners: (() => void)[] = [];

  constructor(
    readonly device: Device,
    private readonly peer: () => string,
  ) {}

  get state(): "off" | "asking" | "ready" | "reading" {
    if (this.#consent !== "given") return this.#consent;
    return this.#hardware ? "reading" : "ready";
  }

  /** Whether it is allowed, and has been seen to work. */
  get allowed(): boolean {
    return this.#consent === "given";
  }

  /** Whether a topology waits for it, while it is off. */
  get wanted(): boolean {
    return this.#wanted && !this.allowed;
  }

  set wanted(wanted: boolean) {
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    for (const changed of this.#listeners) changed();
  }

  onChange(changed: () => void): void {
    this.#listeners.push(changed);
  }

  /** To be called from a click. */
  async allow(): Promise<void> {
    const refusal = await this.device.ask?.().catch(() => refused);
    if (refusal) return this.switchOff(refusal);
    this.#try();
  }

  /** Switches on again after a reload, if the browser would not have to ask. */
  async restore(): Promise<void> {
    if ((await this.#watchPermission())?.state === "granted") this.#try();
  }

  switchOff(trouble = ""): void {
    this.#consent = "off";
    this.trouble = trouble;
    this.#settle();
  }

  pause(paused: boolean): void {
    if (paused === this.#paused) return;
    this.#paused = paused;
    this.#settle();
  }

  /** A rate of 0 is the device's own. */
  open(rate: number): Source {
    const feed: Feed = new Feed(rate > 0 ? rate : this.device.rate, this.peer, (attached) => {
      if (attached) this.#feeds.add(feed);
      else this.#feeds.delete(feed);
      if (attached && this.#latest) feed.offer(this.#latest); // a position may not change for hours
      this.#settle();
    });
    return feed;
  }

  #try(): void {
    if (this.#consent !== "off") return;
    this.#consent = "asking";
    this.trouble = "";
    this.#watchPermission();
    this.#settle();
  }

  /** Notices a permission that is taken back while the hardware is not held. Not every browser can say. */
  #watchPermission(): Promise<PermissionStatus | undefined> {
    const watch = async () => {
      const status = await navigator.permissions.query({ name: this.device.permission as PermissionName });
      status.addEventListener("change", () => {
        if (status.state !== "granted" && this.allowed) this.switchOff("Its permission was taken back.");
      });
      return status;
    };
    this.#permission ??= watch().catch(() => undefined);
    return this.#permission;
  }

  /** Takes or lets go of the hardware, as the state demands. */
  #settle(): void {
    const needed = this.#consent === "asking" || (this.allowed && !this.#paused && this.#feeds.size > 0);
    if (needed && !this.#hardware) this.#listen();
    if (!needed) {
      this.#hardware?.abort();
      this.#hardware = this.#latest = undefined;
      for (const feed of this.#feeds) feed.clear();
    }
    for (const changed of this.#listeners) changed();
  }

  async #listen(): Promise<void> {
    this.#hardware = new AbortController();
    const { signal } = this.#hardware;
    const lost = (reason: string) => {
      if (!signal.aborted) this.switchOff(reason);
    };
    const reading = (latest: Reading) => {
      if (!signal.aborted && !this.allowed) {
        this.#consent = "given";
        this.#settle();
      }
      if (signal.aborted) return;
      this.#latest = latest;
      for (const feed of this.#feeds) feed.offer(latest);
    };
    try {
      await this.device.listen({ signal, reading, lost });
    } catch {
      lost("This browser cannot read it.");
    }
  }
}
