// The console's pure parts. testnet/console_test.go drives the whole of it.

import assert from "node:assert/strict";
import { test } from "node:test";
import { parse, stringify } from "yaml";
import { bundle } from "../bundle.mjs";

async function load(path) {
  const { outputFiles } = await bundle({ entryPoints: [`src/console/${path}`], write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
const { addEdge, addOperator } = await load("edit/insert.ts");
const { History, maxPoints } = await load("history.ts");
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

const running = (n) => ({
  state: "running",
  order: ["a", "b"],
  operators: {
    a: { kind: "source", in: 0, out: n, instances: [{ peer: "p", in: 0 }] },
    b: { kind: "sink", from: ["a"], in: n / 2, out: 0, instances: [{ peer: "p", in: n / 2 }] },
  },
});

test("two hours leave no more history than a quarter of one", () => {
  const history = new History();
  for (let second = 0; second < 7200; second++) history.add(second * 1000, running(second * 1e6));
  assert.equal(history.points.length, maxPoints);
  assert.deepEqual([history.points.at(-1).in, history.points.at(-1).out, history.flowOn("b", "p")], [1e6, 5e5, 5e5]);
});

test("a count that begins anew is no rate, and an absence is one gap", () => {
  const history = new History();
  for (const [second, n] of [100, 110, 0, 10].entries()) history.add(second * 1000, running(n));
  history.interrupt(4000);
  history.interrupt(5000);
  assert.deepEqual(
    history.points.map((point) => point.in),
    [null, 10, 10, 10, null],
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
