// What the editor asks of the compiler, as data that can cross to the page.
import type { Diagnostic } from "../../src/base/diagnostic.ts";
import { placeOf, type SourceFile, type Span } from "../../src/base/source.ts";
import { pages } from "../../src/explain/index.ts";
import { type Hint, Workspace } from "../../src/ide/index.ts";
import { formatProgram } from "../../src/syntax/format/index.ts";
import { host } from "./host.ts";

export interface Range {
  readonly from: number;
  readonly to: number;
}

export interface QuickFix {
  readonly title: string;
  readonly changes: readonly (Range & { readonly insert: string })[];
}

export interface Problem extends Range, Pick<Diagnostic, "code" | "severity" | "message" | "label" | "notes"> {
  readonly line: number;
  readonly fixes: readonly QuickFix[];
  /** What `quoin explain` says of the code, in Markdown. */
  readonly explanation?: string;
}

export interface Analysis {
  readonly problems: readonly Problem[];
  readonly hints: readonly Hint[];
}

const workspace = new Workspace(host);

const rangeOf = ({ start, end }: Span): Range => ({ from: start, to: end });

function problemOf({ code, severity, message, label, notes, span, fixes = [] }: Diagnostic, file: SourceFile): Problem {
  const isHere = (other: Span) => other.file.path === file.path;
  const shown = isHere(span) ? span : { file, start: 0, end: 0 };
  return {
    ...{ code, severity, message, label, notes, ...rangeOf(shown) },
    line: placeOf(shown).line,
    fixes: fixes
      .filter(({ edits }) => edits.every((edit) => isHere(edit.span)))
      .map(({ title, edits }) => ({
        title,
        changes: edits.map((edit) => ({ ...rangeOf(edit.span), insert: edit.text })),
      })),
    explanation: pages.get(code)?.text,
  };
}

export async function analyse(file: SourceFile): Promise<Analysis> {
  workspace.edit(file.path, file.text);
  const diagnostics = await workspace.diagnostics(file.path);
  return { problems: diagnostics.map((each) => problemOf(each, file)), hints: await workspace.hints(file.path) };
}

export async function hover({ path, text }: SourceFile, offset: number) {
  workspace.edit(path, text);
  const found = await workspace.hover(path, offset);
  return found && { ...rangeOf(found.span), code: found.code, doc: found.doc };
}

export async function complete({ path, text }: SourceFile, offset: number) {
  workspace.edit(path, text);
  const { span, items } = await workspace.completions(path, offset);
  return { ...rangeOf(span), items };
}

export function format(file: SourceFile): string | undefined {
  const { text, diagnostics } = formatProgram(file);
  return diagnostics.length > 0 ? undefined : text;
}
