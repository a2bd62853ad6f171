// Shows generated code, which can be long, and cannot be edited.
import { type Language, StreamLanguage } from "@codemirror/language";
import { c } from "@codemirror/legacy-modes/mode/clike";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import type { ListingName } from "../worker/listings.ts";
import { difference } from "./difference.ts";
import { colours, quoinLanguage } from "./language.ts";

const languages: Readonly<Record<ListingName, Language>> = {
  ir: quoinLanguage,
  plan: quoinLanguage,
  c: StreamLanguage.define(c),
};

export function createViewer(parent: HTMLElement): (name: ListingName, code: string) => void {
  const view = new EditorView({ parent });
  let shown: ListingName | undefined;
  return (name, code) => {
    // A change, unlike a new state, leaves the reader where they were.
    if (name === shown) return view.dispatch({ changes: difference(view.state.doc.toString(), code) });
    shown = name;
    const extensions = [
      EditorState.readOnly.of(true),
      EditorView.contentAttributes.of({ "aria-label": "Generated code", inputmode: "none" }),
      name === "plan" ? EditorView.lineWrapping : [],
      languages[name],
      colours,
      search({ top: true }),
      keymap.of(searchKeymap),
    ];
    view.setState(EditorState.create({ doc: code, extensions }));
    view.scrollDOM.scrollTo(0, 0);
  };
}
