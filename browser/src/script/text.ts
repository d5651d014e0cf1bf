// Text as UTF-8, for both the page and its workers.

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const beyondASCII = /[^\0-\x7f]/;

/** Throws unless the bytes are UTF-8. */
export const decode = (bytes: Uint8Array) => decoder.decode(bytes);

export const byteLength = (text: string) => (beyondASCII.test(text) ? encoder.encode(text).length : text.length);

/** Shortens text to about so many bytes, and shows that it did. */
export function clip(text: string, limit: number): string {
  if (text.length * 3 <= limit) return text;
  const { read } = encoder.encodeInto(text, new Uint8Array(limit));
  return read === text.length ? text : `${text.slice(0, read)}…`;
}

/** How deeply valid JSON is nested. */
export function depth(json: string): number {
  let level = 0;
  let deepest = 0;
  let quoted = false;
  for (let i = 0; i < json.length; i++) {
    const c = json[i];
    if (c === "\\") i++;
    else if (c === '"') quoted = !quoted;
    else if (quoted) continue;
    else if (c === "[" || c === "{") deepest = Math.max(deepest, ++level);
    else if (c === "]" || c === "}") level--;
  }
  return deepest;
}

/** Many texts in one buffer, which can be handed to another thread. */
export interface Texts {
  readonly bytes: Uint8Array<ArrayBuffer>;
  /** Where each text ends. */
  readonly ends: number[];
}

export function joinBytes(parts: readonly Uint8Array[]): Texts {
  let size = 0;
  const ends = parts.map((part) => (size += part.length));
  const bytes = new Uint8Array(size);
  for (let i = 0; i < parts.length; i++) bytes.set(parts[i], ends[i] - parts[i].length);
  return { bytes, ends };
}

export function joinTexts(parts: readonly string[]): Texts {
  const all = parts.join("");
  const bytes = encoder.encode(all);
  const ascii = bytes.length === all.length;
  let size = 0;
  return { bytes, ends: parts.map((part) => (size += ascii ? part.length : byteLength(part))) };
}

export const bytesAt = ({ bytes, ends }: Texts, i: number) => bytes.subarray(i > 0 ? ends[i - 1] : 0, ends[i]);

/** Throws unless each text is UTF-8. */
export function splitTexts(texts: Texts): string[] {
  const all = decode(texts.bytes);
  const { ends } = texts;
  if (all.length === texts.bytes.length) return ends.map((end, i) => all.slice(i > 0 ? ends[i - 1] : 0, end));
  return ends.map((_, i) => decode(bytesAt(texts, i)));
}
