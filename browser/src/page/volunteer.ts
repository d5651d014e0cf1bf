// A device that is being lent: the parts of a peer, put together and kept in
// step with what the visitor chooses. It knows nothing of how it is shown.

import { Host } from "../host/host.ts";
import { viewsActor } from "../mail.ts";
import { type Invite, Mesh } from "../net/mesh.ts";
import { Sandboxes } from "../script/engine.ts";
import { Sensors } from "../sensor/sensors.ts";
import { Watch } from "../wire/tab.ts";
import { type Choices, deviceCores, saveChoices } from "./choices.ts";
import { reasonOf } from "./format.ts";
import { type Link, version } from "./link.ts";
import { type Battery, findBattery, Wakefulness } from "./power.ts";
import { Rate } from "./rate.ts";

/** How often it asks which sensors the mesh waits for. */
const askEveryMs = 2000;

export class Volunteer {
  readonly mesh: Mesh;
  readonly host: Host;
  readonly sensors = new Sensors(() => this.mesh.name);
  readonly wakefulness = new Wakefulness();
  battery: Battery | undefined;
  /** Why this browser cannot run scripts, if it cannot. */
  unfit = "";

  readonly #engine: Sandboxes;
  readonly #busy = new Rate();
  /** Known once a script has been seen to run. Until then no cores are offered. */
  #speed = 0;
  #stopped = false;
  #asked = -askEveryMs;

  constructor(
    invite: Invite,
    link: Link,
    readonly choices: Choices,
  ) {
    this.#engine = new Sandboxes({ cores: choices.cores, peer: () => this.mesh.name, slowdown: link.slowdown });
    this.mesh = new Mesh({ invite, card: this.#card(), transports: link.transports });
    this.host = new Host(this.mesh, this.#engine, (sensor) => this.sensors.open(sensor));
    this.choose({});
    this.#engine.speed().then(
      (speed) => {
        this.#speed = speed;
        this.choose({});
      },
      (error) => {
        this.unfit = reasonOf(error);
      },
    );
    findBattery().then((battery) => {
      this.battery = battery;
    });
    this.sensors.onChange(() => this.choose({ sensors: this.sensors.allowed }));
    this.sensors.restore(choices.sensors);
    this.mesh.onLetter(({ body }) => {
      if (body.$type === "wlsp2p.v1.Showing") this.sensors.want(body.sensors);
    });
  }

  choose(change: Partial<Choices>): void {
    if (this.#stopped) return;
    saveChoices(this.choices, change);
    this.#engine.cores = this.choices.cores;
    this.sensors.pause(this.choices.paused);
    this.mesh.revise(this.#card());
  }

  /** Tells the mesh how the device is doing, and keeps it awake if it has work. To be called every second or so. */
  report(): void {
    const { battery } = this;
    const busyCores = this.#busy.read(this.#engine.busyMs) / 1000;
    this.mesh.setMetrics({
      battery: battery && Math.round(100 * battery.level),
      charging: battery?.charging ?? false,
      cpu: Math.min(1, busyCores / Math.min(this.choices.cores, deviceCores())),
    });
    this.wakefulness.want(this.host.running().length > 0);
    const { daemon } = this.mesh;
    if (daemon && !document.hidden && performance.now() - this.#asked >= askEveryMs) {
      this.#asked = performance.now();
      this.mesh.send(viewsActor, { peer: daemon, actor: viewsActor }, Watch.create());
    }
  }

  /** Ends all use of the device. */
  stop(): void {
    if (this.#stopped) return;
    this.#stopped = true;
    this.host.close();
    for (const sensor of this.sensors.all) sensor.switchOff();
    this.wakefulness.want(false);
  }

  leave(): Promise<void> {
    this.choose({ left: true, paused: false, sensors: [] });
    this.stop();
    return this.mesh.leave();
  }

  #card() {
    const { name, cores, paused } = this.choices;
    const speed = this.#speed;
    return {
      name,
      version: version(),
      cores: speed > 0 ? cores : 0,
      speed,
      capabilities: this.sensors.allowed,
      paused,
    };
  }
}
