// One topology's share of a sensor: a source that takes readings at its own
// rate. Hardware cannot be held up, so when nobody reads, the oldest give way.

import type { Chunk, Item, Source } from "../work.ts";
import type { Reading } from "./device.ts";

const maxRecords = 4096;
const maxBytes = 8 << 20;
/** setTimeout takes a longer delay as none. */
const maxDelayMs = 2 ** 31 - 1;

const encoder = new TextEncoder();
const noCheckpoint = new Uint8Array();

export class Feed implements Source {
  #waiting: Item[] = [];
  #bytes = 0;
  #dropped = 0;
  #wake: (() => void) | undefined;
  /** Set until the next reading is due. */
  #resting: ReturnType<typeof setTimeout> | undefined;
  /** The latest that came too early. It is kept, since a device that has stopped moving sends no other. */
  #early: { reading: Reading; time: number } | undefined;

  constructor(
    private readonly rate: number,
    private readonly peer: () => string,
    private readonly attach: (attached: boolean) => void,
  ) {}

  async open(): Promise<Uint8Array> {
    this.attach(true);
    return noCheckpoint;
  }

  offer(reading: Reading, time = Date.now()): void {
    if (this.#resting !== undefined) {
      this.#early = { reading, time };
      return;
    }
    this.#early = undefined;
    this.#resting = setTimeout(
      () => {
        this.#resting = undefined;
        if (this.#early) this.offer(this.#early.reading, this.#early.time);
      },
      Math.min(1000 / this.rate, maxDelayMs),
    );
    const data = encoder.encode(JSON.stringify({ ...reading(), time, peer: this.peer() }));
    this.#waiting.push({ data, offset: 0, time, port: "", meta: "" });
    this.#bytes += data.length;
    while (this.#waiting.length > maxRecords || this.#bytes > maxBytes) this.#dropped += this.#take(1).length;
    this.#wake?.();
  }

  /** Forgets all that has not been read. */
  clear(): void {
    this.#early = undefined;
    this.#take(Infinity);
  }

  async read(limit: number): Promise<Chunk> {
    while (this.#waiting.length === 0) {
      await new Promise<void>((wake) => {
        this.#wake = wake;
      });
    }
    const text = `${this.#dropped} readings were dropped, because the topology did not keep up; a lower rate may help`;
    const logs = this.#dropped > 0 ? [{ level: "warn", text }] : [];
    this.#dropped = 0;
    return { records: this.#take(limit), checkpoint: noCheckpoint, logs };
  }

  close(): void {
    clearTimeout(this.#resting);
    this.clear();
    this.attach(false);
  }

  #take(count: number): Item[] {
    const taken = this.#waiting.splice(0, count);
    for (const { data } of taken) this.#bytes -= data.length;
    return taken;
  }
}
