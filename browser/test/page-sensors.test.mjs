import assert from "node:assert/strict";
import { test } from "node:test";
import { visit } from "./page-site.mjs";

async function phone(t, options) {
  const page = await visit(t, undefined, options);
  await page.evaluate(() => {
    window.sensors = subject.startSensors();
    window.attach = async (kind, rate = 0) => {
      const source = sensors.open({ kind, rate });
      await source.open(new Uint8Array());
      return source;
    };
    window.next = async (source) => subject.decode(await source.read(1))[0];
  });
  return {
    page,
    press: (name) => page.getByRole("button", { name }).click(),
    becomes: (kind, state) => page.locator(`#sensor-${kind}[data-state=${state}]`).waitFor(),
    allowed: () => page.evaluate(() => sensors.allowed),
  };
}

test("motion is a capability only where it is real, and feeds several topologies", async (t) => {
  const { page, press, becomes, allowed } = await phone(t, { permissions: ["accelerometer", "gyroscope"] });
  await press("Allow motion");
  await page.getByText("This device has no motion sensor").waitFor();
  assert.deepEqual(await allowed(), []);

  await page.evaluate(() => {
    window.setInterval = () => 0; // or a first reading that is slow to come would count as none
  });
  const devtools = await page.context().newCDPSession(page);
  const readings = { accelerometer: [1, 2, 9], "linear-acceleration": [0, 0, 0], gyroscope: [Math.PI, 0, 0] };
  for (const [type, [x, y, z]] of Object.entries(readings)) {
    await devtools.send("Emulation.setSensorOverrideEnabled", { type, enabled: true });
    await devtools.send("Emulation.setSensorOverrideReadings", { type, reading: { xyz: { x, y, z } } });
  }
  await press("Allow motion");
  await becomes("motion", "ready");
  assert.deepEqual(await allowed(), ["motion"]);
  const records = await page.evaluate(async () =>
    Promise.all([await attach("motion"), await attach("motion", 5)].map(next)),
  );
  for (const { time, alpha, ...rest } of records) {
    assert.deepEqual([rest, Math.round(alpha)], [{ x: 1, y: 2, z: 9, beta: 0, gamma: 0, peer: "phone" }, 180]);
    assert.ok(time > 1.7e12);
  }
});

test("a sensor that the mesh waits for says so, and blocked motion says what to do", async (t) => {
  const { page, press } = await phone(t, { permissions: [] });
  await page.evaluate(() => sensors.want(["motion"]));
  assert.deepEqual(await page.locator("li.wanted .hint").allTextContents(), [
    "The mesh is waiting for this. How it tilts and moves",
  ]);
  await press("Allow motion");
  await page.getByText("allow “Motion sensors”").waitFor();

  await page.evaluate(() => {
    navigator.permissions.query = () => Promise.reject(new TypeError("as in Safari"));
    DeviceMotionEvent.requestPermission = async () => "denied";
  });
  await press("Allow motion");
  await page.getByText("Close your browser").waitFor();
});

test("a location that is refused or taken back is no capability, and its source only goes quiet", async (t) => {
  const { page, press, becomes, allowed } = await phone(t, {
    permissions: [],
    geolocation: { latitude: 46, longitude: 9, accuracy: 5 },
  });
  await page.evaluate(async () => {
    window.source = await attach("geolocation", 100);
  });
  await press("Allow location");
  await page.getByText("Blocked.").waitFor();

  await page.context().grantPermissions(["geolocation"]);
  await press("Allow location");
  const { time: _, ...record } = await page.evaluate(() => next(source));
  assert.deepEqual(record, {
    latitude: 46,
    longitude: 9,
    accuracy: 5,
    altitude: null,
    speed: null,
    heading: null,
    peer: "phone",
  });
  assert.equal(
    await page.evaluate(async () => (await next(await attach("geolocation"))).latitude),
    46,
    "a second reader",
  );

  await page.context().clearPermissions();
  await becomes("geolocation", "trouble");
  assert.deepEqual(await allowed(), []);
  await page.evaluate(() => {
    window.pending = next(source);
  });
  await page.context().setGeolocation({ latitude: 47, longitude: 8 });
  await page.context().grantPermissions(["geolocation"]);
  await press("Allow location");
  assert.equal((await page.evaluate(() => pending)).latitude, 47);
});

test("the camera is held only while it is read", async (t) => {
  const { page, press, becomes, allowed } = await phone(t, { permissions: ["camera"] });
  await page.evaluate(() => {
    const get = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.tracks = [];
    navigator.mediaDevices.getUserMedia = async () => {
      const stream = await get({ video: { width: 1280, height: 720 } });
      tracks.push(...stream.getTracks());
      return stream;
    };
  });
  const held = () => page.evaluate(() => tracks.some((track) => track.readyState === "live"));
  await press("Allow camera");
  await becomes("camera", "ready");
  assert.equal(await held(), false);

  const { image, width, height } = await page.evaluate(async () => {
    window.source = await attach("camera");
    return next(source);
  });
  assert.deepEqual([image.slice(0, 27), width, height], ["data:image/jpeg;base64,/9j/", 640, 360]);
  await page.getByText("the mesh is reading it now").waitFor();
  assert.equal(await held(), true);

  await page.evaluate(() => sensors.pause(true));
  assert.deepEqual([await held(), await allowed()], [false, ["camera"]]);
  await page.evaluate(() => {
    sensors.pause(false);
    return next(source);
  });
  await press("Turn off camera");
  assert.deepEqual([await held(), await allowed()], [false, []]);
});

test("a feed keeps to its rate, and drops the oldest when nobody reads", async (t) => {
  const page = await visit(t);
  await page.clock.install({ time: 0 });
  await page.clock.pauseAt(60_000);
  const offer = (from, to, size = 0) =>
    page.evaluate(
      ([from, to, size]) => {
        window.feed ??= new subject.Feed(10, () => "phone");
        for (let n = from; n < to; n++) feed.offer(() => ({ n, padding: "x".repeat(size) }));
      },
      [from, to, size],
    );
  const read = () =>
    page.evaluate(async () => {
      const chunk = await feed.read(100);
      return [subject.decode(chunk).map(({ n }) => n), chunk.logs.map(({ text }) => text.split(",")[0])];
    });
  await offer(0, 50);
  await page.clock.runFor(99);
  assert.deepEqual(await read(), [[0], []]);
  await page.clock.runFor(1000);
  assert.deepEqual(await read(), [[49], []]);

  for (let n = 0; n < 5; n++) {
    await offer(n, n + 1, 3 << 20);
    await page.clock.runFor(100);
  }
  assert.deepEqual(await read(), [[3, 4], ["3 readings were dropped"]]);
});
