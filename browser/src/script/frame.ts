// The sandbox of a script: a frame with an origin of its own, which has no
// storage and shares nothing with the page or another frame, and a policy that
// leaves its workers no network. A worker's own policy would not block storage.
//
// The frame also inherits the page's policy, which must allow
//
//   script-src 'unsafe-eval' 'sha256-yH4mp3fDS5emWMGoJw+LbOSes1DY4DRJ4BtGzSlI5Ys='; worker-src blob:; connect-src blob:

/** The frame's only script. The hash above is of this text. */
const boot =
  "onmessage=e=>{if(e.source===parent)new Worker(URL.createObjectURL(new Blob([e.data]))).postMessage(0,e.ports)}";

const policy = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; worker-src blob:; connect-src blob:";

export interface Frame {
  /** One for each worker, whose first message brings it the other end. */
  readonly ports: MessagePort[];
  /** Ends the workers, whatever they are doing. */
  close(): void;
}

/** Starts a worker for each program, in a new frame. */
export function openFrame(programs: string[]): Frame {
  const channels = programs.map(() => new MessageChannel());
  const frame = document.createElement("iframe");
  frame.sandbox.add("allow-scripts");
  frame.style.display = "none";
  frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${policy}"><script>${boot}</script>`;
  const start = () => {
    for (const [i, program] of programs.entries()) frame.contentWindow?.postMessage(program, "*", [channels[i].port2]);
  };
  frame.addEventListener("load", start, { once: true });
  document.documentElement.append(frame);
  return {
    ports: channels.map((channel) => channel.port1),
    close() {
      frame.remove();
      for (const { port1 } of channels) port1.close();
    },
  };
}
