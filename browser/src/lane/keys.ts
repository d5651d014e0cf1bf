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

const dot = 0x2e;

/** The names that lead to a key, in UTF-8. */
export type KeyPath = readonly Uint8Array[];

/** Returns the canonical JSON of the field at a path in a valid record, or "null" if there is none. */
export function keyOf(data: Uint8Array, path: KeyPath): string {
  const start = lookUp(data, skipSpace(data, 0), path);
  return start < 0 ? "null" : canonical(data, valueAt(data, start));
}

/** Returns where the value at a path starts, or -1. A member's own name may have dots; a nested field counts first. */
function lookUp(data: Uint8Array, start: number, path: KeyPath): number {
  let wanted: Uint8Array | undefined;
  for (const [n, part] of path.entries()) {
    wanted = wanted ? Uint8Array.of(...wanted, dot, ...part) : part;
    const member = memberOf(data, start, wanted);
    const found = member < 0 ? -1 : lookUp(data, member, path.slice(n + 1));
    if (found >= 0) return found;
  }
  return path.length === 0 ? start : -1;
}

function memberOf(data: Uint8Array, start: number, wanted: Uint8Array): number {
  let found = -1;
  if (data[start] === openObject) {
    eachMember(data, start, (name, value) => {
      if (isNamed(data, name, wanted)) found = value.start;
    });
  }
  return found;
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
