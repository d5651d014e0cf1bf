// Intl, and the methods of other built-ins that take a locale. What is here answers as V8 does, and the rest throws.

import { getTime } from "./clock.ts";
import { define } from "./define.ts";
import { Collator, collatorFor } from "./intl/collator.ts";
import { DateTimeFormat, type Defaults, dateFormatFor } from "./intl/datetime.ts";
import { findLocale, type Locales, tagsOf } from "./intl/locale.ts";
import { NumberFormat, numberFormatFor } from "./intl/number.ts";
import { type Options, unsupported } from "./intl/options.ts";

/** Makes a constructor that may also be called without `new`. */
function service(name: string, type: new (locales: Locales, options: Options) => object) {
  define(type, { supportedLocalesOf: (locales: Locales) => tagsOf(locales).map((tag) => findLocale(tag).tag) });
  Object.defineProperty(type.prototype, Symbol.toStringTag, { value: `Intl.${name}` });
  return new Proxy(type, { apply: (_, __, [locales, options]) => new type(locales, options) });
}

const refuse = (name: string) =>
  function refusal() {
    unsupported(`Intl.${name}`);
  };

const intl: Record<string, { prototype: object }> = {};
define(intl, {
  Collator: service("Collator", Collator),
  DateTimeFormat: service("DateTimeFormat", DateTimeFormat),
  NumberFormat: service("NumberFormat", NumberFormat),
});
// These exist in order to throw. A package that found them missing would quietly fall back on English.
for (const name of `DisplayNames DurationFormat ListFormat Locale PluralRules RelativeTimeFormat Segmenter
  getCanonicalLocales supportedValuesOf`.split(/\s+/)) {
  define(intl, { [name]: refuse(name) });
}
define(intl.Locale.prototype, { getWeekInfo: refuse("Locale") });
define(globalThis, { Intl: intl });

const dateMethod = (defaults: Defaults) =>
  function (this: Date, locales: Locales, options: Options) {
    const time = getTime.call(this);
    return Number.isNaN(time) ? "Invalid Date" : dateFormatFor[defaults](locales, options).format(time);
  };

define(Date.prototype, {
  toLocaleString: dateMethod("both"),
  toLocaleDateString: dateMethod("date"),
  toLocaleTimeString: dateMethod("time"),
});

for (const { prototype } of [Number, BigInt]) {
  define(prototype, {
    toLocaleString(this: number | bigint, locales: Locales, options: Options) {
      return numberFormatFor(locales, options).format(this.valueOf());
    },
  });
}

for (const prototype of [Array.prototype, Object.getPrototypeOf(Int8Array.prototype)]) {
  define(prototype, {
    toLocaleString(this: { toLocaleString(...args: unknown[]): string }[], locales: Locales, options: Options) {
      return Array.from(this, (item) => item?.toLocaleString(locales, options)).join(",");
    },
  });
}

define(String.prototype, {
  localeCompare(this: string, other: string, locales: Locales, options: Options) {
    return collatorFor(locales, options).compare(this, other);
  },
  toLocaleLowerCase(this: string, locales: Locales) {
    const turkish = findLocale(locales).language === "tr";
    return (turkish ? this.replace(/I\u0307|İ/g, "i").replaceAll("I", "ı") : this).toLowerCase();
  },
  toLocaleUpperCase(this: string, locales: Locales) {
    const { language } = findLocale(locales);
    if (language === "el") unsupported("toLocaleUpperCase in Greek");
    return (language === "tr" ? this.replaceAll("i", "İ") : this).toUpperCase();
  },
});
