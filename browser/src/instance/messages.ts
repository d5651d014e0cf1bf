// What goes into an instance and what comes out, beside the wire's messages.

import type { Body } from "../lane/batch.ts";
import type { Placement } from "../lane/placement.ts";
import type { Address } from "../mail.ts";
import type { Chunk, Job, Result } from "../work.ts";

/** Slow work, on a script or a sensor. Only runs overlap. */
export type Task =
  | { readonly $type: "prepare"; readonly code: Uint8Array }
  | { readonly $type: "open"; readonly checkpoint: Uint8Array }
  | { readonly $type: "read" }
  | { readonly $type: "run"; readonly id: number; readonly job: Job };

export interface Ran {
  readonly $type: "ran";
  readonly id: number;
  readonly result: Result;
  readonly tookNs: number;
}

/** Answers a task. Any task may fail, which fails the topology. */
export type Outcome =
  | { readonly $type: "prepared" }
  | { readonly $type: "opened"; readonly checkpoint: Uint8Array }
  | ({ readonly $type: "chunk" } & Chunk)
  | { readonly $type: "exhausted" }
  | Ran
  | { readonly $type: "failed"; readonly reason: string };

/** What a TabAssign says. An instance begins with one. */
export interface Assigned {
  readonly $type: "assigned";
  readonly place: Placement;
  /** A peer id. */
  readonly supervisor: string;
  readonly term: number;
  readonly round: number;
}

export type Input = Body | Outcome | Assigned | { readonly $type: "tick" } | { readonly $type: "dismissed" };

/** What a step wants done. */
export interface Effects {
  readonly mail: { readonly to: Address; readonly body: Body }[];
  readonly tasks: Task[];
}
