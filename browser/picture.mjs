// Makes the README's picture, docs/failover.png, from a real run of bin/wlsp2p on loopback: Chromium joins as a
// phone, the daemon that holds the state is killed, and the output is compared with what awk makes of the input.
// It writes no picture unless the two are the same.

import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { copyFile, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { chromium, devices } from "playwright-core";
import { launchOptions } from "./launch.mjs";

const root = join(import.meta.dirname, "..");
const binary = join(root, "bin/wlsp2p");
const patienceMs = 300_000;

const topology = `
name: late-flights
operators:
  flights:
    source: {type: file, path: flights.csv, rate: 200}
  late:
    from: flights
    browser: only
    code: "export default (flight) => (flight.delay > 15 ? flight : null)"
  count:
    from: late
    key: origin
    place: {deny: [laptop]}
    code: "export default (flight, ctx) => ({ ...flight, n: (ctx.state = (ctx.state ?? 0) + 1) })"
  out:
    from: count
    sink: {type: file, path: late.csv}
`;

const comparison = [
  `awk -F, 'NR > 1 && $2 > 15 {print $0 "," ++n[$4]}' flights.csv | sort > expected`,
  "tail -n +2 late.csv | sort > got",
  "wc -l < got",
  "cmp expected got && echo same",
];

const cwd = await mkdtemp(join(tmpdir(), "wlsp2p-picture-"));
const env = { ...process.env, WLSP2P_DIR: "laptop", WLSP2P_URL: "" };
const run = async (file, ...args) => (await promisify(execFile)(file, args, { cwd, env })).stdout.trim();
const wlsp2p = (...args) => run(binary, ...args);
const status = async () => JSON.parse(await wlsp2p("status", "late-flights", "--json"));
const daemons = new Map();

/** Asks until the answer is neither false nor an error, and returns it. */
async function until(what, ask) {
  console.error(`Waiting until ${what}.`);
  let cause;
  for (const end = Date.now() + patienceMs; Date.now() < end; await sleep(500)) {
    try {
      const answer = await ask();
      if (answer) return answer;
    } catch (error) {
      cause = error;
    }
  }
  throw new Error(`gave up waiting until ${what}`, { cause });
}

/** Starts a daemon. It is told that the machine is idle, so that other programs do not sway the placement. */
async function startDaemon(name, ...invite) {
  const flags = ["--quiet", "--name", name, "--dir", name, "--listen", "127.0.0.1", "--load-file", "load"];
  daemons.set(name, spawn(binary, ["join", ...flags, ...invite], { cwd, env, stdio: "ignore" }));
  await until(`${name} runs`, () => wlsp2p("peers", "--dir", name));
}

/** Waits until the console shows records flowing through an operator on a peer that is not `but`, and names that peer. */
function hostOf(page, operator, but) {
  return until(`${operator} flows elsewhere than on ${but}`, async () => {
    const chip = page.locator(".chip", { hasText: new RegExp(`^${operator}[1-9]\\d+/s`) });
    const peer = await page.locator(".peer", { has: chip }).getAttribute("data-peer", { timeout: 1000 });
    return peer !== but && peer;
  });
}

async function play(browser) {
  await copyFile(join(root, "examples/late-flights/flights.csv"), join(cwd, "flights.csv"));
  await writeFile(join(cwd, "topology.yaml"), topology);
  await writeFile(join(cwd, "load"), "0");
  await startDaemon("laptop");
  for (const name of ["nas", "pi"]) await startDaemon(name, await wlsp2p("invite"));

  const board = await browser.newPage({ viewport: { width: 390, height: 1400 }, deviceScaleFactor: 2 });
  const phone = await browser.newPage({ ...devices["Pixel 7"], viewport: { width: 360, height: 416 } });
  await board.goto(await wlsp2p("console", "--no-open"));
  await wlsp2p("deploy", "topology.yaml");
  await phone.goto((await wlsp2p("invite", "--url")).replace("#", "?name=phone#"));
  await until("the phone has had 2,000 records", async () => {
    return Number((await phone.textContent("#total")).replace(/\D/g, "")) >= 2000;
  });
  const victim = await hostOf(board, "count", "laptop");
  const joined = await phone.screenshot();
  const before = await board.locator("#board").screenshot();

  daemons.get(victim).kill("SIGKILL");
  await board.locator(`.peer.gone[data-peer=${victim}]`).waitFor();
  const heir = await hostOf(board, "count", victim);
  const after = await board.locator("#board").screenshot();

  await until("the topology has finished", async () => (await status()).state === "finished");
  const session = [];
  for (const command of comparison) session.push([command, await run("sh", "-c", command)]);
  return { joined, before, after, victim, heir, session };
}

async function compose(browser, { joined, before, after, victim, heir, session }) {
  const font = await readFile(
    join(root, "node_modules/@fontsource-variable/inter/files/inter-latin-wght-normal.woff2"),
  );
  const image = (png, kind = "") => `<img class="${kind}" src="data:image/png;base64,${png.toString("base64")}">`;
  const panel = (n, caption, body) => `<figure><figcaption><b>${n}</b><p>${caption}</p></figcaption>${body}</figure>`;
  const text = (raw) => raw.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  const lines = session.map(([command, output]) => `$ ${text(command)}\n${output && `<b>${text(output)}</b>\n`}`);
  const page = await browser.newPage({ viewport: { width: 880, height: 100 }, deviceScaleFactor: 2 });
  await page.setContent(`<!doctype html><style>
    @font-face { font-family: Inter; font-weight: 100 900; src: url(data:font/woff2;base64,${font.toString("base64")}) }
    * { margin: 0; box-sizing: border-box }
    body { display: grid; grid-template-columns: 300px 250px 250px; gap: 24px; padding: 16px;
      background: #f4f6f7; color: #16222a; font: 500 15px/20px Inter }
    div figure + figure { margin-top: 18px }
    figcaption { display: flex; gap: 8px; margin-bottom: 10px }
    figcaption b { flex: 0 0 20px; height: 20px; border-radius: 50%; background: #0b7a75; color: white;
      font-size: 13px; text-align: center }
    img { display: block; width: 100% }
    .phone { width: 250px; margin: auto; border: 7px solid #16222a; border-radius: 26px }
    pre { padding: 10px 12px; border-radius: 10px; background: #16222a; color: #dfe7ea; font: 13px/18px monospace;
      white-space: pre-wrap; text-indent: 2ch hanging each-line }
    pre b { color: #6fe3a5 }
    </style>
    <div>
      ${panel(1, "A phone (here an emulated one) opens the link, and gets work.", image(joined, "phone"))}
      ${panel(4, "At the end, no record is lost or doubled, and each count is right.", `<pre>${lines.join("")}</pre>`)}
    </div>
    ${panel(2, `The phone filters flights, and <i>${victim}</i> counts them by airport.`, image(before))}
    ${panel(3, `<i>${victim}</i> is killed by SIGKILL, and <i>${heir}</i> goes on with its counts.`, image(after))}`);
  await page.evaluate(() => document.fonts.ready);
  await page.screenshot({ path: join(root, "docs/failover.png"), fullPage: true });
}

const browser = await chromium.launch(launchOptions());
try {
  await compose(browser, await play(browser));
} finally {
  await browser.close();
  await Promise.all([...daemons.values()].map((daemon) => daemon.kill("SIGKILL") && once(daemon, "exit")));
  await rm(cwd, { recursive: true });
}
