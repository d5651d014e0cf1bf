// The conformance cases that goja runs, for the tests of each browser.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { fileURLToPath } from "node:url";

const jsruntime = fileURLToPath(new URL("../../jsruntime", import.meta.url));
const tools = mkdtempSync(join(tmpdir(), "wlsp2p-"));
after(() => rmSync(tools, { recursive: true }));
execFileSync("go", ["build", "-o", tools, "./internal/bundlecases"], { cwd: jsruntime });

const bundleCases = (input) => JSON.parse(execFileSync(join(tools, "bundlecases"), { input, maxBuffer: 64 << 20 }));
export const script = (code, more) => bundleCases(JSON.stringify([{ code, ...more }]))[0];

// The browser inherits these, and no script may see them.
Object.assign(process.env, { TZ: "Asia/Tokyo", LANGUAGE: "de", LC_ALL: "de_DE.UTF-8" });

// What frame.ts asks of a page, with all of the network left open, so that only the sandbox's own walls are tested.
const hash = readFileSync(new URL("../src/script/frame.ts", import.meta.url), "utf8").match(/'sha256-.*?'/)[0];
export const headers = {
  "content-security-policy": `script-src * 'unsafe-eval' ${hash}; worker-src blob:; connect-src * blob:; frame-src 'none'`,
};

export function cases() {
  const folder = join(jsruntime, "testdata/conformance");
  const files = readdirSync(folder).filter((file) => file.endsWith(".yaml"));
  assert.ok(files.length > 0);
  return files.flatMap((file) =>
    bundleCases(readFileSync(join(folder, file))).map((c) => ({ ...c, title: `${file}: ${c.name}` })),
  );
}

/** Compares lines with patterns, in which … stands for any text. */
export function expect(got, want) {
  const pattern = (text) => new RegExp(`^${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("…", ".*")}$`, "s");
  const matched = got.map((line, i) => (i < want.length && pattern(want[i]).test(line) ? want[i] : line));
  assert.deepEqual(matched, want);
}

/** Checks the outcomes of a case, one for each size of batch. */
export function expectCase(outcomes, c) {
  for (const got of outcomes) {
    expect([got.failure], [c.failure ?? ""]);
    expect(got.out, c.out ?? []);
    if (c.logs) expect(got.logs, c.logs);
    if (c.state) expect(got.state, c.state);
  }
}
