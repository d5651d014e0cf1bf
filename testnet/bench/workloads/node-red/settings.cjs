// Node-RED without its editor or any server. Its flow is that of $WORKLOAD: a file
// is read a line at a time, one function node does all the work, and a file is written.

const { writeFileSync } = require("node:fs");
const { join } = require("node:path");

// The last message has what follows the last line break, which is nothing.
const prelude = `
  const last = msg.parts.count !== undefined;
  const line = (record) => JSON.stringify(record) + "\\n";
  const end = (payload) => ({ payload, complete: true, last });`;

const functions = {
  light: `
    if (last) return end("");
    const flight = JSON.parse(msg.payload);
    if (flight.delay <= 0) return;
    flight.perMile = flight.delay / flight.distance;
    msg.payload = line(flight);
    return msg;`,
  keyed: `
    let origins = context.get("origins");
    if (!origins) context.set("origins", (origins = new Map()));
    if (last) return end([...origins].map(([origin, { flights, delay }]) => line({ origin, flights, mean: delay / flights })).join(""));
    const flight = JSON.parse(msg.payload);
    let total = origins.get(flight.origin);
    if (!total) origins.set(flight.origin, (total = { flights: 0, delay: 0 }));
    total.flights++;
    total.delay += flight.delay;`,
  des: `
    const { default: encrypt } = await global.get("des");
    if (last) return end("");
    msg.payload = line(encrypt(JSON.parse(msg.payload)));
    return msg;`,
};

const workload = process.env.WORKLOAD;
const file = (filename) => ({ filename, filenameType: "str", encoding: "none" });
const nodes = [
  { type: "inject", once: true, onceDelay: 0.01 },
  { type: "file in", ...file("flights.jsonl"), format: "lines" },
  { type: "function", func: prelude + functions[workload], outputs: 1 },
  // With a write for each line, the file node falls behind, and its queue makes the whole run ten times as slow.
  { type: "join", mode: "custom", build: "string", joiner: "", joinerType: "str", count: 1000, useparts: false },
  { type: "file", ...file("out.jsonl"), appendNewline: false, overwriteFile: "false" },
  { type: "function", func: `if (msg.last) global.get("exit")();` },
];
const chain = nodes.map((node, i) => ({ ...node, id: `n${i}`, z: "flow", wires: nodes[i + 1] ? [[`n${i + 1}`]] : [] }));
const flowFile = join(__dirname, "flows.json");
writeFileSync(flowFile, JSON.stringify([{ id: "flow", type: "tab" }, ...chain]));

module.exports = {
  flowFile,
  uiHost: "127.0.0.1",
  httpAdminRoot: false,
  httpNodeRoot: false,
  credentialSecret: false,
  telemetry: { enabled: false },
  externalModules: { autoInstall: false, palette: { allowInstall: false } },
  logging: { console: { level: "warn" } },
  functionGlobalContext: { exit: () => process.exit(), des: workload === "des" && import("../des.mjs") },
};
