// A `model` block in the IR: its ops, and the types that inference threads through them.
import type { Span } from "../base/source.ts";

export const activations = [
  "linear",
  "relu",
  "leaky_relu",
  "gelu",
  "tanh",
  "sigmoid",
  "softmax",
  "log_softmax",
] as const;
export type Activation = (typeof activations)[number];

/** Shows in Node's console as its `toString` has it. */
export abstract class Printed {
  abstract toString(): string;

  [Symbol.for("nodejs.util.inspect.custom")](): string {
    return this.toString();
  }
}

export class TypeShape extends Printed {
  constructor(
    /** `null` is the batch, or a width that `input auto` leaves to the table. */
    readonly dims: readonly (number | null)[],
    readonly dtype: "float32" | "int64" = "float32",
  ) {
    super();
  }

  get featureDim(): number | null {
    return this.dims.at(-1) ?? null;
  }

  toString(): string {
    return `[${this.dims.map((size) => size ?? "?")}]:${this.dtype}`;
  }
}

const shown = (size: number | null) => size ?? "None";

/** Types, and sizes that the file does not give, are `null` until inference. */
abstract class TypedOp extends Printed {
  readonly inType: TypeShape | null = null;
  readonly outType: TypeShape | null = null;

  constructor(readonly span: Span) {
    super();
  }
}

export class InputOp extends TypedOp {
  readonly kind = "InputOp";

  constructor(
    span: Span,
    /** `null` for `input auto`. */
    readonly size: number | null,
  ) {
    super(span);
  }

  toString(): string {
    const type = this.outType ? `TypeShape((${this.outType.dims.map(shown).join(", ")}), ...)` : "None";
    return `InputOp(size=${shown(this.size)}, out_type=${type})`;
  }
}

export class LinearOp extends TypedOp {
  readonly kind = "LinearOp";
  readonly inFeatures: number | null = null;

  constructor(
    span: Span,
    readonly outFeatures: number,
    readonly activation: Activation,
  ) {
    super(span);
  }

  toString(): string {
    const sizes = `in_features=${shown(this.inFeatures)}, out_features=${this.outFeatures}`;
    return `LinearOp(${sizes}, activation='${this.activation}', ...)`;
  }
}

export class DropoutOp extends TypedOp {
  readonly kind = "DropoutOp";

  constructor(
    span: Span,
    readonly p: number,
  ) {
    super(span);
  }

  toString(): string {
    return `DropoutOp(p=${this.p}, ...)`;
  }
}

export class BatchNorm1dOp extends TypedOp {
  readonly kind = "BatchNorm1dOp";

  constructor(
    span: Span,
    readonly numFeatures: number | null,
  ) {
    super(span);
  }

  toString(): string {
    return `BatchNorm1dOp(num_features=${shown(this.numFeatures)}, ...)`;
  }
}

export type Op = InputOp | LinearOp | DropoutOp | BatchNorm1dOp;

export interface Graph {
  readonly name: string;
  /** The name in the block's header. */
  readonly span: Span;
  readonly ops: readonly Op[];
  readonly inputType: TypeShape | null;
  readonly outputType: TypeShape | null;
}
