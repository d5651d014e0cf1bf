// Encrypts a tweet as a slower device would. A tab's own `slowdown` multiplies all that delays its
// worker, such as a cold compiler or a shared core, so most of the time is a fixed wait instead.

import encrypt from "../../../examples/triple-des/encrypt.js";

export default async function (tweet, ctx) {
  const { waitMs, slowdowns } = ctx.params;
  const [kind] = ctx.meta.peer.split("-");
  await new Promise((wake) => setTimeout(wake, waitMs * slowdowns[kind]));
  return encrypt(tweet, ctx);
}
