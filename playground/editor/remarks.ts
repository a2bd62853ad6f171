// The shapes and errors at the ends of lines. There they never move the code while it is typed.
import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, WidgetType } from "@codemirror/view";
import type { Hint } from "../../src/ide/index.ts";
import { element } from "../page/dom.ts";
import type { Analysis, Problem } from "../worker/editing.ts";

class Remark extends WidgetType {
  constructor(
    private readonly kind: "shape" | Problem["severity"],
    private readonly text: string,
  ) {
    super();
  }

  override eq(other: Remark): boolean {
    return other.kind === this.kind && other.text === this.text;
  }

  /** The style sheet draws the text. Real text would become part of the program when a browser edits around it. */
  toDOM(): HTMLElement {
    const remark = element("span", `remark ${this.kind}`);
    remark.dataset.text = this.text;
    return remark;
  }

  /** A click puts the cursor at the end of the line. */
  override ignoreEvent(): boolean {
    return false;
  }
}

const nameBefore = (offset: number, doc: Text): string =>
  /[\p{L}\p{M}\p{N}_]*$/u.exec(doc.sliceString(Math.max(0, offset - 80), offset))?.[0] ?? "";

/** Stages are a chain, and a binding is named only if its line has others. */
function describeShapes(hints: readonly Hint[], doc: Text): string {
  const stages = hints.filter(({ kind }) => kind !== "binding").map(({ text }) => text);
  const bindings = hints.filter(({ kind }) => kind === "binding");
  if (bindings.length === 1) {
    const type = bindings[0].text.replace(/^: /, "");
    return (stages.at(-1) === type ? stages : [...stages, type]).join(" → ");
  }
  const named = bindings.map(({ offset, text }) => nameBefore(offset, doc) + text);
  return [stages.join(" → "), ...named].filter(Boolean).join(", ");
}

function byLineEnd<Item>(items: readonly Item[], offsetOf: (item: Item) => number, doc: Text): Map<number, Item[]> {
  const lines = new Map<number, Item[]>();
  for (const item of items) {
    const end = doc.lineAt(offsetOf(item)).to;
    lines.set(end, [...(lines.get(end) ?? []), item]);
  }
  return lines;
}

function decorate({ hints, problems }: Analysis, doc: Text): DecorationSet {
  const shapes = Array.from(
    byLineEnd(hints, ({ offset }) => offset, doc),
    ([end, own]) => Decoration.widget({ widget: new Remark("shape", describeShapes(own, doc)), side: 1 }).range(end),
  );
  const faults = Array.from(
    byLineEnd(problems, ({ from }) => from, doc),
    ([end, [{ severity, message }]]) =>
      Decoration.widget({ widget: new Remark(severity, message.replaceAll("`", "")), side: 2 }).range(end),
  );
  return Decoration.set([...shapes, ...faults], true);
}

export const setRemarks = StateEffect.define<Analysis>();

export const remarks = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(decorations, { effects, changes, newDoc }) {
    const fresh = effects.findLast((effect) => effect.is(setRemarks));
    return fresh ? decorate(fresh.value, newDoc) : decorations.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
