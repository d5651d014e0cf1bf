// How tests and experiments start the machine's own Chromium.

import { execFileSync } from "node:child_process";

/** @param {string[]} [args] */
export const launchOptions = (args = []) => ({
  executablePath: process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", ...args],
});
