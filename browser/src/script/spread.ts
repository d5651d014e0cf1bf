// Shares a keyed job among workers, as jsruntime/spread.go does.

import { type Call, type Job, type KeyState, maxResult, type Result } from "../work.ts";

/** The part of a job that belongs to some of its keys. */
interface Shard {
  readonly job: Job & { calls: Call[]; keys: KeyState[] };
  /** For each of the job's calls and keys, its index in the whole job. */
  readonly calls: number[];
  readonly keys: number[];
}

/** Deals out the keys, busiest first, each to the shard with fewest calls. */
export function split({ hook, calls, keys = [] }: Job, n: number): Shard[] {
  const counts = keys.map(() => 0);
  for (const call of calls) counts[call.key]++;
  const shards = Array.from({ length: n }, (): Shard => ({ job: { hook, calls: [], keys: [] }, calls: [], keys: [] }));
  const loads = shards.map(() => 0);
  const places = new Array<{ shard: Shard; key: number }>(keys.length);
  for (const key of [...keys.keys()].sort((a, b) => counts[b] - counts[a])) {
    const lightest = loads.indexOf(Math.min(...loads));
    const shard = shards[lightest];
    places[key] = { shard, key: shard.keys.length };
    loads[lightest] += counts[key];
    shard.keys.push(key);
    shard.job.keys.push(keys[key]);
  }
  for (const [i, call] of calls.entries()) {
    const { shard, key } = places[call.key];
    shard.calls.push(i);
    shard.job.calls.push({ ...call, key });
  }
  return shards;
}

/** Returns what one worker would have, given the whole job. */
export function merge(job: Job, shards: Shard[], results: Result[]): Result {
  let [done, failure] = [job.calls.length, ""];
  const keys = [...(job.keys ?? [])];
  for (const [i, result] of results.entries()) {
    const stopped = shards[i].calls[result.done];
    if (stopped !== undefined && stopped < done) [done, failure] = [stopped, result.failure];
    for (const [k, key] of result.keys.entries()) keys[shards[i].keys[k]] = key;
  }
  const outputs = results
    .flatMap((result, i) => result.outputs.map((output) => ({ ...output, call: shards[i].calls[output.call] })))
    .sort((a, b) => a.call - b.call);
  const logs = results.flatMap((result) => result.logs);
  const fit = fitting(job, { outputs, keys });
  if (fit < done) [done, failure] = [fit, ""];
  if (done === job.calls.length) return { done, failure, outputs, keys, logs };
  return { done, failure, outputs: outputs.filter((output) => output.call < done), keys: [], logs };
}

/** Counts the calls whose outputs and states fit. The first always does, or its worker would have failed it. */
function fitting(job: Job, { outputs, keys }: Pick<Result, "outputs" | "keys">): number {
  const counted = new Set<number>();
  let [size, next] = [0, 0];
  for (const [i, { key }] of job.calls.entries()) {
    for (; outputs[next]?.call === i; next++) size += outputs[next].data.length;
    if (!counted.has(key)) size += keys[key].state.length;
    counted.add(key);
    if (size > maxResult && i > 0) return i;
  }
  return job.calls.length;
}
