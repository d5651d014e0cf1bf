// Measures an instance by the tasks that it gives out and gets back.

import { Meter as Reading } from "../wire/control.ts";
import type { Item } from "../work.ts";
import type { Input, Task } from "./messages.ts";

export class Meter {
  #started?: number;
  #at = 0;
  #busy = 0;
  #running = 0;
  #handled = 0;
  #emitted = 0;
  #emittedBytes = 0;
  #latest?: number;

  /** Notes a message, before the instance acts on it. */
  observe(now: number, message: Input): void {
    this.#started ??= now;
    this.#busy += this.#running * (now - this.#at);
    this.#at = now;
    if (message.$type === "ran") this.#handled += message.result.done;
    if (message.$type === "ran" || message.$type === "failed") this.#running = Math.max(this.#running - 1, 0);
  }

  begin(task: Task): void {
    if (task.$type === "run") this.#running++;
  }

  /** Notes some output. If the topology's priority follows that, it keeps the last number. */
  emit(records: readonly Item[], setsPriority: boolean): void {
    this.#emitted += records.length;
    for (const { data, port } of records) {
      this.#emittedBytes += data.length;
      if (!setsPriority || port !== "") continue;
      const record: { priority?: unknown } | null = JSON.parse(new TextDecoder().decode(data));
      const number = record?.priority ?? record;
      if (typeof number === "number") this.#latest = number;
    }
  }

  get uptimeUs(): number {
    return Math.round((this.#at - (this.#started ?? 0)) * 1000);
  }

  read(): Reading {
    const { uptimeUs } = this;
    const busyUs = Math.round(this.#busy * 1000);
    const output = { emitted: this.#emitted, emittedBytes: this.#emittedBytes, latest: this.#latest };
    return Reading.create({ uptimeUs, busyUs, running: this.#running, handled: this.#handled, ...output });
  }
}

/** Reports whether a reading says more than that time has passed since another. */
export function stirred(a: Reading, b: Reading | undefined): boolean {
  return (
    a.handled !== b?.handled ||
    a.produced !== b.produced ||
    a.delivered !== b.delivered ||
    a.throttled !== b.throttled ||
    a.running > 0 !== b.running > 0
  );
}
