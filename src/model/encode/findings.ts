// What is wrong with a dataset's table, as diagnostics that point at the entry of the model file that would mend it.
import type { Code, Diagnostic } from "../../base/diagnostic.ts";
import type { Span } from "../../base/source.ts";
import { DataError } from "../../data/source.ts";
import { CompileError } from "../../driver/errors.ts";
import type { Dataset } from "../ir.ts";

export class Findings {
  readonly warnings: Diagnostic[] = [];

  constructor(
    private readonly dataset: Dataset,
    /** As the user would find it from the working folder. */
    readonly path: string,
  ) {}

  private diagnostic(code: Code, span: Span, message: string, notes: readonly string[]): Diagnostic {
    const severity = code.startsWith("E") ? "error" : "warning";
    const tag = message.startsWith("[") ? "" : `[dataset ${this.dataset.name}]: "${this.path}": `;
    return { code, severity, span, message: tag + message, notes };
  }

  /** A message that has no tag of its own gets the dataset's, and the file's name. */
  error(code: Code, span: Span, message: string, ...notes: string[]): CompileError {
    return new CompileError([this.diagnostic(code, span, message, notes)]);
  }

  warn(code: Code, span: Span, message: string, ...notes: string[]): void {
    this.warnings.push(this.diagnostic(code, span, message, notes));
  }

  /** Gives the table reader's complaint a code and a place. */
  reading<T>(code: Code, span: Span, action: () => T): T {
    try {
      return action();
    } catch (fault) {
      throw fault instanceof DataError ? this.error(code, span, fault.message, ...fault.notes) : fault;
    }
  }
}
