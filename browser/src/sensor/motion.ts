// Acceleration with gravity in m/s², and rotation in degrees a second.

import type { Device } from "./device.ts";

/** A device without the sensor may send no event at all. */
const firstEventMs = 3000;
const missing = "This device has no motion sensor, or the browser hides it.";

export const motion: Device = {
  kind: "motion",
  title: "Motion",
  shares: "How it tilts and moves",
  rate: 20,
  permission: "accelerometer",

  async ask() {
    const event = globalThis.DeviceMotionEvent as { requestPermission?(): Promise<string> } | undefined;
    return (await event?.requestPermission?.()) !== "denied";
  },

  listen({ signal, reading, lost }) {
    // A hidden page gets no events either, and that is no loss.
    const silence = setInterval(() => document.hidden || lost(missing), firstEventMs);
    signal.addEventListener("abort", () => clearInterval(silence));
    const moved = ({ accelerationIncludingGravity: a, rotationRate: r }: DeviceMotionEvent) => {
      if (typeof a?.x !== "number") return lost(missing);
      clearInterval(silence);
      reading(() => ({
        x: a.x,
        y: a.y,
        z: a.z,
        alpha: r?.alpha ?? null,
        beta: r?.beta ?? null,
        gamma: r?.gamma ?? null,
      }));
    };
    addEventListener("devicemotion", moved, { signal });
  },
};
