// The types of the methods that reduce, move or multiply, and so give another shape.
import type { DTypeOf, Indices, Optional, Promoted, Setting, ShapeOf, ShapeOfIndices } from "./arguments.ts";
import type { Along, Expect, SizeAt, WithNewAxis, Without, WithSize } from "./axes.ts";
import type { Computed, Copied, Floating, Total } from "./elements.ts";
import type { Check, Settled, Shape } from "./gradual.ts";
import type { Append } from "./layers.ts";
import type { Rearrange } from "./patterns.ts";
import type * as rules from "./shapes.ts";
import type { Tensor } from "./tensor.ts";

type Axes = number | readonly number[];

type Reduced<T, Given> = rules.Reduce<
  ShapeOf<T>,
  Setting<Given, "0", "axis", undefined>,
  Setting<Given, "1", "keepdims", undefined>
>;

interface ReducedElements<D> {
  total: Total<D>;
  float: Floating<D>;
  same: Computed<D>;
  truth: "bool";
  place: "i64";
}

type Reduction<Kind extends keyof ReducedElements<never>> = <
  T extends Tensor,
  const Given extends Optional<[axis: Axes, keepdims: boolean], { axis?: Axes; keepdims?: boolean }>,
  Outcome = Reduced<T, Given>,
>(
  this: T,
  ...given: Given & Check<Outcome>
) => Tensor<Settled<Outcome>, ReducedElements<DTypeOf<T>>[Kind]>;

export type AxisGiven = Optional<[axis: number], { axis?: number }>;
export type AxisIn<Given> = Setting<Given, "0", "axis", 0>;

type Unsqueeze = <T extends Tensor, Axis extends number>(
  this: T,
  axis: Axis & Check<WithNewAxis<ShapeOf<T>, Axis, 1>>,
) => Tensor<Settled<WithNewAxis<ShapeOf<T>, Axis, 1>>, DTypeOf<T>>;

interface Products<A, B> {
  matmul: rules.Matmul<A, B>;
  bmm: rules.BatchMatmul<A, B>;
  dot: rules.Dot<A, B>;
  outer: rules.Outer<A, B>;
  kron: rules.Kronecker<A, B>;
}

type Multiplication<Name extends keyof Products<Shape, Shape>> = <
  T extends Tensor,
  U extends Tensor,
  Outcome = Products<ShapeOf<T>, ShapeOf<U>>[Name],
>(
  this: T,
  other: U & Check<Outcome>,
) => Tensor<Settled<Outcome>, Promoted<T, U>>;

type Transposed<T, Given> = rules.Transpose<ShapeOf<T>, Setting<Given, "0", "a", -2>, Setting<Given, "1", "b", -1>>;

/** `Rows` in the place of the first axis. */
type WithRows<S, Rows> = Without<S, 0> extends infer Row ? (Row extends string ? Row : Append<Rows, Row>) : never;

/** The defaults of the type parameters called `Outcome` are the rules. Nothing is ever inferred for them. */
export interface ShapeMethods {
  /** With no axis, over all elements. An axis stays, with size 1, unless `keepdims` is false. */
  sum: Reduction<"total">;
  prod: Reduction<"total">;
  mean: Reduction<"float">;
  /** Divides by n. */
  variance: Reduction<"float">;
  logsumexp: Reduction<"float">;
  max: Reduction<"same">;
  min: Reduction<"same">;
  any: Reduction<"truth">;
  all: Reduction<"truth">;
  argmax: Reduction<"place">;
  argmin: Reduction<"place">;
  /** A sum that drops its axis. */
  sumAxis<T extends Tensor, Axis extends number, Outcome = Without<ShapeOf<T>, Axis>>(
    this: T,
    axis: Axis & Check<Outcome>,
  ): Tensor<Settled<Outcome>, Total<DTypeOf<T>>>;

  /** A view. One size may be -1. */
  reshape<T extends Tensor, const To extends Shape, Outcome = rules.Reshape<ShapeOf<T>, To>>(
    this: T,
    shape: To & Check<Outcome>,
  ): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** A view that merges the axes from `from` on: by default, all. */
  flatten<
    T extends Tensor,
    const Given extends Optional<[from: number], { from?: number }>,
    Outcome = rules.Flatten<ShapeOf<T>, Setting<Given, "0", "from", 0>>,
  >(this: T, ...given: Given & Check<Outcome>): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** A view without an axis of size 1, or by default without any. */
  squeeze<
    T extends Tensor,
    const Given extends AxisGiven,
    Outcome = rules.Squeeze<ShapeOf<T>, Setting<Given, "0", "axis", undefined>>,
  >(this: T, ...given: Given & Check<Outcome>): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** A view with a new axis of size 1. */
  expandDims: Unsqueeze;
  unsqueeze: Unsqueeze;

  /** A copy with two axes exchanged: by default, the last two. */
  transpose<T extends Tensor, const Given extends readonly [] | readonly [a: number, b: number]>(
    this: T,
    ...axes: Given & Check<Transposed<T, Given>>
  ): Tensor<Settled<Transposed<T, Given>>, DTypeOf<T>>;
  permute<T extends Tensor, const Order extends Shape, Outcome = rules.Permute<ShapeOf<T>, Order>>(
    this: T,
    axes: Order & Check<Outcome>,
  ): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** As in einops: `x.rearrange("b t (h e) -> b h t e", { h: 4 })`. */
  rearrange<
    T extends Tensor,
    Pattern extends string,
    const Sizes extends Readonly<Record<string, number>> = Record<never, number>,
    Outcome = Rearrange<ShapeOf<T>, Pattern, Sizes>,
  >(this: T, pattern: Pattern & Check<Outcome>, sizes?: Sizes): Tensor<Settled<Outcome>, DTypeOf<T>>;
  broadcastTo<T extends Tensor, const To extends Shape, Outcome = rules.BroadcastTo<ShapeOf<T>, To>>(
    this: T,
    shape: To & Check<Outcome>,
  ): Tensor<Settled<Outcome>, DTypeOf<T>>;
  concat<
    T extends Tensor,
    U extends Tensor,
    const Given extends AxisGiven,
    Outcome = rules.Concat<[ShapeOf<T>, ShapeOf<U>], AxisIn<Given>>,
  >(this: T, other: U & Check<Outcome>, ...given: Given): Tensor<Settled<Outcome>, Copied<DTypeOf<T>, DTypeOf<U>>>;
  stack<
    T extends Tensor,
    U extends Tensor,
    const Given extends AxisGiven,
    Outcome = rules.Stack<[ShapeOf<T>, ShapeOf<U>], AxisIn<Given>>,
  >(this: T, other: U & Check<Outcome>, ...given: Given): Tensor<Settled<Outcome>, Copied<DTypeOf<T>, DTypeOf<U>>>;
  /** `n` equal parts. */
  chunk<
    T extends Tensor,
    N extends number,
    const Given extends AxisGiven,
    Outcome = rules.Chunk<ShapeOf<T>, N, AxisIn<Given>>,
  >(this: T, n: N & Check<Outcome>, ...given: Given): rules.Several<Tensor<Settled<Outcome>, DTypeOf<T>>, N>;
  pad<
    T extends Tensor,
    Axis extends number,
    Before extends number,
    After extends number,
    Outcome = rules.Pad<ShapeOf<T>, Axis, Before, After>,
  >(
    this: T,
    axis: Axis & Check<Outcome>,
    before: Before,
    after: After,
    value?: number | boolean | { value?: number | boolean },
  ): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** Each entry `n` times. */
  repeat<T extends Tensor, N extends number, Axis extends number, Outcome = rules.Repeat<ShapeOf<T>, N, Axis>>(
    this: T,
    n: N,
    axis: Axis & Check<Outcome>,
  ): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** A copy of the places from `start` up to `end`, or to the end. Negative places count from the end. */
  slice<
    T extends Tensor,
    Axis extends number,
    Start extends number,
    const Given extends readonly [end?: number],
    Outcome = rules.Slice<ShapeOf<T>, Axis, Start, Setting<Given, "0", "end", SizeAt<ShapeOf<T>, Axis>>>,
  >(this: T, axis: Axis & Check<Outcome>, start: Start, ...given: Given): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** Cuts the first axis into parts of `size`. The last may be shorter. */
  batches<T extends Tensor>(
    this: T,
    size: number & Check<Along<ShapeOf<T>, 0>>,
  ): Tensor<Settled<WithSize<ShapeOf<T>, 0, number>>, DTypeOf<T>>[];

  /** The rows at `ids`: the language's `x[ids]`. */
  gather<T extends Tensor, const Ids extends Indices, Outcome = WithRows<ShapeOf<T>, ShapeOfIndices<Ids>>>(
    this: T,
    ids: Ids & Check<Outcome>,
  ): Tensor<Settled<Outcome>, DTypeOf<T>>;
  takeAlong<
    T extends Tensor,
    const Ids extends Indices,
    Axis extends number,
    Outcome = rules.TakeAlong<ShapeOf<T>, ShapeOfIndices<Ids>, Axis>,
  >(this: T, ids: Ids & Check<Outcome>, axis: Axis): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** The `k` greatest elements along the last axis, in falling order, and where they lie. */
  topK<T extends Tensor, K extends number, Outcome = rules.TopK<ShapeOf<T>, K>>(
    this: T,
    k: K & Check<Outcome>,
  ): [values: Tensor<Settled<Outcome>, DTypeOf<T>>, indices: Tensor<Settled<Outcome>, "i64">];
  /** The rows for which `keep` is true. On `webgpu`, `await` the result. */
  filter<
    T extends Tensor,
    Keep extends Tensor,
    Outcome = Expect<"keep", ShapeOf<Keep>, [SizeAt<ShapeOf<T>, 0>], WithSize<ShapeOf<T>, 0, number>>,
  >(this: T, keep: Keep & Check<Outcome>): Tensor<Settled<Outcome>, DTypeOf<T>>;
  /** This process's share of the rows. */
  shard<T extends Tensor>(this: T): Tensor<rules.Sharded<ShapeOf<T>>, DTypeOf<T>>;
  /** The text that UTF-8 bytes spell. */
  text(this: Tensor<[number], "u8">): string;
  /** The distinct values of a vector in rising order, and each element's place among them. On `webgpu`, `await` them. */
  unique<T extends Tensor>(
    this: T & Check<Expect<"x", ShapeOf<T>, [number], []>>,
  ): [values: Tensor<[number], DTypeOf<T>>, places: Tensor<ShapeOf<T>, "i64">];
  oneHot<T extends Tensor, Classes extends number>(
    this: T,
    classes: Classes,
  ): Tensor<Settled<Append<ShapeOf<T>, [Classes]>>, "f32">;
  /** Row `m` of the result, which has `count` rows, is the sum of the rows whose id is `m`. */
  scatterAdd<
    T extends Tensor,
    Rows extends Tensor,
    M extends number,
    Outcome = Expect<"ids", ShapeOf<T>, [SizeAt<ShapeOf<Rows>, 0>], WithSize<ShapeOf<Rows>, 0, M>>,
  >(this: T, rows: Rows & Check<Outcome>, count: M): Tensor<Settled<Outcome>, Computed<DTypeOf<Rows>>>;

  /** As in NumPy: leading axes broadcast, and either operand may be a vector. */
  matmul: Multiplication<"matmul">;
  bmm: Multiplication<"bmm">;
  dot: Multiplication<"dot">;
  outer: Multiplication<"outer">;
  kron: Multiplication<"kron">;
}
