// A fault of a run or of code generation, in the words of the command line.
import { renderReport } from "../../src/base/render.ts";
import type { SourceFile } from "../../src/base/source.ts";
import { CompileError, UsageError } from "../../src/driver/errors.ts";
import { RuntimeError } from "../../src/runtime/error.ts";

export interface Failure {
  readonly kind: "failed";
  readonly message: string;
}

function describe(fault: unknown, file: SourceFile): string {
  if (fault instanceof CompileError) return fault.message;
  if (fault instanceof RuntimeError) {
    const { message, code, place, notes } = fault;
    const source = place?.file === file.path ? file.text : undefined;
    return renderReport({ severity: "error", message, code, place, notes, source });
  }
  if (fault instanceof UsageError) {
    const notes = fault.message.includes("--param") ? ["help: the playground has no flags, so give it a default"] : [];
    return renderReport({ severity: "error", message: fault.message, notes });
  }
  throw fault;
}

/** Throws again what is no fault of the program's. */
export const failureOf = (fault: unknown, file: SourceFile): Failure => ({
  kind: "failed",
  message: describe(fault, file),
});
