// The fields of a connector's form, made from the keys that the daemon lists for it.

import { Prose } from "../parts.tsx";
import type { Connector, Key } from "../types.ts";

/** Connectors list the keys that most users need first. */
const usual = 3;

const hints: Record<string, string> = {
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is how a topology names a secret
  secret: "${NAME}, or the secret itself",
  duration: "such as 10s",
  texts: "one, or several with commas",
  integers: "one, or several with commas",
  yaml: "in YAML",
};

const withoutLinks = (markdown: string) => markdown.replace(/\[([^\]]+)\]\([^)]*\)/g, "$1");

interface Props {
  connector: Connector;
  typed: Record<string, string>;
  set: (typed: Record<string, string>) => void;
}

export function ConnectorFields({ connector, typed, set }: Props) {
  const field = (key: Key) => (
    <KeyField
      key={key.name}
      of={key}
      value={typed[key.name] ?? ""}
      set={(text) => set({ ...typed, [key.name]: text })}
    />
  );
  const first = connector.keys.filter((key, i) => key.required || i < usual);
  const rest = connector.keys.filter((key) => !first.includes(key));
  return (
    <>
      <p class="muted">
        <Prose text={withoutLinks(connector.doc)} />
      </p>
      {first.map(field)}
      {rest.length > 0 && (
        <details>
          <summary>More keys: {rest.map(({ name }) => name).join(", ")}</summary>
          <div class="fields">{rest.map(field)}</div>
        </details>
      )}
    </>
  );
}

function KeyField({ of: key, value, set }: { of: Key; value: string; set: (value: string) => void }) {
  const choices = key.type === "boolean" ? ["true", "false"] : key.choices;
  const control = {
    name: `key-${key.name}`,
    value,
    required: key.required,
    onInput: (event: Event) => set((event.currentTarget as HTMLInputElement).value),
  };
  const text = {
    placeholder: key.schemes ? `${key.schemes[0]}://` : hints[key.type],
    autocapitalize: "off",
    autocomplete: "off",
    spellcheck: false,
  } as const;
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: it has one of three
    <label class="field">
      <b>
        {key.name} {key.required && <small>required</small>}
      </b>
      {choices ? (
        <select {...control}>
          {["", ...choices].map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      ) : key.type === "yaml" ? (
        <textarea {...control} {...text} rows={2} />
      ) : (
        <input {...control} {...text} />
      )}
      <small>
        <Prose
          text={withoutLinks(
            key.default ? `${key.doc}. ${key.default.startsWith("Or ") ? "" : "Default: "}${key.default}` : key.doc,
          )}
        />
      </small>
    </label>
  );
}
