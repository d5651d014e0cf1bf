import assert from "node:assert/strict";
import { test } from "node:test";
import { origin, strays, visit } from "./page-site.mjs";

async function watch(t, view) {
  const page = await visit(t);
  await page.evaluate((view) => {
    window.mesh = subject.startViewer();
    mesh.show(view);
  }, view);
  /** Each sample follows a Showing, as in a mesh. A string is taken as JSON already. */
  const send = (records, options) => {
    const texts = records.map((record) => (typeof record === "string" ? record : JSON.stringify(record)));
    const deliver = ([view, texts, options]) => {
      mesh.show(view);
      return mesh.sample(texts, options);
    };
    return page.evaluate(deliver, [view, texts, options]);
  };
  const texts = (selector) => page.locator(selector).allTextContents();
  return { page, send, texts };
}

const range = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const markup = '<img src="/markup" onerror="throw 1"><b>';

test("a viewer asks its daemon, and hears only the peers that it names", async (t) => {
  const { page, send, texts } = await watch(t, { type: "table" });
  await page.waitForFunction(() => mesh.sent.length > 1);
  assert.deepEqual(await page.evaluate(() => mesh.sent[1]), {
    sender: "views",
    to: { peer: "daemon", actor: "views" },
    body: { $type: "wlsp2p.v1.Watch" },
  });
  await page.evaluate(() => mesh.show({ type: "table" }, { from: "stranger", sources: ["stranger"] }));
  await send([{ n: 1 }], { from: "stranger" });
  await send(["{not json"]);
  await send([{ n: 2 }], { skipped: 1200 });
  assert.deepEqual(await texts("td"), ["2"]);
  await page.getByText("1,201 skipped").waitFor();

  await page.evaluate(() => mesh.show(undefined, { trouble: "demo has finished.", sources: [] }));
  assert.deepEqual(await texts("#trouble, td"), ["demo has finished.", "2"]);
  await page.clock.install();
  await page.clock.fastForward(60_000);
  await page.evaluate(() => mesh.sample(['{"n":3}']));
  assert.deepEqual(await texts("td"), ["2"], "a source's lease did not end");
});

test("a table shows records as text, and integers digit for digit", async (t) => {
  const { send, texts } = await watch(t, { type: "table" });
  await send([{ [markup]: markup }, '{"id":9007199254740993,"in":{"ids":[-18446744073709551617]}}', "7"]);
  assert.deepEqual(await texts("th"), [markup, "id", "in", "value"]);
  assert.deepEqual(await texts("td:not(:empty)"), ["7", "9007199254740993", '{"ids":[-18446744073709551617]}', markup]);
  assert.deepEqual(await texts("#view img, #view b"), []);

  await send(range(5000, (i) => ({ id: i, [`field${i}`]: "x".repeat(300) })));
  assert.equal((await texts("tbody tr")).length, 50);
  assert.equal((await texts("th")).length, 24);
  assert.equal((await texts("td"))[1], "4999");
});

test("a paused view stands still, and then catches up", async (t) => {
  const { page, send, texts } = await watch(t, { type: "table" });
  await send([1]);
  await page.getByRole("button", { name: "Pause" }).click();
  await send([2]);
  assert.deepEqual(await texts("td"), ["1"]);
  await page.getByRole("button", { name: "Resume" }).click();
  await page.getByRole("cell", { name: "2" }).waitFor();
});

test("a table with a key keeps the latest row of each", async (t) => {
  const { send, texts } = await watch(t, { type: "table", key: "k", y: ["a.b"] });
  await send([10, 9, "9", 10].map((k, b) => ({ k, a: { b }, other: 0 })));
  assert.deepEqual(await texts("th, td"), ["k", "a.b", "9", "2", "9", "1", "10", "3"]);
  await send(range(1000, (k) => ({ k })));
  assert.equal((await texts("tbody tr")).length, 200);
  assert.match((await texts("#remark"))[0], /Only the 200 keys/);
});

test("a line has a series for each number and key, which the keyboard can hide", async (t) => {
  const { page, send, texts } = await watch(t, { type: "line", key: "peer" });
  await send(range(40, (i) => ({ peer: i % 2 ? markup : "a", x: i, time: 1.7e12, note: "text" })));
  assert.deepEqual(await texts("#legend button > *"), ["a x", "38", `${markup} x`, "39"]);
  assert.deepEqual(await texts("#view img"), []);

  const picture = () => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
  const before = await picture();
  await page.locator("#hold").focus();
  await page.keyboard.press("Tab");
  await page.keyboard.press("Space");
  assert.deepEqual(await texts("[aria-pressed=false] span"), ["a x"]);
  assert.notEqual(await picture(), before);

  await send(range(100, (i) => ({ peer: i, x: 1e300 * i })));
  assert.equal((await texts("#legend button")).length, 12);
  assert.match((await texts("#remark"))[0], /Only 12 series/);
});

test("a line's window is bounded and in order, and knows a time from a number", async (t) => {
  const page = await visit(t);
  const chart = (records, key = "") =>
    page.evaluate(
      ([records, key]) => {
        const points = new subject.Points({ x: "at", y: ["y"], key });
        for (const fields of records) points.add({ fields, time: 0 });
        return { timed: points.timed, xs: points.columns()[0], labels: points.series.map((series) => series.label) };
      },
      [records, key],
    );
  const at = (...values) => values.map((at) => ({ at, y: 1 }));
  assert.deepEqual(await chart(at(3, "no", 1, null)), { timed: false, xs: [1, 3], labels: ["y"] });
  assert.deepEqual(await chart(at("2024-01-01T00:00:01Z", 1704067200000)), {
    timed: true,
    xs: [1704067200000, 1704067201000],
    labels: ["y"],
  });
  const long = await chart(
    range(3000, (i) => ({ at: i, y: 1, k: i < 5 ? "early" : "late" })),
    "k",
  );
  assert.deepEqual([long.xs.length, long.xs.at(-1), long.labels], [600, 2999, ["late"]]);
});

test("an image view loads raster data and nothing else", async (t) => {
  const { page, send, texts } = await watch(t, { type: "image", key: "peer" });
  const png = await page.evaluate(() => document.createElement("canvas").toDataURL());
  const svg = `data:image/svg+xml;base64,${btoa('<svg xmlns="http://www.w3.org/2000/svg"/>')}`;
  await send([png, `${origin}/image`, svg, `/image?${png}`, 7].map((image, i) => ({ image, peer: markup + i })));
  assert.deepEqual(await texts("figcaption"), [`${markup}0`]);
  await page.waitForFunction(() => document.querySelector("figure img").naturalWidth === 300);
  assert.match((await texts("#remark"))[0], /must be a data: URL/);
  await send(range(30, (peer) => ({ image: png, peer })));
  assert.equal((await texts("figure")).length, 12);
  assert.deepEqual(strays, []);
});

test("random records are written back as they were read", async (t) => {
  const seed = Number(process.env.SEED ?? 1);
  let state = seed;
  const below = (n) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * n);
  };
  const pick = (...choices) => choices[below(choices.length)];
  const integer = () => `${pick("", "-")}${1 + below(9)}${range(below(30), () => below(10)).join("")}`;
  const string = () => JSON.stringify(range(below(5), () => pick('"', "\\", integer(), "é", "\n", ":")).join(""));
  const list = (depth) => range(below(4), () => value(depth + 1));
  const leaves = [integer, string, () => `${(below(1e9) + 0.5) / 7e9}`, () => "1.2345678901234568e+300", () => "null"];
  const branches = [(depth) => `[${list(depth)}]`, (depth) => `{${list(depth).map((v, i) => `"k${i}":${v}`)}}`];
  const value = (depth) => pick(...leaves, ...(depth < 3 ? branches : []))(depth);
  const records = range(2000, () => value(0));
  const page = await visit(t);
  const again = await page.evaluate((all) => all.map((json) => subject.stringify(subject.parse(json))), records);
  assert.deepEqual(again, records, `SEED=${seed}`);
});
