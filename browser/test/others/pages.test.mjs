// The conformance cases and the views, in Firefox and WebKit. `make test-browsers` runs this.

import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { networkInterfaces, tmpdir } from "node:os";
import { extname, join } from "node:path";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import { build } from "../../build.mjs";
import { bundle } from "../../bundle.mjs";
import { cases, expectCase, headers } from "../conformance.mjs";
import { launch, names } from "./launch.mjs";

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "these browsers run only in a network namespace");

const types = { ".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css" };
const files = await build();
const { outputFiles } = await bundle({ entryPoints: ["test/others/page.mjs"], write: false });
files.set("main.js", outputFiles[0].text);

/** Opens page.mjs, and returns a function that has it do one thing at a time. */
async function open(t, name) {
  const polls = new EventEmitter();
  const server = createServer(async (request, response) => {
    if (request.url === "/next") return polls.emit("poll", await json(request), response);
    const file = request.url.slice(1);
    response.writeHead(files.has(file) ? 200 : 404, {
      "content-type": types[extname(file)] ?? "text/plain",
      ...headers,
    });
    response.end(files.get(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const folder = await mkdtemp(join(tmpdir(), "wlsp2p-"));
  const first = once(polls, "poll");
  const browser = await launch(name, `http://127.0.0.1:${server.address().port}/index.html`, folder);
  t.after(async () => {
    await browser.close();
    server.close().closeAllConnections();
    await rm(folder, { recursive: true, maxRetries: 5 });
  });
  let [, waiting] = await Promise.race([first, browser.ended]);
  return async (verb, argument) => {
    waiting.end(JSON.stringify([verb, argument]));
    const [{ result, error }, next] = await Promise.race([once(polls, "poll"), browser.ended]);
    waiting = next;
    assert.ifError(error);
    return result;
  };
}

/** WebKit's stack traces have no positions for code that came by eval, so its errors name the exported function. */
function withoutPositions(c) {
  const vague = (line) => line.replace(/ at op\.ts:\d+:…/, "").replace(/op\.ts:\d+:/, "op.ts:…:");
  return { ...c, failure: c.failure && vague(c.failure), out: c.out?.map(vague), logs: c.logs?.map(vague) };
}

for (const name of names) {
  test(name, { timeout: 900_000 }, async (t) => {
    const ask = await open(t, name);
    for (const c of name === "webkit" ? cases().map(withoutPositions) : cases())
      await t.test(c.title, async () => expectCase(await ask("runCase", c), c));

    await t.test("views are drawn", async () => {
      const selectors = { line: ".legend b", table: ".number", stat: ".value", gauge: ".value", bar: "b", map: "li" };
      const drawn = await ask("draw", { selectors, records: ['{"k":"here","lat":46.5,"lon":9}'] });
      const figure = ["46.5"];
      assert.deepEqual(drawn, {
        line: figure,
        table: ["lat", "46.50000"],
        stat: figure,
        gauge: figure,
        bar: figure,
        map: ["here"],
        thrown: [],
      });
    });
  });
}
