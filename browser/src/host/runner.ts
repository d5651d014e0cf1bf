// Carries out an instance's tasks, and owns the script or sensor that they use.

import type { Outcome, Task } from "../instance/messages.ts";
import { millisecond } from "../lane/clone.ts";
import { Kind, type Stage } from "../lane/placement.ts";
import type { Engine, OpenSensor, Pool, Source } from "../work.ts";

/** The most records that a source is asked for at once. */
const maxChunk = 4096;

export class Runner {
  /** The records that its script has been given, or its source has made. */
  records = 0;
  #pool?: Pool;
  #source?: Source;
  #closed = false;

  constructor(
    private readonly engine: Engine,
    private readonly openSensor: OpenSensor,
    private readonly stage: Stage,
    /** The most workers that the latest plan allows. */
    public allowed: number,
  ) {}

  get workers(): number {
    return this.#pool?.workers ?? Math.min(this.allowed, 1);
  }

  /** It never rejects. */
  async perform(task: Task): Promise<Outcome> {
    try {
      return await this.#perform(task);
    } catch (error) {
      const reason = error instanceof Error ? error.message : String(error);
      // A script's errors name its operator already.
      return { $type: "failed", reason: (this.stage.script && reason) || `operator ${this.stage.name}: ${reason}` };
    }
  }

  close(): void {
    this.#closed = true;
    this.#pool?.close();
    this.#source?.close();
  }

  async #perform(task: Task): Promise<Outcome> {
    const pool = this.#pool;
    const source = this.#source;
    if (task.$type === "prepare") {
      await this.#prepare(task.code);
      if (this.#closed) this.close();
      return { $type: "prepared" };
    }
    if (task.$type === "run" && pool) {
      const began = performance.now();
      const result = await pool.run(task.job);
      if (task.job.hook === "record") this.records += result.done;
      return { $type: "ran", id: task.id, result, tookNs: Math.round((performance.now() - began) * millisecond) };
    }
    if (task.$type === "open" && source) return { $type: "opened", checkpoint: await source.open(task.checkpoint) };
    if (task.$type === "read" && source) {
      const chunk = await source.read(maxChunk);
      this.records += chunk?.records.length ?? 0;
      return chunk ? { $type: "chunk", ...chunk } : { $type: "exhausted" };
    }
    throw new Error(`operator ${this.stage.name} was not prepared to ${task.$type}`);
  }

  async #prepare(code: Uint8Array): Promise<void> {
    const { name: operator, kind, script, sensor } = this.stage;
    if (sensor) this.#source = this.openSensor(sensor);
    if (!script) return;
    const allowed = () => this.allowed;
    const config = {
      operator,
      script,
      code,
      get workers() {
        return allowed();
      },
    };
    if (kind === Kind.SOURCE) this.#source = await this.engine.startSource(config);
    else this.#pool = await this.engine.startPool(config);
  }
}
