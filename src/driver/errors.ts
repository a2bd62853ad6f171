// The driver's own errors.
import type { Diagnostic } from "../base/diagnostic.ts";
import { type DiagnosticJson, render, toJson } from "../base/render.ts";
import type { Span } from "../base/source.ts";

/** A program has errors. The message shows them as the command line does. */
export class CompileError extends Error {
  override readonly name = "CompileError";
  readonly diagnostics: readonly DiagnosticJson[];
  readonly #found: readonly Diagnostic[];

  constructor(found: readonly Diagnostic[]) {
    super(found.map((diagnostic) => render(diagnostic)).join("\n\n"));
    this.diagnostics = found.map(toJson);
    this.#found = found;
  }

  /** @internal */
  get found(): readonly Diagnostic[] {
    return this.#found;
  }
}

/** A command, an option or a setting is wrong, and not the program. */
export class UsageError extends Error {
  override readonly name = "UsageError";
}

/** The parser bounds each expression, but types and calls can still nest until a stage runs out of stack. */
export const tooDeep = (span: Span): Diagnostic => ({
  code: "E1002",
  severity: "error",
  message: "this program nests its types, calls or expressions too deeply to compile",
  span,
  notes: [],
});

export const tooLarge = ({ message }: Error, span: Span): Diagnostic => ({
  code: "E1002",
  severity: "error",
  message,
  span,
  notes: ["help: a `for` loop is compiled once, however many turns it takes"],
});
