// The shapes at the ends of lines. There they never move the code while it is typed.
import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import type { Hint } from "../../src/ide/index.ts";
import { element } from "../page/dom.ts";

class Shape extends WidgetType {
  constructor(private readonly text: string) {
    super();
  }

  override eq(other: Shape): boolean {
    return other.text === this.text;
  }

  toDOM(): HTMLElement {
    return element("span", "shape", this.text);
  }

  /** A click puts the cursor at the end of the line. */
  override ignoreEvent(): boolean {
    return false;
  }
}

/** Stages are a chain. A binding is named unless it is all that its line has to show. */
function describeLine(hints: readonly Hint[], doc: Text): string {
  const stages = hints.filter(({ kind }) => kind !== "binding").map(({ text }) => text);
  const bindings = hints.filter(({ kind }) => kind === "binding");
  const typeOf = ({ text }: Hint) => text.replace(/^: /, "");
  if (bindings.length === 1) {
    const type = typeOf(bindings[0]);
    return (stages.at(-1) === type ? stages : [...stages, type]).join(" → ");
  }
  const nameOf = ({ offset }: Hint) =>
    /[\p{L}\p{M}\p{N}_]*$/u.exec(doc.sliceString(Math.max(0, offset - 80), offset))?.[0];
  return [stages.join(" → "), ...bindings.map((hint) => nameOf(hint) + hint.text)].filter(Boolean).join(", ");
}

function decorate(hints: readonly Hint[], doc: Text): DecorationSet {
  const byLineEnd = new Map<number, Hint[]>();
  for (const hint of hints) {
    const end = doc.lineAt(hint.offset).to;
    byLineEnd.set(end, [...(byLineEnd.get(end) ?? []), hint]);
  }
  const widgets = Array.from(byLineEnd, ([end, own]) =>
    Decoration.widget({ widget: new Shape(describeLine(own, doc)), side: 1 }).range(end),
  );
  return Decoration.set(widgets, true);
}

export const setHints = StateEffect.define<readonly Hint[]>();

export const shapes = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(decorations, { effects, changes, newDoc }) {
    const fresh = effects.findLast((effect) => effect.is(setHints));
    return fresh ? decorate(fresh.value, newDoc) : decorations.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
