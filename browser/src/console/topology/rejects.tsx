// The records that a topology has set aside, and the means to retry or drop them.

import { useEffect, useState } from "preact/hooks";
import { count, number, sentence } from "../../page/format.ts";
import { call, follow, repeat, topologyPath } from "../api.ts";
import { clock } from "../format.ts";
import { useAction } from "../hooks.ts";
import { Notice } from "../parts.tsx";
import type { Store } from "../store.ts";
import type { Reject, Status, Taken } from "../types.ts";
import { Empty, Record, Rows } from "./rows.tsx";

const maxRows = 50;
const maxText = 2000;
const readEvery = 3000;

/** Reads the oldest entries, and hangs up on the rest. */
async function oldest(path: string): Promise<Reject[]> {
  const enough = new AbortController();
  const rejects: Reject[] = [];
  for await (const more of follow<Reject>(path, enough.signal)) {
    rejects.push(...more.slice(0, maxRows - rejects.length));
    if (rejects.length === maxRows) break;
  }
  enough.abort();
  return rejects;
}

export function Rejects({ store, status }: { store: Store; status: Status }) {
  const path = `${topologyPath(status.name)}/rejects`;
  const [rejects, setRejects] = useState<Reject[]>([]);
  const [outcome, setOutcome] = useState("");
  const { run, busy, failure } = useAction();
  useEffect(() => {
    const stop = new AbortController();
    // The status says what is wrong if this fails.
    repeat(readEvery, () => oldest(path).then(setRejects, () => {}), stop.signal);
    return () => stop.abort();
  }, [path, outcome]);

  const take = (verb: string, method: string, suffix: string) =>
    run(async () => {
      const { taken, left, obstacles } = await call<Taken>(method, path + suffix);
      await store.refresh();
      setOutcome([`${verb} ${count(taken, "reject")}; ${number(left)} kept now`, ...obstacles].map(sentence).join(" "));
    });
  const drop = () => confirm(`Discard ${count(status.rejects, "record")} for good?`) && take("Dropped", "DELETE", "");

  return (
    <>
      <Notice tone={failure ? "bad" : "quiet"} text={failure || outcome} />
      {status.rejects === 0 ? (
        <Empty text="None. A record that an operator refuses under `on_error: keep` waits here." />
      ) : (
        <>
          <div class="heading">
            <p id="rejected" class="muted number">
              {count(status.rejects, "record")} set aside{rejects.length === maxRows && "; these are the oldest"}
            </p>
            {store.admin && (
              <div class="row" aria-busy={busy}>
                <button id="drop" type="button" class="plain" onClick={drop}>
                  Drop all
                </button>
                <button id="retry" type="button" onClick={() => take("Retried", "POST", "/retry")}>
                  Retry all
                </button>
              </div>
            )}
          </div>
          <Rows id="rejects" label="Rejects" rows={rejects.map((reject, id) => ({ ...reject, id }))}>
            {({ time, operator, error, record, count: times }) => (
              <>
                <time>{clock(time)}</time>
                <span>
                  <b>{operator} </b>
                  <Record text={JSON.stringify(record).slice(0, maxText)} />
                  {times > 1 && ` × ${number(times)}`}
                  <small>{error}</small>
                </span>
              </>
            )}
          </Rows>
        </>
      )}
    </>
  );
}
