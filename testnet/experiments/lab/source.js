// Emits tweets on a schedule: `load` is a list of phases, {tweets, rate}. One that is held up
// catches up afterwards, as a live feed would. Every tweet says when the schedule began.

import { tweet } from "../../../examples/triple-des/tweets.js";

// Sending each tweet by itself would cost more processor than the encryption does, and slow every tab.
const tickMs = 25;

export async function start(ctx) {
  const began = Date.now();
  const tick = () => new Promise((wake) => setTimeout(wake, tickMs - ((Date.now() - began) % tickMs)));
  let [id, due, now] = [0, began, began];
  for (const { tweets, rate } of ctx.params.load) {
    for (let n = 0; n < tweets; n++) {
      while (now < due) {
        await tick();
        now = Date.now();
      }
      ctx.emit({ began, ...tweet(id++) });
      if (rate > 0) due += 1000 / rate;
    }
  }
  ctx.end();
}
