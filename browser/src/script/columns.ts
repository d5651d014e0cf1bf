// Lists in forms that cross between threads many times faster than arrays of objects do.

import { byteLength, decode, encode, encodeASCII } from "./text.ts";

/** Many texts in one buffer, which can be handed to another thread. */
export interface Texts {
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** Where each text ends. */
  readonly ends: Uint32Array;
}

export function joinBytes(parts: readonly Uint8Array[]): Texts {
  const ends = endsOf(parts, (part) => part.length);
  const bytes = new Uint8Array(ends.at(-1) ?? 0);
  for (let i = 0; i < parts.length; i++) bytes.set(parts[i], ends[i] - parts[i].length);
  return { bytes, ends };
}

export function joinTexts(parts: readonly string[]): Texts {
  const all = parts.join("");
  const bytes = encodeASCII(all);
  return { bytes: bytes ?? encode(all), ends: endsOf(parts, (part) => (bytes ? part.length : byteLength(part))) };
}

function endsOf<T>(parts: readonly T[], size: (part: T) => number): Uint32Array {
  const ends = new Uint32Array(parts.length);
  for (let i = 0, end = 0; i < parts.length; i++) ends[i] = end += size(parts[i]);
  return ends;
}

export const bytesAt = ({ bytes, ends }: Texts, i: number) => bytes.subarray(i > 0 ? ends[i - 1] : 0, ends[i]);

/** How many bytes to decode at once. V8 maps fresh memory for each string beyond 128 KB. */
const pieceSize = 32 << 10;

/** Throws unless each text is UTF-8. */
export function splitTexts(texts: Texts): string[] {
  const { bytes, ends } = texts;
  const parts: string[] = [];
  for (let i = 0, start = 0; i < ends.length; ) {
    const from = start;
    let last = i;
    while (last + 1 < ends.length && ends[last] - from < pieceSize) last++;
    const piece = decode(bytes.subarray(from, ends[last]));
    const ascii = piece.length === ends[last] - from;
    for (; i <= last; start = ends[i++]) {
      parts.push(ascii ? piece.slice(start - from, ends[i] - from) : decode(bytesAt(texts, i)));
    }
  }
  return parts;
}

/** Many names, of which most are the same as the one before. */
export interface Names {
  readonly values: string[];
  /** For each name, an index into values. */
  readonly picks: Uint32Array;
}

export function namesOf<T>(items: readonly T[], name: (item: T) => string): Names {
  const values: string[] = [];
  const picks = new Uint32Array(items.length);
  for (let i = 0; i < items.length; i++) {
    const value = name(items[i]);
    if (i === 0 || value !== values[values.length - 1]) values.push(value);
    picks[i] = values.length - 1;
  }
  return { values, picks };
}

export const nameAt = ({ values, picks }: Names, i: number) => values[picks[i]];

export function numbersOf<T>(items: readonly T[], number: (item: T) => number): Float64Array {
  const numbers = new Float64Array(items.length);
  for (let i = 0; i < items.length; i++) numbers[i] = number(items[i]);
  return numbers;
}
