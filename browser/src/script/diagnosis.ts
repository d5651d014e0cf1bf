// Finds the call that crashes a job's workers.
//
// A worker does not normally report each call, so after a crash the call is unknown.
// The next worker is asked to report each one. If that dies too, its last call is
// marked as failed ("condemned"), and the job is run again without it.

import type { Job, Log } from "../work.ts";
import { joinBytes, namesOf, numbersOf } from "./columns.ts";
import { causeOf, maxLosses } from "./launch.ts";
import { noCall, type PackedJob } from "./protocol.ts";
import type { Death } from "./sandbox.ts";

export class Diagnosis {
  readonly #condemned = new Map<number, string>();
  #announce: boolean;
  /** The cause of a timeout that no call has been blamed for. */
  #unexplained = "";
  /** The call during which the last worker was lost, and how many in a row were. */
  #lostAt = noCall;
  #losses = 0;

  constructor(
    readonly job: Job,
    readonly timeoutMs: number,
    announce: boolean,
  ) {
    this.#announce = announce;
  }

  /** The job, for the next try. */
  pack(peer: string): PackedJob {
    const { hook, calls, keys = [] } = this.job;
    return {
      kind: "job",
      hook,
      peer,
      data: joinBytes(calls.map((call) => call.data)),
      times: numbersOf(calls, (call) => call.time),
      inputs: namesOf(calls, (call) => call.input),
      metas: namesOf(calls, (call) => call.meta),
      keyOf: numbersOf(calls, (call) => call.key),
      keys: keys.map((key) => key.key),
      states: joinBytes(keys.map((key) => key.state)),
      timers: numbersOf(keys, (key) => key.timer),
      condemned: this.#condemned,
      announce: this.#announce,
    };
  }

  /** Records a worker's death, and reports whether another try could end differently. */
  addDeath(death: Death): boolean {
    const cause = causeOf(death, this.timeoutMs);
    if (!this.#announce) {
      this.#announce = true;
      if (death.why === "timeout") this.#unexplained = cause;
      return true;
    }
    const { call } = death;
    if (death.why !== "timeout") {
      this.#losses = call === this.#lostAt ? this.#losses + 1 : 1;
      this.#lostAt = call;
      if (this.#losses < maxLosses) return true;
    }
    if (!this.job.calls[call] || this.#condemned.has(call)) return false;
    this.#condemned.set(call, cause);
    this.#unexplained = "";
    return true;
  }

  /** What to add to the logs of the try that succeeded. */
  remarks(): Log[] {
    const text = `a worker was replaced, which resets module variables: ${this.#unexplained}`;
    return this.#unexplained ? [{ level: "warn", text }] : [];
  }
}
