// All the sensors that a tab may have.

import type { Sensor as Settings } from "../wire/tab.ts";
import type { Source } from "../work.ts";
import { camera } from "./camera.ts";
import { Feed } from "./feed.ts";
import { geolocation } from "./geolocation.ts";
import { motion } from "./motion.ts";
import { Sensor } from "./sensor.ts";

export class Sensors {
  readonly all: readonly Sensor[];

  constructor(private readonly peer: () => string) {
    this.all = [motion, geolocation, camera].map((device) => new Sensor(device, peer));
  }

  /** The kinds that are capabilities just now. */
  get allowed(): string[] {
    return this.all.filter((sensor) => sensor.allowed).map((sensor) => sensor.device.kind);
  }

  /** Calls a function when `allowed` changes. */
  onChange(changed: () => void): void {
    let told = this.allowed.join();
    for (const sensor of this.all) {
      sensor.onChange(() => {
        if (told === this.allowed.join()) return;
        told = this.allowed.join();
        changed();
      });
    }
  }

  want(kinds: readonly string[]): void {
    for (const sensor of this.all) sensor.wanted = kinds.includes(sensor.device.kind);
  }

  restore(kinds: readonly string[]): void {
    for (const sensor of this.all) if (kinds.includes(sensor.device.kind)) sensor.restore();
  }

  pause(paused: boolean): void {
    for (const sensor of this.all) sensor.pause(paused);
  }

  /** A kind that this version does not know is as quiet as one that is off. */
  open({ kind, rate }: Pick<Settings, "kind" | "rate">): Source {
    return this.all.find((sensor) => sensor.device.kind === kind)?.open(rate) ?? new Feed(1, this.peer, () => {});
  }
}
