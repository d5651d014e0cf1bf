// What the visitor has chosen. All of it lasts through a reload of this tab
// with this link. Only the name and the cores carry over to another tab or
// link: a sensor is never offered to a mesh that it was not switched on for.

import type { Link } from "./link.ts";
import { friendlyName, tidyName } from "./names.ts";

export interface Choices {
  name: string;
  cores: number;
  paused: boolean;
  left: boolean;
  sensors: string[];
}

const key = "wlsp2p.choices";

/** The most that can be lent. Some browsers hide the number. */
export const deviceCores = (): number => navigator.hardwareConcurrency || 2;

/** A link may ask for more cores than the device admits to, for experiments. */
const maxCores = 64;

export function loadChoices(link: Link): Choices {
  const device = read("localStorage");
  const saved = read("sessionStorage");
  const tab = saved.link === location.href ? saved : {};
  const names = [tab.name, link.name, device.name].map((name) => (typeof name === "string" ? tidyName(name) : ""));
  const cores = [tab.cores, link.cores, device.cores].find((n): n is number => typeof n === "number" && n >= 1);
  return {
    name: names.find((name) => name !== "") ?? friendlyName(),
    // One core is left for whatever else the visitor is doing.
    cores: Math.min(maxCores, Math.floor(cores ?? Math.max(1, deviceCores() - 1))),
    paused: tab.paused === true,
    left: tab.left === true,
    sensors: Array.isArray(tab.sensors) ? tab.sensors : [],
  };
}

export function saveChoices(choices: Choices, change: Partial<Choices> = {}): void {
  write("sessionStorage", { ...Object.assign(choices, change), link: location.href });
  const device = read("localStorage");
  write("localStorage", { name: change.name ?? device.name, cores: change.cores ?? device.cores });
}

type Store = "localStorage" | "sessionStorage";

function read(store: Store): Record<string, unknown> {
  try {
    return { ...JSON.parse(window[store].getItem(key) ?? "{}") };
  } catch {
    return {};
  }
}

function write(store: Store, value: object): void {
  try {
    window[store].setItem(key, JSON.stringify(value));
  } catch {
    // Storage is blocked or full, so the choices last until the next reload.
  }
}
