// Node-RED without its editor or any server. Its flow is that of $WORKLOAD: a file
// is read a line at a time, one function node does all the work, and a file is written.

const { writeFileSync } = require("node:fs");
const { join } = require("node:path");

// The last message has what follows the last line break, which is nothing. It is
// passed on, and once it is written all before it is.
const isLast = "msg.parts.count !== undefined";

const functions = {
  light: `
    if (${isLast}) return msg;
    const flight = JSON.parse(msg.payload);
    if (flight.delay <= 0) return;
    flight.perMile = flight.delay / flight.distance;
    msg.payload = flight;
    return msg;`,
  keyed: `
    let origins = context.get("origins");
    if (!origins) context.set("origins", (origins = new Map()));
    if (${isLast}) {
      const means = [...origins].map(([origin, { flights, delay }]) => ({ origin, flights, mean: delay / flights }));
      return [[...means.map((payload) => ({ payload })), msg]];
    }
    const flight = JSON.parse(msg.payload);
    let total = origins.get(flight.origin);
    if (!total) origins.set(flight.origin, (total = { flights: 0, delay: 0 }));
    total.flights++;
    total.delay += flight.delay;`,
  des: `
    if (!(${isLast})) msg.payload = (await global.get("des")).default(JSON.parse(msg.payload));
    return msg;`,
};

const workload = process.env.WORKLOAD;
const file = (filename) => ({ filename, filenameType: "str", encoding: "none" });
const nodes = [
  { type: "inject", once: true, onceDelay: 0.01 },
  { type: "file in", ...file("flights.jsonl"), format: "lines" },
  { type: "function", func: functions[workload], outputs: 1 },
  { type: "file", ...file("out.jsonl"), appendNewline: true, overwriteFile: "false" },
  { type: "function", func: `if (msg.parts?.count !== undefined) global.get("exit")();` },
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
