import { locales, quiz } from "./quiz.mjs";

const kinds = [{}, { style: "percent" }, { notation: "compact" }, { style: "currency" }, { style: "currency" }];
const currencies = "USD EUR JPY CHF GBP KWD CAD INR TRY SEK HUF BRL CNY xyz".split(" ");
const choices = {
  currencyDisplay: ["code", "narrowSymbol"],
  currencySign: ["accounting"],
  minimumIntegerDigits: [2, 5],
  minimumFractionDigits: [0, 1, 4],
  maximumFractionDigits: [0, 2, 5],
  minimumSignificantDigits: [1, 3],
  maximumSignificantDigits: [1, 4],
  useGrouping: [true, false, "min2"],
  signDisplay: ["never", "always", "exceptZero", "negative"],
  roundingMode: ["ceil", "floor", "trunc", "expand", "halfEven", "halfCeil", "halfFloor", "halfTrunc"],
  trailingZeroDisplay: ["stripIfInteger"],
};
const edges = [
  0,
  -0,
  2.5,
  1.005,
  -0.0004,
  999.9996,
  1000,
  999999,
  1e21,
  1e-7,
  NaN,
  -Infinity,
  2n ** 70n,
  "0.1234567890123456789",
];

export default quiz(
  ({ pick, below, options }) => [
    pick(locales),
    { ...pick(kinds), currency: pick(currencies), ...options(choices, 5) },
    below(2) ? pick(edges) : Number(`${below(2e6) - 1e6}e${below(16) - 8}`),
  ],
  (locale, options, value) => [
    new Intl.NumberFormat(locale, options).formatToParts(value).map(({ type, value }) => `${type}:${value}`),
    [value].toLocaleString(locale, options),
  ],
);
