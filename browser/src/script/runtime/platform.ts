// This folder runs an operator as jsruntime/internal/worker does on goja. It
// knows nothing of workers or pages: a Platform is all that it needs of them.

import type { Report } from "../protocol.ts";

export interface Platform {
  /** The buffers are the receiver's from then on. */
  send(report: Report, buffers?: ArrayBuffer[]): void;
  /** A steady clock, in milliseconds. */
  now(): number;
  sleep(ms: number): Promise<void>;
  /** Lets every promise job run, and gives the first rejection that was left unhandled. */
  drain(): Promise<{ reason: unknown } | undefined>;
  /** Stops the thread until a source's reader has caught up. */
  block(): void;
}
