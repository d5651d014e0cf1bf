// Acceleration with gravity in m/s², and rotation in degrees a second.

import type { Device } from "./device.ts";

/** A device without the sensor may send no event at all. */
const firstEventMs = 3000;
const missing =
  "This device has no motion sensor, or the browser hides it. On a phone, look for “Motion sensors” in the browser's site settings.";
/** Safari has no setting for it, and remembers a refusal until it is closed. */
const refusedInSafari = "Blocked. Close your browser altogether, open this link again, and choose Allow when it asks.";
const refusedInSettings =
  "Blocked. In your browser's site settings, allow “Motion sensors”, and then reload this page.";

export const motion: Device = {
  kind: "motion",
  title: "Motion",
  shares: "How it tilts and moves",
  rate: 20,
  permission: "accelerometer",

  async ask() {
    const event = globalThis.DeviceMotionEvent as { requestPermission?(): Promise<string> } | undefined;
    const answer = await event?.requestPermission?.();
    // Chromium asks nobody, and where its setting is off it sends events with no readings.
    const setting = await navigator.permissions?.query({ name: "accelerometer" as PermissionName }).catch(() => {});
    if (setting?.state === "denied") return refusedInSettings;
    return answer === "denied" ? refusedInSafari : undefined;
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
