// How the browser's code is bundled, for the build and for tests alike.

import { posix, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import * as esbuild from "esbuild";
import { oldest } from "./oldest.mjs";

const here = fileURLToPath(new URL(".", import.meta.url));

/** @type {esbuild.BuildOptions} */
const common = {
  absWorkingDir: here,
  bundle: true,
  minify: true,
  target: Object.entries(oldest).map(([browser, version]) => browser + version),
  inject: ["src/polyfills.ts"],
  logLevel: "silent",
};

/**
 * `import text from "inline:./x.ts"` gives x.ts bundled, as text. A sandbox can load nothing by URL.
 * @type {esbuild.Plugin}
 */
const inline = {
  name: "inline",
  setup(build) {
    build.onResolve({ filter: /^inline:/ }, async ({ path, resolveDir, kind }) => {
      const file = await build.resolve(path.slice("inline:".length), { resolveDir, kind });
      // The path goes into the hash of a chunk's name, so it must be the same in every checkout.
      return { path: relative(here, file.path).replaceAll(sep, posix.sep), errors: file.errors, namespace: "inline" };
    });
    build.onLoad({ filter: /./, namespace: "inline" }, async ({ path }) => {
      const { outputFiles } = await bundle({ entryPoints: [path], format: "iife", write: false });
      return { contents: outputFiles?.[0].text, loader: "text" };
    });
  },
};

/** @param {esbuild.BuildOptions} options */
export const bundle = (options) => esbuild.build({ ...common, format: "esm", plugins: [inline], ...options });
