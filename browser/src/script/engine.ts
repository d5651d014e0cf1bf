// Runs scripts in a tab, each worker in a sandbox of its own. jsruntime is its Go
// twin, and docs/operators.md describes what a script sees.
//
// This folder is the page's side. worker/ is what a sandbox runs, and runtime/
// is the part of that which any JavaScript engine could.

import type { Engine, Pool, ScriptConfig, Source } from "../work.ts";
import { Launcher, startSandbox, type Tab } from "./launch.ts";
import { idleMs, WorkerPool } from "./pool.ts";
import type { Sandbox } from "./sandbox.ts";
import { ScriptSource } from "./source.ts";
import { Turns } from "./turns.ts";

interface Options {
  readonly cores: number;
  /** This peer's name, for ctx.meta. */
  readonly peer: () => string;
  /** Stands in for a slower device: a job holds its core for so many times its computing time. */
  readonly slowdown?: number;
}

export class Sandboxes implements Engine {
  readonly #cores: Turns;
  readonly #tab: Tab;
  #busyMs = 0;
  /** The sandbox that measured the speed, kept so that the first script need not wait for one. */
  #spare: Sandbox | undefined;

  constructor({ cores, peer, slowdown = 1 }: Options) {
    this.#cores = new Turns(cores);
    // The page does not wait for these. They are fetched now, as the daemon that served it may be gone later.
    const libraries = import("./libraries.ts");
    this.#tab = {
      peer,
      slowdown: slowdown > 1 && Number.isFinite(slowdown) ? slowdown : 1,
      takeSpare: () => this.#swapSpare(undefined),
      librariesFor: async (bundle) => (await libraries).librariesFor(bundle),
      addBusy: (ms) => {
        this.#busyMs += ms;
      },
    };
  }

  /** The most jobs that run at once, over all pools. */
  get cores(): number {
    return this.#cores.limit;
  }

  set cores(cores: number) {
    this.#cores.limit = cores;
  }

  /** The time of finished jobs and of sources' turns, summed over workers. */
  get busyMs(): number {
    return this.#busyMs;
  }

  startPool(config: ScriptConfig): Promise<Pool> {
    return WorkerPool.start(new Launcher(config, this.#tab), this.#cores);
  }

  startSource(config: ScriptConfig): Promise<Source> {
    return ScriptSource.start(new Launcher(config, this.#tab));
  }

  /** Scores a core on the scale of jsruntime.Speed. It rejects if this browser cannot sandbox scripts. */
  async speed(): Promise<number> {
    const tries = 3;
    for (let i = 0; i < tries; i++) {
      const sandbox = this.#swapSpare(undefined) ?? (await startSandbox(tries));
      if (!sandbox) break;
      const news = await sandbox.ask({ kind: "speed" });
      if (news.kind === "speed") {
        this.#swapSpare(sandbox)?.close();
        setTimeout(() => this.#spare === sandbox && this.#swapSpare(undefined)?.close(), idleMs);
        return news.score / this.#tab.slowdown;
      }
      sandbox.close();
    }
    throw new Error("This browser cannot run scripts in a sandbox. Update it, or try another.");
  }

  #swapSpare(next: Sandbox | undefined): Sandbox | undefined {
    const spare = this.#spare;
    this.#spare = next;
    return spare?.death ? undefined : spare;
  }
}
