// The connection's standing, at the top of every page.

import type { Mesh, Standing } from "../net/mesh.ts";
import { setText } from "./dom.ts";
import { count, list } from "./format.ts";
import { transportNames } from "./link.ts";

const labels = {
  connecting: "Connecting…",
  linked: "Connected",
  reconnecting: "Reconnecting…",
  ended: "Not connected",
};

/** Keeps the badge up to date, and calls a function now and at each change. */
export function followStanding(mesh: Mesh, changed: (standing: Standing) => void): void {
  const show = () => {
    const badge = document.getElementById("standing") as HTMLElement;
    badge.dataset.kind = mesh.standing.kind;
    setText(badge, labels[mesh.standing.kind]);
    changed(mesh.standing);
  };
  mesh.onStanding(show);
  show();
}

/** Says whom a tab is linked to, and how. */
export function describeLinks(standing: Standing): string {
  if (standing.kind !== "linked" || standing.daemons.length === 0) return "None just now";
  const [{ name, transport }, ...others] = standing.daemons;
  const parts = [`${name} by ${transportNames[transport] ?? transport}`];
  if (others.length > 0) parts.push(count(others.length, "more daemon"));
  if (standing.tabs > 0) parts.push(count(standing.tabs, "tab"));
  return list(parts);
}

export const unreachable = "No daemon of the mesh answers. This page keeps trying, and goes on by itself.";
