// Reads records for showing. An integer beyond 2^53 becomes a BigInt, and is
// written back digit for digit.

// Not every browser lets a reviver see a number's digits, so big integers pass
// through JSON as strings, behind a mark that no record can guess.
const mark = `big${crypto.getRandomValues(new Uint32Array(4)).join("x")}:`;
const marked = new RegExp(`"${mark}(-?\\d+)"`, "g");
const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
/** A longer integer becomes a plain string, because BigInt takes quadratic time. */
const maxDigits = 1000;

export function parse(json: string): unknown {
  if (!/\d{16}/.test(json)) return JSON.parse(json);
  const big = (token: string) => /^-?[1-9]\d*$/.test(token) && !Number.isSafeInteger(Number(token));
  const quoted = json.replace(stringOrNumber, (token) => {
    if (!big(token)) return token;
    return token.length > maxDigits ? `"${token}"` : `"${mark}${token}"`;
  });
  return JSON.parse(quoted, (_, value) =>
    typeof value === "string" && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

export const stringify = (value: unknown): string =>
  JSON.stringify(value, (_, part) => (typeof part === "bigint" ? mark + part : part)).replace(marked, "$1");

const maxText = 200;

/** A value as a short text. A missing one is empty. */
export function text(value: unknown): string {
  const whole = value === undefined ? "" : typeof value === "string" ? value : stringify(value);
  // Taking it apart makes a copy: a slice would keep all of a long string alive.
  return whole.length > maxText ? `${[...whole.slice(0, maxText + 1)].slice(0, -1).join("")}…` : whole;
}

const isObject = (value: unknown): value is Record<string, unknown> => typeof value === "object" && value !== null;

/** A record's fields. One that is not an object has just one, named `value`. */
export const fieldsOf = (record: unknown): Record<string, unknown> =>
  isObject(record) && !Array.isArray(record) ? record : { value: record };

/** Finds a field, or a.b for a nested one. */
export function field(fields: Record<string, unknown>, path: string): unknown {
  if (Object.hasOwn(fields, path)) return fields[path];
  let value: unknown = fields;
  for (const name of path.split(".")) value = isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;
  return value;
}

export function numeric(value: unknown): number | undefined {
  const n = typeof value === "bigint" ? Number(value) : value;
  return typeof n === "number" && Number.isFinite(n) ? n : undefined;
}

/** The Unix milliseconds of a value that looks like them (1973 to 2286), or like ISO 8601. */
export function instant(value: unknown): number | undefined {
  if (typeof value === "number") return value >= 1e11 && value < 1e13 ? value : undefined;
  if (typeof value !== "string" || !/^\d{4}-\d\d-\d\d([T ]\d|$)/.test(value)) return undefined;
  return numeric(Date.parse(value.replace(" ", "T")));
}
