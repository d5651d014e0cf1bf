// node check.mjs FILE COUNT [KEY]
//
// Fails unless FILE has the first COUNT tweets, once each and in order. With a key, they must
// be encrypted, and Node's own triple DES decrypts them.

import assert from "node:assert/strict";
import { createDecipheriv } from "node:crypto";
import { readFileSync } from "node:fs";
import { tweet } from "../../../examples/triple-des/tweets.js";

const [file, count, key] = process.argv.slice(2);

function decrypt({ iv, cipher, ...rest }) {
  const decipher = createDecipheriv("des-ede3-cbc", Buffer.from(key, "hex"), Buffer.from(iv, "hex"));
  return { ...rest, text: decipher.update(cipher, "base64", "utf8") + decipher.final("utf8") };
}

const records = readFileSync(file, "utf8").split("\n").slice(0, -1).map(JSON.parse);
records.forEach((record, id) => {
  assert.deepEqual(key ? decrypt(record) : record, { began: records[0].began, ...tweet(id) });
});
assert.equal(records.length, Number(count));
