// Runs a script that has no inputs, in one worker, as jsruntime/source.go does.
//
// The script runs only a little ahead of `read`, and waits there without using
// up its timeout. A worker that is lost is replaced, and `start` is called again
// with the state that followed the last record read.

import { type Chunk, type Item, type Log, maxResult, type Source } from "../work.ts";
import { checkChunk, checkFault, garbled } from "./check.ts";
import { causeOf, type Launcher, maxLosses } from "./launch.ts";
import { explain, type Fault, inSource, maxLeadInTurn, weigh } from "./protocol.ts";
import type { News, Sandbox } from "./sandbox.ts";

/** A checkpoint is this, a byte that is 1 if the source has ended, and the JSON of ctx.state, if it has any. */
const checkpointVersion = 1;
/** How often one turn can be held up. Each gate takes about 0.3 ms to make. */
const gates = 256;
/** Bounds what waits to be read, should a worker not stop when it ought to. */
const maxBacklog = maxLeadInTurn + 2 * maxResult;
/** A read takes no further chunk beyond so many bytes. */
const enough = 1 << 20;
/** How long records wait for the rest of their turn, as on goja. */
const lingerMs = 50;

const ranOn = (limit: string): Fault => ({
  cause: `the script emitted over ${limit} in one go, and this browser cannot hold it up any longer; await a setTimeout now and then`,
  where: "",
});

export class ScriptSource implements Source {
  readonly #launcher: Launcher;
  #sandbox!: Sandbox;
  /** Of the script's `start`. */
  #where = "";
  /** As of the last chunk read. */
  #state: Uint8Array = new Uint8Array();
  /** Of workers, since that chunk. */
  #losses = 0;
  #opened = false;
  #ended = false;
  #failure: Error | undefined;

  #backlog: { news: News; weight: number }[] = [];
  #weight = 0;
  #wake = () => {};

  private constructor(launcher: Launcher) {
    this.#launcher = launcher;
  }

  /** Starts a worker and evaluates the script's top level. */
  static async start(launcher: Launcher): Promise<ScriptSource> {
    const source = new ScriptSource(launcher);
    await source.#spawn();
    return source;
  }

  /** It does not wait for `start` to return: a failure there is for `read` to report. */
  async open(checkpoint: Uint8Array): Promise<Uint8Array> {
    if (this.#opened) throw new Error("a script's source can be opened only once");
    if (checkpoint.length > 0 && (checkpoint.length < 2 || checkpoint[0] !== checkpointVersion)) {
      throw new Error(
        `operator ${this.#launcher.config.operator}: its stored position is not one that this version of a script source wrote; deploy with --fresh`,
      );
    }
    this.#opened = true;
    this.#state = checkpoint.slice(2);
    this.#ended = checkpoint[1] === 1;
    if (this.#ended) this.#sandbox.close();
    else this.#begin();
    return this.#checkpoint();
  }

  /** It may exceed limit, since a chunk can end only where the state is known. */
  read(limit: number): Promise<Chunk | undefined> {
    return this.#launcher.whileOpen(this.#read(limit));
  }

  close(): void {
    this.#launcher.close();
    this.#backlog = [];
  }

  async #read(limit: number): Promise<Chunk | undefined> {
    if (!this.#opened) throw new Error("the script's source is not open");
    const records: Item[] = [];
    const logs: Log[] = [];
    const count = () => records.length + logs.length;
    const wasOver = this.#ended;
    // Until when to wait for the rest of a turn, so that a short one is not split by a checkpoint.
    let [early, deadline] = [false, Infinity];
    for (let size = 0; !this.#ended && !this.#failure; ) {
      const next = this.#backlog.at(0);
      const lingers = early && performance.now() < deadline;
      const more = next?.news.kind === "held" || (next?.news.kind === "chunk" && (early || count() < limit));
      if (count() > 0 && (size >= enough || !(next ? more : lingers))) break;
      if (!next) {
        await new Promise<void>((wake) => {
          this.#wake = wake;
          if (lingers) setTimeout(wake, deadline - performance.now());
        });
        continue;
      }
      early = next.news.kind === "chunk" && next.news.early === true;
      if (early) deadline = Math.min(deadline, performance.now() + lingerMs);
      this.#backlog.shift();
      this.#weight -= next.weight;
      size += next.weight;
      if (this.#take(next.news, records, logs) === "restart") {
        await this.#spawn();
        this.#begin();
      }
    }
    if (count() > 0 || this.#ended !== wasOver) return { records, logs, checkpoint: this.#checkpoint() };
    if (this.#failure) throw this.#failure;
    return undefined;
  }

  /** Acts on news, now that all before it has been read. */
  #take(news: News, records: Item[], logs: Log[]): "restart" | undefined {
    switch (news.kind) {
      case "chunk": {
        const chunk = checkChunk(news);
        if (!chunk) return this.#fail(garbled);
        for (const record of chunk.records) records.push(record);
        logs.push(...chunk.logs);
        [this.#state, this.#ended, this.#losses] = [chunk.state, news.ended === true, 0];
        return undefined;
      }
      case "held":
        if (typeof news.gate === "string") {
          this.#sandbox.openGate(news.gate);
          this.#sandbox.addGates(1); // which the worker gets once its turn ends
        } else {
          this.#sandbox.send({ kind: "go" });
        }
        return undefined;
      case "stranded":
        // With no state, a new worker would only emit the same records again.
        return this.#state.length > 0 ? "restart" : this.#fail(ranOn(`${(gates * maxLeadInTurn) >> 30} GB`));
      case "death":
        if (news.why !== "timeout" && ++this.#losses < maxLosses) return "restart";
        return this.#fail({ cause: causeOf(news, this.#launcher.timeoutMs), where: "" });
      default:
        return this.#fail(checkFault(news));
    }
  }

  #fail({ cause, where }: Fault): undefined {
    this.#sandbox.close();
    this.#failure = new Error(
      explain(this.#launcher.config.operator, { cause, where: where || this.#where }, inSource),
    );
  }

  async #spawn(): Promise<void> {
    const { sandbox, where } = await this.#launcher.launch(true);
    [this.#sandbox, this.#where] = [sandbox, where];
    sandbox.listener = (news) => this.#hear(sandbox, news);
  }

  #begin(): void {
    const sandbox = this.#sandbox;
    sandbox.addGates(gates, () => sandbox.send({ kind: "open", peer: this.#launcher.tab.peer(), state: this.#state }));
  }

  #hear(sandbox: Sandbox, news: News): void {
    if (news.kind === "death" && news.why === "closed") return;
    if (news.kind === "rest") {
      if (Number.isFinite(news.busyMs)) this.#launcher.tab.addBusy(Math.max(Number(news.busyMs), 0));
      return;
    }
    const weight = weightOf(news);
    if (weight === undefined) news = { kind: "fault", ...garbled };
    else if (this.#weight + weight > maxBacklog) news = { kind: "fault", ...ranOn(`${maxBacklog >> 20} MB`) };
    this.#backlog.push({ news, weight: weight ?? 0 });
    this.#weight += weight ?? 0;
    const goesOn = news.kind === "held" || (news.kind === "chunk" && news.ended !== true);
    if (!goesOn) sandbox.close();
    this.#wake();
  }

  #checkpoint(): Uint8Array {
    const checkpoint = new Uint8Array(2 + this.#state.length);
    checkpoint.set([checkpointVersion, Number(this.#ended)]);
    checkpoint.set(this.#state, 2);
    return checkpoint;
  }
}

/** Returns undefined for a chunk that is too malformed to weigh. */
function weightOf(news: News): number | undefined {
  try {
    const weight = news.kind === "chunk" ? weigh(news) : 256;
    return weight >= 256 ? weight : undefined;
  } catch {
    return undefined;
  }
}
