// Starts Debian's Firefox ESR or WebKitGTK at an address. No driver is attached: a test sees what
// the page does from the mesh, or from the server that it came from.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";

/** Firefox reports on itself, and looks for updates, lists and settings, unless it is told not to. */
const quiet = {
  "app.normandy.enabled": false,
  "app.update.disabledForTesting": true,
  "browser.aboutwelcome.enabled": false,
  "browser.newtabpage.enabled": false,
  "browser.preonboarding.enabled": false,
  "browser.region.network.url": "",
  "browser.safebrowsing.downloads.enabled": false,
  "browser.safebrowsing.malware.enabled": false,
  "browser.safebrowsing.phishing.enabled": false,
  "browser.startup.homepage_override.mstone": "ignore",
  "datareporting.healthreport.uploadEnabled": false,
  "datareporting.policy.dataSubmissionEnabled": false,
  "datareporting.usage.uploadEnabled": false,
  "dom.push.connection.enabled": false,
  "extensions.getAddons.cache.enabled": false,
  "extensions.update.enabled": false,
  "media.gmp-manager.updateEnabled": false,
  "network.captive-portal-service.enabled": false,
  "network.connectivity-service.enabled": false,
  "network.manage-offline-status": false,
  "network.trr.mode": 5,
  "services.settings.server": "data:,#remote-settings-dummy/v1",
  "toolkit.telemetry.enabled": false,
  "toolkit.telemetry.server": "",
  "toolkit.telemetry.unified": false,
};

const browsers = {
  async firefox(url, folder, run) {
    // As with a real certificate, the page is a secure one, and so has WebTransport.
    const settings = { ...quiet, "dom.securecontext.allowlist": new URL(url).hostname };
    const lines = Object.entries(settings).map(([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`);
    await writeFile(join(folder, "user.js"), lines.join(""));
    return run("firefox-esr", ["--headless", "--no-remote", "--profile", folder, url], {
      MOZ_CRASHREPORTER_DISABLE: "1",
    });
  },

  // It sends no telemetry, and has no headless mode. Its display is a socket of the network namespace.
  async webkit(url, _folder, run) {
    const screen = run("Xvfb", ["-displayfd", "1", "-nolisten", "unix", "-screen", "0", "1280x800x24"]);
    const [display] = await once(screen.stdout, "data");
    const program = readdirSync("/usr/lib")
      .map((folder) => `/usr/lib/${folder}/webkit2gtk-4.1/MiniBrowser`)
      .find(existsSync);
    const env = { DISPLAY: `:${`${display}`.trim()}`, WEBKIT_DISABLE_COMPOSITING_MODE: "1", NO_AT_BRIDGE: "1" };
    return run(program ?? "MiniBrowser", [url], { ...env, DBUS_SESSION_BUS_ADDRESS: "disabled:" });
  },
};

export const names = Object.keys(browsers);

/** Opens an address in a browser that writes only to a folder. `ended` rejects if it ends unasked. */
export async function launch(name, url, folder) {
  const closing = new AbortController();
  let said = "";
  const run = (program, args, more) => {
    const env = { ...process.env, HOME: folder, XDG_CACHE_HOME: folder, XDG_DATA_HOME: folder, ...more };
    const child = spawn(program, args, { env, detached: true });
    child.stderr.on("data", (text) => {
      said = `${said}${text}`.slice(-2000);
    });
    closing.signal.addEventListener("abort", () => child.exitCode === null && process.kill(-child.pid, "SIGKILL"));
    return child;
  };
  const exit = once(await browsers[name](url, folder, run), "exit");
  return {
    ended: exit.then(() => closing.signal.aborted || Promise.reject(new Error(`${name} has ended: ${said}`))),
    close() {
      closing.abort();
      return exit;
    },
  };
}
