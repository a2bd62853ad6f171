// Formats a file until it stays as it is, and makes sure that nothing but its layout has changed.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { InternalError } from "../../base/invariant.ts";
import type { SourceFile } from "../../base/source.ts";
import type { Layout } from "./layout.ts";
import { render } from "./render.ts";

export interface Formatted {
  /** The file's own text if there are diagnostics. */
  readonly text: string;
  /** Its syntax errors. */
  readonly diagnostics: readonly Diagnostic[];
}

export interface Reading {
  readonly tree: unknown;
  readonly diagnostics: readonly Diagnostic[];
  /** Called only if there are no diagnostics. */
  layOut(): { readonly layout: Layout; readonly comments: readonly string[] };
}

const maxPasses = 8;

/** Places aside. The two readings of a generic argument share parts, which are compared once. */
function isSameTree(a: unknown, b: unknown, compared = new Set<object>()): boolean {
  if (typeof a !== "object" || typeof b !== "object" || !a || !b) return Object.is(a, b);
  if (compared.has(a)) return true;
  compared.add(a);
  const keys = Object.keys(a);
  const isSame = (key: string) => key === "span" || isSameTree(Reflect.get(a, key), Reflect.get(b, key), compared);
  return keys.length === Object.keys(b).length && keys.every(isSame);
}

/**
 * A pass keeps some of the line breaks that it finds, those of an earlier pass too, and may build on them: the rows of
 * a matrix are aligned once they are rows. So passes are repeated until one changes nothing.
 */
export function settle(file: SourceFile, read: (file: SourceFile) => Reading): Formatted {
  const original = read(file);
  if (original.diagnostics.length > 0) return { text: file.text, diagnostics: original.diagnostics };
  const mark = file.text.startsWith("\ufeff") ? "\ufeff" : "";
  const ending = /\r?\n/.exec(file.text)?.[0] ?? "\n";
  const first = original.layOut();
  let [text, { layout }] = [file.text, first];
  for (let pass = 0; pass < maxPasses; pass++) {
    const next = mark + [...render(layout), ""].join(ending);
    if (next === text) return { text, diagnostics: [] };
    const again = read({ path: file.path, text: next });
    const laidOut = again.diagnostics.length === 0 && isSameTree(original.tree, again.tree) && again.layOut();
    if (!laidOut || !isSameTree(first.comments, laidOut.comments)) {
      throw new InternalError(`formatting would change the meaning of "${file.path}"`);
    }
    [text, layout] = [next, laidOut.layout];
  }
  throw new InternalError(`the layout of "${file.path}" does not settle`);
}
