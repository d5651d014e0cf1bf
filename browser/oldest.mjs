// The oldest browsers that the page and the console are built for, and a check of the built code
// against them. esbuild lowers syntax, but leaves a call to a function that a browser lacks as it is.

import { createRequire } from "node:module";

/** As docs/browsers.md lists them. */
export const oldest = { chrome: "110", firefox: "115", safari: "16.4" };

/** What the code may name although one of them lacks it, and why. */
const excused = {
  ".external": "it is Lezer's own",
  ".getComposedRanges": "CodeMirror tests for it",
  ".moveBefore": "Preact tests for it",
  ".toArray": "it is denque's own",
  EditContext: "CodeMirror tests for it",
  "Error.captureStackTrace": "libp2p's helpers test for it",
  "Intl.Segmenter": "CodeMirror tests for it",
  "JSON.isRawJSON": "script/runtime/json.ts tests for it",
  "Uint8Array.fromHex": "@noble/hashes tests for it",
  cancelIdleCallback: "CodeMirror tests for it",
  requestIdleCallback: "CodeMirror tests for it",
  "navigator.getBattery": "page/power.ts tests for it",
  "navigator.scheduling": "CodeMirror tests for it",
  "navigator.wakeLock": "page/power.ts tests for it",
};

/** How code reaches the members of the interfaces that have one global instance. */
const prefixes = { Window: "", Navigator: "navigator.", Document: "document." };

/** Lists the oldest browsers that lack a feature of MDN's data. */
function lacking({ __compat }) {
  const since = (version) => Number.parseFloat(`${version}`.replace("≤", ""));
  return Object.keys(oldest).filter((browser) => {
    const has = (s) => !s.flags && !s.prefix && !s.alternative_name && since(s.version_added) <= since(oldest[browser]);
    return ![__compat.support[browser] ?? []].flat().some(has);
  });
}

/** Maps each way of naming a standard feature to the browsers that lack it: `Name`, `Name.member` and `.member`. */
function gaps() {
  const { javascript, api } = createRequire(import.meta.url)("@mdn/browser-compat-data");
  const found = new Map();
  /** A name that several features share is missing only where all of them are. */
  const note = (name, browsers) =>
    found.set(
      name,
      browsers.filter((b) => found.get(name)?.includes(b) ?? true),
    );
  for (const [language, owners] of [
    [true, javascript.builtins],
    [false, api],
  ]) {
    for (const [owner, feature] of Object.entries(owners)) {
      if (!feature.__compat) continue;
      note(owner, lacking(feature));
      for (const [key, member] of Object.entries(feature)) {
        const name = key.replace(/_static$/, "");
        if (!/^[a-z][a-z\d]*$/i.test(name) || name === owner || !member.__compat) continue;
        const browsers = lacking(member);
        note(`${prefixes[owner] ?? `${owner}.`}${name}`, browsers);
        // Members of an interface that is itself missing can only be reached by way of its name.
        if (key === name && (language || lacking(feature).length === 0)) note(`.${name}`, browsers);
      }
    }
  }
  return found;
}

let known;

/**
 * Lists what some bundled code uses that an oldest browser lacks. It goes by names, which minifying leaves
 * alone. A method that the code defines for itself is taken to be its own.
 */
export function missingFrom(code) {
  known ??= gaps();
  const all = (pattern) => new Set(Array.from(code.matchAll(pattern), (match) => match[1]));
  const own = all(/(?:[{};,*.]|async |static |get )([a-z]\w*)(?:\([^()]*\)\{|=[^=]|:)/g);
  const names = [
    ...all(/(?<![\w$.])((?:[A-Z]\w+|navigator|document)\.\w+)/g),
    ...all(/(?:new |instanceof |extends )(?:globalThis\.|window\.|self\.)?([A-Z]\w+)/g),
    ...[...all(/(?<![\w$.#])([a-z]\w{7,})\(/g)].filter((name) => !own.has(name)),
    ...[...all(/\.([a-z]\w+)\(/g)].filter((name) => !own.has(name)).map((name) => `.${name}`),
  ];
  return names
    .filter((name) => known.get(name)?.length > 0 && !Object.hasOwn(excused, name))
    .map(
      (name) =>
        `${name} is not in ${known
          .get(name)
          .map((b) => `${b} ${oldest[b]}`)
          .join(" or ")}`,
    );
}
