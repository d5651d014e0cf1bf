// Reads the form in which a script is sent. jsruntime/internal/bundle defines it.

import { originalPositionFor, TraceMap } from "@jridgewell/trace-mapping";
import { decode } from "../text.ts";
import { Trouble } from "./errors.ts";

const header = "//wlsp2p-bundle 1\n";
const mapPrefix = "//# sourceMappingURL=data:application/json;base64,";
/** The bundle's file name in stack traces. */
const name = "wlsp2p-bundle";
const frames = new RegExp(`${name}:(\\d+):(\\d+)`, "g");

// biome-ignore lint/security/noGlobalEval: running the script is what a sandbox is for
const evaluate = eval;
const fromBase64 = atob;

export class Bundle {
  readonly code: string;
  readonly #encodedMap: string;
  /** Parsed at the first error, which most workers never see. */
  #map?: TraceMap;

  constructor(bytes: Uint8Array) {
    const text = decode(bytes);
    const cut = text.lastIndexOf(mapPrefix);
    if (!text.startsWith(header) || cut < 0) {
      throw new Trouble(
        "the script was bundled in a format that this version of wlsp2p does not know; upgrade this peer, or deploy again",
      );
    }
    this.code = text.slice(0, cut);
    this.#encodedMap = text.slice(cut + mapPrefix.length);
  }

  /** Runs the module's top level, and returns its exports. */
  evaluate(): Record<string, unknown> {
    return evaluate(`${this.code}\n;wlsp2pOperator\n//# sourceURL=${name}`) ?? {};
  }

  /** Where in the user's source an error was made, or "". A frame that the user wrote beats one in a package. */
  origin(error: Error): string {
    let inPackage = "";
    // The message comes first, and may quote another error's stack.
    for (const [, line, column] of `${error.stack}`.replace(error.message, "").matchAll(frames)) {
      const where = this.#locate(Number(line), Number(column));
      if (where && !where.includes("node_modules/")) return where;
      inPackage ||= where;
    }
    return inPackage;
  }

  /** Where in the user's source a function is, or "". */
  definition(f: unknown): string {
    const at = this.code.indexOf(Function.prototype.toString.call(f));
    if (at < 0) return "";
    const lines = this.code.slice(0, at).split("\n");
    return this.#locate(lines.length, lines[lines.length - 1].length + 1);
  }

  /** Lines and columns count from 1. */
  #locate(line: number, column: number): string {
    try {
      this.#map ??= new TraceMap(decode(Uint8Array.from(fromBase64(this.#encodedMap), (c) => c.charCodeAt(0))));
      const found = originalPositionFor(this.#map, { line, column: column - 1 });
      return found.source === null ? "" : `${found.source}:${found.line}:${found.column + 1}`;
    } catch {
      return ""; // the error that is being located matters more
    }
  }
}
