// Holds the tab's lane protocol to Go's, in Chromium. LANE_SEEDS=N replays more runs.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { open } from "./chromium.mjs";

const root = new URL("../../", import.meta.url);
const { page } = await open("test/lanes-replay.mjs");

test("an instance does what Go's does, step by step", async () => {
  const batch = 35;
  for (let first = 0; first < Number(process.env.LANE_SEEDS ?? batch); first += batch) {
    const command = ["run", "./internal/lane/traces", `-first=${first}`, `-seeds=${batch}`];
    const { stdout } = await promisify(execFile)("go", command, { cwd: root, maxBuffer: 1 << 28 });
    const packed = gzipSync(stdout, { level: 1 }).toString("base64");
    const { steps, difference } = await page.evaluate((packed) => subject.replayAll(packed), packed);
    assert.ifError(difference);
    assert.ok(steps > 10_000, `only ${steps} steps`);
  }
});

test("keys and partitions are Go's", async () => {
  const vectors = JSON.parse(await readFile(new URL("internal/record/testdata/keys.json", root), "utf8"));
  const computed = await page.evaluate((vectors) => {
    const encode = (text) => new TextEncoder().encode(text);
    return vectors.map(({ record, path }) => {
      const key = subject.keyOf(encode(record), path.split(".").map(encode));
      const [of7, of8, of256] = [7, 8, 256].map((n) => subject.partitionOf(key, n));
      return { record, path, key, of7, of8, of256 };
    });
  }, vectors);
  assert.deepEqual(computed, vectors);
});

test("a record is JSON just when JSON.parse says so, within the limit of depth", async () => {
  const { valid, wrong } = await page.evaluate(() => {
    const encode = (text) => new TextEncoder().encode(text);
    const pieces = [
      ...'{}[]",: \t\\-+.eE019é',
      '"k"',
      '"k":',
      "true",
      "null",
      "fals",
      "\\u00e9",
      "\\n",
      '{"k":',
      "[1]",
    ];
    let seed = 1;
    const below = (n) => {
      seed = (seed * 48271) % 0x7fffffff;
      return seed % n;
    };
    const parses = (text) => {
      try {
        return JSON.parse(text) !== undefined;
      } catch {
        return false;
      }
    };
    const wrong = [];
    let valid = 0;
    for (let n = 0; n < 40_000; n++) {
      const [open, close] = [
        ["", ""],
        ['"', '"'],
        ["[", "]"],
        ['{"k":', "}"],
      ][below(4)];
      const text = open + Array.from({ length: below(6) }, () => pieces[below(pieces.length)]).join("") + close;
      const ours = subject.isJson(encode(text));
      if (ours !== parses(text) || (ours && !parses(subject.keyOf(encode(text), [encode("k")])))) wrong.push(text);
      valid += ours;
    }
    for (const depth of [500, 501, 100_000]) {
      if (subject.isJson(encode("[".repeat(depth) + "]".repeat(depth))) !== depth <= 500) wrong.push(depth);
    }
    return { valid, wrong };
  });
  assert.deepEqual(wrong, []);
  assert.ok(valid > 1000, `only ${valid} were valid`);
});
