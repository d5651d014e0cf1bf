// The parsers of the tab's networking, which need no browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { bundle } from "../bundle.mjs";

async function load(entry) {
  const { outputFiles } = await bundle({ entryPoints: [entry], write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
const { Deframer, frame } = await load("src/net/frames.ts");
const { BadInvite, parseInvite } = await load("src/net/invite.ts");

const seed = Number(process.env.SEED ?? 1);
let state = seed;
function below(n) {
  state = (state * 48271) % 0x7fffffff;
  return state % n;
}

test(`frames survive any chunking (SEED=${seed})`, () => {
  const sizes = [0, 1, 127, 128, 16383, 16384, 300_000];
  for (let round = 0; round < 100; round++) {
    const body = () => new Uint8Array(sizes[below(sizes.length)]).map((_, i) => i * round);
    const bodies = Array.from({ length: 1 + below(4) }, body);
    const got = [];
    const frames = new Deframer(300_000, (bytes) => got.push(bytes));
    for (let rest = frame(...bodies); rest.length > 0; ) {
      const cut = below(2 ** below(18));
      frames.push(rest.subarray(0, cut));
      rest = rest.subarray(cut);
    }
    assert.deepEqual(got, bodies);
    assert.equal(frames.held, 0);
  }
});

test("a frame over the limit is refused before its bytes come", () => {
  for (const start of [[101], [0xff, 0xff, 0xff, 0xff, 0x0f], Array(6).fill(0x80)]) {
    assert.throws(() => new Deframer(100, assert.fail).push(Uint8Array.from(start)), /longer than 100 bytes/);
  }
});

// Made by a daemon of a mesh that no longer exists.
const forTabs =
  "wls1ChDkzaTwvMW-JTdmcOEk5FUYEgsIARCap7PtqjQgARoQ0rwLZ20vzdgN0YsEVp20sSJAwVwSV5lh0gmus9fD6FFASk7zQGquLXoVytSodO4yejwK4qPmKEFECIErkQH_Q7RLujd53WkEuDaBs7SAGcGaCSoiCiCrBWTsdkZmWIEJ_TU1Hte_GdqUei89X-rUPF7E1wHEKT5G0ZY";
const forHosts =
  "wls1ChDkzaTwvMW-JTdmcOEk5FUYEgkIAhCt_I7vqjQaEEsqryaLqikqOL68rTS3OJYiQNlNOLTUUpw_zTvEnpZ_ya9XLNTMgxLkOizVvOkC8-Cj1lxahrfZvhaD7j0tlZPaM05mHrwCwq8RGTSTCPveBAwqLAogqwVk7HZGZliBCf01NR7XvxnalHovPV_q1DxexNcBxCkSCAR_AAABBrRtnmeu7w";

test("an invite is read as a daemon wrote it", () => {
  assert.equal(parseInvite(` ${forTabs.slice(0, 50)}\n${forTabs.slice(50)}`).mesh, "e4cda4f0bcc5be25376670e124e45518");
  assert.throws(() => parseInvite(forHosts), /is for a daemon/);
  assert.throws(() => parseInvite("wls2abc"), /newer/);
});

test(`a damaged invite is a BadInvite (SEED=${seed})`, () => {
  for (let round = 0; round < 500; round++) {
    const at = below(forTabs.length - 1); // the last letter has bits to spare
    const letter = String.fromCharCode(33 + below(200));
    assert.throws(() => parseInvite(forTabs.slice(0, at)), BadInvite);
    if (letter === forTabs[at] || "+/".includes(letter)) continue;
    assert.throws(() => parseInvite(forTabs.slice(0, at) + letter + forTabs.slice(at + 1)), BadInvite);
  }
});
