// Runs one operator's jobs on workers. It starts them on demand and, unless
// their number is fixed, ends those that stay idle.

import type { Hook, Job, Pool, Result } from "../work.ts";
import { checkFault, checkResult, garbled } from "./check.ts";
import { Diagnosis } from "./diagnosis.ts";
import { causeOf, type Launcher } from "./launch.ts";
import { explain, type Fault } from "./protocol.ts";
import type { Sandbox } from "./sandbox.ts";
import { merge, split } from "./spread.ts";
import { Turns } from "./turns.ts";

/** How long a worker is kept without work. */
export const idleMs = 10_000;
/** The least work that is worth another worker. */
const minShardMs = 10;
/** Beside a call that takes this long, a report of it costs little. */
const slowCallMs = 5;

export class WorkerPool implements Pool {
  workers = 0;
  readonly #launcher: Launcher;
  readonly #cores: Turns;
  readonly #turns: Turns;
  /** The most recently used last, so that spare ones expire. */
  readonly #idle: { sandbox: Sandbox; expiry?: number }[] = [];
  /** The jobs that found no idle worker: one for each turn at most. */
  readonly #waiting: { wake: () => void; fail: (error: unknown) => void }[] = [];
  #starting = 0;
  /** Of a call in the last job. */
  readonly #costMs: Record<Hook, number> = { record: 0, timer: 0, finish: 0 };

  private constructor(launcher: Launcher, cores: Turns) {
    this.#launcher = launcher;
    this.#cores = cores;
    this.#turns = new Turns(Math.max(launcher.config.workers, 1));
  }

  /** Starts the first worker, or all of them if their number is fixed. It rejects if the script's top level fails. */
  static async start(launcher: Launcher, cores: Turns): Promise<WorkerPool> {
    const pool = new WorkerPool(launcher, cores);
    const length = launcher.config.script.fixedWorkers ? pool.#turns.limit : 1;
    try {
      await Promise.all(Array.from({ length }, () => pool.#spawn()));
    } catch (error) {
      pool.close();
      throw error;
    }
    return pool;
  }

  run(job: Job): Promise<Result> {
    this.#turns.limit = Math.max(this.#launcher.config.workers, 1); // a later TabAssign may have changed it
    // Judged by what a call cost in the last job.
    const worthwhile = Math.floor((this.#costMs[job.hook] * job.calls.length) / minShardMs);
    const n = Math.min(this.#turns.limit, this.#cores.limit, job.keys?.length ?? 0, worthwhile);
    return this.#launcher.whileOpen(n > 1 ? this.#spread(job, n) : this.#runInTurn(job));
  }

  close(): void {
    this.#launcher.close();
    for (const { expiry } of this.#idle.splice(0)) clearTimeout(expiry);
    this.workers = 0;
  }

  async #spread(job: Job, n: number): Promise<Result> {
    const shards = split(job, n);
    return merge(job, shards, await Promise.all(shards.map((shard) => this.#runInTurn(shard.job))));
  }

  /**
   * A pool asks for no more cores than it may have workers, so its backlog cannot
   * crowd out other pools. A job holds no core while it waits for a worker.
   */
  #runInTurn(job: Job): Promise<Result> {
    return this.#turns.take(async () => {
      const announce = job.calls.length === 1 || this.#costMs[job.hook] >= slowCallMs;
      const diagnosis = new Diagnosis(job, this.#launcher.timeoutMs, announce);
      for (;;) {
        const result = await this.#cores.take(() => this.#tryIdle(diagnosis));
        if (result) return result;
        if (this.#idle.length === 0) await this.#vacancy();
      }
    });
  }

  /** Runs a job on an idle worker. It has no result if there is none, or if that one dies. */
  async #tryIdle(diagnosis: Diagnosis): Promise<Result | undefined> {
    const sandbox = this.#takeIdle();
    if (!sandbox) return undefined;
    const { job } = diagnosis;
    const { tab, timeoutMs } = this.#launcher;
    const packed = diagnosis.pack(tab.peer());
    const news = await sandbox.ask(packed, [packed.data.bytes.buffer, packed.states.bytes.buffer]);
    const result = news.kind === "result" && checkResult(job, news);
    if (result) {
      this.#release(sandbox);
      const elapsedMs = Number.isFinite(news.elapsedMs) ? Math.max(news.elapsedMs, 0) : 0;
      this.#costMs[job.hook] = elapsedMs / Math.max(result.done, 1);
      tab.addBusy(elapsedMs);
      return { ...result, logs: [...result.logs, ...diagnosis.remarks()] };
    }
    this.#discard(sandbox);
    if (news.kind !== "death") throw this.#error(news.kind === "result" ? garbled : checkFault(news));
    if (news.why === "timeout") tab.addBusy(timeoutMs);
    if (!diagnosis.addDeath(news)) throw this.#error({ cause: causeOf(news, timeoutMs), where: "" });
    this.#grow(); // which keeps their number
    return undefined;
  }

  /** Waits for whichever comes first: a busy worker's end of its job, or a new worker, which can take seconds. */
  #vacancy(): Promise<void> {
    return new Promise((wake, fail) => {
      if (this.#waiting.push({ wake, fail }) > this.#starting) this.#grow();
    });
  }

  /** Starts a worker if there is room for one. If the script's top level fails, so do the jobs that wait. */
  #grow(): void {
    if (this.workers + this.#starting >= this.#turns.limit) return;
    this.#spawn().catch((error) => {
      for (const { fail } of this.#waiting.splice(0)) fail(error);
    });
  }

  #wake(): void {
    for (const { wake } of this.#waiting.splice(0)) wake();
  }

  #error(fault: Fault): Error {
    return new Error(explain(this.#launcher.config.operator, fault, "outside any call"));
  }

  async #spawn(): Promise<void> {
    this.#starting++;
    try {
      const { sandbox } = await this.#launcher.launch(false);
      if (!this.#launcher.closed) this.workers++;
      this.#release(sandbox);
    } finally {
      this.#starting--;
    }
  }

  #takeIdle(): Sandbox | undefined {
    const worker = this.#idle.pop();
    clearTimeout(worker?.expiry);
    return worker?.sandbox;
  }

  #release(sandbox: Sandbox): void {
    const end = () => {
      const i = this.#idle.indexOf(worker);
      if (i < 0) return;
      this.#idle.splice(i, 1);
      clearTimeout(worker.expiry);
      this.#discard(sandbox);
    };
    const worker = { sandbox, expiry: this.#launcher.config.script.fixedWorkers ? undefined : setTimeout(end, idleMs) };
    this.#idle.push(worker);
    if (this.workers > this.#turns.limit) end();
    // The only news from a worker with no job is its death.
    sandbox.listener = end;
    this.#wake();
  }

  #discard(sandbox: Sandbox): void {
    sandbox.close();
    if (!this.#launcher.closed) this.workers--;
    this.#wake();
  }
}
