// What an operator has committed for its keys, and the means to discard that.

import { useState } from "preact/hooks";
import { count } from "../../page/format.ts";
import { call, first, get, operatorPath, Refusal, topologyPath } from "../api.ts";
import { moment } from "../format.ts";
import { explain, useAnswer } from "../hooks.ts";
import { Notice } from "../parts.tsx";
import type { Store } from "../store.ts";
import type { KeyState, Sources, Status, Verdict } from "../types.ts";
import { Confirm } from "./lifecycle.tsx";
import { Empty, Record, Rows } from "./rows.tsx";

const maxKeys = 50;

/** Deploys a topology as it is, without the state of one operator. */
async function reset(name: string, operator: string): Promise<void> {
  const { revision } = await get<Sources>(`${topologyPath(name)}/sources`);
  const draft = { topology: name, revision, files: {}, reset: [operator] };
  const [problem] = (await call<Verdict>("POST", "/drafts/deploy", draft)).problems;
  if (problem) throw new Error(`${problem.file}:${problem.line}: ${problem.message}`);
}

export function KeyStates({ store, status, operator }: { store: Store; status: Status; operator: string }) {
  const [typed, setTyped] = useState("");
  const [asked, setAsked] = useState({ key: "" }); // a new object asks again
  const [resetting, setResetting] = useState(false);
  const read = async (signal: AbortSignal) => {
    const path = `${operatorPath(status.name, operator)}/state?key=${encodeURIComponent(asked.key)}`;
    try {
      return { states: await first<KeyState>(path, maxKeys, signal), none: `${operator} has no state yet.` };
    } catch (error) {
      if (error instanceof Refusal && error.status < 500)
        return { states: [], none: explain(error), never: error.status === 409 };
      throw error;
    }
  };
  const { value: found, stale, failure } = useAnswer(read, [asked, status.deploy]);
  const submit = (event: Event) => {
    event.preventDefault();
    setAsked({ key: typed.trim() });
  };

  if (found?.never) return <Empty text={found.none} />;
  const states = found?.states ?? [];
  return (
    <>
      <form class="row lookup" onSubmit={submit}>
        <input
          name="key"
          aria-label="Key"
          placeholder="A key, or none for the first"
          autocapitalize="off"
          autocomplete="off"
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <button type="submit" aria-busy={stale}>
          Look up
        </button>
        {store.admin && (
          <button id="reset" type="button" class="plain" onClick={() => setResetting(true)}>
            Reset all
          </button>
        )}
      </form>
      <Notice tone="bad" text={failure} />
      {found && states.length === 0 && <Empty text={found.none} />}
      {states.length > 0 && (
        <p class="muted number">
          {states.length === maxKeys ? `The first ${maxKeys} keys` : count(states.length, "key")} of <b>{operator}</b>,
          as committed when you asked
        </p>
      )}
      <Rows id="states" label="Keys and their state" rows={states.map((state, id) => ({ ...state, id })).reverse()}>
        {({ key, state, timer, part }) => (
          <span>
            {key !== null && <b>{JSON.stringify(key)} </b>}
            <Record text={JSON.stringify(state ?? null)} />
            {part && part !== operator && <small>In {part}</small>}
            {timer && <small>Its timer is due at {moment(timer)}</small>}
          </span>
        )}
      </Rows>
      {resetting && (
        <Confirm
          store={store}
          name={operator}
          verb="Reset"
          act={() => reset(status.name, operator)}
          close={() => setResetting(false)}
        >
          <p>
            The state of all its keys is discarded for good, with its timers and open windows. The rest of {status.name}{" "}
            keeps its state and position, and runs on{status.state !== "running" && " from there"}.
          </p>
        </Confirm>
      )}
    </>
  );
}
