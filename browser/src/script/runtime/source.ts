// A script with no inputs, which is the scope of its own ctx. Its records wait
// here until they are sealed with the state that follows them.

import { errorsPort } from "../../work.ts";
import { joinTexts, namesOf, numbersOf } from "../columns.ts";
import { explain, type Fault, inSource, maxLead, maxLeadInTurn, type PackedChunk, weigh } from "../protocol.ts";
import { makeContext, type Scope, smallState } from "./context.ts";
import { skipped, stackOverflow, Trouble } from "./errors.ts";
import { parse, recordJSON, stateJSON } from "./json.ts";
import { type Export, type Script, wallClock } from "./script.ts";

/** The size at which records leave in mid-turn. */
const maxChunk = 32 << 10;
/** They also leave with the first emit after so long, since nothing can send them while the script computes. */
const earlyMs = 5;

export class RunningSource implements Scope {
  readonly start: Export;
  readonly #ctx: object;
  #peer = "";
  /** ctx.state */
  #live: unknown;
  #ended = false;

  readonly #records: { json: string; port: string; time: number }[] = [];
  /** Of records, roughly in bytes. */
  #size = 0;
  /** How many of records the state accounts for. */
  #sealed = 0;
  #state = "";
  #flushedAt = 0;
  #sentEarly = false;
  #sentEnd = false;

  /** What has been sent since the reader last caught up. */
  #lead = 0;
  #go = () => {};
  #busySince = 0;

  constructor(readonly script: Script) {
    const start = script.export("start");
    if (!start) {
      throw new Trouble(
        "a script with no `from` is a source, and this one does not export start; write `export function start(ctx) {...}`",
      );
    }
    this.start = start;
    this.#ctx = makeContext(script.load.params, this);
  }

  /** Runs turns until the source ends or fails. */
  async run(peer: string, state: string): Promise<void> {
    const { loop, platform } = this.script;
    const { call } = this.start;
    this.#peer = peer;
    this.#state = state;
    let enter = () => {
      this.#live = parse(state);
      call(this.#ctx);
    };
    for (;;) {
      const fault = await this.#turn(enter);
      this.#flush({ ended: this.#ended && !fault });
      this.#rest();
      if (fault) return platform.send({ kind: "fault", ...fault });
      if (this.#ended) return;
      if (this.#lead > maxLead) {
        await new Promise<void>((go) => {
          this.#go = go;
          platform.send({ kind: "held" });
        });
      }
      await loop.sleep();
      enter = () => loop.fireTimer();
    }
  }

  /** Ends a wait for the reader. */
  go(): void {
    this.#lead = 0;
    this.#go();
  }

  /** Runs a turn and seals what it emitted. It returns a fault that ends the source. */
  async #turn(enter: () => void): Promise<Fault | undefined> {
    const { loop, load, logs } = this.script;
    this.#begin();
    const fault = await loop.turn(enter).then(
      () => undefined,
      (thrown) => this.#describe(thrown),
    );
    if (fault && (!load.skipErrors || fault.cause === stackOverflow)) return fault;
    let state: string;
    try {
      state = stateJSON(this.#live);
    } catch (thrown) {
      return fault ?? this.#describe(thrown); // records cannot leave without a state to resume from
    }
    if (fault) {
      const message = explain(load.operator, fault, inSource);
      logs.add("error", () => message);
      this.#add(errorsPort, skipped(message, ""), wallClock());
    }
    this.#ended ||= !loop.hasTimers;
    this.#seal(state);
    return undefined;
  }

  #describe(thrown: unknown): Fault {
    const { cause, where } = this.script.describe(thrown);
    return { cause, where: where || this.start.where() };
  }

  #begin(): void {
    this.#busySince = this.script.platform.now();
    this.script.beat(0, true);
  }

  #rest(): void {
    const { platform } = this.script;
    platform.send({ kind: "rest", busyMs: platform.now() - this.#busySince });
  }

  #add(port: string, json: string, time: number): void {
    this.#records.push({ json, port, time });
    this.#size += json.length + 16;
  }

  #seal(state: string): void {
    this.#state = state;
    this.#sealed = this.#records.length;
  }

  /** Sends the sealed records and the logs, if there are any. */
  #flush({ ended = false, early = false }): void {
    const logs = this.script.logs.take();
    const awaited = ended || (this.#sentEarly && !early);
    if (this.#sentEnd || (this.#sealed === 0 && logs.length === 0 && !awaited)) return;
    const records = this.#records.splice(0, this.#sealed);
    const chunk: PackedChunk = {
      kind: "chunk",
      data: joinTexts(records.map((record) => record.json)),
      times: numbersOf(records, (record) => record.time),
      ports: namesOf(records, (record) => record.port),
      logs,
      state: joinTexts([this.#state]),
      ended,
      early,
    };
    this.#size = this.#records.reduce((size, record) => size + record.json.length + 16, 0);
    this.#sealed = 0;
    this.#sentEarly = early;
    this.#sentEnd = ended;
    this.#lead += weigh(chunk);
    this.script.platform.send(chunk, [chunk.data.bytes.buffer]);
  }

  emit(port: string, value: unknown): void {
    if (this.#ended) {
      // The record is dropped. The loop that made it may never return.
      this.#seal(stateJSON(this.#live));
      this.#flush({ ended: true });
      return;
    }
    const now = wallClock();
    this.#add(port, recordJSON(value), now);
    const full = this.#size >= maxChunk;
    if (full || this.#state.length <= smallState) this.#seal(stateJSON(this.#live));
    this.script.beat(0, false);
    if (!full && Math.abs(now - this.#flushedAt) < earlyMs) return;
    this.#flush({ early: !full });
    this.#flushedAt = wallClock();
    if (this.#lead > maxLeadInTurn) {
      this.#rest();
      this.script.platform.block();
      this.#lead = 0;
      this.#begin();
    }
  }

  meta(): object {
    return { peer: this.#peer, time: wallClock() };
  }

  key(): unknown {
    return undefined;
  }

  state(): unknown {
    return this.#live;
  }

  setState(value: unknown): void {
    this.#live = value;
  }

  setTimer(): void {
    throw new TypeError("a source has no keys, and so no ctx.setTimer; use setTimeout or setInterval");
  }

  end(): void {
    this.#ended = true;
  }
}
