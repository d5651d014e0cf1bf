import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { list } from "../../page/format.ts";
import { call } from "../api.ts";
import { Consequences, TextDiff, withoutFlags } from "../changes.tsx";
import { useAction, useAnswer, useEvent } from "../hooks.ts";
import { Notice, Switch, Tick, Title } from "../parts.tsx";
import { href, type Place } from "../route.ts";
import type { Store } from "../store.ts";
import { Force } from "../topology/lifecycle.tsx";
import type { Sources, Verdict } from "../types.ts";
import { Code } from "./code.tsx";
import {
  type Draft,
  draftOf,
  fileFor,
  isDirty,
  placeOf,
  rebased,
  textsOf,
  withFiles,
  without,
  withTexts,
} from "./draft.ts";
import { Outline, Variables } from "./outline.tsx";
import { Preview } from "./preview.tsx";
import { shelve } from "./shelf.ts";
import { useFaults, VerdictBar } from "./verdict.tsx";

interface Props {
  store: Store;
  /** Empty for a new topology. */
  name: string;
  operator?: string;
  place?: Place;
  opened: Draft;
  /** What is deployed now. */
  latest?: Sources;
}

const checkAfter = 500;
const plain = { fresh: false, force: false, reset: [] as string[] };

async function base64(file: Blob): Promise<string> {
  const reader = new FileReader();
  await new Promise((resolve, reject) =>
    Object.assign(reader, { onload: resolve, onerror: reject }).readAsDataURL(file),
  );
  return String(reader.result).replace(/^[^,]*,?/, "");
}

export function Editor({ store, name, operator, place: asked, opened, latest }: Props) {
  const [draft, setDraft] = useState(opened);
  const [place, setPlace] = useState(() => {
    const file = asked && fileFor(opened, operator, asked.file);
    return file ? { ...asked, file } : placeOf(opened, operator);
  });
  const [chosen, setChosen] = useState(place?.file ?? opened.main);
  const [options, setOptions] = useState(plain);
  const [remark, setRemark] = useState("");
  const [unsaved, setUnsaved] = useState(false);
  const { run, busy, failure } = useAction();

  const texts = textsOf(draft);
  const file = Object.hasOwn(texts, chosen) ? chosen : draft.main;
  const dirty = isDirty(draft);
  const topology = store.topologies?.get(name);
  const resumes = topology && topology.status.state !== "finished";
  // The draft of a topology that has been removed is that of a new one.
  const isNew = !name || (store.topologies !== undefined && !topology);
  const theirs = !isNew && !busy && latest?.revision !== draft.revision ? latest : undefined;

  // Until it is deployed, the daemon needs only the names of the uploads.
  const uploads = Object.fromEntries(Object.keys(draft.uploads).map((name) => [name, ""]));
  const request = isNew
    ? { main: draft.main, files: texts, uploads }
    : { topology: name, revision: draft.revision, files: draft.changed, uploads, ...options };
  const checked = useAnswer(
    async (signal) => (theirs ? undefined : call<Verdict>("POST", "/drafts/check", request, signal)),
    [JSON.stringify(request), theirs],
    checkAfter,
  );
  const verdict = checked.value;
  const faults = useFaults(draft, topology?.status);
  const marks = useMemo(() => [...(verdict?.problems ?? []), ...faults], [verdict, JSON.stringify(faults)]);

  const touched = useRef(false); // until then, what is on the shelf may be another tab's
  useEffect(() => {
    touched.current ||= dirty;
    if (!touched.current) return;
    shelve(store, name, dirty ? draft : undefined).then(
      () => setUnsaved(false),
      () => setUnsaved(dirty),
    );
  }, [draft]);
  useEffect(() => void (theirs && !dirty && setDraft({ ...draftOf(theirs), samples: draft.samples })), [theirs, dirty]);
  useEvent(window, "beforeunload", (event) => unsaved && event.preventDefault());

  const show = (place?: Place) => {
    if (!place || !Object.hasOwn(texts, place.file)) return;
    setChosen(place.file);
    setPlace({ ...place });
  };
  const change = (file: string, text: string) =>
    setDraft((draft) => (textsOf(draft)[file] === text ? draft : withTexts(draft, { [file]: text })));
  const apply = (files: Record<string, string>, operator?: string) => {
    const next = withTexts(draft, files);
    const place = placeOf(next, operator);
    setDraft(next);
    setChosen(place?.file ?? Object.keys(files)[0]);
    setPlace(place);
  };
  const open = async (files: File[]) => {
    const { draft: next, aside } = await withFiles(draft, files);
    setDraft(next);
    setRemark(aside.length > 0 ? `Your edits to the files that these replace are kept in ${list(aside)}.` : "");
  };
  const discard = () => {
    if (!confirm("Discard your changes?")) return;
    setDraft(draftOf(latest ?? draft));
    setOptions(plain);
    setRemark("");
  };
  const deploy = async () => {
    if (theirs) throw new Error("merge the other version first, or discard your changes");
    for (const [name, file] of Object.entries(draft.uploads)) uploads[name] = await base64(file);
    const { problems, name: deployed } = await call<Verdict>("POST", "/drafts/deploy", request);
    if (problems.length > 0) {
      show(problems[0]);
      throw new Error(`it was not deployed: ${problems[0].message}`);
    }
    await shelve(store, name).catch(() => {}); // nothing was stored, then
    await store.refresh();
    location.hash = href("topology", deployed, operator);
  };

  const names = Object.keys(texts).sort(
    (a, b) => Number(b === draft.main) - Number(a === draft.main) || a.localeCompare(b),
  );
  const mark = (file: string) =>
    marks.some((problem) => problem.file === file) ? (
      <span class="dot bad" role="img" aria-label="has problems" />
    ) : (
      Object.hasOwn(draft.changed, file) && <span class="dot" role="img" aria-label="changed" />
    );
  const added = file !== draft.main && !Object.hasOwn(draft.files, file);
  const remove = (name: string) => confirm(`Take ${name} out of the draft?`) && setDraft(without(draft, name));

  return (
    <div class={`edit hue-${topology?.hue ?? 0}`}>
      <div class="heading">
        <div>
          <Title>{name ? `Edit ${name}` : "New topology"}</Title>
          <p class="muted">
            {!name
              ? "Begin with this one, or open your own files."
              : resumes && !options.fresh
                ? `A deploy keeps its state and position${options.reset.length > 0 ? `, but resets ${list(options.reset)}` : ""}.`
                : "A deploy starts it over."}
            {dirty && !unsaved && " This browser keeps your draft."}
          </p>
        </div>
        <div class="row">
          {resumes && (
            <Tick
              id="fresh"
              label="Start over"
              value={options.fresh}
              set={(fresh) => setOptions({ ...options, fresh })}
            />
          )}
          {options.fresh && <Force value={options.force} set={(force) => setOptions({ ...options, force })} />}
          {dirty && (
            <button id="discard" type="button" onClick={discard}>
              Discard
            </button>
          )}
          <button id="deploy" type="button" class="primary" aria-busy={busy} onClick={() => run(deploy)}>
            Deploy
          </button>
        </div>
      </div>
      <Notice tone="bad" text={withoutFlags(failure || checked.failure)} />
      <Notice
        tone="warn"
        text={unsaved ? "This browser does not let the page store your draft, so a reload loses it." : remark}
      />
      {theirs && dirty && (
        <section id="theirs" class="card warn" aria-labelledby="theirs-title">
          <div class="heading">
            <div role="alert">
              <h2 id="theirs-title">Another version has been deployed since your draft began</h2>
              <p class="muted">
                This is what it changed. A merge makes your changes to it, and marks any lines that you both changed.
              </p>
            </div>
            <button id="merge" type="button" class="primary" onClick={() => setDraft(rebased(draft, theirs))}>
              Merge
            </button>
          </div>
          <TextDiff before={draft.files} after={theirs.files} />
        </section>
      )}
      <div class="bench">
        <section class="card text" aria-label="Files">
          <div class="tabs">
            <Switch label="File" options={names} value={file} set={setChosen} mark={mark} />
            {added && (
              <button
                id="remove-file"
                type="button"
                class="plain"
                aria-label={`Remove ${file}`}
                onClick={() => remove(file)}
              >
                Remove
              </button>
            )}
          </div>
          <Code file={file} text={texts[file]} problems={marks} place={place} change={change} />
          <VerdictBar checked={checked} faults={faults} outdated={theirs !== undefined} show={show} />
        </section>
        <div class="side">
          {verdict?.dry_run && (dirty || options.fresh || options.reset.length > 0) && (
            <section class="card" aria-labelledby="consequences-title">
              <h2 id="consequences-title">What a deploy would do</h2>
              <Consequences
                of={verdict.dry_run}
                reset={options.reset}
                setReset={(reset) => setOptions({ ...options, reset })}
              />
            </section>
          )}
          <Outline
            draft={draft}
            verdict={verdict}
            show={show}
            apply={apply}
            open={(files) => run(() => open(files))}
            remove={remove}
          />
          <Variables text={texts[draft.main]} set={(text) => change(draft.main, text)} />
        </div>
        <Preview
          draft={draft}
          request={request}
          sound={!checked.stale && verdict?.problems.length === 0}
          status={topology?.status}
          setSamples={(samples) => setDraft((draft) => ({ ...draft, samples: { ...draft.samples, ...samples } }))}
        />
        {!isNew && Object.keys(draft.changed).length > 0 && (
          <section id="mine" class="card" aria-labelledby="mine-title">
            <h2 id="mine-title">Your changes</h2>
            <TextDiff before={draft.files} after={texts} />
          </section>
        )}
      </div>
    </div>
  );
}
