// The records that a topology has set aside, and the means to retry or drop them.

import { useEffect, useRef, useState } from "preact/hooks";
import { count, number, sentence } from "../../page/format.ts";
import { call, first, repeat, topologyPath } from "../api.ts";
import { clock } from "../format.ts";
import { useAction } from "../hooks.ts";
import { Notice, Switch } from "../parts.tsx";
import type { Store } from "../store.ts";
import type { Reject, Status, Taken } from "../types.ts";
import { FaultLink, withoutRecord } from "./failure.tsx";
import { Empty, Record, Rows } from "./rows.tsx";

const maxRows = 50;
const readEvery = 2000;
const everyone = "All operators";

/** Returns the oldest rejects, of one operator or of all. Records may be large, so they are read again only when `version` changes. */
export function useRejects(name: string, operator: string, version: unknown): Reject[] {
  const [rejects, setRejects] = useState<Reject[]>([]);
  const wanted = useRef(version);
  wanted.current = version;
  useEffect(() => {
    const stop = new AbortController();
    const path = `${topologyPath(name)}/rejects?operator=${encodeURIComponent(operator)}`;
    let have: unknown;
    const read = async () => {
      const version = wanted.current;
      if (version === have) return;
      setRejects(version ? await first<Reject>(path, maxRows, stop.signal) : []);
      have = version;
    };
    repeat(readEvery, () => read().catch(() => {}), stop.signal); // the status says what is wrong
    return () => stop.abort();
  }, [name, operator]);
  return rejects;
}

export function Rejects({ store, status }: { store: Store; status: Status }) {
  const refusing = status.order.filter((name) => status.operators[name].rejects > 0);
  const [chosen, setChosen] = useState(everyone);
  const operator = refusing.length > 1 && refusing.includes(chosen) ? chosen : "";
  const total = operator ? status.operators[operator].rejects : status.rejects;
  const [outcome, setOutcome] = useState({ text: "", round: 0 });
  const rejects = useRejects(status.name, operator, total && `${total} ${outcome.round}`);
  const { run, busy, failure } = useAction();

  const take = (verb: string, method: string, suffix: string) =>
    run(async () => {
      const path = `${topologyPath(status.name)}/rejects${suffix}?operator=${encodeURIComponent(operator)}`;
      const { taken, left, obstacles } = await call<Taken>(method, path);
      await store.refresh();
      const text = [`${verb} ${count(taken, "reject")}; ${number(left)} kept now`, ...obstacles]
        .map(sentence)
        .join(" ");
      setOutcome({ text, round: outcome.round + 1 });
    });
  const drop = () => confirm(`Discard ${count(total, "record")} for good?`) && take("Dropped", "DELETE", "");

  return (
    <>
      <Notice tone={failure ? "bad" : "quiet"} text={failure || outcome.text} />
      {refusing.length > 1 && (
        <Switch label="Operator" options={[everyone, ...refusing]} value={operator || everyone} set={setChosen} />
      )}
      {total === 0 ? (
        <Empty text="None. A record that an operator refuses under `on_error: keep` waits here." />
      ) : (
        <>
          <div class="heading">
            <p id="rejected" class="muted number">
              {count(total, "record")} set aside{rejects.length === maxRows && "; these are the oldest"}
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
                  <Record text={JSON.stringify(record)} />
                  {times > 1 && ` × ${number(times)}`}
                  <small>{withoutRecord(error).replace(`operator ${operator}: `, "")}</small>
                  {store.admin && <FaultLink status={status} operator={operator} error={error} />}
                </span>
              </>
            )}
          </Rows>
        </>
      )}
    </>
  );
}
