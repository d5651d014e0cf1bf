import assert from "node:assert/strict";
import { test } from "node:test";
import { origin, strays, visit } from "./page-site.mjs";

const range = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const markup = '<img src="/markup" onerror="throw 1"><b>';

/** Opens a dashboard. Each `send` follows a Showing, as in a mesh, and a string is taken as JSON already. */
async function watch(t, options) {
  const page = await visit(t, undefined, { locale: "en-GB", timezoneId: "UTC", ...options });
  await page.evaluate(() => {
    window.locks = 0;
    navigator.wakeLock.request = async () => ({ released: ++window.locks === 0 });
    window.mesh = subject.startDashboard();
  });
  let [view, run, number] = [{}, 0, 0];
  const send = (records, options) => {
    const texts = records.map((record) => (typeof record === "string" ? record : JSON.stringify(record)));
    const deliver = ([view, incarnation, texts, options]) => {
      mesh.show([view], { incarnation });
      return mesh.sample(texts, { to: `${incarnation}/out`, ...options });
    };
    return page.evaluate(deliver, [view, `${run}`, texts, { number: ++number, ...options }]);
  };
  /** Begins a new run of the topology, with another view. */
  const show = (next, records) => {
    [view, run, number] = [next, run + 1, 0];
    return send(records);
  };
  const texts = (selector) => page.locator(selector).allTextContents();
  return { page, show, send, texts };
}

test("a view shows the present rows, or says that it does not", async (t) => {
  const { page, show, send, texts } = await watch(t);
  await show(
    { type: "table", key: "k", y: ["a.b"] },
    [10, 9, "9", 10].map((k, b) => ({ k, a: { b }, other: 0 })),
  );
  assert.deepEqual(await texts("th, td"), ["k", "a.b", "9", "2", "9", "1", "10", "3"]);
  await send([{ k: 1 }], { from: "stranger", number: 1 });
  await send([{ k: 2 }], { to: "0/out", number: 1 });
  assert.equal((await texts("tbody tr")).length, 3, "it heard a stranger, or another run");

  await send([{ k: 3 }]); // which is not the next
  assert.deepEqual([(await texts(".stale tbody tr")).length], [3]);
  await page.waitForFunction(() => mesh.sent.at(-1).body.restarts.get("out") === 1);
  assert.deepEqual(await page.evaluate(() => mesh.sent.at(-1).to), { peer: "daemon", actor: "views" });
  await send([{ k: 4 }], { number: 1, partial: true });
  assert.deepEqual(await texts("td.key"), ["4"]);
  assert.match((await texts(".remark"))[0], /keys that changed last/);

  await show({ type: "table", depth: 2, kept: false }, [1]);
  await page.getByRole("button", { name: "Pause" }).click();
  await send(["{not json"], { number: 0, skipped: 1200 });
  await send([2, 3], { number: 0 });
  assert.deepEqual(await texts("td"), ["1"]);
  await page.getByRole("button", { name: "Resume" }).click();
  await page.getByText("1,201 skipped").waitFor();
  await page.getByRole("cell", { name: "3" }).waitFor();
  assert.deepEqual(await texts("td"), ["3", "2"]);

  await page.evaluate(() => mesh.show([], { incarnation: "", trouble: "demo is not running." }));
  await page.clock.install();
  await page.clock.fastForward(60_000);
  await page.evaluate(() => mesh.sample(["4"], { to: "2/out" }));
  await page.getByText("Not live").waitFor();
  assert.deepEqual(await texts("#trouble, td"), ["demo is not running.", "3", "2"], "a source's lease did not end");
});

test("a table's values are right and readable, on a phone too", async (t) => {
  const { page, show, texts } = await watch(t, { viewport: { width: 360, height: 720 } });
  const row = { total: 1234724, sum: 0.1 + 0.2, mean: 200 / 3, time: 1.7e12, user_id: 123456, [markup]: markup };
  await show({ type: "table" }, [row]);
  assert.deepEqual(await texts("td"), ["1,234,724", "0.3", "66.67", "14 Nov 2023, 22:13:20", "123456", markup]);
  const cut = (cells) =>
    cells.filter((td) => td.getBoundingClientRect().right > 360 || td.scrollWidth > td.clientWidth);
  assert.deepEqual(await page.locator("td").evaluateAll(cut), []);
  assert.deepEqual(await texts("#view img, #view b"), []);

  await show({ type: "table" }, ['{"id":9007199254740993,"in":{"ids":[-18446744073709551617]}}']);
  assert.deepEqual(await texts("td"), ["9007199254740993", '{"ids":[-18446744073709551617]}']);
  await show(
    { type: "table", depth: 50 },
    range(500, (i) => ({ id: i, [`field${i}`]: "x" })),
  );
  assert.deepEqual([(await texts("th")).length, (await texts("td"))[0]], [24, "499"]);

  const numbers = [-1234567.891, 46.123456, 1e-9, 0.00012345678, 1e21, 1234724 + 1 / 3, Math.fround(21.3)];
  assert.deepEqual(await page.evaluate((all) => all.map((n) => subject.formatNumber(n)), numbers), [
    "-1,234,567.891",
    "46.123456",
    "1e-9",
    "0.0001235",
    "1e+21",
    "1,234,724.3",
    "21.30",
  ]);
});

test("a wall is filled, pages through its rows, and stays on", async (t) => {
  const { page, show, texts } = await watch(t, { viewport: { width: 1920, height: 1080 } });
  await show(
    { type: "table", key: "k" },
    range(40, (k) => ({ k, state: "locked" })),
  );
  const table = await page.locator("table").evaluate((table) => ({
    bottom: table.getBoundingClientRect().bottom,
    size: Number.parseFloat(getComputedStyle(table).fontSize),
  }));
  assert.ok(table.bottom > 950 && table.bottom < 1080 && table.size >= 22, JSON.stringify(table));
  assert.equal(await page.evaluate(() => locks), 1);

  const seen = new Set();
  await page.clock.install();
  for (let pages = 0; pages < 20 && seen.size < 40; pages++) {
    await page.clock.pauseAt(await page.evaluate(() => Date.now() + 60_000));
    await page.clock.runFor(100);
    for (const key of await texts("td.key")) seen.add(key);
    await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  }
  assert.equal(seen.size, 40);
  assert.match((await texts(".range"))[0], /^\d+–\d+ of 40$/);
});

test("a line has a series for each number and key, in order and broken at gaps", async (t) => {
  const { page, show, send, texts } = await watch(t);
  const records = range(40, (i) => ({ peer: i % 2 ? markup : "a", total: 1234686 + i, time: 1.7e12, note: "text" }));
  await show({ type: "line", key: "peer", keys: 12, depth: 600 }, records);
  assert.deepEqual(await texts(".legend button > *"), [markup, "1,234,725", "a", "1,234,724"]);

  const picture = () => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
  const before = await picture();
  await page.locator(".legend button").last().press("Space");
  assert.deepEqual(await texts("[aria-pressed=false] span"), ["a"]);
  assert.notEqual(await picture(), before);
  await send(range(100, (i) => ({ peer: i, x: 1e300 * i, y: 0 })));
  assert.equal((await texts(".legend button")).length, 12);
  assert.match((await texts(".remark"))[0], /Only 12 series/);

  const chart = (...values) =>
    page.evaluate((values) => {
      const rows = values.map((at) => ({ fields: { at, y: 1 }, time: 0 }));
      const { timed, series } = subject.chartOf({ x: "at", y: ["y"], key: "" }, [{ rows }]);
      return [timed, ...series[0].points.map(([x, y]) => (y === null ? "gap" : x))];
    }, values);
  assert.deepEqual(await chart(3, "no", null, 1), [false, 1, 3]);
  assert.deepEqual(await chart("2024-01-01T00:00:01Z", 1704067200000), [true, 1704067200000, 1704067201000]);
  assert.deepEqual(await chart(0, 5, 10, 16, 50, 55), [false, 0, 5, 10, 16, "gap", 50, 55]);
  const aligned = await page.evaluate(() => {
    const broken = [
      [0, 7],
      [4, null],
      [8, 7],
    ];
    return subject
      .align([
        broken,
        [
          [2, 5],
          [6, 5],
        ],
      ])
      .map((column) => column.map(String).join(" "));
  });
  assert.deepEqual(aligned.slice(0, 2), ["0 2 4 6 8", "7 null null null 7"], "another line's points bridge the gap");
});

test("stats, gauges, bars, maps and pictures show their records, and load nothing from elsewhere", async (t) => {
  const { page, show, texts } = await watch(t);
  const rooms = [
    { room: "hall", t: 5 },
    { room: markup, t: 20.5 },
    { room: "hall", t: -10 },
  ];
  await show({ type: "stat", key: "room", unit: "°C" }, rooms);
  assert.deepEqual(await texts(".label, .figure"), [markup, "20.5°C", "hall", "-10.0°C"]);
  await show({ type: "stat" }, [{ door: "open" }]);
  assert.deepEqual(await texts(".label, .figure"), ["door", "open"]);

  await show({ type: "gauge", key: "room", min: 0, max: 41 }, rooms);
  const dial = (all) =>
    all.map((e) => [e.className, Number.parseFloat(e.querySelector(".level").style.strokeDasharray)]);
  assert.deepEqual(await page.locator(".dial").evaluateAll(dial), [
    ["dial", 50],
    ["dial beyond", 0],
  ]);

  await show({ type: "bar", key: "k" }, [
    { k: "a", n: -1 },
    { k: "b", n: 3 },
  ]);
  const bar = (all) =>
    all.map((li) => `${li.textContent} ${li.querySelector("i").style.left} ${li.querySelector("i").style.width}`);
  assert.deepEqual(await page.locator(".bar-chart li").evaluateAll(bar), ["b3 25% 75%", "a-1 0% 25%"]);

  // Fiji lies across the date line from Samoa, to the south-west.
  const islands = [{ k: "Fiji", lat: -17.8, lon: 178 }, { k: "Samoa", lat: -13.6, lon: -172.4 }, { k: "lost" }];
  await show({ type: "map", key: "k" }, islands);
  await page.locator(".land[d]").waitFor();
  const ashore = (items) =>
    items.map((li) => {
      const [x, y] = li.style.translate.split(" ").map(Number.parseFloat);
      return { x, y, ashore: document.querySelector(".land").isPointInFill(new DOMPoint(x, y)) };
    });
  const [fiji, samoa] = await page.locator(".markers li").evaluateAll(ashore);
  assert.ok(fiji.ashore && samoa.ashore && fiji.x < samoa.x && fiji.y > samoa.y, JSON.stringify([fiji, samoa]));
  assert.match((await texts(".remark"))[0], /no position/);

  const png = await page.evaluate(() => document.createElement("canvas").toDataURL());
  const svg = `data:image/svg+xml;base64,${btoa('<svg xmlns="http://www.w3.org/2000/svg"/>')}`;
  const images = [png, `${origin}/image`, svg, `/image?${png}`, 7];
  await show(
    { type: "image", key: "peer" },
    images.map((image, i) => ({ image, peer: markup + i })),
  );
  assert.deepEqual(await texts("figcaption"), [`${markup}0`]);
  await page.waitForFunction(() => document.querySelector("figure img").naturalWidth === 300);
  assert.match((await texts(".remark"))[0], /must be a data: URL/);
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
