// Intl.Collator. The host compares, and this keeps it to the texts and locales on which all hosts agree.

import { findLocale, type Locales } from "./locale.ts";
import { choice, type Options, remembering, unsupported } from "./options.ts";

// goja's tables are of an older Unicode, which orders other characters differently.
const latin = "A-Za-z\u00aa\u00ba\u00c0-\u017f\u0218-\u021b";
const greek = "\u00b5\u0386-\u03ce";
const cyrillic = "ЁЄІА-яёєіҐґ";
const signs = "\t\n\r -@[-`{-~\u00a0-\u00a9\u00ab-\u00b4\u00b6-\u00b9\u00bb-\u00bf\u2010-\u2026€";

/** The letters that can be compared, where that is not all three alphabets. */
const lettersByLocale: Record<string, string | undefined> = {
  da: "",
  el: greek,
  fi: "A-Za-zÀ-ÏÑ-ïñ-ÿŠšŽž",
  "fr-CA": "",
  nb: "",
  ru: cyrillic,
  uk: `${cyrillic}Її`,
  vi: "",
  zh: "",
};

const curlyQuotes = /[‘-‟]/g;
const straighten = (text: string) => text.replace(curlyQuotes, (quote) => (quote < "“" ? "'" : '"'));
const quotesOf = (text: string) => text.replace(/[^'"‘-‟]/g, "");

/** Numbers of one length sort as text does. */
const padNumbers = (text: string, length: number) =>
  text.replace(/\d+/g, (digits) => digits.replace(/^0+/, "").padStart(length, "0"));

export const collatorFor = remembering((locales: Locales, options) => {
  const { tag, language } = findLocale(locales);
  const letters = lettersByLocale[tag] ?? lettersByLocale[language] ?? latin + greek + cyrillic;
  if (!letters) unsupported(`comparing texts in "${tag}"`);
  if (options?.ignorePunctuation) unsupported("the option ignorePunctuation");
  const resolved = {
    locale: tag,
    usage: choice(options, "usage", ["sort"]) ?? "sort",
    sensitivity: choice(options, "sensitivity", ["base", "accent", "variant"]) ?? "variant",
    ignorePunctuation: false,
    collation: choice(options, "collation", []) ?? "default",
    numeric: !!options?.numeric,
    caseFirst: choice(options, "caseFirst", ["false"]) ?? "false",
  };
  const uncertain = new RegExp(`[^${signs}${letters}]`, "u");
  const [order, baseOrder] = [host.collator(tag, resolved.sensitivity), host.collator(tag, "base")];
  const compare = (left: unknown, right: unknown) => {
    let [a, b] = [`${left}`, `${right}`];
    const both = `${a} ${b}`;
    const [character] = uncertain.exec(both) ?? [];
    if (character) unsupported(`comparing "${character}" in "${tag}" (compare with < and >)`);
    if (resolved.numeric) {
      const length = Math.max(0, ...(both.match(/\d+/g) ?? []).map((digits) => digits.length));
      [a, b] = [padNumbers(a, length), padNumbers(b, length)];
    }
    if (both.search(curlyQuotes) < 0) return order(a, b);
    if (quotesOf(a) === quotesOf(b)) return order(straighten(a), straighten(b));
    // To V8 a curly quote is a straight one with a kind of accent.
    return baseOrder(straighten(a), straighten(b)) || unsupported("comparing texts that differ only in their quotes");
  };
  return { resolved, compare };
});

export class Collator {
  readonly #collator: ReturnType<typeof collatorFor>;

  constructor(locales: Locales, options: Options) {
    this.#collator = collatorFor(locales, options);
  }

  get compare(): (a: unknown, b: unknown) => number {
    return this.#collator.compare;
  }

  resolvedOptions(): object {
    return { ...this.#collator.resolved };
  }
}
