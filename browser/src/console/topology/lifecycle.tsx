// The buttons that stop, start and remove a topology, and their dialogs.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { call, topologyPath } from "../api.ts";
import { withoutFlags } from "../changes.tsx";
import { useAction } from "../hooks.ts";
import { Dialog, Icon, Notice, Tick } from "../parts.tsx";
import { active, type Store } from "../store.ts";
import type { Status } from "../types.ts";

export function Lifecycle({ store, status }: { store: Store; status: Status }) {
  const [asking, setAsking] = useState<"Stop" | "Start" | "Remove">();
  const [force, setForce] = useState(false);
  const path = topologyPath(status.name);
  const close = () => {
    setAsking(undefined);
    setForce(false);
  };
  const turn = active(status) ? "Stop" : "Start";
  const dialog = { store, name: status.name, close };
  const remove = async () => {
    await call("DELETE", `${path}?force=${force}`);
    location.hash = "#/";
  };
  return (
    <>
      <button id="remove" type="button" class="plain" onClick={() => setAsking("Remove")}>
        Remove
      </button>
      <button id={turn.toLowerCase()} type="button" onClick={() => setAsking(turn)}>
        <Icon name={turn.toLowerCase()} />
        {turn}
      </button>
      {asking === "Stop" && (
        <Confirm {...dialog} verb="Stop" act={() => call("POST", `${path}/stop`)}>
          <p>Its sources stop, and its sinks get what is under way. It keeps its state, and can go on from there.</p>
        </Confirm>
      )}
      {asking === "Start" && (
        <Confirm {...dialog} verb="Start" act={() => call("POST", `${path}/start`)}>
          <p>
            {status.state === "finished" ? "It has finished, so it starts over." : "It goes on from where it stands."}
          </p>
        </Confirm>
      )}
      {asking === "Remove" && (
        <Confirm {...dialog} verb="Remove" act={remove}>
          <p>
            Once its sinks have what is under way, its state is discarded, and its sessions on brokers end. What its
            sinks have written stays.
          </p>
          <Force value={force} set={setForce} />
        </Confirm>
      )}
    </>
  );
}

/** The console's `--force`. */
export const Force = (props: { value: boolean; set: (value: boolean) => void }) => (
  <Tick id="force" label="Discard records too" {...props} />
);

interface ConfirmProps {
  store: Store;
  name: string;
  verb: string;
  act: () => Promise<unknown>;
  close: () => void;
  children: ComponentChildren;
}

export function Confirm({ store, name, verb, act, close, children }: ConfirmProps) {
  const { run, busy, failure } = useAction();
  const submit = async () => {
    await act();
    await store.refresh();
    close();
  };
  return (
    <Dialog title={`${verb} ${name}?`} close={close} submit={() => run(submit)}>
      {children}
      <Notice tone="bad" text={withoutFlags(failure)} />
      <div class="row end">
        <button type="button" onClick={close}>
          Cancel
        </button>
        <button type="submit" class={verb === "Remove" || verb === "Reset" ? "danger" : "primary"} aria-busy={busy}>
          {verb}
        </button>
      </div>
    </Dialog>
  );
}
