// The small pieces that every page uses. Preact makes text nodes of all strings,
// and the page's policy forbids the ways round that.

import type { ComponentChildren as Children } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Health, State } from "./types.ts";

const drawings = {
  daemon: "M3 3h10v4H3zM3 9h10v4H3zM5.5 5h.01M5.5 11h.01",
  browser: "M2.5 3h11v10h-11zM2.5 6h11M4.5 4.5h.01",
  source: "M6 8h7.5M11 5.5 13.5 8 11 10.5M6 8a1.75 1.75 0 1 1-3.5 0A1.75 1.75 0 0 1 6 8",
  script: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  keyed: "M3 4.5c0-2.4 10-2.4 10 0s-10 2.4-10 0v7c0 2.4 10 2.4 10 0v-7M3 8c0 2.4 10 2.4 10 0",
  query: "M2.5 3h11L9.5 8.2V13l-3-1.5V8.2z",
  sink: "M8 2.5v7M5 7l3 3 3-3M3 11v2.5h10V11",
  lookup: "M11 7a4 4 0 1 1-8 0 4 4 0 0 1 8 0M10 10l3.5 3.5",
  plus: "M8 3v10M3 8h10",
  invite: "M2.5 2.5h4v4h-4zM9.5 2.5h4v4h-4zM2.5 9.5h4v4h-4zM9.5 9.5h1.5v2h2.5v2M9.5 13.5h1",
  edit: "m3 13 .7-3 7-7L13 5.3l-7 7zM9.3 4.4l2.3 2.3",
  stop: "M4 4h8v8H4z",
  start: "M5 3.5v9L12.5 8z",
  close: "m4 4 8 8M12 4l-8 8",
  warn: "M8 2.5 14 13H2zM8 6.7v2.6M8 11.2v.01",
  check: "m3 8.5 3.2 3L13 4.5",
};

export function Icon({ name }: { name: string }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={drawings[name as keyof typeof drawings] ?? drawings.script} />
    </svg>
  );
}

type Tone = "good" | "warn" | "bad" | "quiet";

const tones: Record<State | NonNullable<Health["health"]>, Tone> = {
  running: "good",
  pending: "warn",
  failed: "bad",
  finished: "quiet",
  stopped: "quiet",
  ok: "good",
  connecting: "quiet",
  retrying: "warn",
};

export const Pill = ({ of }: { of: keyof typeof tones }) => <span class={`pill ${tones[of]}`}>{of}</span>;

/** Shows the `commands` in a daemon's message as such. */
export const Prose = ({ text }: { text: string }) => (
  <>{text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? <code key={i}>{part}</code> : part))}</>
);

export function Notice({ tone, text }: { tone: Tone; text: string }) {
  if (!text) return null;
  return (
    <p class={`notice ${tone}`} role={tone === "bad" ? "alert" : undefined}>
      <Icon name="warn" />
      <span>
        <Prose text={text} />
      </span>
    </p>
  );
}

/** Its value is always beside it in words. */
export const Bar = ({ share, tone }: { share: number; tone?: Tone }) => (
  <span class={`bar ${tone ?? ""}`} aria-hidden="true">
    <span style={{ width: `${Math.min(share, 1) * 100}%` }} />
  </span>
);

/** Names the page, and takes the focus, so that a screen reader says where a link has led. */
export function Title({ children }: { children: string }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    document.title = `${children} · wlsp2p`;
    heading.current?.focus({ preventScroll: true });
  }, [children]);
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}

export const Blank = ({ title, children }: { title: string; children: Children }) => (
  <div class="blank card">
    <Title>{title}</Title>
    {children}
  </div>
);

export function Dialog(props: { title: string; close: () => void; submit?: () => void; children: Children }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close(); // which gives the focus back
  }, []);
  const submit = (event: Event) => {
    event.preventDefault();
    props.submit?.();
  };
  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onCancel={props.close}>
      <form onSubmit={submit}>
        <h2 id="dialog-title">{props.title}</h2>
        {props.children}
        <button type="button" class="plain shut" aria-label="Close" onClick={props.close}>
          <Icon name="close" />
        </button>
      </form>
    </dialog>
  );
}

interface Control {
  label: string;
  name: string;
  value: string;
  set: (value: string) => void;
}

/** A value, or a value and its label. */
type Option = string | readonly [string, string];

const optionsOf = (options: Option[]) =>
  options
    .map((option) => (typeof option === "string" ? [option, option] : option))
    .map(([value, label]) => (
      <option key={value} value={value}>
        {label}
      </option>
    ));

export const Choice = (props: Control & { options: Option[]; groups?: Record<string, Option[]> }) => (
  <label class="field">
    {props.label}
    <select name={props.name} value={props.value} onChange={(event) => props.set(event.currentTarget.value)}>
      {optionsOf(props.options)}
      {Object.entries(props.groups ?? {}).map(([label, options]) => (
        <optgroup key={label} label={label}>
          {optionsOf(options)}
        </optgroup>
      ))}
    </select>
  </label>
);

export const Tick = (props: { id: string; label: string; value: boolean; set: (value: boolean) => void }) => (
  <label class="tick">
    <input id={props.id} type="checkbox" checked={props.value} onChange={() => props.set(!props.value)} />
    {props.label}
  </label>
);

/** A button that asks for files from the user's disk. */
export function FileButton(props: { id: string; label: string; multiple?: boolean; take: (files: File[]) => void }) {
  const picked = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    if (input.files?.length) props.take([...input.files]);
    input.value = ""; // so that the same file can be picked again
  };
  return (
    <label class="button opener">
      {props.label}
      <input id={props.id} class="unseen" type="file" multiple={props.multiple} onChange={picked} />
    </label>
  );
}

export const Entry = ({
  label,
  set,
  ...input
}: Control & { pattern?: string; title?: string; placeholder?: string }) => (
  <label class="field">
    {label}
    <input
      {...input}
      required
      autocapitalize="off"
      autocomplete="off"
      spellcheck={false}
      onInput={(event) => set(event.currentTarget.value)}
    />
  </label>
);

/** A row of buttons of which one is pressed. */
export function Switch(props: {
  label: string;
  options: string[];
  value: string;
  set: (value: string) => void;
  mark?: (option: string) => Children;
}) {
  return (
    <fieldset class="switch" aria-label={props.label}>
      {props.options.map((option) => (
        <button
          key={option}
          type="button"
          value={option}
          aria-pressed={option === props.value}
          onClick={() => props.set(option)}
        >
          {option}
          {props.mark?.(option)}
        </button>
      ))}
    </fieldset>
  );
}
