// The editor, which is CodeMirror. It lives in a shadow root, where it styles
// itself with constructed sheets: in the page it would need inline styles allowed.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { EditorState, StateEffect, StateField, type Text } from "@codemirror/state";
import {
  Decoration,
  type DecorationSet,
  EditorView,
  highlightActiveLine,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  WidgetType,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useLayoutEffect, useRef } from "preact/hooks";
import { h } from "../../page/dom.ts";
import type { Place } from "../route.ts";
import type { Problem } from "../types.ts";

const offsetOf = (doc: Text, { line, column }: Place): number => {
  const { from, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  return from + (column > 0 ? [...text].slice(0, column - 1).join("").length : Math.max(text.search(/\S/), 0));
};

class Remark extends WidgetType {
  constructor(readonly text: string) {
    super();
  }

  eq(other: Remark): boolean {
    return other.text === this.text;
  }

  toDOM(): HTMLElement {
    return h("div", { class: "remark" }, this.text);
  }
}

/** Underlines each problem's word, and writes its message below the line, where a finger or a keyboard needs no hover. */
function decorate(doc: Text, problems: Problem[]): DecorationSet {
  const marks = problems.flatMap((problem) => {
    const from = offsetOf(doc, problem);
    const line = doc.lineAt(from);
    const rest = doc.sliceString(from, line.to);
    const length = problem.column > 0 ? (/^(\w+|"[^"]*"|.)/u.exec(rest)?.[0].length ?? 0) : rest.length;
    const remark = Decoration.widget({ widget: new Remark(problem.message), block: true, side: 1 }).range(line.to);
    return length > 0 ? [Decoration.mark({ class: "fault" }).range(from, from + length), remark] : [remark];
  });
  return Decoration.set(marks, true);
}

const setProblems = StateEffect.define<Problem[]>();
const problemMarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, changes, newDoc }) {
    const problems = effects.find((effect) => effect.is(setProblems))?.value;
    return problems ? decorate(newDoc, problems) : marks.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.definition(tags.propertyName)], color: "var(--code-key)" },
  { tag: [tags.string, tags.regexp], color: "var(--code-string)" },
  { tag: [tags.number, tags.bool, tags.null, tags.typeName], color: "var(--code-literal)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
]);

const theme = EditorView.theme({
  "&": { height: "100%" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.65" },
  ".cm-content": { padding: "12px 0", caretColor: "var(--text) !important" },
  ".cm-gutters": { background: "transparent", color: "var(--edge)", border: "none", padding: "0 6px 0 8px" },
  "&.cm-focused .cm-activeLine": { background: "var(--wash)" },
  ".cm-activeLine": { background: "none" },
  ".fault": { textDecoration: "underline wavy var(--bad)", textUnderlineOffset: "3px", textDecorationSkipInk: "none" },
  ".remark": {
    padding: "5px 10px",
    borderLeft: "3px solid var(--bad)",
    background: "var(--bad-back)",
    color: "var(--bad)",
    font: "13px/1.45 Inter, sans-serif",
  },
});

interface Props {
  file: string;
  text: string;
  problems: Problem[];
  /** Each new one moves the cursor there. */
  place?: Place;
  change: (file: string, text: string) => void;
}

function open(file: string, text: string, change: Props["change"]): EditorState {
  return EditorState.create({
    doc: text,
    extensions: [
      text.includes("\r\n") ? EditorState.lineSeparator.of("\r\n") : [],
      /\.ya?ml$/i.test(file) ? yaml() : javascript({ typescript: true }),
      [
        lineNumbers(),
        highlightActiveLine(),
        highlightSpecialChars(),
        EditorView.lineWrapping,
        theme,
        syntaxHighlighting(colours),
      ],
      [history(), indentOnInput(), bracketMatching(), closeBrackets(), problemMarks],
      // Tab is left to move the focus.
      keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
      EditorView.contentAttributes.of({ "aria-label": file }),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && change(file, state.sliceDoc())),
    ],
  });
}

export function Code({ file, text, problems, place, change }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const states = useRef(new Map<string, EditorState>()); // so that each file keeps its cursor and its undo
  const view = () => editor.current as EditorView;

  useLayoutEffect(() => {
    const root = host.current?.attachShadow({ mode: "open" });
    editor.current = new EditorView({ root, parent: root });
    return () => view().destroy();
  }, []);

  useLayoutEffect(() => {
    view().setState(states.current.get(file) ?? open(file, text, change));
    return () => void states.current.set(file, view().state);
  }, [file]);

  useLayoutEffect(() => {
    const { state } = view();
    if (state.sliceDoc() !== text) view().dispatch({ changes: { from: 0, to: state.doc.length, insert: text } });
  }, [file, text]);

  useLayoutEffect(() => {
    view().dispatch({
      effects: setProblems.of(problems.filter((problem) => problem.file === file && problem.line > 0)),
    });
  }, [file, problems]);

  useLayoutEffect(() => {
    if (place?.file !== file) return;
    const anchor = offsetOf(view().state.doc, place);
    view().dispatch({ selection: { anchor }, scrollIntoView: true });
    view().focus();
  }, [place]);

  return <div id="code" ref={host} />;
}
