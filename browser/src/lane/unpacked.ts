import type { Batch as Packed } from "../wire/lane.ts";
import type { Item } from "../work.ts";

/** A batch with its records unpacked. Instances in one tab pass it as it is. */
export interface Batch extends Readonly<Omit<Packed, "$type" | "records">> {
  readonly $type: "batch";
  readonly records: readonly Item[];
}
