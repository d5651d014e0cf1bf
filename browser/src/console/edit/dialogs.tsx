// The dialogs that add to a draft. They change only its text.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { get } from "../api.ts";
import { explain, useAnswer } from "../hooks.ts";
import { Choice, Dialog, Entry, Notice } from "../parts.tsx";
import type { Connector } from "../types.ts";
import { ConnectorFields } from "./connector.tsx";
import { addEdge, addOperator, type Written } from "./insert.ts";
import { settingsOf } from "./keys.ts";
import { type Template, templates } from "./templates.ts";

export interface Props {
  files: Record<string, string>;
  main: string;
  operators: Written[];
  /** Replaces or adds files, and shows an operator, or else the first of them. */
  apply: (files: Record<string, string>, operator?: string) => void;
  close: () => void;
}

function Form(props: { title: string; add: () => void; close: () => void; children: ComponentChildren }) {
  const [failure, setFailure] = useState("");
  const submit = () => {
    try {
      props.add();
      props.close();
    } catch (error) {
      setFailure(explain(error));
    }
  };
  return (
    <Dialog title={props.title} close={props.close} submit={submit}>
      {props.children}
      <Notice tone="bad" text={failure} />
      <div class="row end">
        <button type="submit" class="primary">
          Add
        </button>
      </div>
    </Dialog>
  );
}

const writers = (operators: Written[]) => operators.filter(({ sink }) => !sink).map(({ name }) => name);

export function AddOperator({ files, main, operators, apply, close }: Props) {
  const { value: connectors = [], failure } = useAnswer((signal) => get<Connector[]>("/connectors", signal), []);
  const [name, setName] = useState("");
  const [kind, setKind] = useState("script");
  const [from, setFrom] = useState(writers(operators).at(-1) ?? "");
  const [detail, setDetail] = useState("");
  const [typed, setTyped] = useState<Record<string, string>>({});
  const connector = connectors.find(({ title }) => title === kind);
  const template: Template = connector ? templateOf(connector, typed) : templates[kind];
  const add = () => {
    const script = `${name}.js`;
    const text = addOperator(files[main], name, template.settings({ from, script, detail }));
    apply({ [main]: text, ...(template.code && { [script]: files[script] ?? template.code }) }, name);
  };
  const choose = (kind: string) => {
    setKind(kind);
    setTyped({});
  };
  const titles = (role: string) =>
    connectors.flatMap((connector) => (connector.role === role ? connector.title : [])).sort();
  return (
    <Form title="Add an operator" add={add} close={close}>
      <Entry label="Name" name="name" value={name} set={setName} pattern="[\w\-]+" title="Letters, digits, - and _" />
      <Choice
        label="Kind"
        name="kind"
        value={kind}
        set={choose}
        options={Object.entries(templates).map(([key, { label }]) => [key, label] as const)}
        groups={{ Sources: titles("source"), Sinks: titles("sink") }}
      />
      <Notice tone="warn" text={failure} />
      {template.reads && <Choice label="Reads" name="from" value={from} set={setFrom} options={writers(operators)} />}
      {template.detail && (
        <Entry
          label={template.detail.label}
          name="detail"
          value={detail}
          set={setDetail}
          placeholder={template.detail.example}
        />
      )}
      {connector && <ConnectorFields key={kind} connector={connector} typed={typed} set={setTyped} />}
    </Form>
  );
}

function templateOf(connector: Connector, typed: Record<string, string>): Template {
  const reads = connector.role === "sink";
  return {
    label: connector.title,
    reads,
    settings: ({ from }) => ({ ...(reads && { from }), [connector.role]: settingsOf(connector, typed) }),
  };
}

export function AddEdge({ files, main, operators, apply, close }: Props) {
  const readers = operators.filter(({ reads }) => reads).map(({ name }) => name);
  const [from, setFrom] = useState(writers(operators)[0] ?? "");
  const [to, setTo] = useState(readers.at(-1) ?? "");
  const add = () => {
    if (!to) throw new Error("no operator has a `from` that an edge could be added to");
    apply({ [main]: addEdge(files[main], from, to) });
  };
  return (
    <Form title="Add an edge" add={add} close={close}>
      <div class="row">
        <Choice label="From" name="from" value={from} set={setFrom} options={writers(operators)} />
        <Choice label="To" name="to" value={to} set={setTo} options={readers} />
      </div>
      <p class="muted">
        A query names its own inputs, after <code>FROM</code>.
      </p>
    </Form>
  );
}

export function AddFile({ files, apply, close }: Props) {
  const [name, setName] = useState("");
  return (
    <Form title="Add a file" add={() => apply({ [name]: files[name] ?? "" })} close={close}>
      <Entry
        label="Path from the topology file"
        name="name"
        value={name}
        set={setName}
        placeholder="lib/util.js"
        pattern="([\w\-][\w.\-]*/)*[\w\-][\w.\-]*\.\w+"
        title="A path such as lib/util.js"
      />
      <p class="muted">It is kept only if an operator runs it, a script imports it, or a source reads it.</p>
    </Form>
  );
}
