// A module, with the world that it runs in.

import { beatMs, type Fault, type Load } from "../protocol.ts";
import { clip } from "../text.ts";
import { Bundle } from "./bundle.ts";
import { Logbook, makeConsole, show } from "./console.ts";
import { isOverflow, stackOverflow, Trouble } from "./errors.ts";
import { replaceGlobals } from "./globals.ts";
import { installLibraries } from "./host.ts";
import { Loop } from "./loop.ts";
import type { Platform } from "./platform.ts";

/** Bounds the text of what a script threw, in bytes. */
const maxCause = 1 << 10;

/** In Unix milliseconds. A script may replace Date.now. */
export const wallClock = Date.now;

/** An exported function. */
export interface Export {
  readonly call: (...args: unknown[]) => unknown;
  /** Stands in for the position of an error that has none. */
  where(): string;
}

export class Script {
  readonly logs = new Logbook();
  readonly loop: Loop;
  readonly #bundle: Bundle;
  #exports: Record<string, unknown> = {};
  #lastBeat = 0;

  /** Takes over the thread's globals, and runs none of the script. */
  constructor(
    readonly load: Load,
    readonly platform: Platform,
  ) {
    this.#bundle = new Bundle(load.code);
    this.loop = new Loop(platform, this.#bundle.code);
    replaceGlobals({ console: makeConsole(this.logs, this.#bundle), ...this.loop.globals() });
    installLibraries(load.libraries, load.zone);
  }

  evaluate(): Promise<void> {
    return this.loop.turn(() => {
      this.#exports = this.#bundle.evaluate();
    });
  }

  export(name: string): Export | undefined {
    const call = this.#exports[name];
    if (call === undefined) return undefined;
    if (typeof call !== "function") throw new Trouble(`the script's export "${name}" must be a function`);
    let where: string | undefined;
    return { call: call as Export["call"], where: () => (where ??= this.#bundle.definition(call)) };
  }

  /** Shows the watchdog that the script is getting on. Unless forced, it does so only now and then. */
  beat(call: number, force: boolean): void {
    const now = wallClock();
    if (!force && now >= this.#lastBeat && now < this.#lastBeat + beatMs) return;
    this.#lastBeat = now;
    this.platform.send({ kind: "begin", call });
  }

  /** Says what was thrown, and where if that is known. It may run the script's getters. */
  describe(thrown: unknown): Fault {
    try {
      if (thrown instanceof Trouble) return { cause: thrown.cause, where: "" };
      if (!(thrown instanceof Error)) {
        return { cause: clip(`the script threw ${show(thrown, this.#bundle)}`, maxCause), where: "" };
      }
      const cause = isOverflow(thrown) ? stackOverflow : clip(`${thrown}`, maxCause);
      return { cause, where: this.#bundle.origin(thrown) };
    } catch {
      return { cause: "the script threw a value that cannot be shown", where: "" };
    }
  }
}
