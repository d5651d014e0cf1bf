// A draft is the sources that an edit began with, and what has been changed or added since.

import { merge } from "../diff.ts";
import type { Place } from "../route.ts";
import type { Sources } from "../types.ts";
import { type Written, written } from "./insert.ts";

export interface Draft extends Sources {
  changed: Record<string, string>;
  /** Files for its sources to read. */
  uploads: Record<string, Blob>;
  /** Records to try it on, as they were typed, by the operator that they stand for. */
  samples: Record<string, string>;
}

const maxText = 1 << 20;
const maxUploads = 32 << 20;
const editable = /\.(ya?ml|[cm]?[jt]sx?|json|pem|crt|proto|avsc)$/i;
const manifest = /^(package(-lock)?|[jt]sconfig)\.json$/i;

export const draftOf = (sources: Sources): Draft => ({ samples: {}, ...sources, changed: {}, uploads: {} });

export const textsOf = (draft: Draft): Record<string, string> => ({ ...draft.files, ...draft.changed });

export const isDirty = (draft: Draft): boolean => Object.keys({ ...draft.changed, ...draft.uploads }).length > 0;

export function withTexts(draft: Draft, texts: Record<string, string>): Draft {
  const changed = Object.entries({ ...draft.changed, ...texts }).filter(([name, text]) => text !== draft.files[name]);
  return { ...draft, changed: Object.fromEntries(changed) };
}

/** Takes out an upload, or the changes to a file. One that the draft has added goes with them. */
export function without(draft: Draft, name: string): Draft {
  const { [name]: _text, ...changed } = draft.changed;
  const { [name]: _data, ...uploads } = draft.uploads;
  return { ...draft, changed, uploads };
}

/** Makes a draft's changes to a version that has been deployed since it began. */
export function rebased(draft: Draft, theirs: Sources): Draft {
  const merged = Object.entries(draft.changed).map(([name, mine]) => {
    const now = name === draft.main ? theirs.main : name;
    return [now, Object.hasOwn(theirs.files, now) ? merge(draft.files[name] ?? "", mine, theirs.files[now]) : mine];
  });
  return withTexts({ ...draftOf(theirs), uploads: draft.uploads, samples: draft.samples }, Object.fromEntries(merged));
}

/** A browser tells only a file's own name. Its folder is the one that the draft has it in, or names it with. */
function pathOf(name: string, texts: Record<string, string>): string {
  const named = Object.values(texts).flatMap((text) =>
    text.includes(`/${name}`) ? text.split(/[\s"'`,{}()[\]]+/) : [],
  );
  const paths = [...Object.keys(texts), ...named.map((path) => path.replace(/^\.\//, ""))];
  return paths.find((path) => `/${path}`.endsWith(`/${name}`) && !/^\/|:|\.\.\/|\*/.test(path)) ?? name;
}

/** Returns the text of a file that the editor can show, in UTF-8 or as Windows writes UTF-16. */
async function textOf(file: File): Promise<string | undefined> {
  if (!editable.test(file.name) || manifest.test(file.name) || file.size > maxText) return;
  const bytes = new Uint8Array(await file.arrayBuffer());
  try {
    return new TextDecoder(bytes[0] === 0xff && bytes[1] === 0xfe ? "utf-16le" : "utf-8", { fatal: true }).decode(
      bytes,
    );
  } catch {
    if (/\.json$/i.test(file.name)) return; // a source may read it, with an `encoding`
    throw new Error(`${file.name} is not in UTF-8; save it as that, and open it again`);
  }
}

/** Returns a name that no file has, such as a.before.js for a.js. */
function spare(name: string, texts: Record<string, string>): string {
  const next = name.replace(/(\.\w+)?$/, ".before$1");
  return Object.hasOwn(texts, next) ? spare(next, texts) : next;
}

/**
 * Adds files from the user's disk. A topology file among them becomes the draft's own. Edits that
 * they would replace are kept under other names, which it returns too.
 */
export async function withFiles(draft: Draft, picked: File[]): Promise<{ draft: Draft; aside: string[] }> {
  const read = new Map<string, string>();
  for (const file of picked) {
    const text = await textOf(file);
    if (text !== undefined) read.set(file.name, text);
  }
  const topologies = [...read.keys()].filter(
    (name) => /\.(ya?ml|json)$/i.test(name) && /\boperators"?\s*:/.test(read.get(name) ?? ""),
  );
  const main = topologies.find((name) => name === draft.main) ?? topologies[0];
  // A new topology takes its name from its file, and has no more use for the example.
  const fresh = main && !draft.revision;
  const next: Draft = {
    ...draft,
    ...(fresh && { main, files: {}, samples: {} }),
    changed: { ...draft.changed },
    uploads: { ...draft.uploads },
  };
  const known = { ...Object.fromEntries([...read.values()].entries()), ...textsOf(next) };

  const aside: string[] = [];
  for (const [own, text] of read) {
    const name = own === main ? next.main : pathOf(own, known);
    if (Object.hasOwn(draft.changed, name) && draft.changed[name] !== text) {
      aside.push(spare(name, textsOf(next)));
      next.changed[aside[aside.length - 1]] = draft.changed[name];
    }
    next.changed[name] = text;
  }
  const data = picked.filter((file) => !read.has(file.name)).map((file) => [pathOf(file.name, known), file] as const);
  const size = Object.values({ ...next.uploads, ...Object.fromEntries(data) }).reduce(
    (sum, file) => sum + file.size,
    0,
  );
  if (size > maxUploads) {
    const names = data.map(([name]) => name).join(", ");
    throw new Error(
      `with ${names} the uploads would be over ${maxUploads >> 20} MB, which is the limit; copy such files to the daemon's machine`,
    );
  }
  for (const [name, file] of data) next.uploads[name] = new Blob([await file.arrayBuffer()]); // the file itself may change
  return { draft: withTexts(next, {}), aside };
}

export function operatorsOf(draft: Draft): Written[] {
  try {
    return written(textsOf(draft)[draft.main]);
  } catch {
    return []; // the daemon says what is wrong with the text
  }
}

/** Where an operator is best edited: in its script, or else where it is written. */
export function placeOf(draft: Draft, name?: string): Place | undefined {
  const operator = operatorsOf(draft).find((operator) => operator.name === name);
  const texts = textsOf(draft);
  if (!operator) return;
  if (operator.script && Object.hasOwn(texts, operator.script)) return { file: operator.script, line: 1, column: 0 };
  return { file: draft.main, line: texts[draft.main].slice(0, operator.offset).split("\n").length, column: 0 };
}

/** Returns the draft's file that an operator's error names, by its path from the folder of that operator's script. */
export function fileFor(draft: Draft, operator: string | undefined, path: string): string | undefined {
  const script = operatorsOf(draft).find(({ name }) => name === operator)?.script ?? "";
  const whole = (...paths: string[]) =>
    paths.reduce((base, path) => new URL(path, base).href, `file:///${"up/".repeat(32)}`);
  const names = Object.keys(textsOf(draft));
  return (
    names.find((name) => whole(name) === whole(script, path)) ?? names.find((name) => `/${name}`.endsWith(`/${path}`))
  );
}
