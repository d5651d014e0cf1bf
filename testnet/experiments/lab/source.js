// Emits tweets on a schedule: `load` is a list of phases, {tweets, rate}. One that is held up
// catches up afterwards, as a live feed would. Every tweet says when the schedule began.

import { tweet } from "../../../examples/triple-des/tweets.js";

export async function start(ctx) {
  const began = Date.now();
  let [id, due] = [0, began];
  for (const { tweets, rate } of ctx.params.load) {
    for (let n = 0; n < tweets; n++) {
      while (Date.now() < due) await new Promise((wake) => setTimeout(wake, Math.ceil(due - Date.now())));
      ctx.emit({ began, ...tweet(id++) });
      if (rate > 0) due += 1000 / rate;
    }
  }
  ctx.end();
}
