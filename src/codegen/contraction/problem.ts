// What the contraction schedules are asked to do. All sizes are `size` constants or locals, and any may be 0.
import type { Expression, Stored } from "../loop/ir.ts";

/** Elements in memory, with one stride for each axis, in elements. A stride may be zero or negative. */
export interface Strided {
  readonly pointer: Expression;
  readonly strides: readonly Expression[];
}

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
export interface MatrixProduct {
  readonly element: Extract<Stored, "f32" | "f64">;
  readonly batch: readonly Expression[];
  readonly rows: Expression;
  readonly depth: Expression;
  readonly columns: Expression;
  readonly left: Strided;
  readonly right: Strided;
  /** Dense and uninitialised. */
  readonly result: Expression;
  readonly epilogue?: Epilogue;
}

type Pair = readonly [Expression, Expression];

/** The `convolve` instruction, whose sizes these are. All three tensors are dense; the one solved for is uninitialised. */
export interface ConvolutionProblem {
  readonly element: Extract<Stored, "f32" | "f64">;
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
}
