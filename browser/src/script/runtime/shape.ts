// Most streams are flat objects with the same names in the same order. Once those are
// known, a record is read in about half the time that JSON.parse takes. Any record
// that is not just as expected, down to its spaces, is left to that.

import { encode } from "../text.ts";
import { parse } from "./json.ts";

// biome-ignore lint/security/noGlobalEval: only an object literal makes objects this fast
const evaluate = eval;
const { stringify } = JSON;
const { keys } = Object;

/** A stream has to miss so many times before its shape is learned, and twice as often for each further one. */
const firstLesson = 64;
const maxNames = 64;
const maxString = 60;
/** V8 copies a slice up to this long. A longer one would keep its whole batch alive. */
const copied = 12;
/** So many digits are an exact integer, and over a power of ten one division rounds them correctly. */
const exactDigits = 15;
const powersOfTen = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];

export class RecordReader {
  #shape: Shape | undefined;
  #misses = 0;
  #nextLesson = firstLesson;

  /** Gives what parse(text) does. The same text lies in bytes, from start to end. */
  read(text: string, bytes: Uint8Array, start: number, end: number): unknown {
    const ascii = text.length === end - start;
    const record = ascii ? this.#shape?.read(text, bytes, start) : undefined;
    if (record) return record;
    const value = parse(text);
    if (++this.#misses >= this.#nextLesson && ascii) {
      this.#nextLesson *= 2;
      const shape = Shape.of(value);
      this.#shape = shape?.read(text, bytes, start) && shape;
    }
    return value;
  }
}

export class Shape {
  /** What comes before each value, each followed by a zero. */
  readonly #labels: Uint8Array;
  readonly #values: unknown[];
  readonly #make: (values: unknown[]) => object;

  static of(value: unknown): Shape | undefined {
    const names = typeof value === "object" && value !== null ? keys(value) : [];
    const fit = names.length > 0 && names.length <= maxNames && !names.includes("__proto__");
    return fit ? new Shape(names.map((name) => stringify(name))) : undefined;
  }

  private constructor(quoted: string[]) {
    this.#labels = encode(`{${quoted.join(":\0,")}:\0`);
    this.#values = quoted.map(() => null);
    this.#make = evaluate(`(v) => ({${quoted.map((name, i) => `${name}: v[${i}]`).join()}})`);
  }

  /** Reads ASCII text that lies in bytes from start on, if it has this shape. */
  read(text: string, bytes: Uint8Array, start: number): object | undefined {
    const labels = this.#labels;
    const values = this.#values;
    let at = start;
    for (let i = 0, label = 0; i < values.length; i++, label++) {
      while (labels[label] !== 0) if (bytes[at++] !== labels[label++]) return undefined;
      let c = bytes[at];
      if (c === 0x22 /* " */) {
        const first = ++at;
        for (c = bytes[at]; c !== 0x22; c = bytes[++at]) {
          if (c < 0x20 || c === 0x5c /* \ */ || at - first === maxString) return undefined;
        }
        values[i] = copy(text, first - start, at++ - start);
      } else if (c <= 0x39 /* 9 */) {
        const sign = c === 0x2d /* - */ ? -1 : 1;
        const first = sign < 0 ? ++at : at;
        let n = 0;
        let point = -1;
        for (c = bytes[at]; (c >= 0x30 && c <= 0x39) || (c === 0x2e /* . */ && point < 0); c = bytes[++at]) {
          if (c === 0x2e) point = at;
          else n = 10 * n + (c - 0x30);
        }
        const whole = (point < 0 ? at : point) - first;
        const malformed = whole === 0 || point === at - 1 || (whole > 1 && bytes[first] === 0x30);
        if (malformed || at - first > exactDigits) return undefined;
        values[i] = point < 0 ? sign * n : (sign * n) / powersOfTen[at - point - 1];
      } else {
        values[i] = c === 0x74 /* t */ ? true : c === 0x66 /* f */ ? false : null;
        const word = `${values[i]}`;
        for (let k = 0; k < word.length; k++) if (text[at++ - start] !== word[k]) return undefined;
      }
    }
    return at - start === text.length - 1 && bytes[at] === 0x7d /* } */ ? this.#make(values) : undefined;
  }
}

function copy(text: string, from: number, to: number): string {
  let all = "";
  for (; to - from > copied; from += copied) all += text.slice(from, from + copied);
  return all + text.slice(from, to);
}
