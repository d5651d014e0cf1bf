// Carries out the orders that a script's thread is sent.

import { type Load, noCall, type Order, type PackedJob } from "../protocol.ts";
import { decode } from "../text.ts";
import { Batch } from "./batch.ts";
import { Trouble } from "./errors.ts";
import { Operator } from "./operator.ts";
import type { Platform } from "./platform.ts";
import { Script } from "./script.ts";
import { RunningSource } from "./source.ts";
import { measureSpeed } from "./speed.ts";

export class Server {
  #script?: Script;
  #operator?: Operator;
  #source?: RunningSource;
  /** Sleep that `slowdown` has yet to take. Timers are coarse, so it may be negative. */
  #owedMs = 0;

  constructor(readonly platform: Platform) {}

  async serve(order: Order): Promise<void> {
    const { platform } = this;
    try {
      switch (order.kind) {
        case "speed":
          return platform.send({ kind: "speed", score: measureSpeed(platform.now) });
        case "load":
          return await this.#load(order);
        case "job":
          return this.#operator && (await this.#run(this.#operator, order));
        case "open":
          return await this.#source?.run(order.peer, decode(order.state));
        case "go":
          return this.#source?.go();
      }
    } catch (thrown) {
      const cause = thrown instanceof Trouble ? thrown.cause : undefined;
      platform.send({
        kind: "fault",
        ...(this.#script?.describe(thrown) ?? { cause: cause ?? `${thrown}`, where: "" }),
      });
    }
  }

  async #load(load: Load): Promise<void> {
    const script = new Script(load, this.platform);
    this.#script = script;
    script.beat(noCall, true);
    await script.evaluate();
    this.platform.send({ kind: "rest", ms: 0 });
    if (load.source) this.#source = new RunningSource(script);
    else this.#operator = new Operator(script);
    this.platform.send({ kind: "ready", where: this.#source?.start.where() ?? "" });
  }

  async #run(operator: Operator, job: PackedJob): Promise<void> {
    const { platform } = this;
    const { loop, load } = operator.script;
    const [began, slept] = [platform.now(), loop.sleptMs];
    const batch = new Batch(operator, job);
    await batch.run();
    if (job.announce) platform.send({ kind: "rest", ms: 0 }); // or the last call could be blamed for the packing
    const result = batch.result();

    const ended = platform.now();
    this.#owedMs += (load.slowdown - 1) * (ended - began - (loop.sleptMs - slept));
    if (this.#owedMs >= 1) {
      // Here and not in the page, whose timers are throttled while it is hidden.
      platform.send({ kind: "rest", ms: this.#owedMs });
      await platform.sleep(this.#owedMs);
      this.#owedMs -= platform.now() - ended;
    }
    const elapsedMs = platform.now() - began;
    platform.send({ ...result, elapsedMs }, [result.data.bytes.buffer, result.states.bytes.buffer]);
  }
}
