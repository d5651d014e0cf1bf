// Batches, and their way from hop to hop. This folder is the twin of
// internal/lane, which gives the reasons for what both do, and
// browser/test/lanes.test.mjs holds it to the same effects.

import type { Address, Message } from "../mail.ts";
import { Batch as Packed } from "../wire/lane.ts";
import type { Item } from "../work.ts";
import { maxOnly } from "./flight.ts";
import { keyOf, partitionOf } from "./keys.ts";
import { anyPort, type Hop, Kind, type Placement, type Stage } from "./placement.ts";
import { before, Malformed, maxNumber, pack, sizeOf, unpack } from "./records.ts";
import { landRetries, refusedBefore, sizeOfRejects, soundRejects, splitRejects } from "./rejects.ts";
import type { Batch } from "./unpacked.ts";

/** What instances send each other. */
export type Body = Batch | Exclude<Message, Packed>;

export type Post = (to: Address, body: Body) => void;

/** Bound the memory of an instance, in bytes. */
export interface Limits {
  readonly batch: number;
  readonly outbox: number;
  readonly inbox: number;
}

/** Bounds the batches in one queue. */
export const maxWaiting = 8192;
const maxHops = 8192;

/** The memory that a batch accounts for. Empty ones count too. */
export const batchSize = (batch: Batch): number => contentsOf(batch) + 256;

/** The part of a batch's size that split divides. */
export const contentsOf = ({ records, rejects, retries }: Batch): number =>
  sizeOf(records) + sizeOfRejects(rejects) + sizeOfRejects(retries);

export const packBatch = (batch: Batch): Packed => ({ ...batch, $type: Packed.$type, records: pack(batch.records) });

/** @throws {Malformed} */
export function unpackBatch(packed: Packed): Batch {
  const { epoch, floor, from, to, revision, via, only } = packed;
  const records = unpack(packed.records);
  if (floor > from || from >= to || before(records, from) > 0 || before(records, to) < records.length) {
    throw new Malformed("a batch's records lie outside its range");
  }
  const time = Math.abs(packed.watermark?.time ?? 0);
  const { marker } = packed;
  const marked = marker ? [marker.from, marker.to, marker.source, marker.readUs < 0 ? Infinity : marker.readUs] : [];
  const tooMany = via.size > maxHops || only.length > maxOnly;
  if (tooMany || Math.max(epoch, to, revision, time, ...marked, ...via.values(), ...only) > maxNumber) {
    throw new Malformed("a batch's numbers are out of range");
  }
  if (!soundRejects(packed.rejects, packed) || !soundRejects(packed.retries, packed)) {
    throw new Malformed("a batch holds a bad reject");
  }
  return { ...packed, $type: "batch", records };
}

/** Cuts a batch before an offset, which must lie inside it. */
export function split(batch: Batch, at: number): [Batch, Batch] {
  const n = before(batch.records, at);
  const [rejects, retries] = [splitRejects(batch.rejects, at), splitRejects(batch.retries, at)];
  const first = { records: batch.records.slice(0, n), rejects: rejects[0], retries: retries[0] };
  return [
    { ...batch, ...first, to: at, end: false, watermark: undefined },
    { ...batch, from: at, records: batch.records.slice(n), rejects: rejects[1], retries: retries[1] },
  ];
}

/** Returns the hop that a batch is for, if the plan has its sender on that peer, just before the stage. */
export function admit(place: Placement, stage: Stage, peer: string, batch: Batch): Hop | undefined {
  const origin = place.lane(batch.lane)?.origin;
  const hop = origin?.hops[batch.hop];
  if (!origin || hop?.stage.name !== stage.name) return undefined;
  if (!batch.rejects.every((reject) => refusedBefore(origin, batch.hop, reject))) return undefined;
  const sender = hop.parent < 0 ? origin : origin.hops[hop.parent].stage;
  return place.named(batch.sender, peer)?.stage === sender.name ? hop : undefined;
}

/** Sends a stateless hop's output to the hops behind it. */
export function forward(place: Placement, sender: number, batch: Batch, post: Post): void {
  const origin = place.lane(batch.lane)?.origin;
  for (const hop of origin?.children(batch.hop) ?? []) deliver(place, { ...batch, hop, sender }, post);
}

/** Sends a batch's hop its share. Every instance of a consumer gets a batch, even an empty one. */
export function deliver(place: Placement, whole: Batch, post: Post): void {
  const hop = place.lane(whole.lane)?.origin.hops[whole.hop];
  if (!hop) return;
  const { stage, port } = hop;
  const read = stage.kind === Kind.DISCARD ? [] : whole.records.filter((r) => port === anyPort || r.port === port);
  const batch = landRetries(hop, { ...whole, records: read });
  if (!stage.consumer) {
    const clone = place.instance(batch.via.get(batch.hop) ?? 0);
    if (clone?.stage === stage.name) post(place.address(clone), batch);
    return;
  }
  const partitions = stage.units.length;
  const instances = stage.active.filter(({ id }) => batch.only.length === 0 || batch.only.includes(id));
  if (instances.length === 1 && instances[0].partitions.length === partitions) {
    post(place.address(instances[0]), batch);
    return;
  }
  const shares = new Map(instances.map((instance) => [instance, [] as Item[]]));
  for (const record of shares.size > 0 ? batch.records : []) {
    const holder = stage.holders[partitionOf(keyOf(record.data, stage.keyPath), partitions)];
    if (holder) shares.get(holder)?.push(record);
  }
  for (const [instance, share] of shares) post(place.address(instance), { ...batch, records: share });
}
