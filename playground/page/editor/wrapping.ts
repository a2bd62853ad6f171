// Wraps long lines under their own indentation, so that a program keeps its outline on a narrow screen.
import type { Extension } from "@codemirror/state";
import { Decoration, EditorView } from "@codemirror/view";

const [extraColumns, maxColumns] = [2, 14];

const hanging = EditorView.decorations.of(({ state: { doc }, viewport }) => {
  const [first, last] = [doc.lineAt(viewport.from).number, doc.lineAt(viewport.to).number];
  const lines = Array.from({ length: last - first + 1 }, (_, position) => doc.line(first + position));
  return Decoration.set(
    lines.map(({ from, text }) => {
      const columns = Math.min(text.search(/[^ ]|$/) + extraColumns, maxColumns);
      return Decoration.line({ attributes: { style: `--hang: ${columns}ch` } }).range(from);
    }),
  );
});

export const wrapping: Extension = [EditorView.lineWrapping, hanging];
