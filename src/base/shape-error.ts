// The error that the TypeScript API throws for tensors that do not fit.
import type { Code } from "./diagnostic.ts";

/** `InvalidOperation`: the request is malformed, or a setting forbids it. `Mismatch`: the sizes do not fit. */
export type ShapeErrorKind = "InvalidOperation" | "Mismatch" | "Undecided";

export interface ShapeErrorDetails {
  readonly kind?: ShapeErrorKind;
  /** The code that `quoin check` gives the same fault. */
  readonly code?: Code;
  readonly operation?: string;
  readonly requirement?: string;
  readonly actual?: string;
}

export class ShapeError extends Error {
  override readonly name = "ShapeError";
  readonly kind: ShapeErrorKind;
  readonly code?: Code;
  readonly operation?: string;
  readonly requirement?: string;
  readonly actual?: string;

  constructor(message: string, { kind = "Mismatch", code, operation, requirement, actual }: ShapeErrorDetails = {}) {
    super(message);
    this.kind = kind;
    this.code = code;
    this.operation = operation;
    this.requirement = requirement;
    this.actual = actual;
  }
}
