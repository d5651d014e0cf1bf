// The Web Worker that runs a script. It takes what it needs of the worker's
// globals now, as loading a script removes them.

import type { Order } from "../protocol.ts";
import type { Platform } from "../runtime/platform.ts";
import { Server } from "../runtime/serve.ts";
import { type Gates, waitAt } from "./gate.ts";

const later = setTimeout;
const reject = Promise.reject.bind(Promise);
const NativePromise = Promise;

// Rejections are reported in order, by a task that follows all promise jobs.
// So the report of one of our own shows that every earlier one has been made.
const probe = Symbol();
let onProbe = () => {};
let unhandled: { reason: unknown } | undefined;

addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  if (event.reason === probe) onProbe();
  else unhandled ??= { reason: event.reason };
});

const drain: Platform["drain"] = () =>
  new NativePromise((resolve) => {
    // The first probe waits for the script's jobs, and the second for what they rejected.
    onProbe = () => {
      onProbe = () => {
        resolve(unhandled);
        unhandled = undefined;
      };
      reject(probe);
    };
    reject(probe);
  });

function serve(port: MessagePort): void {
  const gates: string[] = [];
  const platform: Platform = {
    send: (report, buffers = []) => port.postMessage(report, buffers),
    now: performance.now.bind(performance),
    sleep: (ms) => new NativePromise((wake) => later(wake, ms)),
    drain,
    block() {
      const gate = gates.shift();
      platform.send(gate ? { kind: "held", gate } : { kind: "stranded" });
      waitAt(gate);
    },
  };
  const server = new Server(platform);
  port.onmessage = ({ data }: MessageEvent<Order | Gates>) => {
    if (data.kind === "gates") gates.push(...data.gates);
    else server.serve(data);
  };
  // A browser that cannot drain never says hello, and so is given no script.
  drain().then(() => platform.send({ kind: "hello" }));
}

addEventListener("message", ({ ports }) => serve(ports[0]), { once: true });
