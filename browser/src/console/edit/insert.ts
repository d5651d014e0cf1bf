// Changes a topology's text by inserting into it, so that its comments and layout stay as they are.

import { isMap, isScalar, isSeq, type Node, type Pair, parseDocument, stringify, type YAMLMap } from "yaml";

type Entry = Pair<Node, Node | null>;

/** An operator as it is written. */
export interface Written {
  name: string;
  /** Where its name is in the text. */
  offset: number;
  sink: boolean;
  /** It has a `from`, to which an edge can be added. */
  reads: boolean;
  script?: string;
  /** The streams of other topologies that its `from` names. */
  streams: string[];
}

function operatorsOf(text: string): YAMLMap<Node, Node | null> {
  const document = parseDocument(text);
  const operators = document.get("operators", true);
  if (document.errors.length > 0 || !isMap<Node, Node | null>(operators) || operators.items.length === 0) {
    throw new Error("mend the topology file first: it needs `operators:`, with one at least");
  }
  return operators;
}

const rangeOf = (node: Node) => node.range as [number, number, number];

export function written(text: string): Written[] {
  const { items } = operatorsOf(text);
  const isOwn = (input: string) => items.some(({ key }) => nameOf(key) === input.split(".")[0]);
  return items.map(({ key, value }) => {
    const settings = isMap(value) ? value : undefined;
    const script = settings?.get("script");
    const from = settings?.get("from", true) as Node | undefined;
    return {
      streams: (isSeq<Node>(from) ? from.items : from ? [from] : [])
        .map(nameOf)
        .filter((input) => input.includes(".") && !isOwn(input)),
      name: nameOf(key),
      offset: rangeOf(key)[0],
      sink: settings?.has("sink") ?? false,
      reads: settings?.has("from") ?? false,
      script: typeof script === "string" ? script.replace(/^\.\//, "") : undefined,
    };
  });
}

const nameOf = (key: Node) => (isScalar(key) ? (key.source ?? "") : "");

const insert = (text: string, at: number, addition: string) =>
  text.slice(0, at) + (text.includes("\r\n") ? addition.replaceAll("\n", "\r\n") : addition) + text.slice(at);

const columnOf = (text: string, offset: number) => offset - text.lastIndexOf("\n", offset - 1) - 1;

/** Where a node's own text ends. A block's range runs on over the comments and blank lines after it. */
function endOf(text: string, node: Node): number {
  if ((isMap<Node, Node | null>(node) || isSeq<Node>(node)) && !node.flow) {
    const last = node.items.at(-1) as Entry | Node;
    return endOf(text, "key" in last ? (last.value ?? last.key) : last);
  }
  const [start, end] = rangeOf(node);
  const keepsBlankLines = /^[|>]\d?\+/.test(text.slice(start, end));
  return (keepsBlankLines ? text.slice(0, end).replace(/\r?\n$/, "") : text.slice(0, end).trimEnd()).length;
}

/** Adds lines below the last of a block, and below any comment at the end of that. */
function below(text: string, block: Node, indent: number, lines: string): string {
  const end = endOf(text, block);
  const at = end + text.slice(end).search(/\r?\n|$/);
  return insert(text, at, `\n${lines.trimEnd()}`.replaceAll("\n", `\n${" ".repeat(indent)}`));
}

export function addOperator(text: string, name: string, settings: object): string {
  const operators = operatorsOf(text);
  if (operators.items.some(({ key }) => nameOf(key) === name))
    throw new Error(`there is an operator named ${name} already`);
  const { key, value } = operators.items.at(-1) as Entry;
  const indent = columnOf(text, rangeOf(key)[0]);
  if (operators.flow) {
    // JSON is YAML too, so this suits both.
    const alone = text.slice(rangeOf(key)[0] - indent, rangeOf(key)[0]).trim() === "";
    const space = alone ? `\n${text.slice(rangeOf(key)[0] - indent, rangeOf(key)[0])}` : " ";
    return insert(text, rangeOf(value ?? key)[1], `,${space}${JSON.stringify(name)}: ${JSON.stringify(settings)}`);
  }
  const step = isMap(value) && !value.flow ? columnOf(text, rangeOf(value)[0]) - indent : 2;
  return below(text, operators, indent, stringify({ [name]: settings }, { indent: step, lineWidth: 0 }));
}

export function addEdge(text: string, from: string, to: string): string {
  const settings = operatorsOf(text).items.find(({ key }) => nameOf(key) === to)?.value;
  const inputs = isMap(settings) ? (settings.get("from", true) as Node | undefined) : undefined;
  const present = isSeq<Node>(inputs) ? inputs.items : isScalar(inputs) && inputs.value !== null ? [inputs] : [];
  if (!inputs || present.length === 0)
    throw new Error(`the \`from\` of ${to} is not written out there; change it in the text`);
  if (present.some((input) => nameOf(input) === from)) throw new Error(`${to} reads ${from} already`);

  const last = present.at(-1) as Node;
  const quoted = isScalar(last) && last.type === "QUOTE_DOUBLE";
  const name = quoted ? JSON.stringify(from) : stringify(from).trim();
  if (!isSeq(inputs)) return insert(insert(text, rangeOf(last)[1], `, ${name}]`), rangeOf(last)[0], "[");
  if (inputs.flow) return insert(text, rangeOf(last)[1], `, ${name}`);
  return below(text, inputs, columnOf(text, rangeOf(inputs)[0]), `- ${name}`);
}

/** Lists the `vars` whose values are written out on one line, and where. */
export function variables(text: string): { name: string; value: string; start: number; end: number }[] {
  const vars = parseDocument(text).get("vars", true);
  return (isMap<Node, Node | null>(vars) ? vars.items : []).flatMap(({ key, value }) => {
    if (!isScalar(value)) return [];
    const [start, end] = rangeOf(value);
    return start === end || text.slice(start, end).includes("\n")
      ? []
      : [{ name: nameOf(key), value: value.source ?? "", start, end }];
  });
}

export function setVariable(text: string, name: string, value: string): string {
  const { start = 0, end = 0 } = variables(text).find((variable) => variable.name === name) ?? {};
  const plain = text[start] !== '"' && /^\w([\w./:@+-]*\w)?$/.test(value) && !/^null$/i.test(value);
  return start === end ? text : text.slice(0, start) + (plain ? value : JSON.stringify(value)) + text.slice(end);
}
