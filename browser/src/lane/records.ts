// Lists of records, and their form on the wire. See internal/wire/records.go.

import { Records } from "../wire/lane.ts";
import type { Item } from "../work.ts";
import { isJson } from "./json.ts";
import { encode } from "./text.ts";

const maxRecord = 16 << 20;
const maxMeta = 64 << 10;
const lineFeed = 0x0a;

/** The most that a peer may send as a number: the difference of two is still exact. */
export const maxNumber = 2 ** 52 - 1;

/** Says why something that another peer sent is dropped. */
export class Malformed extends Error {}

/** The memory that a record accounts for, in bytes. It is Go's figure, so that all peers fill a batch alike. */
export const recordSize = (record: { readonly data: Uint8Array }): number => record.data.length + 72;

export function sizeOf(records: readonly { readonly data: Uint8Array }[]): number {
  let size = 0;
  for (const record of records) size += recordSize(record);
  return size;
}

/** Counts the records with offsets below one. */
export function before(records: readonly Item[], offset: number): number {
  let low = 0;
  for (let high = records.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (records[middle].offset < offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Encodes records, whose offsets must not fall. */
export function pack(items: readonly Item[]): Records | undefined {
  if (items.length === 0) return undefined;
  const packed = Records.create({ data: new Uint8Array(items.reduce((size, item) => size + item.data.length, 0)) });
  const known = new Map<string, number>();
  const intern = (text: string): number => {
    if (!known.has(text)) known.set(text, packed.texts.push(text) - 1);
    return known.get(text) ?? 0;
  };
  let at = 0;
  let offset = 0;
  let time = 0;
  for (const item of items) {
    packed.data.set(item.data, at);
    packed.sizes.push(item.data.length);
    packed.offsets.push(item.offset - offset);
    packed.times.push(item.time - time);
    packed.ports.push(intern(item.port));
    packed.metas.push(intern(item.meta));
    at += item.data.length;
    ({ offset, time } = item);
  }
  return packed;
}

/**
 * Decodes what any peer sent. The records share its data, and their offsets do not fall.
 * @throws {Malformed} unless each is a record that a daemon would take.
 */
export function unpack(records: Records | undefined): Item[] {
  if (!records) return [];
  const { data, sizes, offsets, times, ports, metas, texts } = records;
  if ([offsets, times, ports, metas].some((column) => column.length !== sizes.length)) {
    throw new Malformed("the columns of a list of records differ in length");
  }
  const items: Item[] = [];
  let at = 0;
  let offset = 0;
  let time = 0;
  for (let i = 0; i < sizes.length; i++) {
    const json = data.subarray(at, at + sizes[i]);
    at += sizes[i];
    offset += offsets[i];
    time += times[i];
    if (Math.max(offset, Math.abs(time)) > maxNumber || Math.max(ports[i], metas[i]) >= texts.length) {
      throw new Malformed("a record's numbers are out of range");
    }
    if (json.length > maxRecord || !isJson(json)) throw new Malformed("a record is too large, or is not JSON");
    items.push({ data: json, offset, time, port: texts[ports[i]], meta: texts[metas[i]] });
  }
  // JSON starts and ends in ASCII, so no character can straddle two records.
  if (at !== data.length || data.includes(lineFeed) || !isUtf8(data)) {
    throw new Malformed("a list of records holds more than one line of UTF-8 for each");
  }
  for (const index of new Set(metas)) {
    if (!isMeta(texts[index])) throw new Malformed("a record's meta is not a small JSON object");
  }
  return items;
}

const strict = new TextDecoder("utf-8", { fatal: true });

function isUtf8(data: Uint8Array): boolean {
  try {
    strict.decode(data);
    return true;
  } catch {
    return false;
  }
}

/** Reports whether some bytes are one record that a daemon would take. */
export const isRecord = (data: Uint8Array): boolean =>
  data.length <= maxRecord && isJson(data) && !data.includes(lineFeed) && isUtf8(data);

export function isMeta(text: string): boolean {
  const json = encode(text);
  return text === "" || (json.length <= maxMeta && text.startsWith("{") && isJson(json));
}
