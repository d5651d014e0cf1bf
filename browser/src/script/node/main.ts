// The worker of `--engine node`: a tab's runtime, which talks to a daemon over standard input and output.

import "./system.ts"; // first, since the runtime keeps the eval that it finds
import type { Platform } from "../runtime/platform.ts";
import { Server } from "../runtime/serve.ts";
import { measureSpeed } from "../runtime/speed.ts";
import { encode } from "../text.ts";
import { Frames } from "./frames.ts";
import { process, read, setImmediate, setTimeout, write } from "./system.ts";

const NativePromise = Promise;
const frames = new Frames();
let unhandled: { reason: unknown } | undefined;

const platform: Platform = {
  send(report) {
    const frame = frames.frame(report);
    if (frame) write(frame);
    if (report.kind === "held") server.serve({ kind: "go" }); // the pipe has done the holding
  },
  now: performance.now.bind(performance),
  sleep: (ms) => new NativePromise((wake) => setTimeout(wake, ms)),
  // Node reports rejections once all promise jobs have run, and before it goes on to this.
  drain: () =>
    new NativePromise((resolve) =>
      setImmediate(() => {
        resolve(unhandled);
        unhandled = undefined;
      }),
    ),
  block() {},
};
const server = new Server(platform);

async function serve(): Promise<never> {
  process.on("unhandledRejection", (reason) => {
    unhandled ??= { reason };
  });
  process.on("rejectionHandled", () => {});
  // The daemon needs its workers while it hands its work over.
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => {});
  const usual = new Uint8Array(1 << 20); // an order is done with before the next is read
  for (const header = new Uint8Array(4), view = new DataView(header.buffer); ; ) {
    read(header);
    const size = view.getUint32(0, true);
    await server.serve(frames.order(read(size <= usual.length ? usual.subarray(0, size) : new Uint8Array(size))));
  }
}

if (process.argv.includes("speed")) write(encode(`${measureSpeed(platform.now)}`));
else setImmediate(serve); // after Node has put its `module` back among the globals
