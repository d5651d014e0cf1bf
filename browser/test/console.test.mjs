// The console's pure parts. testnet/console_test.go drives the whole of it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { bundle } from "../bundle.mjs";

async function load(path) {
  const { outputFiles } = await bundle({ entryPoints: [`src/console/${path}`], write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
const { addEdge, addOperator, setVariable, variables } = await load("edit/insert.ts");
const { draftOf, textsOf, withFiles, withTexts } = await load("edit/draft.ts");
const { settingsOf } = await load("edit/keys.ts");
const { stepsOf } = await load("edit/samples.ts");
const { merge } = await load("diff.ts");
const { maxRecent, Rates } = await load("rates.ts");
const { extend } = await load("topology/series.ts");
const { routeWires } = await load("mesh/wires.ts");

const topology = {
  name: "t",
  operators: { a: { script: "a.js" }, b: { from: "a", code: "x\n" }, c: { from: ["a", "b"], code: "y\n\n" } },
  guarantee: "exactly-once",
};
const commented = `# top
operators:
    a: {script: a.js}   # first

    b:
        from: 'a'  # one
        code: |
            x
    c:
        from:
        - a  # first
        - b  # last
        # below
        code: y  # end

# bottom
name: t`;
const layouts = {
  commented,
  windows: commented.replaceAll("\n", "\r\n"),
  block: stringify(topology),
  flow: stringify(topology, { collectionStyle: "flow" }),
  json: JSON.stringify(topology, null, "\t"),
  "JSON on one line": JSON.stringify(topology),
};

/** Whether all of `before` is in `after`, in order. */
function onlyInserts(before, after) {
  let i = 0;
  for (const character of after) if (character === before[i]) i++;
  return i === before.length;
}

for (const [name, text] of Object.entries(layouts)) {
  test(`operators and edges are only inserted: ${name}`, () => {
    const want = parse(text);
    want.operators.null = { query: "STREAM *\nFROM a\n" };
    want.operators.b.from = ["a", "null"];
    want.operators.c.from.push("null");
    const edited = addEdge(addEdge(addOperator(text, "null", want.operators.null), "null", "b"), "null", "c");
    assert.deepEqual(/^json/i.test(name) ? JSON.parse(edited) : parse(edited), want);
    assert.ok(onlyInserts(text, edited), edited);
    assert.equal(/[^\r]\n/.test(edited), /[^\r]\n/.test(text));
  });
}

test("what cannot be inserted is refused", () => {
  assert.throws(() => addOperator(commented, "b", {}), /named b already/);
  assert.throws(() => addOperator("operators: [", "b", {}), /mend/);
  assert.throws(() => addEdge(commented, "a", "c"), /reads a already/);
  assert.throws(() => addEdge("operators: {a: {from: &x [p]}, b: {from: *x}}", "a", "b"), /change it in the text/);
});

test("a variable is set in place, whatever is typed", () => {
  const text = `vars: {broker: "mqtt://a", port: 1883}  # staging\n${commented}`;
  for (const value of ["8883", "", "null", "a, b: [c] #d", 'say "hi"', "mqtts://b:1/"]) {
    const edited = setVariable(text, "port", value);
    assert.deepEqual(
      variables(edited).map((v) => v.value),
      ["mqtt://a", value],
    );
    assert.ok(edited.endsWith(`}  # staging\n${commented}`), edited);
  }
});

test("a form gives each key its type, and leaves out those that are empty", () => {
  const types = {
    url: "text",
    topic: "texts",
    one: "texts",
    qos: "integer",
    port: "integer",
    retain: "boolean",
    tls: "yaml",
    id: "text",
    password: "secret",
  };
  const connector = { type: "mqtt", keys: Object.entries(types).map(([name, type]) => ({ name, type })) };
  const typed = {
    url: " mqtt://a ",
    topic: "a/#, b/{x,y},",
    one: "007",
    qos: "1",
    port: "many",
    retain: "false",
    tls: "ca: ca.pem",
    id: " ",
    password: " x",
  };
  assert.deepEqual(settingsOf(connector, typed), {
    type: "mqtt",
    url: "mqtt://a",
    topic: ["a/#", "b/{x,y}"],
    one: "007",
    qos: 1,
    port: "many",
    retain: false,
    tls: { ca: "ca.pem" },
    password: " x",
  });
  assert.throws(() => settingsOf(connector, { tls: "{ca" }), /`tls` is not YAML/);
});

test("sample records may be pasted as lines or as one document", () => {
  const want = [{ record: { t: 1 } }, { record: { t: 2 } }];
  for (const text of ['{"t":1}\r\n\r\n {"t": 2}\n', '[\n{"t":1},\n{"t":2}\n]', '{"t":1},\n{"t":2},'])
    assert.deepEqual(stepsOf("in", text), want);
  assert.deepEqual(stepsOf("in", 's/a {"t": 1}\nwait 10m'), [{ topic: "s/a", record: { t: 1 } }, { wait: "10m" }]);
  assert.throws(() => stepsOf("in", '{"t":1}\n{t: 2}'), /line 2 of the records of in/);
});

test("edits of different lines merge, and no line of either is lost", () => {
  let seed = Number(process.env.SEED ?? 1) || 1;
  const random = (n) => {
    seed = (seed * 48271) % 2147483647;
    return seed % n;
  };
  for (let round = 0; round < 500; round++) {
    const base = Array.from({ length: 1 + random(12) }, (_, i) => `line ${i}`);
    const edit = (who) => base.map((line, i) => [[], [`${who} ${i}`], [line, `${who} ${i}`]][random(9)] ?? [line]);
    const [mine, theirs] = [edit("mine"), edit("theirs")];
    const text = (lines) => ["top", ...lines.flat(), ""].join("\n");
    const merged = merge(text(base), text(mine), text(theirs));
    for (const line of [mine, theirs].flat(2)) assert.ok(base.includes(line) || merged.includes(`${line}\n`), merged);
    assert.equal(merge(text(base), text(mine), text(mine)), text(mine));

    const cut = random(base.length);
    const [head, tail] = [mine.slice(0, cut), theirs.slice(cut + 1)];
    const apart = merge(text(base), text([...head, ...base.slice(cut)]), text([...base.slice(0, cut + 1), ...tail]));
    assert.equal(apart, text([...head, base[cut], ...tail]));
  }
  assert.equal(merge("a\nb\nc", "a\nx\nc", "a\ny\nc"), "a\n<<<<<<< yours\nx\n=======\ny\n>>>>>>> deployed\nc");
});

test("opened files join a draft, and replace no edit", async () => {
  const example = {
    revision: "",
    main: "topology.yaml",
    files: { "topology.yaml": "operators: {}", "a.js": "a" },
    packages: [],
  };
  const begun = withTexts(draftOf(example), { "a.js": "my work" });
  const yaml = "operators: {in: {source: {type: file, path: ./data/in.csv}}, a: {script: a.js}}";
  const files = [
    new File([Buffer.from(`\ufeff${yaml}`, "utf16le")], "shop.yaml"),
    new File(["from disk"], "a.js"),
    new File(["n\n1\n"], "in.csv"),
  ];
  const { draft, aside } = await withFiles(begun, files);
  assert.deepEqual(textsOf(draft), { "shop.yaml": yaml, "a.js": "from disk", "a.before.js": "my work" });
  assert.deepEqual([draft.main, aside, Object.keys(draft.uploads)], ["shop.yaml", ["a.before.js"], ["data/in.csv"]]);
  await assert.rejects(withFiles(draft, [new File([Buffer.from("// é", "latin1")], "b.js")]), /b.js is not in UTF-8/);
  await assert.rejects(
    withFiles(draft, [new File([new Uint8Array(32 << 20)], "big.csv")]),
    /with big.csv .* over 32 MB/,
  );
});

const running = (n, instances = [{ id: 2, peer: "p", in: n / 2 }]) => ({
  state: "running",
  order: ["a", "b"],
  operators: {
    a: { kind: "source", in: n, out: n, instances: [{ id: 1, peer: "p", in: n }] },
    b: { kind: "sink", from: ["a"], in: n / 2, out: 0, instances },
  },
});

test("two hours leave no more rates than a minute", () => {
  const rates = new Rates();
  for (let second = 0; second < 7200; second++) rates.add(second * 1000, running(second * 1e6));
  assert.equal(rates.recent.length, maxRecent);
  assert.deepEqual([rates.totals, rates.flowOn("b", "p")], [{ in: 1e6, out: 5e5 }, 5e5]);
});

test("a count that begins anew is no rate, and neither is one that an instance inherits", () => {
  const rates = new Rates();
  for (const [second, n] of [100, 110, 0, 10].entries()) rates.add(second * 1000, running(n));
  assert.deepEqual(rates.recent, [10, 10, 10]);
  rates.add(4000, running(20, [{ id: 3, peer: "p", in: 5000 }]));
  rates.add(4100, running(20, [{ id: 3, peer: "p", in: 5001 }])); // too soon to tell
  assert.equal(rates.flowOn("b", "p"), rates.flow("b"));
  rates.add(5000, running(30, [{ id: 3, peer: "p", in: 5005 }]));
  assert.equal(rates.flowOn("b", "p"), 5);
});

test("a chart keeps an hour, with a gap where nothing ran or was recorded", () => {
  const point = (seconds, running = true) => ({ time: new Date(seconds * 1000).toISOString(), running, in: 1, out: 1 });
  const points = extend(extend([], [point(5), point(3590), point(3595, false)]), [point(3600), point(3620)]);
  assert.deepEqual(
    points.map((p) => [p.at / 1000, p.in]),
    [
      [3590, 1],
      [3595, null],
      [3600, 1],
      [3605, null],
      [3620, 1],
    ],
  );
});

test("no wire crosses a card that it does not end on", () => {
  const ends = new Map();
  for (let i = 0; i < 12; i++) {
    const [left, top] = [(i % 4) * 258, Math.floor(i / 4) * 178];
    const chip = { left: left + 12, right: left + 198, top: top + 80, bottom: top + 110 };
    ends.set(String(i), { chip, card: { left, top, right: left + 210, bottom: top + 150 } });
  }
  const streams = [...ends.keys()].flatMap((from) =>
    [...ends.keys()].filter((to) => to !== from).map((to) => ({ from, to })),
  );
  const wires = routeWires(streams, ends, 48);
  assert.equal(wires.length, streams.length);
  for (const { from, to, path } of wires) {
    const spots = [...path.matchAll(/(-?[\d.]+) (-?[\d.]+)/g)].map(([, x, y]) => [Number(x), Number(y)]);
    for (const [i, [x, y]] of spots.slice(1).entries()) {
      const [x0, y0] = spots[i];
      for (const [id, { card }] of ends) {
        const crosses =
          Math.max(x, x0) > card.left &&
          Math.min(x, x0) < card.right &&
          Math.max(y, y0) > card.top &&
          Math.min(y, y0) < card.bottom;
        assert.ok(!crosses || id === from || id === to, `${from} to ${to} crosses ${id}`);
      }
    }
  }
});
