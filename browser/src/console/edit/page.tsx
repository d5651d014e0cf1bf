// Writes a new topology, or edits one that is deployed. The daemon checks the text as it changes.

import { get, topologyPath } from "../api.ts";
import { useAnswer } from "../hooks.ts";
import { Blank, Prose } from "../parts.tsx";
import type { Place } from "../route.ts";
import type { Store } from "../store.ts";
import type { Sources } from "../types.ts";
import { draftOf } from "./draft.ts";
import { Editor } from "./editor.tsx";
import { shelved } from "./shelf.ts";
import { starter } from "./templates.ts";

export function EditPage(props: { store: Store; name: string; operator?: string; place?: Place }) {
  const { store, name } = props;
  const waiting = useAnswer(async () => ({ draft: await shelved(store, name) }), []).value;
  const { value: latest, failure } = useAnswer(
    async (signal) => (name ? get<Sources>(`${topologyPath(name)}/sources`, signal) : starter),
    [store.topologies?.get(name)?.status.deploy],
  );
  const opened = waiting && (waiting.draft ?? (latest && draftOf(latest)));

  if (!store.admin || (waiting && !opened && failure)) {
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
  return <Editor {...props} opened={opened} latest={latest} />;
}
