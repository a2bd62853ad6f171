// A fault in a running program or in its data, with the place that met it.
import type { Code } from "../base/diagnostic.ts";
import type { Place } from "../base/source.ts";

export class RuntimeError extends Error {
  override readonly name: string = "RuntimeError";
  readonly code: Code | undefined;
  /** Each starts with its kind, as in a diagnostic. */
  readonly notes: readonly string[];

  constructor(
    message: string,
    readonly place?: Place,
    { code, notes = [] }: { readonly code?: Code; readonly notes?: readonly string[] } = {},
  ) {
    super(message);
    this.code = code;
    this.notes = notes;
  }
}

/** Nobody reads the output any more, as after `| head`. A command ends quietly on this. */
export class OutputClosed extends RuntimeError {
  constructor() {
    super("the output was closed");
  }
}
