// Lays streams along the gutters between cards, so that none crosses a card.

export interface Box {
  left: number;
  top: number;
  right: number;
  bottom: number;
}

/** An operator's place, and that of its peer's card. */
export interface End {
  chip: Box;
  card: Box;
}

export interface Stream {
  from: string;
  to: string;
  hue: number;
  flowing: boolean;
}

interface Spot {
  x: number;
  y: number;
}

export interface Wire extends Stream {
  start: Spot;
  path: string;
  tip: string;
}

/** Where in a gutter each wire runs, as a share of its width. Later wires share these. */
const lanes = [0.5, 0.33, 0.67, 0.18, 0.82];
const rowGap = 28;

export function routeWires(streams: Stream[], ends: Map<string, End>, gutter: number): Wire[] {
  // What one operator sends runs together for as long as it can.
  const users = new Map<string, string[]>();
  const lane = (channel: string, sender: string) => {
    const senders = users.get(channel) ?? [];
    if (!senders.includes(sender)) users.set(channel, [...senders, sender]);
    return lanes[(users.get(channel) as string[]).indexOf(sender) % lanes.length];
  };

  return streams.flatMap((stream) => {
    const [a, b] = [ends.get(stream.from), ends.get(stream.to)];
    if (!a || !b) return [];
    const beside = ({ card }: End, side: "left" | "right") => {
      const edge = side === "right" ? card.right : card.left - gutter;
      return { edge, x: edge + gutter * lane(`x${Math.round(edge / gutter / 2)}`, stream.from) };
    };
    const leaves = b.card.left < a.card.left ? "left" : "right";
    const enters = b.card.left > a.card.left ? "left" : "right";
    // What comes in does so a little above what goes out.
    const start = { x: a.chip[leaves], y: (a.chip.top + a.chip.bottom) / 2 + 5 };
    const end = { x: b.chip[enters], y: (b.chip.top + b.chip.bottom) / 2 - 5 };
    const [first, second] = [beside(a, leaves), beside(b, enters)];
    const way = [start, { x: first.x, y: start.y }];
    if (Math.abs(first.edge - second.edge) < gutter) {
      way.push({ x: first.x, y: end.y });
    } else {
      const above = Math.min(a.card.bottom, b.card.bottom);
      const y = above + rowGap * lane(`y${above}`, stream.from);
      way.push({ x: first.x, y }, { x: second.x, y }, { x: second.x, y: end.y });
    }
    const back = enters === "left" ? -7 : 7;
    const path = rounded([...way, { x: end.x + back, y: end.y }]);
    return { ...stream, start, path, tip: `M${end.x} ${end.y}l${back} -4v8z` };
  });
}

/** Draws a way whose parts are level or upright, with round corners. */
function rounded(way: Spot[]): string {
  const toward = (from: Spot, to: Spot) => {
    const radius = Math.min(9, Math.hypot(to.x - from.x, to.y - from.y) / 2);
    return `${from.x + radius * Math.sign(to.x - from.x)} ${from.y + radius * Math.sign(to.y - from.y)}`;
  };
  return way
    .map((spot, i) => {
      if (i === 0 || i === way.length - 1) return `${i ? "L" : "M"}${spot.x} ${spot.y}`;
      return `L${toward(spot, way[i - 1])}Q${spot.x} ${spot.y} ${toward(spot, way[i + 1])}`;
    })
    .join("");
}
