// The tab's host, between a fake mail service and a fake engine.

import assert from "node:assert/strict";
import { test } from "node:test";
import { open } from "./chromium.mjs";

const { page } = await open("test/lanes-rig.mjs");

test("a sensor feeds a script in memory, and the script's output leaves the tab", async () => {
  const seen = await page.evaluate(async () => {
    const rig = new subject.Rig();
    rig.assign();
    const batch = await rig.next("Batch");
    const running = rig.host.running();
    rig.assign({ round: 2, revision: 2, workers: 5 });
    rig.host.close();
    const records = subject.unpack(batch.body.records).map(({ data }) => new TextDecoder().decode(data));
    return { to: batch.to, records, running, workers: rig.config.workers, open: rig.open, commits: rig.all("Commit") };
  });
  assert.deepEqual(seen, {
    to: { peer: "daemon", actor: "instance/x/3" },
    records: ["1"],
    running: [
      { topology: "t", operator: "in", standby: false, workers: 1, records: 1 },
      { topology: "t", operator: "map", standby: false, workers: 2, records: 1 },
    ],
    workers: 5,
    open: 0,
    commits: [],
  });
});

test("only the latest TabAssign counts, and no instance starts twice", async () => {
  const counts = await page.evaluate(() => {
    const rig = new subject.Rig();
    const none = { instances: [] };
    const counts = {};
    const after = (name, event) => {
      event();
      counts[name] = rig.host.running().length;
    };
    after("another run's", () => rig.assign({ startedMs: 6 }));
    after("this run's", () => rig.assign({ term: 2, round: 5, revision: 2 }));
    after("an earlier round", () => rig.assign({ ...none, term: 2, round: 4 }));
    after("an earlier term", () => rig.assign({ ...none, term: 1, round: 9 }));
    after("an earlier life", () => rig.assign({ ...none, term: 9, life: 0, incarnation: "w" }));
    after("an overtaken Dismiss", () => rig.dismiss({ term: 2, revision: 1 }));
    after("a Dismiss", () => rig.dismiss({ term: 2, revision: 2 }));
    after("a repeat", () => rig.assign({ term: 2, round: 5, revision: 2 }));
    after("a later life", () => rig.assign({ life: 2, incarnation: "y" }));
    after("a later era", () => rig.assign({ ...none, life: 2, incarnation: "y", era: 1, term: 0 }));
    after("another topology", () => rig.assign({ name: "u", incarnation: "z" }));
    after("the end of the run", () => rig.endRun());
    return counts;
  });
  assert.deepEqual(Object.values(counts), [0, 2, 2, 2, 2, 2, 0, 0, 2, 0, 2, 0], JSON.stringify(counts));
});

test("letters drive what is overdue while timers stand still", async () => {
  const seen = await page.evaluate(() => {
    const real = { setTimeout, now: Date.now };
    window.setTimeout = () => 0;
    const rig = new subject.Rig({ answers: false });
    rig.assign();
    const counts = () => [rig.all("Load").length, rig.all("Hosting").length];
    const before = counts();
    Date.now = () => real.now() + 3000;
    rig.deliver("nobody", "Ack", {});
    window.setTimeout = real.setTimeout;
    Date.now = real.now;
    rig.host.close();
    return [before, counts(), rig.all("Hosting")[0].body.listing.name];
  });
  assert.deepEqual(seen, [[1, 1], [2, 2], "t"]);
});

test("a request is repeated when nothing else happens", async () => {
  await page.evaluate(async () => {
    const rig = new subject.Rig({ answers: false });
    rig.assign();
    await rig.next("Load");
    rig.host.close();
  });
});

test("a malformed batch is dropped, a rejection is reported, and a bug ends the run", async () => {
  const seen = await page.evaluate(async () => {
    const rig = new subject.Rig();
    rig.assign();
    await rig.next("Batch");
    const batch = (json) => ({ lane: "in/0", sender: 1, from: 7, to: 8, records: rig.records(json, 7) });
    rig.deliver("instance/x/2", "Batch", batch("{oops"), "tab");
    const survived = [rig.jobs, rig.host.running().length];
    rig.broken = true;
    rig.deliver("instance/x/2", "Batch", batch("{}"), "tab");
    const { failure } = (await rig.next("Report", (report) => report.failure)).body;
    rig.assign({ round: 2, revision: 2, stages: [] });
    const { text } = rig.all("Logs")[0].body.lines[0];
    return { survived, failure, text, runs: rig.startedMs - 7, open: rig.open };
  });
  assert.deepEqual(seen, {
    survived: [1, 2],
    failure: "operator map broke",
    text: "the tab starts over, since wlsp2p has a bug: Error: the plan has no stage in",
    runs: 1,
    open: 0,
  });
});
