// What the contraction schedules are asked to do. All sizes are `size` constants or locals, and any may be 0.
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Element, Source } from "./source.ts";
import { sum, type Tiling } from "./tiling.ts";

/** Elements in memory, with one stride for each axis, in elements. A stride may be zero or negative. */
export interface Strided {
  readonly source: Source;
  readonly pointer: Expression;
  readonly strides: readonly Expression[];
}

/** The last two axes of a `Strided`. */
export interface Matrix {
  readonly source: Source;
  readonly pointer: Expression;
  readonly rowStride: Expression;
  readonly columnStride: Expression;
}

/** The matrix whose first element has this index. */
export function matrixOf({ code }: Tiling, { source, pointer, strides }: Strided, index: readonly e.Operand[]): Matrix {
  const start = sum(...index.map((at, axis) => e.multiply(at, strides[axis])));
  const [rowStride, columnStride] = strides.slice(-2);
  return { source, pointer: code.let(source.at(pointer, start), "operand"), rowStride, columnStride };
}

export const addressOf = (matrix: Matrix, row: e.Operand, column: e.Operand): Expression =>
  matrix.source.at(matrix.pointer, e.multiplyAdd(row, matrix.rowStride, e.multiply(column, matrix.columnStride)));

export const transposed = (matrix: Matrix): Matrix => ({
  ...matrix,
  rowStride: matrix.columnStride,
  columnStride: matrix.rowStride,
});

/** A finished rectangle of a dense result that is seen as a matrix: its last axis against all the others. */
export interface Tile {
  readonly firstRow: Expression;
  readonly endRow: Expression;
  readonly firstColumn: Expression;
  readonly endColumn: Expression;
}

/**
 * Writes the work that follows a contraction, inside the kernel, while the tile is still in cache. The tiles must cover
 * the result exactly once, and none is read or written afterwards. Each call writes the code again, so make few.
 */
export type Epilogue = (tile: Tile) => void;

/** `result[..batch, rows, columns] = left[..batch, rows, depth] @ right[..batch, depth, columns]`. */
export interface Operands {
  readonly element: Element;
  readonly batch: readonly Expression[];
  readonly rows: Expression;
  readonly depth: Expression;
  readonly columns: Expression;
  readonly left: Strided;
  readonly right: Strided;
}

export interface MatrixProduct extends Operands {
  /** What `withPackedRight` gave. */
  readonly packed?: Expression;
  /** Dense and uninitialised. */
  readonly result: Expression;
  readonly epilogue?: Epilogue;
}

type Pair = readonly [Expression, Expression];

/** The `convolve` instruction, whose sizes these are. All three tensors are dense; the one solved for is uninitialised. */
export interface ConvolutionProblem {
  readonly element: Element;
  readonly solveFor: "input" | "weight" | "output";
  readonly tensors: Readonly<Record<"input" | "weight" | "output", Expression>>;
  readonly batch: Expression;
  readonly groups: Expression;
  readonly inChannels: Expression;
  readonly outChannels: Expression;
  readonly input: Pair;
  readonly kernel: Pair;
  readonly output: Pair;
  readonly stride: Pair;
  readonly padding: Pair;
  readonly dilation: Pair;
  /** For the output, or for the input if the strides are 1. A row of its tiles is one channel of one image. */
  readonly epilogue?: Epilogue;
}

/** The `attention` composite or its gradient, as `ir/ops.ts` describes them. */
export interface AttentionProblem {
  readonly element: Element;
  readonly isCausal: boolean;
  readonly batch: readonly Expression[];
  readonly queries: Expression;
  readonly keys: Expression;
  readonly depth: Expression;
  readonly valueDepth: Expression;
  readonly query: Strided;
  readonly key: Strided;
  readonly value: Strided;
  readonly bias?: Strided;
  /** Dense and uninitialised. */
  readonly result: Expression;
}
