// Runs parts of the browser peer in real Chromium, on a page served from loopback.

import { once } from "node:events";
import { createServer } from "node:http";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { bundle } from "../bundle.mjs";
import { launchOptions } from "../launch.mjs";

/**
 * Opens a page whose `window.subject` holds the exports of a module, given by its path from browser/.
 * The page closes when the test file ends. `requests` lists the paths that its server was asked for.
 */
export async function open(entry, headers = {}) {
  const { outputFiles } = await bundle({ entryPoints: [entry], format: "iife", globalName: "subject", write: false });
  const requests = [];
  const server = createServer((request, response) => {
    requests.push(request.url);
    const script = request.url === "/subject.js";
    response.writeHead(200, { "content-type": script ? "text/javascript" : "text/html; charset=utf-8", ...headers });
    response.end(script ? outputFiles[0].text : '<!doctype html><body><script src="/subject.js"></script>');
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const browser = await chromium.launch(launchOptions());
  after(async () => {
    await browser.close();
    server.close();
  });
  const page = await browser.newPage();
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  return { page, requests };
}
