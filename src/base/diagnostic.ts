// The one diagnostic type that every stage reports.
import type { Span } from "./source.ts";

export type Code = `E${number}` | `W${number}`;

export interface Diagnostic {
  readonly code: Code;
  readonly severity: "error" | "warning";
  readonly message: string;
  readonly span: Span;
  /** Shown beside the underline. */
  readonly label?: string;
  /** Each starts with its kind: `note: `, `example: ` or `help: `. */
  readonly notes: readonly string[];
  /** What an editor can do about it. */
  readonly fixes?: readonly Fix[];
}

export const isError = ({ severity }: Pick<Diagnostic, "severity">): boolean => severity === "error";

/** Puts `text` in the place of a span, which is empty for an insertion. */
export interface Edit {
  readonly span: Span;
  readonly text: string;
}

export interface Fix {
  readonly title: string;
  readonly edits: readonly Edit[];
}

/** Thrown by a stage after the checker that finds the user's program at fault. */
export class DiagnosticError extends Error {
  constructor(readonly diagnostic: Diagnostic) {
    super(diagnostic.message);
  }
}
