// The lists in which records and lines are shown.

import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { number } from "../../page/format.ts";
import { Prose } from "../parts.tsx";

/** A longer record is folded. */
const folded = 300;
/** Beyond so many characters, colours take too many elements. */
const coloured = 20_000;

/** Colours JSON without parsing it, so that large integers keep their digits and a cut record still shows. */
export function Record({ text }: { text: string }) {
  const [whole, setWhole] = useState(false);
  const shown = whole ? text : text.slice(0, folded);
  const parts =
    shown.length > coloured ? [shown] : shown.split(/("(?:[^"\\]|\\.)*(?:":?|$)|-?\d[\d.eE+-]*|true|false|null)/);
  const kind = (part: string) => (part.endsWith('":') ? "field-name" : part.startsWith('"') ? "string" : "literal");
  return (
    <span class="json">
      {parts.map((part, i) =>
        i % 2 ? (
          <span key={i} class={kind(part)}>
            {part}
          </span>
        ) : (
          part
        ),
      )}
      {shown.length < text.length && (
        <button type="button" class="plain more" onClick={() => setWhole(true)}>
          … Show all {number(text.length)} characters
        </button>
      )}
    </span>
  );
}

export const Empty = ({ text }: { text: string }) => (
  <p class="empty">
    <span>
      <Prose text={text} />
    </span>
  </p>
);

export function Rows<Row extends { id: number }>(props: {
  id: string;
  label: string;
  rows: Row[];
  children: (row: Row) => ComponentChildren;
}) {
  if (props.rows.length === 0) return null;
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, which a keyboard must be able to do
    <ol id={props.id} class="rows" aria-label={props.label} tabIndex={0}>
      {props.rows.toReversed().map((row) => (
        <li key={row.id}>{props.children(row)}</li>
      ))}
    </ol>
  );
}
