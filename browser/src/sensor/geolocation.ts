// Where the device is. Browsers report that when it changes.

import { type Device, refused } from "./device.ts";

export const geolocation: Device = {
  kind: "geolocation",
  title: "Location",
  shares: "Its exact position",
  rate: 1,
  permission: "geolocation",

  listen({ signal, reading, lost }) {
    let found = false;
    const watch = navigator.geolocation.watchPosition(
      ({ coords: { latitude, longitude, accuracy, altitude, speed, heading } }) => {
        found = true;
        reading(() => ({ latitude, longitude, accuracy, altitude, speed, heading }));
      },
      (error) => {
        if (error.code === error.PERMISSION_DENIED) lost(refused);
        // After a first fix, a gap is only a tunnel.
        else if (!found) lost("This device cannot tell where it is. Check that its location service is on.");
      },
      { enableHighAccuracy: true, maximumAge: 1000, timeout: 60_000 },
    );
    signal.addEventListener("abort", () => navigator.geolocation.clearWatch(watch));
  },
};
