// Holds up a source that emits in a plain loop.
//
// Such a worker takes no messages, and a page without cross-origin isolation
// can share no memory with it. The one change that it can see is that a blob
// URL has been revoked. So a gate is such a URL, and opens once. Only the thread
// that made it can revoke it, which is why the ticker makes them, beforehand.

/** Gives a worker more gates. */
export interface Gates {
  readonly kind: "gates";
  readonly gates: string[];
}

const Request = XMLHttpRequest;
const { wait } = Atomics;
const now = performance.now.bind(performance);

/** Memory that counts as shared, and so can be slept on, though it cannot be sent anywhere. */
const { Memory } = globalThis.WebAssembly ?? {};
let cell: Int32Array | undefined;

function pause(ms: number): void {
  try {
    cell ??= new Int32Array(new Memory({ initial: 1, maximum: 1, shared: true }).buffer);
    wait(cell, 0, 0, ms);
  } catch {
    for (const end = now() + ms; now() < end; );
  }
}

function isShut(gate: string): boolean {
  try {
    const request = new Request();
    request.open("GET", gate, false);
    request.send();
    return request.status === 200;
  } catch {
    return false;
  }
}

/** Stops the thread until the gate opens; with none, for good. */
export function waitAt(gate: string | undefined): void {
  const maxPauseMs = 100;
  for (let ms = 1; gate === undefined || isShut(gate); ms = Math.min(2 * ms, maxPauseMs)) pause(ms);
}
