import { quiz } from "./quiz.mjs";

const dates =
  `2026-03-29|2026-10-25|2026-02-30|2026-13-01|2026-3-9|2026-03|2026|+002026-03-29|2026/03/29|3/29/2026|29/3/2026
|3/9/26|3.9.2026|Mar 29 2026|March 29, 2026|29 Mar 2026|29-Mar-26|Sun, 29 Mar 2026|Sunday March 29 2026|2026 Mar 29|Mar 29
|March 2026|20260329|12|order 7|29th March 2026|`
    .replaceAll("\n", "")
    .split("|");
const times =
  "|2:30|02:30|02:30:15|02:30:15.5|02:30:15.123999|24:00|24:01|25:00|2:30 PM|12:00 am|13:00 pm|2 PM|02:60".split("|");
const zones =
  "|||Z| Z| UTC| GMT+0100| GMT-5| GMT+01:30|+01:00|-0530| +0100|+01| EST| pdt| CEST| (Zurich)| GMT+0100 (CET)".split(
    "|",
  );

export default quiz(
  ({ pick }) => {
    const time = pick(times);
    return [pick(dates) + (time && pick(["T", " ", " ", ", "]) + time) + pick(zones)];
  },
  (text) => [Date.parse(text), +new Date(text)],
);
