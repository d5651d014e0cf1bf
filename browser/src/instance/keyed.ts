// Runs one job at a time, and applies each whole or not at all. So all its
// partitions always stand between two offsets.

import { millisecond } from "../lane/clone.ts";
import { Inbox } from "../lane/inbox.ts";
import { type Run, runBefore } from "../lane/inlet.ts";
import { keyOf, partitionOf } from "../lane/keys.ts";
import { comparePositions, least, positionIn } from "../lane/position.ts";
import { sizeOf } from "../lane/records.ts";
import { encode, noBytes } from "../lane/text.ts";
import { timeOf } from "../lane/watermark.ts";
import type { Address } from "../mail.ts";
import { Probe, Watermark } from "../wire/lane.ts";
import { type Change, Clock, type Commit, type Position } from "../wire/ledger.ts";
import { type Call, errorsPort, type Hook, type KeyState, type Result } from "../work.ts";
import type { Context } from "./context.ts";
import { type Granted, Holding } from "./holding.ts";
import { callOn, noResult, rejectOf, tooMuch } from "./jobs.ts";
import { type KeyStore, keySize } from "./keystore.ts";
import type { Input, Ran } from "./messages.ts";
import { count } from "./viewers.ts";

const jobTime = 50 * millisecond;
const firstJob = 16;
const maxJob = 4096;
/** The bytes of state for which a job may take another jobTime. */
const stateInJobTime = 128 << 10;
/** The bytes of one key's state for which it may have another call, past maxJob. */
const stateForCall = 128;

/** Takes the offset that a watermark needs in order to travel alone. */
const filler = { data: encode("null"), offset: 0, time: 0, port: "#watermark", meta: "" };

class Job {
  readonly calls: Call[] = [];
  readonly keys: KeyState[] = [];
  /** By key: the index of its unit, or -1. */
  readonly units: number[] = [];
  /** Of the keys and their states. */
  bytes = 0;
  readonly runs: Run[] = [];
  /** By run: the number of calls up to its end. */
  readonly ends: number[] = [];
  /** Of the call that comes after these. */
  failure = "";

  constructor(readonly hook: Hook) {}
}

export class Keyed extends Holding {
  readonly #inbox: Inbox;
  readonly #partitions: readonly number[];
  /** Calls in the next job. */
  #limit = firstJob;
  /** The bytes of each key's state, in the mean of the last job. */
  #lastState = 0;
  #job?: Job;
  /** Last, so that timers and records take turns. */
  #timersRan = false;
  /** The keys that finish has yet to see. */
  #finishing: string[] = [];
  /** The lanes whose positions have changed since the last commit was made. */
  readonly #moved = new Set<string>();
  /** By lane: what the commit that is under way will acknowledge. */
  #acks = new Map<string, Position>();
  #announced?: Watermark;

  constructor(
    context: Context,
    granted: readonly Granted[],
    private readonly keys: KeyStore,
  ) {
    super(context, granted);
    this.#inbox = new Inbox(context.place, context.self, this.units, context.limits, context.post);
    this.#partitions = context.self.partitions;
  }

  protected get busy(): boolean {
    return !!this.#job || (this.#inbox.pending && !this.#blocked);
  }

  protected get due(): number {
    return this.#free && !this.context.place.still ? this.keys.nextTimer : Infinity;
  }

  /** Whether there is no room for more output. During an update there must be. */
  get #blocked(): boolean {
    return (this.outbox.full && !this.context.place.updating) || this.crowded;
  }

  /** Whether a job may start. */
  get #free(): boolean {
    const { failure, limits } = this.context;
    return !this.#job && !failure && !this.#blocked && this.keys.dirtyBytes < limits.outbox;
  }

  override replan(): void {
    super.replan();
    this.#inbox.replan(this.context.place);
  }

  override step(from: Address, message: Input): void {
    if (message.$type === "batch") this.#inbox.offer(from.peer, message);
    else if (message.$type === Probe.$type) this.#inbox.probe(from.peer, message);
    else if (message.$type === "ran" && this.#job) this.#ran(this.#job, message);
    else super.step(from, message);
  }

  protected work(): void {
    const { now, place } = this.context;
    while (this.#free) {
      const { pending, ended } = this.#inbox;
      const due = place.still || ended || (this.#timersRan && pending) ? [] : this.keys.due(now, this.#limit);
      if (this.context.stage.timed) this.#passTime(!place.still && !ended);
      this.#timersRan = due.length > 0;
      if (due.length > 0) {
        this.#start(this.#keyJob("timer", due));
      } else if (pending) {
        this.#start(this.#recordJob(this.#inbox.peek(this.#limit, this.#lastState)));
      } else if (!ended || place.still) {
        return;
      } else if (this.keys.size > 0) {
        if (this.#finishing.length === 0) this.#finishing = this.keys.sorted();
        this.#start(this.#keyJob("finish", this.#finishing.slice(0, this.#limit)));
      } else {
        this.end();
        return;
      }
    }
  }

  protected override changes(): Change[] {
    const changes = super.changes();
    this.#acks = new Map();
    for (const lane of this.#moved) {
      for (const [n, unit] of this.units.entries()) changes[n].unit?.inputs.set(lane, positionIn(unit, lane));
      this.#acks.set(lane, least(this.units, lane));
    }
    this.#moved.clear();
    for (const stored of this.keys.flush()) changes[this.#unitOf(stored.key)].keys.push(stored);
    return changes;
  }

  protected override committed(commit: Commit): void {
    super.committed(commit);
    this.#inbox.committed(this.#acks);
  }

  /** Keeps the inbox's watermark, which would fall when an idle lane wakes, and announces it if it may. */
  #passTime(announce: boolean): void {
    const heard = this.#inbox.watermark;
    const kept = this.units.map(({ clocks }) =>
      clocks.get("")?.running ? (clocks.get("")?.watermark ?? 0) : -Infinity,
    );
    for (const [n, unit] of this.units.entries()) {
      if (timeOf(heard) > kept[n])
        unit.clocks = new Map([["", Clock.create({ running: true, watermark: heard?.time })]]);
    }
    const [before, idle] = [timeOf(this.#announced), heard?.idle ?? false];
    const time = Math.max(timeOf(heard), Math.min(...kept), before);
    if (!announce || (time === before && idle === (this.#announced?.idle ?? false))) return;
    this.#announced = Watermark.create(time > -Infinity ? { known: true, time, idle } : { idle });
    for (const origin of this.outbox.origins) {
      origin.append(filler);
      origin.announce(this.#announced);
    }
    this.changed = true;
  }

  #unitOf(key: string): number {
    return this.#partitions.indexOf(partitionOf(key, this.context.stage.units.length));
  }

  /** Gives a job a key, and returns its index. */
  #add(job: Job, key: string): number {
    const state = this.keys.get(key);
    job.units.push(this.#unitOf(key));
    job.bytes += keySize(state);
    return job.keys.push(state) - 1;
  }

  /** Reports whether a job carries as much state as a worker should get at once. */
  #full(job: Job): boolean {
    return job.bytes >= this.context.limits.outbox;
  }

  /** Returns the job for some runs, or for as many of their offsets as fit. */
  #recordJob(runs: readonly Run[]): Job {
    const job = new Job("record");
    const index = new Map<string, number>();
    for (let run of runs) {
      if (this.#full(job)) break;
      const { lane, to, records, inputs } = run;
      // After partitions are merged, some have already seen part of a run.
      const seen = this.units.map((unit) => {
        const at = positionIn(unit, lane);
        if (comparePositions(at, to) >= 0) return to.offset;
        return at.epoch === to.epoch ? at.offset : 0;
      });
      for (let i = 0; i < records.length; i++) {
        const record = records[i];
        const key = keyOf(record.data, this.context.stage.keyPath);
        let n = index.get(key);
        if (this.#full(job) && n === undefined && record.offset > records[i - 1].offset) {
          run = runBefore(run, record.offset);
          break;
        }
        if (n === undefined) {
          n = this.#add(job, key);
          index.set(key, n);
        }
        const unit = job.units[n];
        if (unit >= 0 && record.offset >= seen[unit]) job.calls.push(callOn(record, inputs[i], n));
      }
      job.runs.push(run);
      job.ends.push(job.calls.length);
    }
    return job;
  }

  /** Returns the job for some keys, or for as many of them as fit. */
  #keyJob(hook: Hook, keys: readonly string[]): Job {
    const job = new Job(hook);
    const nothing = { data: noBytes, offset: 0, time: Math.floor(this.context.now), port: "", meta: "" };
    for (const key of keys) {
      if (this.#full(job)) break;
      job.calls.push(callOn(nothing, "", this.#add(job, key)));
    }
    return job;
  }

  #start(job: Job): void {
    const { hook, calls, keys } = job;
    if (calls.length === 0) {
      this.#apply(job, noResult);
    } else {
      this.#job = job;
      this.context.do({ $type: "run", id: 0, job: { hook, calls, keys } });
    }
  }

  #ran(job: Job, { result, tookNs }: Ran): void {
    this.#job = undefined;
    const calls = job.calls.length;
    if (result.done < calls) {
      this.#retry(job, result);
      return;
    }
    // A job reads and writes its keys' states once, and fewer calls would only do that more often.
    const allowed = jobTime * (1 + Math.floor(job.bytes / stateInJobTime));
    const bytes = result.keys.reduce((sum, key) => sum + keySize(key), sizeOf(result.outputs)) - job.bytes;
    const share = Math.min(
      (calls * allowed) / Math.max(tookNs, 1),
      (calls * this.context.limits.outbox) / Math.max(bytes, 1),
    );
    this.#lastState = Math.floor(job.bytes / job.keys.length);
    const most = Math.max(maxJob, Math.floor(this.#lastState / stateForCall));
    this.#limit = Math.max(1, Math.min(Math.floor(share), Math.max(this.#limit, 4 * calls), most));
    this.context.viewers.log(result.logs);
    this.#apply(job, result);
  }

  /** Runs again the start of a job that was cut short. If that was by a failure, the instance fails after it. */
  #retry(job: Job, { done, failure, logs }: Result): void {
    const context = this.context;
    const stop = failure ? done : Math.max(done, Math.min(1, job.calls.length - 1));
    if (!failure) this.#limit = Math.max(1, stop);
    const prefix = this.#prefix(job, stop);
    if (prefix.calls.length === 0) {
      if (!failure) {
        context.fail(tooMuch(context.stage.name, job.calls[0].data));
        return;
      }
      context.viewers.log(logs);
    }
    prefix.failure = failure;
    this.#start(prefix);
  }

  /** Returns the job for the whole offsets, or the keys, before a call of a job. */
  #prefix({ hook, calls, keys, runs, ends }: Job, call: number): Job {
    if (hook !== "record") {
      const earlier = keys.slice(0, call).map(({ key }) => key);
      return this.#keyJob(hook, earlier);
    }
    const n = ends.findIndex((end) => call < end);
    const { offset } = calls[call];
    return this.#recordJob([...runs.slice(0, n), ...(offset > runs[n].from ? [runBefore(runs[n], offset)] : [])]);
  }

  #apply(job: Job, result: Result): void {
    const context = this.context;
    const finished = job.hook === "finish";
    const after = finished ? job.keys.map(({ key }) => ({ key, state: noBytes, timer: 0 })) : result.keys;
    if (finished) this.#finishing.splice(0, job.keys.length);
    if (this.#overflows(job, after)) return;
    for (const [n, { state, timer }] of after.entries()) this.keys.change(job.keys[n].key, state, timer);
    if (job.hook === "record") {
      for (const call of job.calls) this.units[job.units[call.key]].counts.in++;
    }
    const read = context.stage.hops.length > 0;
    const outputs = result.outputs.map(({ call, data, port }) => {
      const { key, time, meta } = job.calls[call];
      const output = { data, offset: 0, time, port, meta };
      count(this.units[job.units[key]].counts, output);
      if (port === errorsPort && context.stage.keepsRejects) this.setAside([rejectOf(context, job.calls[call], data)]);
      if (read) this.outbox.origins[job.units[key]].append(output);
      return output;
    });
    if (read) this.#markOutputs(job, result);
    context.viewers.show(outputs);
    for (const run of job.runs) this.#advance(run);
    this.changed ||= job.calls.length > 0;
    context.fail(job.failure);
  }

  /** Marks what the first marked records of a job have just emitted, in the lane of the very first. */
  #markOutputs({ calls, runs, ends, units }: Job, { outputs }: Result): void {
    for (const [n, run] of runs.entries()) {
      const start = ends[n - 1] ?? 0;
      const [marker, first = 0, end = 0] = this.#inbox.marked(run, calls.slice(start, ends[n])) ?? [];
      const last = marker ? outputs.filter(({ call }) => call >= start + first) : [];
      if (!marker || !(last[0]?.call < start + end)) continue;
      const unit = units[calls[last[0].call].key];
      const own = last.filter(({ call }) => units[calls[call].key] === unit);
      const origin = this.outbox.origins[unit];
      origin.mark(marker, origin.next - own.length, origin.next - own.filter(({ call }) => call >= start + end).length);
      return;
    }
  }

  #advance(run: Run): void {
    const [marker] = (this.context.stage.hops.length === 0 && this.#inbox.marked(run, run.records)) || [];
    if (marker) this.context.stopwatch.arrive(marker);
    this.setAside(this.#inbox.advance(run));
    for (const unit of this.units) {
      if (comparePositions(run.to, positionIn(unit, run.lane)) > 0) unit.inputs.set(run.lane, run.to);
    }
    this.#moved.add(run.lane);
    this.changed = true;
  }

  /** Fails the instance if a job's result would take its state past a limit. */
  #overflows(job: Job, after: readonly KeyState[]): boolean {
    let { size, bytes } = this.keys;
    for (const [n, key] of after.entries()) {
      const [was, is] = [keySize(job.keys[n]), keySize(key)];
      size += Math.sign(is) - Math.sign(was);
      bytes += is - was;
    }
    return outgrows(this.context, size, bytes);
  }
}

/** Fails an instance if so many keys, or bytes of them, are past its limit. */
export function outgrows(context: Context, keys: number, bytes: number): boolean {
  const { limits, stage } = context;
  if (keys <= limits.keys && bytes <= limits.state) return false;
  const limit = keys > limits.keys ? `${limits.keys} keys` : `${Math.floor(limits.state / 2 ** 20)} MB of state`;
  context.outgrown = true;
  context.fail(
    `operator ${stage.name} has reached the limit of ${limit} on one peer; ` +
      "deploy a script that forgets keys by setting ctx.state to undefined, " +
      "or spread it over more peers with `wlsp2p scale` and deploy it again",
  );
  return true;
}
