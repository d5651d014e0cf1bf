// The Web Worker that keeps time for a script's watchdog, and keeps its gates.
//
// It lives beside the script's worker, so whatever stops or starves that
// process stops the ticks too. A worker's timers are also not throttled in a
// hidden tab, where the page's may fire once a minute.

export type TickerOrder =
  /** Each tick is asked for, so that none pile up while the page is busy. */
  | { readonly kind: "tick"; readonly ms: number }
  | { readonly kind: "make"; readonly count: number }
  | { readonly kind: "open"; readonly gate: string };

function serve(port: MessagePort): void {
  const blob = new Blob(["shut"]);
  port.onmessage = ({ data }: MessageEvent<TickerOrder>) => {
    switch (data.kind) {
      case "tick":
        return setTimeout(() => port.postMessage({ kind: "tick" }), data.ms);
      case "make":
        return port.postMessage({
          kind: "gates",
          gates: Array.from({ length: data.count }, () => URL.createObjectURL(blob)),
        });
      case "open":
        return URL.revokeObjectURL(data.gate);
    }
  };
}

addEventListener("message", ({ ports }) => serve(ports[0]), { once: true });
