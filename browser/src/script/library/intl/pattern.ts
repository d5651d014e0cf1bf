// Chooses the pattern for some fields of a date, by the skeleton matching of Unicode Technical Standard 35.
// A field is a run of one letter, whose length is its width: MM is 03, and MMM is Mar.

import type { Dates, Locale } from "./locale.ts";
import { unsupported } from "./options.ts";

/** Fields by their kind, such as { M: "LLL", d: "dd" }. */
export type Skeleton = Record<string, string | undefined>;

/** From the most significant to the least. */
const dateKinds = [..."GyMEd"];
const timeKinds = [..."aHmsSz"];
const kinds = [...dateKinds, ...timeKinds];
const kindByLetter: Skeleton = { L: "M", c: "E", B: "a", h: "H", k: "H", K: "H", v: "z", O: "z" };

export const kindOf = (field: string) => kindByLetter[field[0]] ?? field[0];
export const isField = (token: string) => /^[A-Za-z]/.test(token);
/** Splits a pattern into fields, quoted texts and other characters. */
export const tokensOf = (pattern: string): string[] => pattern.match(/'[^']*'|([A-Za-z])\1*|[^A-Za-z']+/g) ?? [];
export const join = (template: string, ...parts: string[]) => template.replace(/\{(\d)\}/g, (_, i) => parts[i]);

export function skeletonOf(pattern: string): Skeleton {
  const skeleton: Skeleton = {};
  for (const field of tokensOf(pattern).filter(isField)) skeleton[kindOf(field)] = field;
  // AM and PM go with a clock of 12 hours, and only with that.
  if (skeleton.H) skeleton.a = /[hK]/.test(skeleton.H) ? (skeleton.a ?? "a") : undefined;
  return skeleton;
}

const isNumeric = (field: string) => /^([ydhHkKmsS]|[ML]{1,2}$)/.test(field);

/** How far each letter is from the usual one of its kind. */
const remoteness: Record<string, number | undefined> = { L: 1, K: 1, O: 1, c: 2, v: 2, B: 3, H: 10, k: 11 };

/** Puts a field on a line where widths are near each other, letters less so, and numbers far from words. */
function place(field: string): number {
  const letter = 16 * (remoteness[field[0]] ?? 0);
  if (isNumeric(field)) return 256 + letter + field.length;
  return -256 - letter - (field.length === 5 ? 1 : Math.max(field.length, 3));
}

/** The distance of a field that is missing, which is more than any two places have. */
const absence = 1 << 12;

const placesOf = (skeleton: Skeleton) => kinds.map((kind) => (skeleton[kind] ? place(skeleton[kind]) : 0));
const maskOf = (some: string[]) => some.reduce((mask, kind) => mask | (1 << kinds.indexOf(kind)), 0);

interface Candidate {
  readonly skeleton: Skeleton;
  readonly places: number[];
  /** A bit for each kind that it has. */
  readonly mask: number;
  readonly pattern: string;
  /** The locale gave this pattern for this skeleton, so its widths are deliberate. */
  readonly stated: boolean;
}

const spell = (skeleton: Skeleton) => kinds.map((kind) => skeleton[kind] ?? "").join("");
const candidatesByLocale = new Map<Dates, Candidate[]>();

function candidatesOf(dates: Dates): Candidate[] {
  const known = candidatesByLocale.get(dates);
  if (known) return known;
  const all = new Map<string, Candidate>();
  const add = (skeleton: Skeleton, pattern: string, stated: boolean) => {
    const mask = maskOf(kinds.filter((kind) => skeleton[kind]));
    all.set(spell(skeleton), { skeleton, places: placesOf(skeleton), mask, pattern, stated });
  };
  const seen = new Set<string>();
  for (const pattern of [..."GyMEdaHmsSv", ...Object.values(dates.date), ...Object.values(dates.time)]) {
    const skeleton = skeletonOf(pattern);
    // Of those that differ only in the padding of numbers, the first counts.
    const unpadded = tokensOf(spell(skeleton))
      .map((field) => (isNumeric(field) ? field[0] : field))
      .join("");
    if (!seen.has(unpadded)) add(skeleton, pattern, false);
    seen.add(unpadded);
  }
  for (const [key, pattern] of dates.available) add(skeletonOf(key), pattern, true);
  // Ties go to the first, and this is the order in which V8 looks.
  const letters = [...new Set([...all.keys()].map((key) => key[0]))].sort();
  const candidates = letters.flatMap((letter) => [...all].filter(([key]) => key[0] === letter).map(([, c]) => c));
  candidatesByLocale.set(dates, candidates);
  return candidates;
}

/** Finds the candidate that has the most of the wanted kinds and no other, and then the nearest widths. */
function nearest(dates: Dates, asked: Skeleton, wanted: string[]): { candidate: Candidate; missing: string[] } {
  const [mask, places] = [maskOf(wanted), placesOf(asked)];
  const candidates = candidatesOf(dates).filter((candidate) => (candidate.mask & ~mask) === 0);
  const indexes = wanted.map((kind) => kinds.indexOf(kind));
  let best = { distance: Number.POSITIVE_INFINITY, candidate: candidates[0] };
  for (const candidate of candidates) {
    let distance = 0;
    for (const i of indexes) distance += candidate.places[i] ? Math.abs(places[i] - candidate.places[i]) : absence;
    // Of two that are as near, the one with the more significant kinds wins.
    if (distance < best.distance || (distance === best.distance && candidate.mask < best.candidate.mask)) {
      best = { distance, candidate };
    }
  }
  return { candidate: best.candidate, missing: wanted.filter((kind) => !best.candidate.skeleton[kind]) };
}

/** Gives a candidate's fields the widths that were asked for. */
function adjust({ skeleton, pattern, stated }: Candidate, asked: Skeleton): string {
  const tokens = tokensOf(pattern).map((token) => {
    const kind = kindOf(token);
    const [want, have = ""] = [isField(token) && asked[kind], skeleton[kind]];
    if (!want || kind === "m" || kind === "s") return token;
    const deliberate = stated && (have.length === want.length || isNumeric(have) !== isNumeric(token));
    return ("yMEH".includes(kind) ? token : want)[0].repeat(deliberate ? token.length : want.length);
  });
  return tokens.join("");
}

/** Builds a pattern for the date alone or the time alone, adding what the nearest candidate lacks. */
function assemble({ dates, numbers }: Locale, asked: Skeleton, wanted: string[]): string {
  if (wanted.length === 0) return "";
  let { candidate, missing } = nearest(dates, asked, wanted);
  let pattern = adjust(candidate, asked);
  if (asked.s && missing.includes("S")) {
    const fraction = (token: string) => (token[0] === "s" ? token + numbers.symbols.decimal + asked.S : token);
    pattern = tokensOf(pattern).map(fraction).join("");
    missing = missing.filter((kind) => kind !== "S");
  }
  while (missing.length > 0) {
    const next = nearest(dates, asked, missing);
    const added = missing.filter((kind) => !next.missing.includes(kind));
    const template = dates.append[added[added.length - 1]] ?? unsupported("this combination of a date's fields");
    pattern = join(template, pattern, adjust(next.candidate, asked));
    missing = next.missing;
  }
  return pattern;
}

export function patternFor(locale: Locale, asked: Skeleton): string {
  const among = (some: string[]) => some.filter((kind) => asked[kind]);
  const whole = nearest(locale.dates, asked, among(kinds));
  if (whole.missing.length === 0) return adjust(whole.candidate, asked);
  const [date, time] = [assemble(locale, asked, among(dateKinds)), assemble(locale, asked, among(timeKinds))];
  if (!date || !time) return date || time;
  const month = asked.M?.length;
  const style = month === 4 ? (asked.E ? "full" : "long") : month === 3 ? "medium" : "short";
  return join(locale.dates.both[style], time, date);
}
