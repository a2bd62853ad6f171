// A model file as it is written. The parser knows no keyword but `import`: what the words mean is left to validation.
import type { SourceFile, Span } from "../../base/source.ts";

export interface Word {
  readonly text: string;
  readonly span: Span;
}

export type Value = { readonly span: Span } & (
  | { readonly kind: "number"; readonly value: number }
  | { readonly kind: "boolean"; readonly value: boolean }
  /** A `word` has no quotes. Each is accepted for the other. */
  | { readonly kind: "string" | "word"; readonly value: string }
  | { readonly kind: "param"; readonly name: string }
  | { readonly kind: "list"; readonly items: readonly Value[] }
  | { readonly kind: "call"; readonly name: Word; readonly arguments: readonly Argument[] }
  /** Its fault has been reported. */
  | { readonly kind: "invalid" }
);

export interface Argument {
  readonly key: Word | null;
  readonly value: Value;
}

/** `epochs = 30`. A line that is only a call, as `early_stop(patience=3)`, has that call's name as its key. */
export interface Entry {
  readonly kind: "entry";
  readonly key: Word;
  readonly value: Value;
  readonly span: Span;
}

/** `dense 32 relu`. */
export interface LayerLine {
  readonly kind: "layer";
  readonly key: Word;
  readonly values: readonly Value[];
  readonly span: Span;
}

export type Line = Entry | LayerLine;

export interface Block {
  readonly keyword: Word;
  readonly name: Word | null;
  readonly lines: readonly Line[];
  /** The header. */
  readonly span: Span;
}

export interface Program {
  readonly file: SourceFile;
  /** Each is a path. */
  readonly imports: readonly Word[];
  readonly blocks: readonly Block[];
}

/** Source text that parses to the same value. */
export function showValue(value: Value): string {
  switch (value.kind) {
    case "number":
    case "boolean":
    case "word":
      return `${value.value}`;
    case "string":
      return JSON.stringify(value.value);
    case "param":
      return `$${value.name}`;
    case "list":
      return `[${value.items.map(showValue).join(", ")}]`;
    case "call": {
      const shown = value.arguments.map(({ key, value }) => (key ? `${key.text}=` : "") + showValue(value));
      return `${value.name.text}(${shown.join(", ")})`;
    }
    case "invalid":
      return "?";
  }
}
