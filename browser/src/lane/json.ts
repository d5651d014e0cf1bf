// Finds its way in JSON that is still bytes, as internal/record does. JSON.parse
// would round integers, take any depth, and build values that nobody wants.
//
// Each scan starts at data[i], and returns the index after what it read, or -1.

const maxDepth = 500;

const code = (character: string): number => character.charCodeAt(0);
export const quote = code('"');
export const backslash = code("\\");
export const openObject = code("{");
export const openArray = code("[");
const closeObject = code("}");
const closeArray = code("]");
const comma = code(",");
const colon = code(":");
const minus = code("-");
const plus = code("+");
const point = code(".");
const zero = code("0");
const lowerCase = 0x20;

/** Reports whether data is one JSON value. Its bytes above ASCII are taken to be UTF-8. */
export function isJson(data: Uint8Array): boolean {
  const end = scanValue(data, skipSpace(data, 0), 0);
  return end >= 0 && skipSpace(data, end) === data.length;
}

/** A stretch of some JSON. */
export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Visits the quoted name and the value of each member of the valid object at data[i]. */
export function eachMember(data: Uint8Array, i: number, visit: (name: Span, value: Span) => void): void {
  for (i = skipSpace(data, i + 1); data[i] === quote; ) {
    const name = { start: i, end: scanString(data, i) };
    const value = valueAt(data, skipSpace(data, name.end) + 1);
    visit(name, value);
    i = skipSpace(data, value.end);
    if (data[i] !== comma) return;
    i = skipSpace(data, i + 1);
  }
}

/** Lists the elements of the valid array at data[i]. */
export function elements(data: Uint8Array, i: number): Span[] {
  const found: Span[] = [];
  if (data[skipSpace(data, i + 1)] === closeArray) return found;
  do {
    const element = valueAt(data, i + 1);
    found.push(element);
    i = skipSpace(data, element.end);
  } while (data[i] === comma);
  return found;
}

/** Returns the valid value that starts at data[i], or after the space there. */
export function valueAt(data: Uint8Array, i: number): Span {
  const start = skipSpace(data, i);
  return { start, end: scanValue(data, start, 0) };
}

export function skipSpace(data: Uint8Array, i: number): number {
  while (i < data.length && data[i] <= 0x20 && " \n\t\r".includes(String.fromCharCode(data[i]))) i++;
  return i;
}

function scanValue(data: Uint8Array, i: number, depth: number): number {
  const first = data[i];
  if (first === quote) return scanString(data, i);
  if (first === minus || isDigit(first)) return scanNumber(data, i);
  if (first === openObject) return scanList(data, i, depth + 1, closeObject);
  if (first === openArray) return scanList(data, i, depth + 1, closeArray);
  return Math.max(scanWord(data, i, "true"), scanWord(data, i, "false"), scanWord(data, i, "null"));
}

function scanWord(data: Uint8Array, i: number, word: string): number {
  for (let n = 0; n < word.length; n++) {
    if (data[i + n] !== word.charCodeAt(n)) return -1;
  }
  return i + word.length;
}

function scanList(data: Uint8Array, i: number, depth: number, close: number): number {
  if (depth > maxDepth) return -1;
  i = skipSpace(data, i + 1);
  if (data[i] === close) return i + 1;
  for (;;) {
    if (close === closeObject) {
      i = data[i] === quote ? scanString(data, i) : -1;
      if (i < 0) return -1;
      i = skipSpace(data, i);
      if (data[i] !== colon) return -1;
      i = skipSpace(data, i + 1);
    }
    i = scanValue(data, i, depth);
    if (i < 0) return -1;
    i = skipSpace(data, i);
    if (data[i] !== comma) return data[i] === close ? i + 1 : -1;
    i = skipSpace(data, i + 1);
  }
}

function scanString(data: Uint8Array, i: number): number {
  for (i++; i < data.length; i++) {
    const byte = data[i];
    if (byte === quote) return i + 1;
    if (byte < 0x20) return -1;
    if (byte === backslash) {
      i++;
      const letter = String.fromCharCode(data[i]);
      const valid =
        letter === "u"
          ? /^[\da-f]{4}$/i.test(String.fromCharCode(...data.subarray(i + 1, i + 5)))
          : '"\\/bfnrt'.includes(letter);
      if (!valid) return -1;
    }
  }
  return -1;
}

function scanNumber(data: Uint8Array, i: number): number {
  if (data[i] === minus) i++;
  i = data[i] === zero ? i + 1 : scanDigits(data, i);
  if (i >= 0 && data[i] === point) i = scanDigits(data, i + 1);
  if (i >= 0 && (data[i] | lowerCase) === code("e")) {
    i = scanDigits(data, data[i + 1] === plus || data[i + 1] === minus ? i + 2 : i + 1);
  }
  return i;
}

function scanDigits(data: Uint8Array, start: number): number {
  let i = start;
  while (isDigit(data[i])) i++;
  return i > start ? i : -1;
}

const isDigit = (byte: number): boolean => byte >= zero && byte <= zero + 9;
