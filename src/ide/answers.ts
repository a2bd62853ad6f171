// What an editor is told, as plain data. Offsets count UTF-16 units, as spans do.
import type { Edit } from "../base/diagnostic.ts";
import type { Span } from "../base/source.ts";

/** Text to show between the characters of a line. */
export interface Hint {
  readonly offset: number;
  /** A binding's follows its name, a stage's follows that stage of a pipeline, and a layer's ends its line. */
  readonly kind: "binding" | "stage" | "layer";
  /** With its own punctuation: `: f32[B, 10]` for a binding, and `f32[B, 10]` for the others. */
  readonly text: string;
}

export interface Hover {
  readonly span: Span;
  /** A declaration or a type, in the language of the file. */
  readonly code: string;
  /** Markdown. */
  readonly doc?: string;
}

export type NameKind =
  | "variable"
  | "parameter"
  | "constant"
  | "dimension"
  | "function"
  | "method"
  | "field"
  | "type"
  | "protocol"
  | "module"
  | "keyword"
  | "attribute"
  | "column"
  | "file"
  | "folder"
  | "value";

export interface Completion {
  readonly label: string;
  readonly kind: NameKind;
  /** What takes the place of the word, if that is not the label: `axis=`. */
  readonly insert?: string;
  /** Its type or signature, on one line. */
  readonly detail?: string;
  /** Markdown. */
  readonly doc?: string;
}

/** The likeliest come first. They are not filtered by what has been typed, since editors match in their own ways. */
export interface Completions {
  /** The part of a word that stands before the cursor, which a completion replaces. */
  readonly span: Span;
  readonly items: readonly Completion[];
}

export interface SignatureHelp {
  readonly label: string;
  /** Where each parameter lies in the label. */
  readonly parameters: readonly (readonly [start: number, end: number])[];
  /** The parameter whose argument holds the cursor. */
  readonly active?: number;
  /** Markdown. */
  readonly doc?: string;
}

export interface OutlineItem {
  readonly name: string;
  readonly kind: NameKind;
  readonly span: Span;
  readonly nameSpan: Span;
  readonly children: readonly OutlineItem[];
}

export interface Reference {
  readonly span: Span;
  readonly isDeclaration: boolean;
}

export type Renaming =
  { readonly kind: "edits"; readonly edits: readonly Edit[] } | { readonly kind: "refused"; readonly reason: string };
