// Encrypts the text of a tweet with triple DES, in CBC mode.

import CryptoJS from "crypto-js";

export default function ({ text, ...tweet }, ctx) {
  const iv = CryptoJS.lib.WordArray.random(8);
  const cipher = CryptoJS.TripleDES.encrypt(text, CryptoJS.enc.Hex.parse(ctx.params.key), { iv });
  return { ...tweet, iv: iv.toString(), cipher: cipher.toString() };
}
