// Intl.NumberFormat, for plain numbers, percentages, money and short forms such as 1.2K.

import { type Decimal, round, shift, split, toDecimal } from "./decimal.ts";
import { findLocale, type Locale, type Locales, type Numbers } from "./locale.ts";
import { type Resolved, resolve } from "./numberoptions.ts";
import { type Options, type Part, remembering, textOf, unsupported } from "./options.ts";

/** The part of a pattern that stands for the number. */
const placeholder = /[#0][#0,.]*/;
const patternToken = /[#0][#0,.]*|[¤%+()-]|\s+|[^#0¤%+()-]*[^#0¤%+()\s-]/g;

class Formatter {
  readonly #numbers: Numbers;
  readonly #symbols: Record<string, string>;
  readonly #pattern: string;
  /** The sizes of the groups of digits: the last, and the others. */
  readonly #groups: [number, number];

  constructor(
    readonly locale: Locale,
    readonly options: Resolved,
  ) {
    this.#numbers = locale.numbers;
    const { symbols, patterns, currencies } = locale.numbers;
    const { style, currency: code, currencyDisplay, currencySign, signDisplay } = options;
    this.#symbols = symbols;
    this.#pattern = patterns[currencySign === "accounting" && signDisplay !== "never" ? currencySign : style];
    if (code) {
      const own = currencies[code] ?? {};
      const symbol = (currencyDisplay === "narrowSymbol" && own.narrowSymbol) || own.symbol;
      this.#pattern = own.pattern ?? this.#pattern;
      this.#symbols = {
        ...symbols,
        currency: (currencyDisplay !== "code" && symbol) || code,
        decimal: own.decimal ?? symbols.currencyDecimal ?? symbols.decimal,
        group: own.group ?? symbols.currencyGroup ?? symbols.group,
      };
    }
    const sizes = `${placeholder.exec(this.#pattern)}`
      .split(".")[0]
      .split(",")
      .slice(1)
      .map((group) => group.length);
    this.#groups = [sizes[sizes.length - 1], sizes[0]];
  }

  readonly format = (value: unknown) => textOf(this.parts(value));

  parts(value: unknown): Part[] {
    const n = toDecimal(value);
    if (typeof n === "number") {
      const type = Number.isNaN(n) ? "nan" : "infinity";
      return this.#dress(this.#pattern, this.#sign(n < 0, type === "nan"), [{ type, value: this.#symbols[type] }]);
    }
    const [pattern, shown] =
      this.options.notation === "compact"
        ? this.#shorten(n)
        : [this.#pattern, this.#round(shift(n, this.options.style === "percent" ? 2 : 0))];
    return this.#dress(pattern, this.#sign(shown.negative, !shown.digits), this.#digits(shown));
  }

  #round(n: Decimal): Decimal {
    const { maximumFractionDigits = Number.NEGATIVE_INFINITY, maximumSignificantDigits, roundingMode } = this.options;
    const significant = maximumSignificantDigits ? maximumSignificantDigits - n.point : Number.NEGATIVE_INFINITY;
    return round(n, Math.max(maximumFractionDigits, significant), roundingMode);
  }

  /** Returns a pattern such as 0K, and the number to put in it. */
  #shorten(n: Decimal, length = n.point): [string, Decimal] {
    const { compact } = this.#numbers;
    const step = Math.min(length - 4, compact.length - 1);
    const pattern = step < 0 ? "0" : (compact[step] ?? unsupported(`this compact number in "${this.locale.tag}"`));
    const scale = pattern === "0" ? 0 : step + 4 - `${/0+/.exec(pattern)}`.length;
    const shown = this.#round(shift(n, -scale));
    // 999,999 rounds to 1000K, which is 1M.
    return shown.digits && shown.point + scale > length ? this.#shorten(n, length + 1) : [pattern, shown];
  }

  #sign(negative: boolean, zero: boolean): string {
    const { signDisplay } = this.options;
    if (signDisplay === "never" || (zero && (signDisplay === "exceptZero" || signDisplay === "negative"))) return "";
    if (negative) return "-";
    return signDisplay === "always" || signDisplay === "exceptZero" ? "+" : "";
  }

  #digits(n: Decimal): Part[] {
    const { minimumIntegerDigits, minimumFractionDigits, minimumSignificantDigits, trailingZeroDisplay } = this.options;
    let [whole, fraction] = split(n);
    if (fraction || trailingZeroDisplay === "auto") {
      fraction = fraction.padEnd(
        minimumFractionDigits ?? (minimumSignificantDigits ?? 1) - (n.digits ? n.point : 1),
        "0",
      );
    }
    const parts = this.#grouped(whole.padStart(minimumIntegerDigits, "0"));
    if (fraction) parts.push({ type: "decimal", value: this.#symbols.decimal }, { type: "fraction", value: fraction });
    return parts;
  }

  #grouped(whole: string): Part[] {
    const { useGrouping } = this.options;
    const least = useGrouping === "auto" ? this.#numbers.minimumGrouping : useGrouping === "min2" ? 2 : 1;
    const parts: Part[] = [];
    let end = whole.length;
    if (useGrouping && end >= this.#groups[0] + least) {
      for (let size = this.#groups[0]; end > size; end -= size, size = this.#groups[1]) {
        parts.unshift(
          { type: "group", value: this.#symbols.group },
          { type: "integer", value: whole.slice(end - size, end) },
        );
      }
    }
    return [{ type: "integer", value: whole.slice(0, end) }, ...parts];
  }

  /** Puts the sign, and whatever else the pattern has, around a number. */
  #dress(patterns: string, sign: string, number: Part[]): Part[] {
    const [plain, negative = `-${plain}`] = patterns.split(";");
    const positive = negative.includes("-") ? negative.replace("-", "+") : `+${plain}`;
    const pattern = sign === "" ? plain : sign === "-" ? negative : positive;
    const parts: Part[] = [];
    for (const token of pattern.match(patternToken) ?? []) {
      for (const part of placeholder.test(token) ? number : [this.#affix(token)]) {
        const last = parts[parts.length - 1];
        if (last && touch(last, part)) parts.push({ type: "literal", value: "\u00a0" });
        if (last?.type === "literal" && part.type === "literal") last.value += part.value;
        else parts.push(part);
      }
    }
    return parts;
  }

  #affix(token: string): Part {
    const type = { "¤": "currency", "%": "percentSign", "+": "plusSign", "-": "minusSign" }[token];
    if (type) return { type, value: this.#symbols[type] };
    return { type: /^[\s()]/.test(token) ? "literal" : "compact", value: token.replaceAll("'", "") };
  }
}

/** Whether a currency's letters would run into the digits, as a sign such as $ may. */
function touch(left: Part, right: Part): boolean {
  if (left.type === "currency") return right.type === "integer" && /[^\p{S}\p{Z}]$/u.test(left.value);
  return right.type === "currency" && /\d$/.test(left.value) && /^[^\p{S}\p{Z}]/u.test(right.value);
}

export const numberFormatFor = remembering(
  (locales: Locales, options) => new Formatter(findLocale(locales), resolve(options)),
);

export class NumberFormat {
  readonly #formatter: Formatter;

  constructor(locales: Locales, options: Options) {
    this.#formatter = numberFormatFor(locales, options);
  }

  get format(): (value: unknown) => string {
    return this.#formatter.format;
  }

  formatToParts(value: unknown): Part[] {
    return this.#formatter.parts(value);
  }

  resolvedOptions(): object {
    return { locale: this.#formatter.locale.tag, ...this.#formatter.options };
  }

  formatRange(): never {
    unsupported("formatRange");
  }

  formatRangeToParts(): never {
    unsupported("formatRangeToParts");
  }
}
