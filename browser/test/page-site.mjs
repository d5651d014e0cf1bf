// Serves the page as it is built, from loopback, to a Chromium with a fake camera.

import { once } from "node:events";
import { createServer } from "node:http";
import { extname } from "node:path";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { build } from "../build.mjs";
import { bundle } from "../bundle.mjs";
import { launchOptions } from "../launch.mjs";

const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

const [files, subject, browser] = await Promise.all([
  build(),
  bundle({ entryPoints: ["test/page-subject.mjs"], format: "iife", globalName: "subject", write: false }),
  chromium.launch(launchOptions(["--use-fake-device-for-media-stream"])),
]);
files.set("subject.js", subject.outputFiles[0].text);
files.set(
  "subject.html",
  `<!doctype html><meta charset="utf-8"><link rel="icon" href="icon.svg"><link rel="stylesheet" href="page.css">
  <link rel="stylesheet" href="view.css"><meta name="viewport" content="width=device-width">
  ${files.get("index.html").match(/<header>.*<\/footer>/s)}<script src="subject.js"></script>`,
);

/** The paths that were asked for, and are none of the page's. */
export const strays = [];

const server = createServer((request, response) => {
  const name = request.url.slice(1).split("?")[0] || "index.html";
  if (!files.has(name)) strays.push(request.url);
  response.writeHead(files.has(name) ? 200 : 404, { "content-type": types[extname(name)] ?? "text/plain" });
  response.end(files.get(name));
});
await once(server.listen(0, "127.0.0.1"), "listening");
after(async () => {
  await browser.close();
  server.close();
});

export const origin = `http://127.0.0.1:${server.address().port}`;

/** Opens a path for one test, which fails if the page throws. By default `window.subject` is page-subject.mjs. */
export async function visit(t, path = "/subject.html", options = {}) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const thrown = [];
  page.on("pageerror", (error) => thrown.push(error));
  t.after(async () => {
    await context.close();
    if (thrown.length > 0) throw thrown[0];
  });
  await page.goto(origin + path);
  return page;
}
