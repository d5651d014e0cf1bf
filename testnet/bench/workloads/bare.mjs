// The least that Node can do to run a workload: no streams, no queues, and one
// write for each block that it reads.
//
//   node bare.mjs light|keyed|des INPUT OUTPUT
import { openSync, readSync, writeSync } from "node:fs";

const [workload, inputPath, outputPath] = process.argv.slice(2);
const origins = new Map();

// Each takes a flight, and returns the record to write, if any.
function light(flight) {
  if (flight.delay <= 0) return;
  flight.perMile = flight.delay / flight.distance;
  return flight;
}

function keyed(flight) {
  let total = origins.get(flight.origin);
  if (!total) {
    total = { flights: 0, delay: 0 };
    origins.set(flight.origin, total);
  }
  total.flights++;
  total.delay += flight.delay;
}

// Yields a file's lines, a block at a time. Each block starts at a line's start.
function* blocks(path) {
  const file = openSync(path);
  const block = Buffer.alloc(64 * 1024);
  for (let position = 0; ; ) {
    const size = readSync(file, block, 0, block.length, position);
    if (size === 0) return;
    const end = block.lastIndexOf(0x0a, size - 1);
    yield block.toString("utf8", 0, end).split("\n");
    position += end + 1;
  }
}

const step = { light, keyed }[workload] ?? (await import("./des.mjs")).default;
const output = openSync(outputPath, "w");
for (const lines of blocks(inputPath)) {
  let text = "";
  for (const line of lines) {
    const record = step(JSON.parse(line));
    if (record) text += `${JSON.stringify(record)}\n`;
  }
  if (text) writeSync(output, text);
}
for (const [origin, { flights, delay }] of origins) {
  writeSync(output, `${JSON.stringify({ origin, flights, mean: delay / flights })}\n`);
}
