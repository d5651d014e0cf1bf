// What a tab is called.

/** The mesh's limit, in bytes of UTF-8. */
const maxName = 64;

const colours = "amber azure coral golden indigo ivory jade lilac olive ruby scarlet silver teal umber violet".split(
  " ",
);
const animals =
  "badger crane dolphin falcon fox gecko heron ibex koala lynx marten otter panda puffin robin seal tapir wren yak".split(
    " ",
  );

const any = (words: string[]) => words[Math.floor(Math.random() * words.length)];

export const friendlyName = (): string => `${any(colours)}-${any(animals)}`;

/** Makes text fit for a peer's name. The result is empty if nothing of it is. */
export function tidyName(text: string): string {
  const printable = text
    .replace(/[\s\p{Z}]+/gu, " ")
    .replace(/\p{C}/gu, "")
    .trim();
  const { read } = new TextEncoder().encodeInto(printable, new Uint8Array(maxName));
  return printable.slice(0, read).trim();
}
