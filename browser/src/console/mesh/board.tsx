// Peers as cards, by cluster, with the streams between their operators.

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { count } from "../../page/format.ts";
import { useWidth } from "../hooks.ts";
import { producer } from "../rates.ts";
import type { Topology } from "../store.ts";
import type { Peer } from "../types.ts";
import { chipID, PeerCard } from "./peer.tsx";
import { type Box, type End, routeWires, type Stream, type Wire } from "./wires.ts";

/** More than these could not be told apart. */
const maxStreams = 200;

export function Board({ peers, topologies }: { peers: Peer[]; topologies: Topology[] }) {
  const board = useRef<HTMLDivElement>(null);
  const width = useWidth(board);
  const [wires, setWires] = useState<Wire[]>([]);
  const [pointed, setPointed] = useState<string>(); // the operator whose streams stand out
  const point = ({ target }: Event) =>
    setPointed((target as Element).closest<HTMLElement>("[data-chip]")?.dataset.chip);
  const last = useRef(new Map<string, End>());

  useLayoutEffect(() => {
    if (!board.current) return;
    const ends = measure(board.current);
    const gutter = Number.parseFloat(getComputedStyle(board.current).getPropertyValue("--gutter"));
    setWires(routeWires(topologies.flatMap(streamsOf).slice(0, maxStreams), ends, gutter));
    showMoves(board.current, last.current, ends);
    last.current = ends;
  }, [peers, topologies, width]);

  const clusters = new Map<string, Peer[]>();
  const inOrder = (a: Peer, b: Peer) =>
    b.kind.localeCompare(a.kind) || a.name.localeCompare(b.name, "en", { numeric: true });
  for (const peer of peers.toSorted(inOrder)) clusters.set(peer.cluster, [...(clusters.get(peer.cluster) ?? []), peer]);

  return (
    <div id="board" ref={board} onPointerOver={point} onFocusIn={point} onPointerLeave={point}>
      {[...clusters].map(([cluster, members]) => (
        <section key={cluster} class="cluster">
          <h2>
            {cluster ? `Cluster of ${cluster}` : clusters.size > 1 ? "In no cluster" : "Peers"}
            <small class="members">
              {count(members.length, "peer")}
              {/* Fast-changing figures stay within a cluster. */}
              {clusters.size > 1 && !members.some((peer) => peer.self) && " · loads as last heard"}
            </small>
          </h2>
          <div class="peers">
            {members.map((peer) => (
              <PeerCard key={peer.id} peer={peer} topologies={topologies} />
            ))}
          </div>
        </section>
      ))}
      <svg class="wires" aria-hidden="true">
        {wires.map(({ from, to, hue, flowing, path, start, tip }) => (
          <g
            key={`${from} ${to}`}
            class={`hue-${hue} ${pointed && pointed !== from && pointed !== to ? "faint" : ""}`}
            data-from={from}
            data-to={to}
          >
            <path class="wire" d={path} />
            {flowing && <path class="flow" d={path} />}
            <circle cx={start.x} cy={start.y} r="3" />
            <path class="tip" d={tip} />
          </g>
        ))}
      </svg>
    </div>
  );
}

/** Lists the streams that leave a peer. Any clone may send to any of the next operator's. */
function streamsOf({ status, rates, hue }: Topology): Stream[] {
  const { name, operators } = status;
  const streams = new Map<string, Stream>();
  for (const reader of status.order) {
    for (const input of operators[reader].from ?? []) {
      const writer = producer(input, (name) => Object.hasOwn(operators, name));
      for (const { peer: here } of operators[writer]?.instances ?? []) {
        for (const { peer: there } of operators[reader].instances.filter(({ peer }) => peer !== here)) {
          const [from, to] = [chipID(name, writer, here), chipID(name, reader, there)];
          const flowing = rates.flowOn(writer, here) > 0 && rates.flowOn(reader, there) > 0;
          streams.set(`${from} ${to}`, { from, to, hue, flowing });
        }
      }
    }
  }
  return [...streams.values()];
}

const chipsOf = (board: HTMLElement) => board.querySelectorAll<HTMLElement>("[data-chip]");

/** Finds where each operator lies on the board. Offsets, unlike rectangles, ignore a move that is being shown. */
function measure(board: HTMLElement): Map<string, End> {
  const boxOf = ({ offsetLeft: left, offsetTop: top, offsetWidth, offsetHeight }: HTMLElement): Box => ({
    left,
    top,
    right: left + offsetWidth,
    bottom: top + offsetHeight,
  });
  const endOf = (chip: HTMLElement): End => ({ chip: boxOf(chip), card: boxOf(chip.closest(".peer") as HTMLElement) });
  return new Map([...chipsOf(board)].map((chip) => [chip.dataset.chip as string, endOf(chip)]));
}

/** Flies a new instance in from the peer that its operator has left, or from the one that it is a clone of. */
function showMoves(board: HTMLElement, before: Map<string, End>, now: Map<string, End>): void {
  if (before.size === 0 || matchMedia("(prefers-reduced-motion)").matches) return;
  for (const chip of chipsOf(board)) {
    const id = chip.dataset.chip as string;
    if (before.has(id)) continue;
    const kin = [...before].filter(([other]) => other.startsWith(id.slice(0, id.indexOf("@") + 1)));
    const from = (kin.find(([other]) => !now.has(other)) ?? kin[0])?.[1].chip;
    const to = (now.get(id) as End).chip;
    const start = from ? { translate: `${from.left - to.left}px ${from.top - to.top}px` } : { opacity: 0 };
    chip.animate({ ...start, offset: 0 }, { duration: 800, easing: "ease-in-out" });
    chip.animate({ boxShadow: "0 0 0 2px var(--hue)", offset: 0 }, { duration: 3000, easing: "ease-in" });
  }
}
