// Turns the options of a NumberFormat into those that resolvedOptions reports.

import { currencyDigits } from "cldr:locales";
import { roundingModes } from "./decimal.ts";
import { choice, integer, type Options, unsupported } from "./options.ts";

export type Resolved = ReturnType<typeof resolve>;

interface Digits {
  minimumFractionDigits?: number;
  maximumFractionDigits?: number;
  minimumSignificantDigits?: number;
  maximumSignificantDigits?: number;
}

function currencyOf(options: Options) {
  const currency = `${options?.currency}`.toUpperCase();
  if (options?.currency === undefined) throw new TypeError('style: "currency" needs a currency, such as "EUR"');
  if (!/^[A-Z]{3}$/.test(currency)) throw new RangeError(`${currency} is not the code of a currency, such as EUR`);
  return {
    currency,
    currencyDisplay: choice(options, "currencyDisplay", ["symbol", "narrowSymbol", "code"]) ?? "symbol",
    currencySign: choice(options, "currencySign", ["standard", "accounting"]) ?? "standard",
  };
}

/** Compact numbers that ask for no digits get both kinds of limit, and follow the more precise. */
function digitsOf(options: Options, usual: [min: number, max: number], isCompact: boolean): Digits {
  const least = integer(options, "minimumSignificantDigits", 1, 21);
  const most = integer(options, "maximumSignificantDigits", least ?? 1, 21);
  if (least || most) return { minimumSignificantDigits: least ?? 1, maximumSignificantDigits: most ?? 21 };
  const min = integer(options, "minimumFractionDigits", 0, 100);
  const max = integer(options, "maximumFractionDigits", min ?? 0, 100);
  if (isCompact && min === undefined && max === undefined) {
    return {
      minimumFractionDigits: 0,
      maximumFractionDigits: 0,
      minimumSignificantDigits: 1,
      maximumSignificantDigits: 2,
    };
  }
  return {
    minimumFractionDigits: min ?? Math.min(usual[0], max ?? usual[0]),
    maximumFractionDigits: max ?? Math.max(usual[1], min ?? 0),
  };
}

function groupingOf(options: Options, usual: string): string | false {
  const given = options?.useGrouping;
  if (given === undefined) return usual;
  return given === true ? "always" : !!given && (choice(options, "useGrouping", ["auto", "always", "min2"]) ?? usual);
}

export function resolve(options: Options) {
  const style = choice(options, "style", ["decimal", "percent", "currency"]) ?? "decimal";
  const notation = choice(options, "notation", ["standard", "compact"]) ?? "standard";
  const isCompact = notation === "compact";
  if (isCompact && style !== "decimal") unsupported(`notation: "compact" with style: "${style}"`);
  const money = style === "currency" ? currencyOf(options) : undefined;
  const cents = money ? (currencyDigits[money.currency] ?? 2) : 0;
  const digits = digitsOf(options, [cents, style === "decimal" ? 3 : cents], isCompact);
  choice(options, "roundingIncrement", ["1"]);
  choice(options, "roundingPriority", ["auto"]);
  return {
    numberingSystem: choice(options, "numberingSystem", ["latn"]) ?? "latn",
    style,
    ...money,
    minimumIntegerDigits: integer(options, "minimumIntegerDigits", 1, 21) ?? 1,
    ...digits,
    useGrouping: groupingOf(options, isCompact ? "min2" : "auto"),
    notation,
    ...(isCompact && { compactDisplay: choice(options, "compactDisplay", ["short"]) ?? "short" }),
    signDisplay: choice(options, "signDisplay", ["auto", "never", "always", "exceptZero", "negative"]) ?? "auto",
    roundingIncrement: 1,
    roundingMode: choice(options, "roundingMode", roundingModes) ?? "halfExpand",
    roundingPriority: digits.maximumSignificantDigits && digits.maximumFractionDigits === 0 ? "morePrecision" : "auto",
    trailingZeroDisplay: choice(options, "trailingZeroDisplay", ["auto", "stripIfInteger"]) ?? "auto",
  };
}
