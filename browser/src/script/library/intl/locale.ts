// The locales that scripts have. ../cldr.mjs lists them, and takes their data from the Unicode CLDR.

import { locales } from "cldr:locales";
import type { ZoneNames } from "../zones.ts";
import { unsupported } from "./options.ts";

export type Locales = string | readonly string[] | undefined;
export type Style = "full" | "long" | "medium" | "short";

export interface Dates {
  /** By the field that shows them, such as MMM for Jan, Feb and so on. */
  readonly names: Record<string, string[] | undefined>;
  readonly date: Record<Style, string>;
  readonly time: Record<Style, string>;
  /** Patterns that join a time {0} to a date {1}. */
  readonly both: Record<Style, string>;
  /** Patterns by their skeleton, which is their fields without order or punctuation. */
  readonly available: [skeleton: string, pattern: string][];
  /** How to add a field {1} that a pattern {0} lacks, by the field's letter. */
  readonly append: Record<string, string | undefined>;
  readonly hourCycle: "h12" | "h23";
  readonly offset: [frame: string, patterns: string];
  readonly shortZones: ZoneNames;
  /** Only English has these, which are larger than all the rest. */
  readonly longZones?: ZoneNames;
}

export interface Currency {
  readonly symbol?: string;
  readonly narrowSymbol?: string;
  readonly pattern?: string;
  readonly decimal?: string;
  readonly group?: string;
}

export interface Numbers {
  readonly symbols: Record<string, string>;
  readonly patterns: Record<"decimal" | "percent" | "currency" | "accounting", string>;
  /** Patterns for thousands, ten thousands and so on. One is null if it varies with the number. */
  readonly compact: (string | null)[];
  readonly minimumGrouping: number;
  readonly currencies: Record<string, Currency | undefined>;
}

export interface Locale {
  readonly tag: string;
  readonly language: string;
  readonly dates: Dates;
  readonly numbers: Numbers;
}

type Tree = Record<string, unknown>;

const isTree = (value: unknown): value is Tree => typeof value === "object" && !!value && !Array.isArray(value);

/** A change to null removes a key. */
function patch(base: unknown, changes: unknown): unknown {
  if (!isTree(base) || !isTree(changes)) return changes;
  const result = { ...base };
  for (const [key, change] of Object.entries(changes)) {
    if (change === null) delete result[key];
    else result[key] = patch(base[key], change);
  }
  return result;
}

function dataOf(tag: string): unknown {
  const { parent, changes = "{}" } = locales[tag];
  return patch(parent && dataOf(parent), JSON.parse(changes));
}

export const tagsOf = (given: Locales) => (typeof given === "string" ? [given] : Array.from(given ?? [], String));

const found = new Map<string, Locale>();

/** Takes the first of a list or throws, since V8 might have that one. */
export function findLocale(given: Locales): Locale {
  const [asked = "en-US"] = tagsOf(given);
  const key = asked.toLowerCase();
  let locale = found.get(key);
  if (!locale) {
    const tag = Object.keys(locales).find((tag) => tag.toLowerCase() === key) ?? unsupported(`the locale "${asked}"`);
    locale = { ...(dataOf(tag) as Locale), tag, language: tag.split("-")[0] };
    found.set(key, locale);
  }
  return locale;
}
