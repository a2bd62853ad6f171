// What the two languages have in common, so that searching and renaming are written once.
import type { Diagnostic } from "../base/diagnostic.ts";
import type { SourceFile, Span } from "../base/source.ts";
import type { Completions, Hint, Hover, OutlineItem, Reference, SignatureHelp } from "./answers.ts";
import type { EditorHost } from "./sources.ts";

/** A name in the source. */
export interface Occurrence extends Reference {
  /** The same for all names of one thing. */
  readonly symbol: string;
  /** In `Pair { a }` one word is both a field and a variable. This says which of the two the occurrence is. */
  readonly half?: "field" | "variable";
}

/** A file and all that it imports, checked. It is good until its `Subject` is next asked something. */
export interface View {
  /** The file itself first. */
  readonly files: readonly SourceFile[];
  diagnostics(): readonly Diagnostic[];
  hints(): Hint[];
  hover(offset: number): Hover | undefined;
  definition(offset: number): Span | undefined;
  /** In the order of the source. */
  occurrencesIn(file: SourceFile): readonly Occurrence[];
  /** Another file can name the same thing only if it imports one of these. */
  homesOf(occurrence: Occurrence): readonly SourceFile[] | "anywhere";
  /** Why an occurrence's name cannot be changed, or cannot be changed to this one. */
  objection(occurrence: Occurrence, name?: string): string | undefined;
  /** A word that may name the same thing, where the checker could not tell. */
  doubt(occurrence: Occurrence): Span | undefined;
}

/** One file over time, with whatever is kept from one question to the next. */
export interface Subject {
  view(host: EditorHost, file: SourceFile): Promise<View>;
  /** For a line that does not parse, of which a view knows nothing. */
  hoverOnBroken?(host: EditorHost, file: SourceFile, offset: number): Promise<Hover | undefined>;
  completions(host: EditorHost, file: SourceFile, offset: number): Promise<Completions>;
  signatureHelp(host: EditorHost, file: SourceFile, offset: number): Promise<SignatureHelp | undefined>;
}

export interface Language {
  /** The names of its files. */
  readonly files: RegExp;
  subject(): Subject;
  /** The file and all that it imports, with no checking. */
  closure(host: EditorHost, file: SourceFile): readonly SourceFile[];
  outline(file: SourceFile): OutlineItem[];
  /** The text as it is, if it has syntax errors. */
  format(file: SourceFile): string;
}

export const holds = ({ start, end }: Span, offset: number): boolean => start <= offset && offset <= end;

/** Of a word that is two occurrences, the variable. */
export const occurrenceAt = <Found extends Occurrence>(all: readonly Found[], offset: number): Found | undefined =>
  all.findLast(({ span }) => holds(span, offset));
