import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test } from "node:test";
import { bundle } from "../bundle.mjs";
import { missingFrom, oldest } from "../oldest.mjs";

const built = async (contents) => (await bundle({ stdin: { contents }, write: false })).outputFiles[0].text;

test("the build finds what the oldest browsers lack", async () => {
  const code = await built(`export const uses = (a, b) =>
    [AbortSignal.any(a), Object.groupBy(a, b), a.isSubsetOf(b), new URLPattern(a), a.toSorted(), structuredClone(b)];`);
  const names = missingFrom(code).map((line) => line.split(" ")[0]);
  assert.deepEqual(names.sort(), [".groupBy", ".isSubsetOf", "AbortSignal.any", "Object.groupBy", "URLPattern"]);
});

test("Promise.withResolvers is built in", async () => {
  const code = await built("export const made = Promise.withResolvers();");
  assert.deepEqual(missingFrom(code), []);
  const { made } = await import(`data:text/javascript,${encodeURIComponent(code)}`);
  made.resolve(7);
  assert.equal(await made.promise, 7);
});

test("the manual lists the browsers that the build is for", async () => {
  const manual = await readFile(new URL("../../docs/browsers.md", import.meta.url), "utf8");
  assert.ok(manual.includes(`Chrome ${oldest.chrome}, Firefox ${oldest.firefox}, Safari ${oldest.safari}`));
});
