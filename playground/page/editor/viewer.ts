// Shows generated code, which can be long, and cannot be edited.
import { type Language, StreamLanguage } from "@codemirror/language";
import { c, clike, cpp } from "@codemirror/legacy-modes/mode/clike";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap } from "@codemirror/view";
import type { ListingName } from "../../worker/listings.ts";
import { difference } from "./difference.ts";
import { colours, quoinLanguage } from "./language.ts";

const setOf = (words: string) => Object.fromEntries(words.split(" ").map((word) => [word, true]));

const wgsl = clike({
  name: "wgsl",
  keywords: setOf(
    "fn let var const struct if else for while loop break continue continuing return switch case default",
  ),
  types: setOf("bool i32 u32 f32 array atomic vec2 vec3 vec4 vec2f vec4f vec2i vec4i vec2u vec3u vec4u"),
  atoms: setOf("true false"),
});

const languages: Readonly<Record<ListingName, Language>> = {
  ir: quoinLanguage,
  plan: quoinLanguage,
  c: StreamLanguage.define(c),
  wgsl: StreamLanguage.define(wgsl),
  cuda: StreamLanguage.define(cpp),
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
