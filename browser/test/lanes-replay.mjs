// The page's side of lanes.test.mjs: replays Go's traces on the tab's instances.

import { Instance } from "../src/instance/instance.ts";
import { packBatch, unpackBatch } from "../src/lane/batch.ts";
import { Placement } from "../src/lane/placement.ts";
import { Malformed } from "../src/lane/records.ts";
import { decode, encode, sameBytes } from "../src/lane/text.ts";
import { fromDaemons, fromTabs, toDaemons } from "../src/mail.ts";
import { Batch } from "../src/wire/lane.ts";
import { TabAssign } from "../src/wire/tab.ts";

export { isJson } from "../src/lane/json.ts";
export { keyOf, partitionOf } from "../src/lane/keys.ts";

const codecs = Object.fromEntries(
  [...fromDaemons, ...fromTabs, ...toDaemons].map((codec) => [codec.$type.split(".").at(-1), codec]),
);
const codecOf = ({ $type }) => codecs[$type.split(".").at(-1)];

/** Puts bytes and messages in place of their JSON forms. */
function revive(value) {
  if (typeof value !== "object" || value === null) return value;
  if ("$bytes" in value) return encode(value.$bytes);
  if ("$proto" in value) return codecOf(value).decode(Uint8Array.fromBase64(value.$proto ?? ""));
  for (const name of Object.keys(value)) value[name] = revive(value[name]);
  return value;
}

/** Says where two values differ, if they do. */
function differ(got, want) {
  if (got === want || (got instanceof Uint8Array && want instanceof Uint8Array && sameBytes(got, want))) return "";
  if (typeof got !== "object" || typeof want !== "object") return ` is ${spell(got)}, and in Go ${spell(want)}`;
  if (got instanceof Map) return differ(Object.fromEntries(got), Object.fromEntries(want));
  for (const name of [...Object.keys(got), ...Object.keys(want).filter((name) => !(name in got))]) {
    const difference = differ(got[name], want[name]);
    if (difference) return `.${name}${difference}`;
  }
  return "";
}

const spell = (value) =>
  JSON.stringify(value, (_, v) => (v instanceof Uint8Array ? decode(v) : v instanceof Map ? [...v] : v))?.slice(
    0,
    1000,
  );

/** Returns a message as the next peer would get it. */
function carried(body) {
  const message = body.$type === "batch" ? packBatch(body) : body;
  return codecOf(message).decode(codecOf(message).encode(message).finish());
}

function replay({ id, limits, steps }) {
  let instance;
  let place;
  const perform = ({ now, from, input }) => {
    if (input.$type === TabAssign.$type) {
      const { revision, supervisor, term } = input.listing;
      if (place?.listing.revision !== revision) place = new Placement(input);
      input = { $type: "assigned", place, supervisor, term, round: input.round };
      instance ??= new Instance({ id, limits, workers: () => 1 }, input);
    }
    const { mail, tasks } = instance.step(now, from, input.$type === Batch.$type ? unpackBatch(input) : input);
    const sent = mail.map(({ to, body }) => ({ to, body: carried(body) }));
    return { mail: sent, tasks, wake: Math.max(instance.wake, now) };
  };
  for (const [n, step] of steps.entries()) {
    const { malformed, mail = [], tasks = [], wake = Infinity } = step;
    let got;
    try {
      got = perform(step);
    } catch (error) {
      got = error instanceof Malformed ? "malformed" : error.stack;
    }
    const difference = differ(got, malformed ? "malformed" : { mail, tasks, wake });
    if (difference) return `step ${n}: effects${difference}, after ${spell(step.input)}`;
  }
}

/** Takes traces, in gzip and base64. Returns how many steps agree with Go's, and the first that does not. */
export async function replayAll(packed) {
  const lines = new Blob([Uint8Array.fromBase64(packed)]).stream().pipeThrough(new DecompressionStream("gzip"));
  let steps = 0;
  for (const line of (await new Response(lines).text()).trimEnd().split("\n")) {
    const trace = revive(JSON.parse(line));
    const difference = replay(trace);
    if (difference)
      return { steps, difference: `seed ${trace.seed}, instance ${trace.id} of ${trace.stage}, ${difference}` };
    steps += trace.steps.length;
  }
  return { steps };
}
