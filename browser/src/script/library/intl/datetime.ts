// Intl.DateTimeFormat, for the Gregorian calendar.

import { NativeDate } from "../clock.ts";
import { findZone } from "../zones.ts";
import { compile, typeByKind } from "./fields.ts";
import { findLocale, type Locale, type Locales, type Style } from "./locale.ts";
import { choice, compact, integer, type Options, type Part, remembering, textOf, unsupported } from "./options.ts";
import { isField, join, kindOf, patternFor, type Skeleton, skeletonOf, tokensOf } from "./pattern.ts";

/** Which fields to show if the options name none. "any" shows a date, unless they name a time. */
export type Defaults = "any" | "date" | "time" | "both";

const hourLetters = { h11: "K", h12: "h", h23: "H", h24: "k" };
type HourCycle = keyof typeof hourLetters;

const styles: Style[] = ["full", "long", "medium", "short"];
const numeric = (letter: string) => ({ numeric: letter, "2-digit": letter.repeat(2) });
const named = (letter: string) => ({
  short: letter.repeat(3),
  long: letter.repeat(4),
  narrow: letter.repeat(5),
});

/** For each kind of field, what the values of its option ask for. */
const fieldsByKind: Record<string, Record<string, string>> = {
  E: named("E"),
  G: named("G"),
  y: numeric("y"),
  M: { ...numeric("M"), ...named("M") },
  d: numeric("d"),
  a: {},
  H: numeric("H"),
  m: numeric("m"),
  s: numeric("s"),
  z: { short: "z", long: "zzzz", shortOffset: "O", longOffset: "OOOO" },
};

function askedFields(options: Options): string {
  const fields = Object.entries(fieldsByKind).map(([kind, byValue]) => {
    const value = choice(options, typeByKind[kind], Object.keys(byValue));
    return value ? byValue[value] : "";
  });
  return fields.join("") + "S".repeat(integer(options, "fractionalSecondDigits", 1, 3) ?? 0);
}

function withDefaults(fields: string, defaults: Defaults): string {
  const [hasDate, hasTime] = [/[EyMd]/.test(fields), /[HmsS]/.test(fields)];
  if (defaults === "date") return hasDate ? fields : `${fields}yMd`;
  if (defaults === "time") return hasTime ? fields : `${fields}Hms`;
  return hasDate || hasTime ? fields : `${fields}yMd${defaults === "both" ? "Hms" : ""}`;
}

function hourCycleOf(options: Options, { dates }: Locale): HourCycle {
  const cycle = choice(options, "hourCycle", Object.keys(hourLetters) as HourCycle[]);
  if (options?.hour12 === undefined) return cycle ?? dates.hourCycle;
  return options.hour12 ? "h12" : "h23";
}

/** Makes the hours of a pattern follow a cycle. */
const withCycle = (pattern: string, cycle: HourCycle) =>
  tokensOf(pattern)
    .map((token) => (isField(token) && kindOf(token) === "H" ? hourLetters[cycle].repeat(token.length) : token))
    .join("");

const is12 = (cycle: HourCycle) => cycle === "h11" || cycle === "h12";

/** Versions of V8 disagree on these, or leave fields out. */
function checked(fields: string): string {
  const has = (kinds: string) => [...kinds].every((kind) => fields.includes(kind));
  if (has("G") && !has("y")) unsupported("an era without a year");
  if (has("H") && /[zO]/.test(fields) && !has("m")) unsupported("an hour and a zone's name without minutes");
  return fields;
}

const fit = (locale: Locale, fields: string, cycle: HourCycle) =>
  withCycle(patternFor(locale, skeletonOf(withCycle(fields, cycle))), cycle);

function styled(locale: Locale, cycle: HourCycle, dateStyle?: Style, timeStyle?: Style): string {
  const { dates } = locale;
  const date = dateStyle ? dates.date[dateStyle] : "";
  if (!timeStyle) return date;
  const pattern = dateStyle ? join(dates.both[dateStyle], dates.time[timeStyle], date) : dates.time[timeStyle];
  return cycle === dates.hourCycle ? pattern : fit(locale, pattern, cycle);
}

/** The options that describe the fields of a pattern. */
function describe(skeleton: Skeleton): object {
  const option = (kind: string) => {
    const field = skeleton[kind] ?? "";
    const usual =
      kind === "z" ? field : kind.repeat(field && "EG".includes(kind) ? Math.max(field.length, 3) : field.length);
    return [typeByKind[kind], Object.keys(fieldsByKind[kind]).find((value) => fieldsByKind[kind][value] === usual)];
  };
  return Object.fromEntries([
    ...[..."EGyMdHms"].map(option),
    ["fractionalSecondDigits", skeleton.S?.length],
    option("z"),
  ]);
}

function timeOf(date: unknown): number {
  const time = date === undefined ? NativeDate.now() : new NativeDate(+(date as number)).getTime();
  if (Number.isNaN(time)) throw new RangeError("Invalid time value");
  return time;
}

function makeFormat(locales: Locales, options: Options, defaults: Defaults) {
  const locale = findLocale(locales);
  const zoneName = `${options?.timeZone === undefined ? host.zone : options.timeZone}`;
  const zone = findZone(zoneName) ?? unsupported(`the time zone "${zoneName}", only names like Europe/Zurich`);
  const [cycle, fields] = [hourCycleOf(options, locale), askedFields(options)];
  const [dateStyle, timeStyle] = [choice(options, "dateStyle", styles), choice(options, "timeStyle", styles)];
  const hasStyle = dateStyle || timeStyle;
  if (hasStyle && fields) throw new TypeError("dateStyle and timeStyle cannot be mixed with options for single fields");
  if ((dateStyle && defaults === "time") || (timeStyle && defaults === "date")) {
    throw new TypeError("this method shows only the date or only the time; use toLocaleString");
  }
  const pattern = hasStyle
    ? styled(locale, cycle, dateStyle, timeStyle)
    : fit(locale, checked(withDefaults(fields, defaults)), cycle);
  const skeleton = skeletonOf(pattern);
  const write = compile(pattern, locale, zone);
  return {
    resolved: compact({
      locale: locale.tag,
      calendar: choice(options, "calendar", ["gregory"]) ?? "gregory",
      numberingSystem: choice(options, "numberingSystem", ["latn"]) ?? "latn",
      timeZone: zone.id,
      ...(skeleton.H && { hourCycle: cycle, hour12: is12(cycle) }),
      ...(hasStyle ? { dateStyle, timeStyle } : describe(skeleton)),
    }),
    parts: (date: unknown) => write(timeOf(date)),
    format: (date: unknown) => textOf(write(timeOf(date))),
  };
}

const formatFor = (defaults: Defaults) =>
  remembering((locales: Locales, options) => makeFormat(locales, options, defaults));

export const dateFormatFor = {
  any: formatFor("any"),
  date: formatFor("date"),
  time: formatFor("time"),
  both: formatFor("both"),
};

export class DateTimeFormat {
  readonly #format: ReturnType<typeof makeFormat>;

  constructor(locales: Locales, options: Options) {
    this.#format = dateFormatFor.any(locales, options);
  }

  get format(): (date: unknown) => string {
    return this.#format.format;
  }

  formatToParts(date: unknown): Part[] {
    return this.#format.parts(date);
  }

  resolvedOptions(): object {
    return { ...this.#format.resolved };
  }

  formatRange(): never {
    unsupported("formatRange");
  }

  formatRangeToParts(): never {
    unsupported("formatRangeToParts");
  }
}
