// Renaming: the edits, and the proof that they leave every name meaning what it did.
import { type Edit, isError } from "../base/diagnostic.ts";
import { placeOf, type SourceFile, type Span, textOf } from "../base/source.ts";
import type { Occurrence, View } from "./view.ts";

export function editOf({ span, half }: Occurrence, name: string): Edit {
  const old = textOf(span);
  return { span, text: half === "field" ? `${name}: ${old}` : half === "variable" ? `${old}: ${name}` : name };
}

/** The files that some edits change, as they become. No two edits overlap. */
export function applyEdits(edits: readonly Edit[]): SourceFile[] {
  const texts = new Map<SourceFile, string>();
  for (const { span, text } of edits.toSorted((a, b) => b.span.start - a.span.start)) {
    const before = texts.get(span.file) ?? span.file.text;
    texts.set(span.file, before.slice(0, span.start) + text + before.slice(span.end));
  }
  return Array.from(texts, ([{ path }, text]) => ({ path, text }));
}

export function placeIn(span: Span): string {
  const { file, line } = placeOf(span);
  return `${file.split(/[\\/]/).at(-1)}:${line}`;
}

/** What a program means, as far as a change of name could alter it. */
export interface Meaning {
  /** Every name in order, with a number that it shares with the other names of its symbol. */
  readonly names: readonly { readonly span: Span; readonly group: number }[];
  readonly errors: readonly { readonly span: Span; readonly code: string; readonly message: string }[];
}

export function meaningOf(view: View): Meaning {
  const groups = new Map<string, number>();
  const names = view.files
    .flatMap((file) => view.occurrencesIn(file))
    .map(({ span, symbol }) => {
      const group = groups.get(symbol) ?? groups.size;
      groups.set(symbol, group);
      return { span, group };
    });
  return { names, errors: view.diagnostics().filter(isError) };
}

/** What a change of name has spoilt, if anything. */
export function clashBetween(before: Meaning, after: Meaning): string | undefined {
  const lineOf = ({ span, code }: Meaning["errors"][number]) => `${placeIn(span)} ${code}`;
  const known = new Set(before.errors.map(lineOf));
  const error = after.errors.find((each) => !known.has(lineOf(each)));
  if (error) return `at ${placeIn(error.span)}, ${error.message}`;
  const changed = before.names.find(({ group }, position) => after.names[position]?.group !== group);
  return changed && `at ${placeIn(changed.span)}, \`${textOf(changed.span)}\` would stand for something else`;
}
