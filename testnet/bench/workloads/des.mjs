// Encrypts a flight as examples/triple-des does a tweet. The IV is not random, so that outputs can be compared.

import CryptoJS from "crypto-js";

const key = "0123456789abcdef23456789abcdef01456789abcdef0123";

export default function (flight) {
  const iv = CryptoJS.lib.WordArray.create([0, flight.id]);
  const cipher = CryptoJS.TripleDES.encrypt(JSON.stringify(flight), CryptoJS.enc.Hex.parse(key), { iv });
  return { id: flight.id, iv: iv.toString(), cipher: cipher.toString() };
}
