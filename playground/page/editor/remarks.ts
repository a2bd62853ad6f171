// The shapes and errors at the ends of lines. There they never move the code while it is typed.
// The style sheet draws them from an attribute: browsers merge an element into the text when they edit around it.
import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";
import type { Hint } from "../../../src/ide/index.ts";
import type { Analysis, Problem } from "../../worker/editing.ts";

const nameBefore = (offset: number, doc: Text): string =>
  /[\p{L}\p{M}\p{N}_]*$/u.exec(doc.sliceString(Math.max(0, offset - 80), offset))?.[0] ?? "";

/** Stages are a chain, and a binding is named unless it is all that its `let` makes. */
function describeShapes(hints: readonly Hint[], doc: Text): string {
  const stages = hints.filter(({ kind }) => kind !== "binding").map(({ text }) => text);
  const bindings = hints.filter(({ kind }) => kind === "binding");
  if (bindings.length === 1 && /^\s*let\b/.test(doc.lineAt(bindings[0].offset).text)) {
    const type = bindings[0].text.replace(/^: /, "");
    return (stages.at(-1) === type ? stages : [...stages, type]).join(" → ");
  }
  const named = bindings.map(({ offset, text }) => nameBefore(offset, doc) + text);
  return [stages.join(" → "), ...named].filter(Boolean).join(", ");
}

function decorate({ hints, problems }: Analysis, doc: Text): DecorationSet {
  const lines = new Map<number, { readonly hints: Hint[]; problem?: Problem }>();
  function lineAt(offset: number) {
    const start = doc.lineAt(offset).from;
    const line = lines.get(start) ?? { hints: [] };
    lines.set(start, line);
    return line;
  }
  for (const hint of hints) lineAt(hint.offset).hints.push(hint);
  for (const problem of problems) lineAt(problem.from).problem ??= problem;
  const decorations = Array.from(lines, ([start, { hints, problem }]) => {
    const text = [describeShapes(hints, doc), problem?.message.replaceAll("`", "")].filter(Boolean).join(" · ");
    const attributes = { "data-remark": text, "data-kind": problem?.severity ?? "shape" };
    return Decoration.line({ attributes }).range(start);
  });
  return Decoration.set(decorations, true);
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
