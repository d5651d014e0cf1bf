// Strings as Go sees them: measured and ordered by their UTF-8.

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export const encode = (text: string): Uint8Array => encoder.encode(text);

export function decode(data: Uint8Array, start = 0, end = data.length): string {
  // A call into TextDecoder costs more than most keys do by hand.
  if (end - start <= 12) {
    let text = "";
    let i = start;
    while (i < end && data[i] < 0x80) text += String.fromCharCode(data[i++]);
    if (i === end) return text;
  }
  return decoder.decode(data.subarray(start, end));
}

export function byteLength(text: string): number {
  for (let i = 0; i < text.length; i++) {
    if (text.charCodeAt(i) >= 0x80) return encode(text).length;
  }
  return text.length;
}

/** Orders by UTF-8. It differs from `<` in that surrogate pairs come after U+E000 to U+FFFF. */
export function compareText(a: string, b: string): number {
  for (let i = 0; i < a.length && i < b.length; i++) {
    if (a.charCodeAt(i) !== b.charCodeAt(i)) return (a.codePointAt(i) ?? 0) - (b.codePointAt(i) ?? 0);
  }
  return a.length - b.length;
}

export function sameBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) {
    if (a[i] !== b[i]) return false;
  }
  return true;
}

export const noBytes: Uint8Array = new Uint8Array(0);

/** Returns the start of a record as one short line that is safe to print. */
export function excerpt(data: Uint8Array): string {
  const most = 120;
  const characters = [...decode(data.subarray(0, 4 * (most + 1)))];
  const line = characters
    .slice(0, most)
    .join("")
    .replace(/(?! )[\p{C}\p{Z}]/gu, (unseen) => `\\u${unseen.codePointAt(0)?.toString(16).padStart(4, "0")}`);
  return characters.length > most ? `${line}…` : line;
}
