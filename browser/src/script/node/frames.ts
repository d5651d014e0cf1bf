// Turns a daemon's frames into orders, and reports into frames. jsruntime/internal/frame is the other end.

import type { Hook, Log } from "../../work.ts";
import { bytesAt, joinBytes, nameAt } from "../columns.ts";
import { noCall, type Order, type PackedChunk, type PackedJob, type PackedResult, type Report } from "../protocol.ts";
import { Reader, Writer } from "./codec.ts";

const kinds = { load: 1, ready: 2, job: 3, begin: 4, result: 5, open: 6, chunk: 7, fault: 8, beat: 9, rest: 10 };
const hooks: Hook[] = ["record", "timer", "finish"];

export class Frames {
  readonly #out = new Writer();
  #peer = "";
  #job?: PackedJob;

  order(body: Uint8Array<ArrayBuffer>): Order {
    const r = new Reader(body);
    switch (r.byte()) {
      case kinds.load: {
        const operator = r.string();
        this.#peer = r.string();
        const [code, params, skipErrors] = [r.bytes(), r.string(), r.bool()];
        r.integer(); // the timeout, which the daemon keeps
        const [source, zone, libraries] = [r.bool(), r.string(), r.list(() => r.string())];
        return { kind: "load", operator, code, params, skipErrors, source, slowdown: 1, zone, libraries };
      }
      case kinds.open:
        return { kind: "open", peer: this.#peer, state: r.bytes() };
      default:
        this.#job = readJob(r, this.#peer);
        return this.#job;
    }
  }

  /** Returns undefined for a report that means nothing to a daemon. */
  frame(report: Report): Uint8Array | undefined {
    const out = this.#out;
    switch (report.kind) {
      case "ready":
      case "rest":
        return out.begin(kinds[report.kind]).end();
      case "begin":
        return (this.#job?.announce ? out.begin(kinds.begin).integer(report.call) : out.begin(kinds.beat)).end();
      case "result":
        return writeResult(out.begin(kinds.result), report, this.#job?.keys ?? []).end();
      case "chunk":
        return writeChunk(out.begin(kinds.chunk), report).end();
      case "fault":
        return out.begin(kinds.fault).integer(noCall).string(report.cause).string(report.where).end();
      default:
        return undefined;
    }
  }
}

function readCalls(r: Reader) {
  const count = r.integer();
  const [times, keyOf] = [new Float64Array(count), new Float64Array(count)];
  const inputs = { values: [""], picks: new Uint32Array(count) };
  const metas = { values: [""], picks: new Uint32Array(count) };
  for (let i = 0, time = 0; i < count; i++) {
    time += r.integer();
    times[i] = time;
    keyOf[i] = r.integer();
    inputs.picks[i] = r.repeated(inputs.values);
    metas.picks[i] = r.repeated(metas.values);
  }
  return { times, keyOf, inputs, metas, data: r.packed(count) };
}

function readJob(r: Reader, peer: string): PackedJob {
  const hook = hooks[r.integer()];
  const { times, keyOf, inputs, metas, data } = readCalls(r);
  const keys = r.list(() => ({ key: r.string(), state: r.bytes(), timer: r.integer() }));
  const faults = r.list(() => ({ call: r.integer(), cause: r.string(), where: r.string() }));
  return {
    kind: "job",
    hook,
    peer,
    data,
    times,
    inputs,
    metas,
    keyOf,
    keys: keys.map(({ key }) => key),
    states: joinBytes(keys.map(({ state }) => state)),
    timers: Float64Array.from(keys, ({ timer }) => timer),
    condemned: new Map(faults.map(({ call, cause }) => [call, cause])),
    announce: r.bool(),
  };
}

function writeResult(out: Writer, result: PackedResult, keys: string[]): Writer {
  const { calls, ports, states, timers } = result;
  out.integer(result.done).string(result.failure).integer(calls.length);
  for (let i = 0; i < calls.length; i++) out.integer(calls[i]).repeated(nameAt(ports, i));
  out.packed(result.data).integer(timers.length);
  for (let i = 0; i < timers.length; i++) out.string(keys[i]).bytes(bytesAt(states, i)).integer(timers[i]);
  return writeLogs(out, result.logs).integer(Math.round(result.elapsedMs * 1e6));
}

function writeChunk(out: Writer, { times, ports, data, logs, state, ended }: PackedChunk): Writer {
  out.integer(times.length);
  for (let i = 0; i < times.length; i++) out.integer(times[i]).repeated(nameAt(ports, i));
  return writeLogs(out.packed(data), logs).bytes(state.bytes).bool(ended);
}

function writeLogs(out: Writer, logs: Log[]): Writer {
  out.integer(logs.length);
  for (const { level, text } of logs) out.string(level).string(text);
  return out;
}
