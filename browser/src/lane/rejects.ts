// The rejects and retries in a batch's header. See internal/lane/retry.go.

import { Reject } from "../wire/lane.ts";
import type { Item } from "../work.ts";
import type { Hop, Stage } from "./placement.ts";
import { isMeta, isRecord, maxNumber } from "./records.ts";
import { byteLength } from "./text.ts";
import type { Batch } from "./unpacked.ts";

const retryPrefix = "#retry ";

const isRetry = (record: Item): boolean => record.port.startsWith(retryPrefix);

const byOffset = (a: { offset: number }, b: { offset: number }): number => a.offset - b.offset;

/** The memory that rejects account for, in bytes. */
export function sizeOfRejects(rejects: readonly Reject[]): number {
  let size = 0;
  for (const { data, cause, meta } of rejects) size += data.length + byteLength(cause) + byteLength(meta) + 128;
  return size;
}

export function splitRejects(rejects: Reject[], at: number): [Reject[], Reject[]] {
  return [rejects.filter((r) => r.offset < at), rejects.filter((r) => r.offset >= at)];
}

export const withRejects = (batch: Batch, more: readonly Reject[]): Batch =>
  more.length === 0 ? batch : { ...batch, rejects: [...batch.rejects, ...more].sort(byOffset) };

/** Reports whether a list that any peer sent is in order, within its batch, and of real records. */
export function soundRejects(rejects: readonly Reject[], batch: Omit<Batch, "$type" | "records">): boolean {
  return rejects.every(
    (r, n) =>
      r.lane === batch.lane &&
      r.epoch === batch.epoch &&
      r.offset >= (rejects[n - 1]?.offset ?? batch.from) &&
      r.offset < batch.to &&
      Math.abs(r.time) <= maxNumber &&
      !r.unread &&
      !r.lateFor &&
      isRecord(r.data) &&
      isMeta(r.meta),
  );
}

/** Reports whether a reject is from a hop that lies on the way to another of an origin's. */
export function refusedBefore(origin: Stage, hop: number, { hop: from, stage, input }: Reject): boolean {
  const at = origin.hops[from];
  return from < hop && hop < at.end && at.stage.name === stage && at.input === input;
}

/** Moves the retries of a batch that leaves an origin into its header. */
export function liftRetries(origin: Stage, batch: Batch): Batch {
  if (!batch.records.some(isRetry)) return batch;
  const { lane, epoch } = batch;
  const retries = batch.records.filter(isRetry).flatMap(({ data, time, meta, offset, port }) => {
    const [stage, input] = port.slice(retryPrefix.length).split(" ");
    const hop = origin.hopTo(stage, input);
    return hop < 0 ? [] : [Reject.create({ data, time, meta, lane, epoch, offset, hop })];
  });
  return { ...batch, retries, records: batch.records.filter((record) => !isRetry(record)) };
}

/** Puts the retries that are for a batch's hop among its records, and keeps those for the hops behind that. */
export function landRetries(hop: Hop, batch: Batch): Batch {
  if (batch.retries.length === 0) return batch;
  const landed = batch.retries
    .filter((r) => r.hop === batch.hop)
    .map(({ data, offset, time, meta }) => ({ data, offset, time, port: "", meta }));
  return {
    ...batch,
    records: [...batch.records, ...landed].sort(byOffset),
    retries: batch.retries.filter((r) => r.hop > batch.hop && r.hop < hop.end),
  };
}
