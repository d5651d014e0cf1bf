import { locales, quiz, zones } from "./quiz.mjs";

const [numeric, named] = [
  ["numeric", "2-digit"],
  ["short", "long", "narrow"],
];
const styles = ["full", "long", "medium", "short"];
const fields = {
  weekday: named,
  year: numeric,
  month: [...numeric, ...named],
  day: numeric,
  hour: numeric,
  minute: numeric,
  second: numeric,
  timeZoneName: ["short", "short", "long", "shortOffset", "longOffset"],
};
const rare = { era: named, fractionalSecondDigits: [1, 2, 3], hourCycle: ["h11", "h12", "h23", "h24"] };

export default quiz(
  ({ pick, below, options }) => [
    pick(locales),
    {
      timeZone: pick(zones),
      ...options(below(4) ? fields : { dateStyle: styles, timeStyle: styles }, 2),
      ...options(rare, 6),
    },
    below(1.7e9) * 1000 + below(1000),
    pick(["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]),
  ],
  (locale, options, time, method) => {
    const format = new Intl.DateTimeFormat(locale, options);
    return [
      // Node 20 replaces this space in format(), and not in the parts.
      format.formatToParts(time).map(({ type, value }) => `${type}:${value.replaceAll("\u202f", " ")}`),
      new Date(time)[method](locale, options),
      // V8 takes the letters of words such as "de" for fields, and reports them.
      locale.startsWith("en") && format.resolvedOptions(),
    ];
  },
);
