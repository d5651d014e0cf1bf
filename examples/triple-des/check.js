// Decrypts the output with Node's own triple DES, and compares it with the tweets.

import assert from "node:assert/strict";
import { createDecipheriv } from "node:crypto";
import { readFileSync } from "node:fs";
import { tweet } from "./tweets.js";

const read = (name) => readFileSync(new URL(name, import.meta.url), "utf8");
const param = (name) => read("topology.yaml").match(`${name}: (\\w+)`)[1];
const key = Buffer.from(param("key"), "hex");
const lines = read("encrypted.jsonl").split("\n").slice(0, -1);

lines.forEach((line, id) => {
  const { iv, cipher, ...rest } = JSON.parse(line);
  const decipher = createDecipheriv("des-ede3-cbc", key, Buffer.from(iv, "hex"));
  const text = decipher.update(cipher, "base64", "utf8") + decipher.final("utf8");
  assert.deepEqual({ ...rest, text }, tweet(id));
});
assert.equal(lines.length, Number(param("count")));
console.log(`All ${lines.length} tweets decrypt, in order.`);
