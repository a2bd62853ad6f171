// The tensor IR: SSA values with symbolic shapes, a few primitives, and structured control flow.
//
// A block sees the values and the sizes of the blocks around it. Sizes are defined by a function, `bindSize`, `for` and
// `tabulate`, and by nothing else; no type may mention one outside its scope. Nothing broadcasts or promotes by itself.
// Subscripts are trusted: the checker proved them under the conditions and assertions before them, so no pass may move
// a read above either. A scalar is a tensor of rank 0, and every index is an `i64`.
import type { Effect } from "../abi/effect.ts";
import type { LeafType } from "../abi/layout.ts";
import type { Signature } from "../abi/signature.ts";
import type { DType, Elements } from "../base/dtype.ts";
import type { Span } from "../base/source.ts";
import type { Dim, DimName, Shape } from "../dims/dim.ts";
import type { Elementwise } from "./elementwise.ts";

/** Compared by identity. */
export interface Value {
  readonly type: LeafType;
}

export interface Instruction<O extends Op = Op> {
  readonly op: O;
  readonly operands: readonly Value[];
  readonly results: readonly Value[];
  readonly span: Span;
}

export interface Block {
  readonly parameters: readonly Value[];
  readonly instructions: readonly Instruction[];
  readonly results: readonly Value[];
}

export interface IrFunction {
  readonly name: string;
  readonly sizes: readonly DimName[];
  readonly body: Block;
  readonly span: Span;
}

export interface Program {
  readonly signature: Signature;
  /** Takes the leaves of the signature's parameters, and returns those of its result. */
  readonly entry: IrFunction;
  /** What `call` can name. Only recursive functions stay functions; all others are inlined. */
  readonly functions: ReadonlyMap<string, IrFunction>;
  /** Asks code generation for a `Probe` at the start and the end of each kernel. */
  readonly isProfiled?: boolean;
}

/** The positions `start`, `start + step`, … along one axis, `size` of them. The step may be negative, but not zero. */
export interface Range {
  readonly start: Dim;
  readonly size: Dim;
  readonly step: Dim;
}

export type Reduction = "sum" | "product" | "max" | "min";

export const combiners: Record<Reduction, Elementwise> = {
  sum: "add",
  product: "multiply",
  max: "maximum",
  min: "minimum",
};

/**
 * The sizes of a 2-D cross-correlation. Pairs are `[height, width]`.
 * The input is `[batch, groups * inChannels, ...input]`, the weight `[groups * outChannels, inChannels, ...kernel]`,
 * and the output `[batch, groups * outChannels, ...output]`. Output position `o` meets tap `k` at input position
 * `o * stride + k * dilation - padding`, which counts as zero when it lies outside.
 */
export interface Convolution {
  readonly batch: Dim;
  readonly groups: Dim;
  readonly inChannels: Dim;
  readonly outChannels: Dim;
  readonly input: readonly [Dim, Dim];
  readonly kernel: readonly [Dim, Dim];
  readonly output: readonly [Dim, Dim];
  readonly stride: readonly [Dim, Dim];
  readonly padding: readonly [Dim, Dim];
  readonly dilation: readonly [Dim, Dim];
}

export const convolutionRoles = ["input", "weight", "output"] as const;
export type ConvolutionRole = (typeof convolutionRoles)[number];

/** Functions with a derivative or a schedule of their own. */
export type Composite =
  /** `(x)`. */
  | { readonly name: "softmax" | "logSoftmax"; readonly axes: readonly number[] }
  /** `(x, eps: scalar)`: `(x - mean) / sqrt(variance + eps)` over `axes`; without `centres`, `x / sqrt(mean(x²) + eps)`. */
  | { readonly name: "normalize"; readonly axes: readonly number[]; readonly centres: boolean }
  | TiledComposite;

/** These reach code generation whole. */
export type TiledComposite =
  /** `(q: [..B, T, E], k: [..B, S, E], v: [..B, S, F], bias?: [..B, T, S]) -> [..B, T, F]`. If causal, `T <= S`. */
  | { readonly name: "attention"; readonly isCausal: boolean }
  /** The same operands, then the result's cotangent. Gives those of `q`, `k` and `v`, flat and end to end along the last axis. */
  | { readonly name: "attentionGradient"; readonly isCausal: boolean };

export const isTiled = (composite: Composite): composite is TiledComposite => "isCausal" in composite;

/** Where a row gives no result type, the instruction's result has it. */
export type Op =
  // ── Sources
  | { readonly kind: "constant"; readonly data: Elements }
  | { readonly kind: "text"; readonly text: string }
  /** A value of any type that is never looked at, for the path on which the real one does not exist. */
  | { readonly kind: "undefined" }
  /** `i64[N]`: 0, 1, 2 … */
  | { readonly kind: "iota" }
  /** A dimension as an `i64` scalar. */
  | { readonly kind: "size"; readonly size: Dim }
  /** `(i64 scalar)`, no result: names the value, which may be negative, for the rest of the block. */
  | { readonly kind: "bindSize"; readonly name: DimName }
  // ── Elements
  /** Operands of one shape. */
  | { readonly kind: "map"; readonly function: Elementwise }
  /** `(x)`. Float to integer truncates and saturates, NaN gives 0; integers wrap; anything but 0 is true. */
  | { readonly kind: "convert" }
  // ── Views
  /** `(x)`: the same elements in row-major order. */
  | { readonly kind: "reshape" }
  /** `(x)`: the same leaf under a type that is proved equal. */
  | { readonly kind: "coerce" }
  /** `(x)`: result axis `k` is axis `axes[k]` of `x`. */
  | { readonly kind: "permute"; readonly axes: readonly number[] }
  /** `(x)`, of the result's rank: each axis has the result's size or the literal size 1. */
  | { readonly kind: "broadcast" }
  /** `(x)`: one range for each axis. */
  | { readonly kind: "slice"; readonly ranges: readonly Range[] }
  /**
   * `(x)`: sliding windows. `axis` comes to count the windows, and a new last axis their taps:
   * `result[…, w, …, k] = x[…, w * stride + k * dilation, …]`.
   */
  | { readonly kind: "window"; readonly axis: number; readonly stride: Dim; readonly dilation: Dim }
  /** `(x)`: the same leaf, through which no derivative passes. */
  | { readonly kind: "stopGradient" }
  // ── Assembly
  /** `(x, fill: scalar)`: `x` placed at `before` in a larger tensor. */
  | { readonly kind: "pad"; readonly before: Shape }
  | { readonly kind: "concat"; readonly axis: number }
  /** `(x, part)`: `x` with the ranges replaced. In place when `x` is dead. */
  | { readonly kind: "update"; readonly ranges: readonly Range[] }
  /** `(x, ...ids)`: `k` index tensors of one shape `I` pick along the first `k` axes; the result is `[..I, ..rest]`. */
  | { readonly kind: "gather" }
  /** `(x, parts, ...ids)`: the inverse of `gather`, applied in row-major order of `I`. In place when `x` is dead. */
  | { readonly kind: "scatter"; readonly combine: "add" | "replace" }
  // ── Along axes
  /**
   * `(x)`: the axes, in rising order, stay with size 1. An empty `max` is the type's least value; NaN wins.
   * `ties` says where the derivative of `max` and `min` goes: evenly to all winners, or to the first in row-major order,
   * which among NaNs is the last.
   */
  | {
      readonly kind: "reduce";
      readonly reduction: Reduction;
      readonly axes: readonly number[];
      readonly ties: "share" | "first";
    }
  /** `(x)`: inclusive running sums. */
  | { readonly kind: "cumulate"; readonly axis: number }
  /** `(x)`: the stable order of the last axis, as `i64`, or as much of its start as the result holds. NaN is greatest. */
  | { readonly kind: "argsort"; readonly descending: boolean }
  // ── Contractions
  /** `(a: [..B, M, K], b: [..B, K, N]) -> [..B, M, N]`. */
  | { readonly kind: "dot" }
  /**
   * Gives one of a convolution's three tensors from the other two, taken in the order of `convolutionRoles`. Solving for
   * the input or the weight is the transpose of solving for the output, so the three are one another's derivatives.
   */
  | { readonly kind: "convolve"; readonly solveFor: ConvolutionRole; readonly sizes: Convolution }
  /** The body takes the operands, captures no value, and is the composite's meaning. */
  | { readonly kind: "composite"; readonly composite: Composite; readonly body: Block }
  // ── Sequences and boxes. They are values like any other: `set` and `push` work in place when their operand is dead.
  /** `(...elements)`. */
  | { readonly kind: "sequence" }
  /** `(element)`: that many times the one element, which is not copied. */
  | { readonly kind: "fill"; readonly length: Dim }
  /** `(sequence) -> i64`. */
  | { readonly kind: "length" }
  /** `(sequence)`. */
  | { readonly kind: "get"; readonly index: Dim }
  /** `(sequence, element)`. */
  | { readonly kind: "set"; readonly index: Dim }
  /** `(sequence, element)`. */
  | { readonly kind: "push" }
  | { readonly kind: "box" }
  /** `(box)`: the result's type is trusted to be the hidden one. */
  | { readonly kind: "unbox" }
  // ── Effects, which keep their order
  | { readonly kind: "effect"; readonly effect: Effect }
  /** `(condition: bool scalar, ...operands of the failure)`: performs `failure`, a `fail`, unless the condition holds. */
  | { readonly kind: "assert"; readonly failure: Effect }
  // ── Control
  /** `(condition: bool scalar)`. The blocks have no parameters. */
  | { readonly kind: "if"; readonly whenTrue: Block; readonly whenFalse: Block }
  /**
   * `(...initial)`: the body maps the carried values to their next ones, for `index` in `from..to`. A sum that it carries
   * may be added in another order, unless it `isOrdered`.
   */
  | {
      readonly kind: "for";
      readonly index: DimName;
      readonly from: Dim;
      readonly to: Dim;
      readonly body: Block;
      readonly isOrdered?: boolean;
    }
  /** `(go: bool scalar, ...initial)`: while `go`, the body maps the carried values to `(go, ...next)`. */
  | { readonly kind: "while"; readonly body: Block }
  /** The body's results, all tensors, for `index` in `0..size`, each stacked along a new first axis. No parameters. */
  | { readonly kind: "tabulate"; readonly index: DimName; readonly size: Dim; readonly body: Block }
  | { readonly kind: "call"; readonly callee: string; readonly sizes: Shape }
  // ── Derivatives, which `transform` expands. Captured values count as constants; integer leaves get zeros.
  /**
   * `(...primals, ...cotangents)`: the body takes the primals, and the cotangents belong to its first results. Gives all
   * the body's results, then one gradient for each primal.
   */
  | { readonly kind: "vjp"; readonly body: Block }
  /** `(...primals, ...tangents)`, as many of each: gives the body's results, then their tangents. */
  | { readonly kind: "jvp"; readonly body: Block };

/** Whether the op is a contraction that takes its operands by strides, wherever they lie. */
export const readsViews = (op: Op): boolean => op.kind === "dot" || (op.kind === "composite" && isTiled(op.composite));

export type OpKind = Op["kind"];
export type OpOf<K extends OpKind> = Extract<Op, { kind: K }>;

export const tensorType = (dtype: DType, shape: Shape = []): LeafType => ({ kind: "tensor", dtype, shape });
