// Measures an instance by the tasks that it gives out and gets back.

import { Meter as Reading } from "../wire/control.ts";
import type { Input, Task } from "./messages.ts";

export class Meter {
  #started?: number;
  #at = 0;
  #busy = 0;
  #running = 0;
  #handled = 0;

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

  read(): Reading {
    const uptimeUs = Math.round((this.#at - (this.#started ?? 0)) * 1000);
    const busyUs = Math.round(this.#busy * 1000);
    return Reading.create({ uptimeUs, busyUs, running: this.#running, handled: this.#handled });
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
