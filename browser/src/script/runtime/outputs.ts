// What the calls of a job have emitted, and whether it fits a result.

import { maxResult } from "../../work.ts";
import { joinTexts, namesOf } from "../columns.ts";
import type { PackedResult } from "../protocol.ts";
import { byteLength } from "../text.ts";

export const tooMuch = `one call's records and state exceed the limit of ${maxResult >> 20} MB; emit less at a time`;

/** Counted beside a record's data, so that a result of tiny records fits the message that a daemon takes. */
const overhead = 16;

export class Outputs {
  readonly #calls: number[] = [];
  readonly #ports: string[] = [];
  readonly #texts: string[] = [];
  /** The size of the first i outputs, in bytes. Counting them is dear, so it is an upper bound until that is too much. */
  readonly #sizes = [0];
  #exact = false;

  get length(): number {
    return this.#texts.length;
  }

  add(call: number, port: string, json: string): void {
    this.#calls.push(call);
    this.#ports.push(port);
    this.#measure(this.#texts.push(json) - 1);
  }

  /** Keeps the first so many. */
  cut(length: number): void {
    this.#calls.length = this.#ports.length = this.#texts.length = length;
  }

  /** Whether the outputs from first on fit a result, beside so many bytes of state. */
  fit(first: number, state: number): boolean {
    if (this.#sizes[this.length] - this.#sizes[first] + state <= maxResult) return true;
    if (this.#exact) return false;
    this.#exact = true;
    for (let i = 0; i < this.length; i++) this.#measure(i);
    return this.fit(first, state);
  }

  pack(): Pick<PackedResult, "data" | "calls" | "ports"> {
    return {
      data: joinTexts(this.#texts),
      calls: new Float64Array(this.#calls),
      ports: namesOf(this.#ports, (port) => port),
    };
  }

  #measure(i: number): void {
    const json = this.#texts[i];
    const size = this.#exact ? byteLength(json) : 3 * json.length;
    this.#sizes[i + 1] = this.#sizes[i] + size + this.#ports[i].length + overhead;
  }
}
