// Keeps a link open in Firefox or WebKit for browser.go, until it is killed.

import { launch } from "../../../browser/test/others/launch.mjs";

const [name, link] = process.argv.slice(2);
await (await launch(name, link, process.cwd())).ended;
