// One worker in its frame, and the watchdog that times it.
//
// The watchdog counts ticks, never time. A tab that is frozen or suspended
// misses them, so the pause is not held against the script.

import workerProgram from "inline:./worker/main.ts";
import tickerProgram from "inline:./worker/ticker.ts";
import { type Frame, openFrame } from "./frame.ts";
import { beatMs, noCall, type Order, type Report } from "./protocol.ts";
import type { Gates } from "./worker/gate.ts";
import type { TickerOrder } from "./worker/ticker.ts";

const tickMs = 100;
/** What a worker may take over its own work, such as reading a job. */
const choreMs = 30_000;
/** The page takes a sandbox for crashed after looking so many times, a second apart, and finding no tick. */
const maxMisses = 5;

/** Why a worker ended. Only a timeout points to the script. */
export interface Death {
  readonly kind: "death";
  readonly why: "timeout" | "lost" | "closed";
  /** The last call that it reported, if it was still running the script. */
  readonly call: number;
}

/** What a worker says is untrusted: only its `kind` has been looked at. */
export type News = Report | Death;

export class Sandbox {
  death: Death | undefined;
  /** For one call. */
  timeoutMs = choreMs;
  /** Hears all news, but for the start of a call. */
  listener: (news: News) => void = () => {};

  readonly #frame: Frame;
  readonly #worker: MessagePort;
  readonly #ticker: MessagePort;
  readonly #lookout: number;
  #call = noCall;
  #ticksLeft = Infinity;
  #timesScript = false;
  #missesLeft: number;
  #onGates = () => {};

  /** Its first news is "hello", or a death if it has not started after about so many seconds. */
  constructor(patience: number) {
    this.#frame = openFrame([`"use strict";${workerProgram}`, tickerProgram]);
    [this.#worker, this.#ticker] = this.#frame.ports;
    this.#worker.onmessage = ({ data }) => this.#hear(data);
    this.#ticker.onmessage = ({ data }: MessageEvent<Gates | { kind: "tick" }>) => {
      if (data.kind === "tick") return this.#tick();
      this.#worker.postMessage(data);
      this.#onGates();
    };
    this.#missesLeft = patience;
    this.#lookout = setInterval(() => --this.#missesLeft < 0 && this.#die("lost"), 1000);
    this.#allow(patience * 1000);
    this.#tellTicker({ kind: "tick", ms: tickMs });
  }

  send(order: Order, buffers: ArrayBuffer[] = []): void {
    this.#worker.postMessage(order, buffers);
  }

  /** Waits for the next news that is not about the clock. */
  next(): Promise<News> {
    return new Promise((resolve) => {
      if (this.death) resolve(this.death);
      this.listener = (news) => news.kind !== "rest" && resolve(news);
    });
  }

  ask(order: Order, buffers?: ArrayBuffer[]): Promise<News> {
    this.#allow(choreMs);
    this.send(order, buffers);
    return this.next();
  }

  /** Gives the worker gates to wait at (see worker/gate.ts), and calls back once they are on their way. */
  addGates(count: number, then = () => {}): void {
    this.#onGates = then;
    this.#tellTicker({ kind: "make", count });
  }

  openGate(gate: string): void {
    this.#tellTicker({ kind: "open", gate });
  }

  close(): void {
    this.#die("closed");
  }

  #tellTicker(order: TickerOrder): void {
    this.#ticker.postMessage(order);
  }

  #hear(report: Report | undefined): void {
    if (this.death || !report) return;
    switch (report.kind) {
      case "begin":
        // A call that begins within a beat of this one goes unreported.
        this.#allow(this.timeoutMs + beatMs);
        this.#timesScript = true;
        this.#call = Number.isInteger(report.call) ? report.call : noCall;
        return;
      case "rest":
        this.#allow(typeof report.ms === "number" ? report.ms + choreMs : Infinity);
        break;
      case "chunk":
        break;
      case "hello":
      case "speed":
      case "ready":
      case "result":
      case "held":
      case "stranded":
      case "fault":
        this.#allow(Infinity);
        break;
      default:
        return; // a worker cannot speak of its own death
    }
    this.listener(report);
  }

  #allow(ms: number): void {
    // The first tick may come at once, and one may be that which follows a thaw.
    this.#ticksLeft = Math.ceil(ms / tickMs) + 2;
    this.#timesScript = false;
    this.#call = noCall;
  }

  #tick(): void {
    this.#missesLeft = maxMisses;
    if (--this.#ticksLeft > 0) this.#tellTicker({ kind: "tick", ms: tickMs });
    else this.#die(this.#timesScript ? "timeout" : "lost");
  }

  #die(why: Death["why"]): void {
    if (this.death) return;
    this.death = { kind: "death", why, call: this.#call };
    clearInterval(this.#lookout);
    this.#frame.close();
    this.listener(this.death);
  }
}
