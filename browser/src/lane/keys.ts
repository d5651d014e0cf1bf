// A record's key and its partition, which every peer must compute alike.
// internal/record/key.go defines both.

import {
  backslash,
  eachMember,
  elements,
  openArray,
  openObject,
  quote,
  type Span,
  skipSpace,
  valueAt,
} from "./json.ts";
import { decode, encode, sameBytes } from "./text.ts";

/** The names that lead to a key, in UTF-8. */
export type KeyPath = readonly Uint8Array[];

/** Returns the canonical JSON of the field at a path in a valid record, or "null" if there is none. */
export function keyOf(data: Uint8Array, path: KeyPath): string {
  let start = skipSpace(data, 0);
  for (const wanted of path) {
    if (data[start] !== openObject) return "null";
    let found = -1;
    eachMember(data, start, (name, value) => {
      if (isNamed(data, name, wanted)) found = value.start;
    });
    if (found < 0) return "null";
    start = found;
  }
  return canonical(data, valueAt(data, start));
}

function isNamed(data: Uint8Array, name: Span, wanted: Uint8Array): boolean {
  const first = name.start + 1;
  const length = name.end - 1 - first;
  for (let i = 0; i < length; i++) {
    if (data[first + i] === backslash) return sameBytes(encode(unquote(data, name)), wanted);
    if (i === wanted.length || data[first + i] !== wanted[i]) return false;
  }
  return length === wanted.length;
}

const unquote = (data: Uint8Array, { start, end }: Span): string => JSON.parse(decode(data, start, end));

function canonical(data: Uint8Array, { start, end }: Span): string {
  if (data[start] === openArray) return `[${elements(data, start).map((element) => canonical(data, element))}]`;
  if (data[start] === openObject) {
    const members = new Map<string, Span>();
    eachMember(data, start, (name, value) => members.set(unquote(data, name), value));
    const sorted = [...members].sort(([a], [b]) => (a < b ? -1 : 1));
    return `{${sorted.map(([name, value]) => `${JSON.stringify(name)}:${canonical(data, value)}`)}}`;
  }
  const text = decode(data, start, end);
  const oneSpelling = data[start] === quote ? !text.includes("\\") : /^(0|-?[1-9]\d*)$/.test(text);
  return oneSpelling ? text : JSON.stringify(JSON.parse(text));
}

/** Returns which of n partitions holds a key. */
export function partitionOf(key: string, n: number): number {
  const mix = (hash: number, byte: number): number => Math.imul(hash ^ byte, 16777619);
  let h = 2166136261;
  let i = 0;
  while (i < key.length && key.charCodeAt(i) < 0x80) h = mix(h, key.charCodeAt(i++));
  if (i < key.length) h = encode(key.slice(i)).reduce(mix, h);
  h = Math.imul(h ^ (h >>> 16), 0x85ebca6b);
  h = Math.imul(h ^ (h >>> 13), 0xc2b2ae35);
  return ((h ^ (h >>> 16)) >>> 0) % n;
}
