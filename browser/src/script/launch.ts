// Starts the workers of one script, and ends them all when it is closed.

import type { ScriptConfig } from "../work.ts";
import { checkFault, checkText } from "./check.ts";
import { explain, inModule } from "./protocol.ts";
import { type Death, Sandbox } from "./sandbox.ts";

const defaultTimeoutMs = 10_000;
/** Keeps a tight timeout for records from applying to a module's top level, which may have tables to build. */
const minLoadMs = 2000;

/** How many workers in a row may be lost at one point of a script. Then the script is likely what crashes them. */
export const maxLosses = 4;

/** What the engine lends to its scripts. */
export interface Tab {
  readonly slowdown: number;
  peer(): string;
  /** A sandbox that has started and run no script, if there is one. */
  takeSpare(): Sandbox | undefined;
  librariesFor(bundle: Uint8Array): Promise<string[]>;
  addBusy(ms: number): void;
}

/** Returns undefined if none starts in so many tries. Each is more patient than the last, for a tab that is starved. */
export async function startSandbox(tries: number, onTry?: (sandbox: Sandbox) => void): Promise<Sandbox | undefined> {
  const [firstPatience, maxPatience] = [5, 60]; // seconds
  for (let i = 0; i < tries; i++) {
    const sandbox = new Sandbox(Math.min(firstPatience * 2 ** i, maxPatience));
    onTry?.(sandbox);
    if ((await sandbox.next()).kind === "hello") return sandbox;
    if (sandbox.death?.why === "closed") break;
    sandbox.close();
  }
  return undefined;
}

export class Launcher {
  closed = false;
  readonly timeoutMs: number;
  readonly #sandboxes = new Set<Sandbox>();

  constructor(
    readonly config: ScriptConfig,
    readonly tab: Tab,
  ) {
    this.timeoutMs = config.script.timeoutMs > 0 ? config.script.timeoutMs : defaultTimeoutMs;
  }

  /**
   * Starts a worker and evaluates the script's top level. That a sandbox does
   * not start is no fault of the script, and is tried again until it does.
   */
  async launch(source: boolean): Promise<{ sandbox: Sandbox; where: string }> {
    const { operator, code, script } = this.config;
    const { params, skipErrors, tz: zone } = script;
    for (let losses = 1; ; losses++) {
      const [sandbox, libraries] = await Promise.all([this.#start(), this.tab.librariesFor(code)]);
      const timeoutMs = Math.max(this.timeoutMs, minLoadMs);
      sandbox.timeoutMs = timeoutMs;
      const { slowdown } = this.tab;
      // A view would be sent with all of its buffer.
      const news = await sandbox.ask({
        kind: "load",
        operator,
        code: code.slice(),
        params,
        skipErrors,
        source,
        slowdown,
        zone,
        libraries,
      });
      if (news.kind === "ready") {
        sandbox.timeoutMs = this.timeoutMs;
        return { sandbox, where: checkText(news.where) };
      }
      sandbox.close();
      if (news.kind === "death" && news.why !== "timeout" && losses < maxLosses) continue;
      const fault = news.kind === "death" ? { cause: causeOf(news, timeoutMs), where: "" } : checkFault(news);
      throw new Error(explain(operator, fault, inModule));
    }
  }

  /** Settles as the promise does, unless this has been closed by then. */
  async whileOpen<T>(promise: Promise<T>): Promise<T> {
    await promise.catch(() => {});
    return this.closed ? new Promise(() => {}) : promise;
  }

  close(): void {
    this.closed = true;
    for (const sandbox of this.#sandboxes) sandbox.close();
  }

  async #start(): Promise<Sandbox> {
    for (const sandbox of this.#sandboxes) if (sandbox.death) this.#sandboxes.delete(sandbox);
    const sandbox = this.closed
      ? undefined
      : (this.tab.takeSpare() ?? (await startSandbox(Infinity, (next) => this.#sandboxes.add(next))));
    if (!sandbox) throw new Error("the script's workers were closed");
    this.#sandboxes.add(sandbox);
    return sandbox;
  }
}

/** The message for a worker's death that is blamed on the script. */
export function causeOf({ why }: Death, timeoutMs: number): string {
  return why === "timeout"
    ? `the script ran past its timeout of ${duration(timeoutMs)}; look for an endless loop, or raise \`timeout:\``
    : "its worker crashed, again and again; the script has likely run out of memory in this browser";
}

/** As Go writes it. */
function duration(ms: number): string {
  if (ms < 1000) return `${ms}ms`;
  const [hours, minutes] = [Math.floor(ms / 3_600_000), Math.floor(ms / 60_000)];
  return `${hours ? `${hours}h` : ""}${minutes ? `${minutes % 60}m` : ""}${(ms % 60_000) / 1000}s`;
}
