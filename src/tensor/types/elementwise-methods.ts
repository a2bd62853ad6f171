// The types of the methods that work on each element, or along an axis without changing the shape.
import type { Amount, DTypeOf, KindOf, Operand, Optional, Promoted, Setting, ShapeOf, Together } from "./arguments.ts";
import type { Along } from "./axes.ts";
import type { Computed, Copied, Floating, Promote, Total } from "./elements.ts";
import type { Check, Settled } from "./gradual.ts";
import type { Broadcast } from "./shapes.ts";
import type { Tensor } from "./tensor.ts";

type Arithmetic = <T extends Tensor, U extends Operand, Outcome = Together<T, U>>(
  this: T,
  other: U & Check<Outcome>,
) => Tensor<Settled<Outcome>, Promoted<T, U>>;

type Comparison = <T extends Tensor, U extends Operand, Outcome = Together<T, U>>(
  this: T,
  other: U & Check<Outcome>,
) => Tensor<Settled<Outcome>, "bool">;

type OfNumbers = <T extends Tensor>(this: T) => Tensor<ShapeOf<T>, Computed<DTypeOf<T>>>;
type OfFloats = <T extends Tensor>(this: T) => Tensor<ShapeOf<T>, Floating<DTypeOf<T>>>;
type Test = <T extends Tensor>(this: T) => Tensor<ShapeOf<T>, "bool">;
type Alike = <T extends Tensor>(this: T) => Tensor<ShapeOf<T>, DTypeOf<T>>;

type AlongGiven<T, Given> = Along<ShapeOf<T>, Setting<Given, "0", "axis", -1>>;

type Normalizing = <T extends Tensor, const Given extends Optional<[axis: number], { axis?: number }>>(
  this: T,
  ...given: Given & Check<AlongGiven<T, Given>>
) => Tensor<ShapeOf<T>, Floating<DTypeOf<T>>>;

type Order = Optional<[axis: number, descending: boolean], { axis?: number; descending?: boolean }>;

type Triangle = <T extends Tensor>(
  this: T & Check<Along<ShapeOf<T>, -2>>,
  offset?: number | { offset?: number },
) => Tensor<ShapeOf<T>, DTypeOf<T>>;

export type AllThree<A, B, C> = Broadcast<Together<A, B>, ShapeOf<C>>;

export interface ElementwiseMethods {
  add: Arithmetic;
  sub: Arithmetic;
  mul: Arithmetic;
  /** Integers divide as in the language: the quotient is an integer. */
  div: Arithmetic;
  mod: Arithmetic;
  pow: Arithmetic;
  minimum: Arithmetic;
  maximum: Arithmetic;
  eq: Comparison;
  ne: Comparison;
  lt: Comparison;
  le: Comparison;
  gt: Comparison;
  ge: Comparison;
  and: Comparison;
  or: Comparison;
  not: Test;
  isNan: Test;

  neg: OfNumbers;
  abs: OfNumbers;
  sign: OfNumbers;
  relu: OfNumbers;
  exp: OfFloats;
  log: OfFloats;
  log1p: OfFloats;
  expm1: OfFloats;
  sqrt: OfFloats;
  rsqrt: OfFloats;
  sin: OfFloats;
  cos: OfFloats;
  tan: OfFloats;
  tanh: OfFloats;
  erf: OfFloats;
  floor: OfFloats;
  ceil: OfFloats;
  /** Halves go to the even neighbour. */
  round: OfFloats;
  gelu: OfFloats;
  geluTanh: OfFloats;
  silu: OfFloats;
  sigmoid: OfFloats;
  softplus: OfFloats;
  /** The slope is 0.01 by default. */
  leakyRelu<T extends Tensor>(this: T, slope?: Amount | { slope?: Amount }): Tensor<ShapeOf<T>, Floating<DTypeOf<T>>>;

  clamp<T extends Tensor, Low extends Operand, High extends Operand>(
    this: T,
    low: Low & Check<Together<T, Low>>,
    high: High & Check<AllThree<T, Low, High>>,
  ): Tensor<Settled<AllThree<T, Low, High>>, Promote<Promoted<T, Low>, KindOf<High>>>;
  /** `a` where this tensor is true, and `b` elsewhere. */
  select<T extends Tensor, A extends Operand, B extends Operand>(
    this: T,
    a: A & Check<Together<T, A>>,
    b: B & Check<AllThree<T, A, B>>,
  ): Tensor<Settled<AllThree<T, A, B>>, Copied<KindOf<A>, KindOf<B>>>;

  zerosLike: Alike;
  stopGradient: Alike;
  /** Zeros above a diagonal of the last two axes. */
  tril: Triangle;
  /** Zeros below a diagonal of the last two axes. */
  triu: Triangle;

  /** Along the last axis by default. */
  softmax: Normalizing;
  logSoftmax: Normalizing;
  cumsum<T extends Tensor, Axis extends number>(
    this: T,
    axis: Axis & Check<Along<ShapeOf<T>, Axis>>,
  ): Tensor<ShapeOf<T>, Total<DTypeOf<T>>>;
  flip<T extends Tensor, Axis extends number>(
    this: T,
    axis: Axis & Check<Along<ShapeOf<T>, Axis>>,
  ): Tensor<ShapeOf<T>, DTypeOf<T>>;
  /** Stable, along the last axis by default, with NaN greatest. */
  sort<T extends Tensor, const Given extends Order>(
    this: T,
    ...given: Given & Check<AlongGiven<T, Given>>
  ): Tensor<ShapeOf<T>, Computed<DTypeOf<T>>>;
  argsort<T extends Tensor, const Given extends Order>(
    this: T,
    ...given: Given & Check<AlongGiven<T, Given>>
  ): Tensor<ShapeOf<T>, "i64">;

  /** `f` is traced once, on a scalar, and applied to every element. */
  map<T extends Tensor, U extends Operand>(
    this: T,
    f: (element: Tensor<[], DTypeOf<T>>) => U,
  ): Tensor<ShapeOf<T>, DTypeOf<U>>;
  /** Visits the elements in row-major order. */
  each<T extends Tensor>(this: T, f: (element: Tensor<[], DTypeOf<T>>) => unknown): void;
  /** Starts from this tensor, and takes in the rows of `rows` one by one. */
  fold<T extends Tensor>(this: T, f: (state: T, row: Tensor) => Tensor, rows: Tensor): T;
  /** Every state of `fold` but the first, stacked. */
  scan<T extends Tensor>(this: T, f: (state: T, row: Tensor) => Tensor, rows: Tensor): Tensor;
}
