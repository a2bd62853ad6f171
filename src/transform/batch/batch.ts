// What a batching rule is given. A value that varies has the batch as a new first axis; any other stays as it is.
import type { LeafType } from "../../abi/layout.ts";
import type { Dim } from "../../dims/dim.ts";
import type { Builder } from "../../ir/builder.ts";
import type { Op, OpKind, OpOf, Value } from "../../ir/ops.ts";

export interface Batch {
  readonly b: Builder;
  readonly size: Dim;
  varies(source: Value | Dim): boolean;
  /** The copy of a value of the body, which has the batch axis only if it varies. */
  value(source: Value): Value;
  /** The copy, with the batch axis in any case. */
  lifted(source: Value): Value;
  /** The copy of a dimension that does not vary. Throws `Unbatchable` for one that does. */
  dim(source: Dim): Dim;
  /** The copy of an op whose dimensions do not vary. */
  op<O extends Op>(source: O): O;
  batchedType(source: LeafType): LeafType;
  /** A dimension's value at each position of the batch, or as a scalar if it does not vary. */
  positions(source: Dim): Value;
  /** A dimension as `slope * index + offset`, if nothing else in it varies. */
  line(source: Dim): { slope: Dim; offset: Dim } | undefined;
  /** Notes that what was emitted is only valid if the batch is not empty. */
  needsRows(): void;
}

/** Emits the batched result of an op. All that it is given belongs to the body, and is not yet copied. */
export type BatchRule<K extends OpKind> = (
  batch: Batch,
  op: OpOf<K>,
  operands: readonly Value[],
  result: Value,
) => Value;
