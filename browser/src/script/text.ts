// Text as UTF-8, for both the page and its workers.

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const beyondASCII = /[^\0-\x7f]/;

export const encode = (text: string) => encoder.encode(text);

/** Is several times faster than encode, and gives undefined for any other text. */
export function encodeASCII(text: string): Uint8Array<ArrayBuffer> | undefined {
  const bytes = new Uint8Array(text.length);
  return encoder.encodeInto(text, bytes).read === text.length ? bytes : undefined;
}

/** Throws unless the bytes are UTF-8. */
export const decode = (bytes: Uint8Array) => decoder.decode(bytes);

export const byteLength = (text: string) => (beyondASCII.test(text) ? encoder.encode(text).length : text.length);

/** Shortens text to about so many bytes, and shows that it did. */
export function clip(text: string, limit: number): string {
  if (text.length * 3 <= limit) return text;
  const { read } = encoder.encodeInto(text, new Uint8Array(limit));
  return read === text.length ? text : `${text.slice(0, read)}…`;
}

/** Whether valid JSON is nested deeper than so many levels. */
export function isDeeper(json: string, limit: number): boolean {
  if (json.length <= 2 * limit || countUpTo(json, "[", limit) + countUpTo(json, "{", limit) <= limit) return false;
  let level = 0;
  let quoted = false;
  for (let i = 0; i < json.length && level <= limit; i++) {
    const c = json[i];
    if (c === "\\") i++;
    else if (c === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (c === "[" || c === "{") level++;
    else if (c === "]" || c === "}") level--;
  }
  return level > limit;
}

/** Counts a character, and stops once beyond limit. */
function countUpTo(text: string, character: string, limit: number): number {
  let count = 0;
  for (let at = text.indexOf(character); at >= 0 && count <= limit; at = text.indexOf(character, at + 1)) count++;
  return count;
}
