// The text that new topologies and operators begin with.

import type { Sources } from "../types.ts";
import type { Draft } from "./draft.ts";

const source = `// Makes up twenty readings a second.
const rooms = ["kitchen", "cellar", "attic"];

export function start(ctx) {
  setInterval(() => {
    const room = rooms[Math.floor(Math.random() * rooms.length)];
    ctx.emit({ room, celsius: 15 + Math.round(Math.random() * 150) / 10 });
  }, 50);
}
`;

const script = `// What this returns is emitted. Return nothing to drop the record.
export default function (record, ctx) {
  return record;
}
`;

const keyed = `// Each key has a state of its own, which survives moves and crashes.
export default function (record, ctx) {
  ctx.state ??= { count: 0 };
  ctx.state.count++;
  return { key: ctx.key, count: ctx.state.count };
}
`;

const topology = `name: readings
operators:
  sensor:
    script: sensor.js
  warm:
    query: STREAM room, celsius FROM sensor WHEN celsius > 22
  tally:
    from: warm
    script: tally.js
    key: room  # it keeps a state for each room
`;

export const starter: Sources & Pick<Draft, "samples"> = {
  revision: "",
  main: "topology.yaml",
  files: { "topology.yaml": topology, "sensor.js": source, "tally.js": keyed },
  packages: [],
  samples: {
    sensor: '{"room": "attic", "celsius": 24.5}\n{"room": "cellar", "celsius": 16}\n{"room": "attic", "celsius": 26}\n',
  },
};

export interface Template {
  label: string;
  reads: boolean;
  /** The one further thing to ask for. */
  detail?: { label: string; example: string };
  code?: string;
  settings: (given: { from: string; script: string; detail: string }) => object;
}

export const templates: Record<string, Template> = {
  script: { label: "Script", reads: true, code: script, settings: ({ from, script }) => ({ from, script }) },
  keyed: {
    label: "Script with state",
    reads: true,
    detail: { label: "Key: the field that its state is kept by", example: "room" },
    code: keyed,
    settings: ({ from, script, detail }) => ({ from, script, key: detail }),
  },
  query: { label: "Query", reads: true, settings: ({ from }) => ({ query: `STREAM *\nFROM ${from}\n` }) },
  source: { label: "Script that makes records", reads: false, code: source, settings: ({ script }) => ({ script }) },
};
