// A topology's versions: the text of each, what it changed, and the way back to it.

import { useState } from "preact/hooks";
import { call, get, topologyPath } from "./api.ts";
import { Consequences, TextDiff } from "./changes.tsx";
import { moment } from "./format.ts";
import { useAnswer } from "./hooks.ts";
import { Notice, Switch, Title } from "./parts.tsx";
import { href } from "./route.ts";
import type { Store } from "./store.ts";
import { Confirm } from "./topology/lifecycle.tsx";
import type { DryRun, Sources, Version } from "./types.ts";

export function HistoryPage({ store, name }: { store: Store; name: string }) {
  const topology = store.topologies?.get(name);
  const [number, setNumber] = useState<number>();
  const versions = useAnswer(
    (signal) => get<Version[]>(`${topologyPath(name)}/versions`, signal),
    [topology?.status.deploy],
  );
  const all = versions.value ?? [];
  const chosen = all.find(({ version }) => version === number) ?? all.at(-1);
  return (
    <div class={`history hue-${topology?.hue ?? 0}`}>
      <Title>{`History of ${name}`}</Title>
      <Notice tone="bad" text={versions.failure} />
      {chosen && (
        <div class="versions">
          <ol id="versions" class="card" aria-label="Versions">
            {all.toReversed().map(({ version, time, by, rollback_of: of, current }) => (
              <li key={version}>
                <button
                  type="button"
                  value={version}
                  aria-pressed={version === chosen.version}
                  onClick={() => setNumber(version)}
                >
                  <b>Version {version}</b>
                  {current && <span class="pill good">current</span>}
                  <small>{[time && moment(time), `by ${by}`, of && `back to ${of}`].filter(Boolean).join(" · ")}</small>
                </button>
              </li>
            ))}
          </ol>
          {store.admin ? (
            <VersionText
              key={chosen.version}
              store={store}
              name={name}
              of={chosen}
              before={all[all.indexOf(chosen) - 1]}
            />
          ) : (
            <p class="card empty">Only an admin may read a version's text.</p>
          )}
        </div>
      )}
    </div>
  );
}

const changes = "What it changed";

function VersionText({ store, name, of, before }: { store: Store; name: string; of: Version; before?: Version }) {
  const read = (which?: Version) => async (signal: AbortSignal) =>
    which && get<Sources>(`${topologyPath(name)}/versions/${which.version}/sources`, signal);
  const { value: sources, failure } = useAnswer(read(of), []);
  const { value: earlier } = useAnswer(read(before), []);
  const [chosen, setChosen] = useState("");
  const [asking, setAsking] = useState(false);
  const files = Object.keys(sources?.files ?? {}).sort(
    (a, b) => Number(b === sources?.main) - Number(a === sources?.main),
  );
  const options = [...(earlier ? [changes] : []), ...files];
  const shown = chosen || options[0];
  return (
    <section id="version" class="card" aria-labelledby="version-title">
      <div class="heading">
        <h2 id="version-title">Version {of.version}</h2>
        {!of.current && (
          <button id="rollback" type="button" class="primary" onClick={() => setAsking(true)}>
            Roll back to this
          </button>
        )}
      </div>
      <Notice tone="quiet" text={failure} />
      {sources && <Switch label="File" options={options} value={shown} set={setChosen} />}
      {sources &&
        (earlier && shown === changes ? (
          <TextDiff before={earlier.files} after={sources.files} />
        ) : (
          <pre>{sources.files[shown]}</pre>
        ))}
      {asking && <Rollback store={store} name={name} version={of.version} close={() => setAsking(false)} />}
    </section>
  );
}

function Rollback({ store, name, version, close }: { store: Store; name: string; version: number; close: () => void }) {
  const [reset, setReset] = useState<string[]>([]);
  const path = `${topologyPath(name)}/rollback`;
  const dry = useAnswer((signal) => call<DryRun>("POST", `${path}/dry-run`, { version, reset }, signal), [reset]);
  const act = async () => {
    await call("POST", path, { version, reset });
    location.hash = href("topology", name);
  };
  return (
    <Confirm store={store} name={`${name} to version ${version}`} verb="Roll back" act={act} close={close}>
      {dry.value && <Consequences of={dry.value} reset={reset} setReset={setReset} />}
      <Notice tone="warn" text={dry.failure} />
    </Confirm>
  );
}
