// Drives one Chromium for browser.go. Each line of its input is a request,
// {id, tab, verb, args}, and is answered by a line, {id, result} or {id, error},
// in whatever order they finish. A line {tab, error} is a page's uncaught error.

import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";
import { launchOptions } from "../../../browser/launch.mjs";

const say = (message) => process.stdout.write(`${JSON.stringify(message)}\n`);

// Fewer processes: none for each window's address bar, none kept spare, and none for drawing.
// Pages, sandboxes and the network keep theirs. The list of features replaces Playwright's.
const lighter = [
  "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,HttpsUpgrades,MediaRouter,OptimizationHints,SpareRendererForSitePerProcess",
  "--in-process-gpu",
];
const camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"];
const browser = await chromium.launch({ ...launchOptions([...lighter, ...camera]), timeout: 0 });
const tabs = new Map();

class Tab {
  #page;
  #devtools;
  #frozen = [];
  #moving = false;

  constructor(id) {
    this.id = id;
  }

  /** A context of its own gives the tab its own storage and its own processes. */
  async open(url, { width, height, dark }) {
    const context = await browser.newContext({
      ignoreHTTPSErrors: true,
      viewport: { width, height },
      colorScheme: dark ? "dark" : "light",
      reducedMotion: "reduce", // with no GPU, an animation takes the processor
    });
    context.setDefaultTimeout(0); // the caller has the deadline
    this.#page = await context.newPage();
    this.#page.on("pageerror", (error) => say({ tab: this.id, error: error.stack || String(error) }));
    this.#devtools = await context.newCDPSession(this.#page);
    await this.battery(100, true);
    await this.#page.goto(url, { waitUntil: "commit" });
  }

  /** As a visitor does it: the page hears that it is going. */
  async close() {
    await Promise.all([once(this.#page, "close"), this.#page.close({ runBeforeUnload: true })]);
    await this.#page.context().close();
  }

  async kill() {
    signal(this.#frozen.length > 0 ? this.#frozen : await this.#processes(), "SIGKILL");
  }

  async freeze() {
    this.#frozen = await this.#processes();
    signal(this.#frozen, "SIGSTOP");
  }

  thaw() {
    signal(this.#frozen.splice(0), "SIGCONT");
  }

  async reload() {
    await this.#page.reload({ waitUntil: "commit" });
  }

  click(selector) {
    return this.#page.click(selector);
  }

  /** By keyboard, since an editor keeps a selection of its own. */
  async fill(selector, text) {
    await this.#page.press(selector, "ControlOrMeta+a");
    await this.#page.keyboard.insertText(text);
  }

  select(selector, value) {
    return this.#page.selectOption(selector, value);
  }

  press(selector, key) {
    return this.#page.press(selector, key);
  }

  evaluate(expression) {
    return this.#page.evaluate(expression);
  }

  async battery(percent, charging) {
    const state = { level: percent / 100, charging };
    await this.#page.addInitScript(fakeBattery, state); // for after a reload
    await this.#page.evaluate(fakeBattery, state);
  }

  async move(x, y, z) {
    for (const type of ["accelerometer", "linear-acceleration", "gyroscope"]) {
      if (!this.#moving) await this.#devtools.send("Emulation.setSensorOverrideEnabled", { type, enabled: true });
      const xyz = type === "accelerometer" ? { x, y, z } : { x: 0, y: 0, z: 0 };
      await this.#devtools.send("Emulation.setSensorOverrideReadings", { type, reading: { xyz } });
    }
    this.#moving = true;
  }

  /** The processes of the page and of its sandboxes. Only the head of a trace names them. */
  #processes() {
    return inTurn(async () => {
      const events = [];
      const collect = ({ value }) => events.push(...value);
      this.#devtools.on("Tracing.dataCollected", collect);
      const traceConfig = { includedCategories: ["disabled-by-default-devtools.timeline"], excludedCategories: ["*"] };
      await this.#devtools.send("Tracing.start", { traceConfig });
      await Promise.all([once(this.#devtools, "Tracing.tracingComplete"), this.#devtools.send("Tracing.end")]);
      this.#devtools.off("Tracing.dataCollected", collect);
      const { frames } = events.find((event) => event.name === "TracingStartedInBrowser").args.data;
      return [...new Set(frames.map((frame) => frame.processId).filter(Boolean))];
    });
  }
}

/** A browser makes one trace at a time. */
let turn = Promise.resolve();
function inTurn(job) {
  turn = turn.then(job, job);
  return turn;
}

function signal(pids, name) {
  for (const pid of pids) process.kill(pid, name);
}

/** Runs in the page. As with the real one, a page that is not secure has none. */
function fakeBattery(state) {
  if (!navigator.getBattery) return;
  navigator.fakeBattery ??= new EventTarget();
  navigator.getBattery = async () => navigator.fakeBattery;
  Object.assign(navigator.fakeBattery, state);
  for (const type of ["levelchange", "chargingchange"]) navigator.fakeBattery.dispatchEvent(new Event(type));
}

async function answer({ id, tab, verb, args }) {
  try {
    if (!tabs.has(tab)) tabs.set(tab, new Tab(tab));
    say({ id, result: verb === "version" ? browser.version() : await tabs.get(tab)[verb](...(args ?? [])) });
  } catch (error) {
    say({ id, error: error.message });
  }
}

for await (const line of createInterface(process.stdin)) answer(JSON.parse(line));
process.exit();
