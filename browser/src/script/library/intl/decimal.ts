// Rounds numbers as their decimal digits, so that 1.005 is a tie although its double is not.

import { unsupported } from "./options.ts";

/** The number 0.digits × 10^point. The digits neither begin nor end with 0, so zero has none. */
export interface Decimal {
  readonly negative: boolean;
  readonly digits: string;
  readonly point: number;
}

/** Whether each mode rounds away from zero. The modes that begin with "half" ask only at a tie. */
const away = {
  ceil: (negative: boolean) => !negative,
  floor: (negative: boolean) => negative,
  expand: () => true,
  trunc: () => false,
  even: (_: boolean, kept: string) => /[13579]$/.test(kept),
};

export const roundingModes = "ceil floor expand trunc halfCeil halfFloor halfExpand halfTrunc halfEven".split(" ");

function normal(negative: boolean, digits: string, point: number): Decimal {
  const start = digits.search(/[1-9]/);
  if (start < 0) return { negative, digits: "", point: 0 };
  return { negative, digits: digits.slice(start).replace(/0+$/, ""), point: point - start };
}

/** Keeps every digit of a BigInt or a text. What is not finite stays a number. */
export function toDecimal(value: unknown): Decimal | number {
  const number = Number(value);
  if (typeof value === "string" && number === 0 && /[1-9].*e/i.test(value))
    unsupported(`a number as small as ${value}`);
  if (typeof value !== "bigint" && !Number.isFinite(number)) return number;
  const exact = typeof value === "bigint" || (typeof value === "string" && !/[xob]/i.test(value));
  const text = exact ? `${value}`.trim() : `${Object.is(number, -0) ? "-0" : number}`;
  const [, sign, whole = "", fraction = "", exponent = 0] = /^([+-]?)(\d*)\.?(\d*)(?:e(.*))?$/i.exec(text) ?? [];
  return normal(sign === "-", whole + fraction, whole.length + Number(exponent));
}

export const shift = (n: Decimal, places: number): Decimal => (n.digits ? { ...n, point: n.point + places } : n);

/** Rounds to so many digits after the point, which may be fewer than none. */
export function round(n: Decimal, places: number, mode: string): Decimal {
  const count = n.point + places;
  if (count >= n.digits.length) return n;
  const [kept, dropped] = count < 0 ? ["", `0${n.digits}`] : [n.digits.slice(0, count), n.digits.slice(count)];
  const rule = away[mode.replace("half", "").toLowerCase() as keyof typeof away];
  const up = mode.startsWith("half") && dropped !== "5" ? dropped > "5" : rule(n.negative, kept);
  const digits = up ? `${BigInt(`0${kept}`) + 1n}` : kept;
  return normal(n.negative, digits, digits.length - places);
}

/** The digits before the point and after it, with no zeros to spare. */
export function split({ digits, point }: Decimal): [whole: string, fraction: string] {
  if (point <= 0) return ["", "0".repeat(-point) + digits];
  return [digits.slice(0, point).padEnd(point, "0"), digits.slice(point)];
}
