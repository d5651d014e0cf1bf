// JSON as jsruntime/internal/jsonjs reads and writes it. That is the engine's
// own, but that an integer beyond 2^53 is a BigInt, a value has limits, and
// state must come back as it was. What none of this touches takes the native path.

import { maxDepth, maxSize } from "../protocol.ts";
import { byteLength } from "../text.ts";

// Taken before any script runs, so that none can replace them.
const { parse: nativeParse, stringify } = JSON;
const { getPrototypeOf, keys, is, prototype: objectPrototype } = Object;
const { isArray } = Array;
const isRawJSON = (JSON as { isRawJSON?(value: unknown): boolean }).isRawJSON;

const maxExact = 2 ** 53;

const manyDigits = /\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d\d/; // spelt out, which lets V8 skip ahead
const longInteger = /(?:^|[\s:,[])-?\d{16,}(?![\d.eE])/;
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** Begins a string that stands for a BigInt. No record can know it. */
const mark = `bigint ${crypto.getRandomValues(new Uint32Array(4)).join("")} `;

/** The value of a JSON text, or undefined for none. */
export function parse(text: string): unknown {
  if (text === "") return undefined;
  if (!manyDigits.test(text) || !longInteger.test(text)) return nativeParse(text);
  const marked = text.replace(stringOrNumber, (token) =>
    /^-?\d{16,}$/.test(token) && BigInt(token.replace("-", "")) > maxExact ? `"${mark}${token}"` : token,
  );
  return nativeParse(marked, (_, v) =>
    typeof v === "string" && v.startsWith(mark) ? BigInt(v.slice(mark.length)) : v,
  );
}

/** May run the script's getters and toJSON methods. */
export const recordJSON = (value: unknown) => write(value, "a record", false);

/** Refuses what JSON would silently ruin, such as a Map or NaN. It is empty for undefined. */
export const stateJSON = (value: unknown) => (value === undefined ? "" : write(value, "ctx.state", true));

const tooLarge = `is larger than the limit of ${maxSize >> 20} MB; split it up`;

function write(value: unknown, subject: string, faithful: boolean): string {
  let refusal = "must be a JSON value, and cannot be a function, a symbol or undefined";
  try {
    const text = isOrdinary(value, faithful, 0) ? stringify(value) : new Writer(faithful).value(value, "");
    if (text !== undefined) {
      if (text.length * 3 <= maxSize || byteLength(text) <= maxSize) return text;
      refusal = tooLarge;
    }
  } catch (thrown) {
    if (!(thrown instanceof Refusal)) throw thrown;
    refusal = thrown.text;
  }
  // Made here, since a stack from deep in the value would not reach back to the script.
  throw new TypeError(`${subject} ${refusal}`);
}

/** Whether a number, in JavaScript's format, is read back as itself. */
const survives = (n: number) => n >= -maxExact && n <= maxExact && !is(n, -0);

/** Whether the engine would write value just as a Writer does. */
function isOrdinary(value: unknown, faithful: boolean, level: number): boolean {
  if (typeof value === "string" || typeof value === "boolean" || value === undefined || value === null) return true;
  if (typeof value === "number") return !faithful || survives(value);
  if (typeof value !== "object" || level === maxDepth || "toJSON" in value) return false;
  if (isArray(value)) {
    if (value.length > maxSize) return false;
    for (let i = 0; i < value.length; i++) if (!isOrdinary(value[i], faithful, level + 1)) return false;
    return true;
  }
  if (getPrototypeOf(value) !== objectPrototype) return false;
  for (const name in value) if (!isOrdinary(value[name as keyof object], faithful, level + 1)) return false;
  return true;
}

class Refusal {
  constructor(readonly text: string) {}
}

const cannotKeep = (what: string) =>
  new Refusal(
    `holds ${what}, which JSON cannot keep; use plain objects, arrays, strings, finite numbers, booleans and null`,
  );

class Writer {
  readonly #parents = new Set<object>();

  constructor(readonly faithful: boolean) {}

  /** Gives undefined for what JSON has no form for. */
  value(value: unknown, name: string): string | undefined {
    if (Object(value) === value) {
      const object = value as { toJSON?: unknown };
      if (this.faithful) checkPlain(object);
      else if (typeof object.toJSON === "function") value = object.toJSON(name);
    }
    if (value instanceof Number || value instanceof String || value instanceof Boolean || value instanceof BigInt) {
      value = value.valueOf();
    }
    switch (typeof value) {
      case "bigint":
        return `${value}`;
      case "number":
        return this.#number(value);
      case "symbol":
        if (this.faithful) throw cannotKeep("a symbol");
        return undefined;
      case "function":
        return undefined;
      case "object":
        return value === null || isRawJSON?.(value) ? stringify(value) : this.#composite(value);
      default:
        return stringify(value);
    }
  }

  #number(n: number): string {
    if (!this.faithful || survives(n)) return stringify(n);
    if (!Number.isFinite(n)) throw cannotKeep(`${n}`);
    return n === 0 ? "-0e+00" : n.toExponential(); // as Go writes them
  }

  #composite(object: object): string {
    if (this.#parents.has(object)) throw new Refusal("is circular: it contains itself, which JSON cannot express");
    if (this.#parents.size === maxDepth) throw new Refusal(`is nested deeper than the limit of ${maxDepth} levels`);
    this.#parents.add(object);
    let text = "";
    const add = (part: string) => {
      text += text ? `,${part}` : part;
      if (text.length > maxSize) throw new Refusal(tooLarge);
    };
    if (isArray(object)) {
      for (let i = 0, { length } = object; i < length; i++) add(this.value(object[i], `${i}`) ?? "null");
    } else {
      for (const name of keys(object)) {
        const member = this.value(object[name as keyof object], name);
        if (member !== undefined) add(`${stringify(name)}:${member}`);
      }
    }
    this.#parents.delete(object);
    return isArray(object) ? `[${text}]` : `{${text}}`;
  }
}

function checkPlain(object: object): void {
  const prototype = getPrototypeOf(object);
  if (prototype === objectPrototype || prototype === null || isArray(object)) return;
  throw cannotKeep(`an instance of ${object.constructor?.name ?? "a class"}`);
}
