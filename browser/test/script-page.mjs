// What script.test.mjs runs in the page. Jobs and results are given as text, as in the conformance cases.

import { Sandboxes } from "../src/script/engine.ts";

export { checkResult } from "../src/script/check.ts";
export { joinTexts, namesOf } from "../src/script/columns.ts";
export { openFrame } from "../src/script/frame.ts";
export { parse, stateJSON } from "../src/script/runtime/json.ts";
export { Shape } from "../src/script/runtime/shape.ts";

export const bytes = (text) => new TextEncoder().encode(text);
export const text = (data) => new TextDecoder().decode(data);
export const line = ({ port, data }) => (port ? `${port}: ${text(data)}` : text(data));
const logLine = ({ level, text }) => `${level}: ${text}`;

export const engine = (options) => new Sandboxes({ cores: 4, peer: () => "pi-1", ...options });

export const config = ({
  bundle,
  params = "",
  tz = "",
  skip = false,
  timeoutMs = 60_000,
  workers = 1,
  fixed = false,
}) => ({
  operator: "op",
  code: bytes(bundle),
  script: { params, tz, skipErrors: skip, timeoutMs, fixedWorkers: fixed },
  workers,
});

/** A job of calls that share a hook. `known` holds what earlier jobs left for each key. */
export function job(calls, known = new Map()) {
  const keys = [...new Set(calls.flatMap((call) => call.key ?? []))];
  const hook = calls[0].hook ?? "record";
  const from = hook === "record" ? { input: "in", meta: '{"path":"in.csv"}' } : { input: "", meta: "" };
  return {
    hook,
    calls: calls.map((call) => ({
      ...from,
      data: bytes(typeof call === "string" ? call : (call.record ?? "")),
      time: 1000,
      key: keys.indexOf(call.key),
    })),
    keys: keys.length ? keys.map((key) => known.get(key) ?? { key, state: bytes(""), timer: 0 }) : undefined,
  };
}

export async function runJobs(pool, calls, size = calls.length) {
  const got = { out: [], logs: [], state: [], failure: "" };
  const known = new Map();
  for (const rest = [...calls]; rest.length > 0 && !got.failure; ) {
    const other = rest.findIndex((call) => call.hook !== rest[0].hook);
    const next = job(rest.splice(0, other < 0 ? size : Math.min(size, other)), known);
    const result = await pool.run(next);
    if (result.done < next.calls.length !== (result.failure !== "")) throw new Error(`${result.done} calls were done`);
    got.out.push(...result.outputs.map(line));
    got.logs.push(...result.logs.map(logLine));
    got.failure = result.failure;
    for (const key of result.keys) known.set(key.key, key);
  }
  for (const key of [...known.keys()].sort()) {
    const { state, timer } = known.get(key);
    if (state.length > 0) got.state.push(`${key}: ${text(state)}`);
    if (timer) got.state.push(`${key}: timer`);
  }
  return got;
}

async function runSource(source, resume = "") {
  const got = { out: [], logs: [], state: [], failure: "" };
  await source.open(bytes(`\x01\x00${resume}`));
  try {
    for (let chunk = await source.read(100); chunk; chunk = await source.read(100)) {
      got.out.push(...chunk.records.map(line));
      got.logs.push(...chunk.logs.map(logLine));
      got.state = [text(chunk.checkpoint.subarray(2))];
    }
  } catch (error) {
    got.failure = error.message;
  }
  return got;
}

/** Returns a case's outcome for each size of batch. */
export async function runCase(c, sizes = [c.calls?.length]) {
  const runner = await (c.source ? engine().startSource(config(c)) : engine().startPool(config(c)));
  try {
    if (c.source) return [await runSource(runner, c.resume)];
    const outcomes = [];
    for (const size of sizes) outcomes.push(await runJobs(runner, c.calls, size));
    return outcomes;
  } finally {
    runner.close();
  }
}

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

export async function until(holds) {
  while (!holds()) await sleep(5);
}

/** A seeded source of integers below n. */
export function random(seed) {
  return (n) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * n);
  };
}
