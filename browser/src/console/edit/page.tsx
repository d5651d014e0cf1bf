// Writes a new topology, or edits one that is deployed. The daemon checks the text as it changes.

import { useEffect, useState } from "preact/hooks";
import { get, topologyPath } from "../api.ts";
import { explain } from "../hooks.ts";
import { Blank, Prose } from "../parts.tsx";
import type { Store } from "../store.ts";
import type { Sources } from "../types.ts";
import { type Draft, Editor } from "./editor.tsx";
import { starter } from "./templates.ts";

/** What has been changed and not deployed, by topology. It lasts while the user looks at other pages. */
const drafts = new Map<string, Draft>();

addEventListener("beforeunload", (event) => drafts.size > 0 && event.preventDefault());

export function EditPage({ store, name, operator }: { store: Store; name: string; operator?: string }) {
  const [opened, setOpened] = useState(drafts.get(name));
  const [failure, setFailure] = useState("");

  useEffect(() => {
    if (opened || !store.admin || store.link !== "live") return;
    const open = (sources: Sources) => setOpened({ ...sources, changed: {} });
    if (name) get<Sources>(`${topologyPath(name)}/sources`).then(open, (error) => setFailure(explain(error)));
    else open(starter);
  }, [opened, store.admin, store.link]);

  if (!store.admin || (!opened && failure)) {
    return (
      <Blank title={name ? `${name} cannot be edited here` : "Nothing can be deployed here"}>
        <p id="refusal">
          <Prose
            text={
              store.admin
                ? failure.replace(/^\S+ cannot be edited: (.)/, (_, first) => first.toUpperCase())
                : "That takes an admin's daemon, and a link that is not read-only."
            }
          />
        </p>
      </Blank>
    );
  }
  if (!opened) return <p class="empty">Fetching its text…</p>;
  const keep = (draft?: Draft) => (draft ? drafts.set(name, draft) : drafts.delete(name));
  const discard = () => {
    keep();
    setOpened(undefined);
  };
  return <Editor store={store} name={name} operator={operator} opened={opened} keep={keep} discard={discard} />;
}
