// Encrypts tweets in a plain loop, with nothing of wlsp2p around it.

import encrypt from "../../../examples/triple-des/encrypt.js";
import { tweet } from "../../../examples/triple-des/tweets.js";

/** Returns tweets a second, once the compiler has warmed up. */
export function measure(key) {
  const tweets = Array.from({ length: 50 }, (_, id) => tweet(id));
  const ctx = { params: { key } };
  const rateOver = (ms) => {
    const began = performance.now();
    let done = 0;
    for (; performance.now() - began < ms; done += tweets.length) {
      for (const t of tweets) globalThis.kept = encrypt(t, ctx);
    }
    return (1000 * done) / (performance.now() - began);
  };
  rateOver(700);
  return rateOver(1500);
}
