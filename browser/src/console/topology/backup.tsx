// Saves a topology's backup to the user's disk, and restores one from there.

import { h } from "../../page/dom.ts";
import { call, send, topologyPath } from "../api.ts";
import { FileButton } from "../parts.tsx";
import { href } from "../route.ts";
import type { Store } from "../store.ts";
import type { Status } from "../types.ts";

/** A link could not carry the token, so the page fetches the file. */
export async function download(name: string): Promise<void> {
  const response = await send("GET", `${topologyPath(name)}/backup`);
  const file = await response.blob().catch((cause) => {
    throw new Error("the backup broke off before its end; try again", { cause });
  });
  const url = URL.createObjectURL(file);
  h("a", { href: url, download: `${name}-${new Date().toISOString().slice(0, 10)}.backup` }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

export function Restore({ store, run }: { store: Store; run: (action: () => Promise<unknown>) => void }) {
  const restore = async ([file]: File[]) => {
    const form = new FormData();
    form.set("backup", file);
    const { name } = await call<Status>("POST", "/restores", form);
    await store.refresh();
    location.hash = href("topology", name);
  };
  return <FileButton id="restore" label="Restore…" take={(files) => run(() => restore(files))} />;
}
