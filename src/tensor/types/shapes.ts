// The shape rules of the basic operations, as types. They follow shapes/rules.ts, and a test holds them to it.
import type { Count, Difference, Exceeds, IsNoSize, LeavesRemainder, Product, Quotient, Sum } from "./arithmetic.ts";
import type {
  Along,
  Around,
  Blurred,
  Conflicts,
  Differs,
  OutOfRange,
  Plain,
  SizeAt,
  WithNewAxis,
  Without,
  WithSize,
} from "./axes.ts";
import type { Gradual, HasRank, IsKnown, Same, Shape, Show, ShowSize } from "./gradual.ts";

type AreSizes<S> = S extends readonly [infer First, ...infer Rest]
  ? IsNoSize<First> extends true
    ? false
    : AreSizes<Rest>
  : true;

/** A shape that the caller wrote. */
export type Created<S> = AreSizes<S> extends false ? `${Show<S>} is not a shape: sizes are whole numbers` : Plain<S>;

/** `never` if the sizes do not fit. A size that is not known either is 1 or equals the other. */
type BroadcastSize<A, B> =
  Same<A, B> extends true
    ? A
    : [B] extends [1]
      ? A
      : [A] extends [1]
        ? B
        : [1] extends [A]
          ? [1] extends [B]
            ? number
            : B
          : [1] extends [B]
            ? A
            : A & B;

type BroadcastAxes<A, B, Done extends unknown[] = []> = [A, B] extends [
  readonly [...infer Lefts, infer Left],
  readonly [...infer Rights, infer Right],
]
  ? [[BroadcastSize<Left, Right>]] extends [[never]]
    ? undefined
    : BroadcastAxes<Lefts, Rights, [BroadcastSize<Left, Right>, ...Done]>
  : [A, B] extends [readonly [...infer Lefts], readonly [...infer Rights]]
    ? [...Lefts, ...Rights, ...Done]
    : never;

export type Broadcast<A, B> = B extends readonly []
  ? A
  : A extends string
    ? A
    : false extends HasRank<A> | HasRank<B>
      ? Shape
      : BroadcastAxes<A, B> extends infer Result extends unknown[]
        ? Result
        : `cannot broadcast shapes ${Show<A>} and ${Show<B>}`;

export type BroadcastTo<From, To> =
  Broadcast<From, To> extends infer Both
    ? true extends (Both extends string ? true : Conflicts<Both, To>)
      ? `cannot broadcast ${Show<From>} to ${Show<To>}`
      : Created<To>
    : never;

type CannotMultiply<A, B> = `cannot multiply ${Show<A>} by ${Show<B>}`;

/** The batch axes, the inner size, and the outer one, which a vector lacks. */
type LeftFactor<S> = S extends readonly [...infer Batch, infer Rows, infer Inner]
  ? [Batch, Inner, [Rows]]
  : S extends readonly [infer Inner]
    ? [[], Inner, []]
    : undefined;

type RightFactor<S> = S extends readonly [...infer Batch, infer Inner, infer Columns]
  ? [Batch, Inner, [Columns]]
  : LeftFactor<S>;

export type Matmul<A, B> = false extends HasRank<A> | HasRank<B>
  ? Shape
  : [LeftFactor<A>, RightFactor<B>] extends [
        [infer LeftBatch, infer Left, [...infer Rows]],
        [infer RightBatch, infer Right, [...infer Columns]],
      ]
    ? Differs<Left, Right> extends true
      ? `${CannotMultiply<A, B>}: inner sizes differ`
      : BroadcastAxes<LeftBatch, RightBatch> extends [...infer Batch]
        ? [...Batch, ...Rows, ...Columns]
        : `cannot broadcast the leading axes of ${Show<A>} and ${Show<B>}`
    : `${CannotMultiply<A, B>}: a scalar has no inner size`;

export type Outer<A, B> = true extends Conflicts<A, [number]> | Conflicts<B, [number]>
  ? `outer takes two vectors, not ${Show<A>} and ${Show<B>}`
  : [SizeAt<A, 0>, SizeAt<B, 0>];

export type Dot<A, B> =
  Outer<A, B> extends string
    ? `dot takes two vectors, not ${Show<A>} and ${Show<B>}`
    : Matmul<[SizeAt<A, 0>], [SizeAt<B, 0>]>;

export type BatchMatmul<A, B> = true extends
  | Conflicts<A, [number, number, number]>
  | Conflicts<B, [SizeAt<A, 0>, SizeAt<A, 2>, number]>
  ? `${CannotMultiply<A, B>}: bmm takes [B, M, K] and [B, K, N]`
  : [SizeAt<A, 0>, SizeAt<A, 1>, SizeAt<B, 2>];

export type Kronecker<A, B> = true extends Conflicts<A, [number, number]> | Conflicts<B, [number, number]>
  ? `kron takes two matrices, not ${Show<A>} and ${Show<B>}`
  : [Product<SizeAt<A, 0>, SizeAt<B, 0>>, Product<SizeAt<A, 1>, SizeAt<B, 1>>];

/** The sizes on either side of the first -1. */
type AroundGap<S, Before extends unknown[] = []> = S extends readonly [infer First, ...infer After]
  ? [First] extends [-1]
    ? [Before, After]
    : AroundGap<After, [...Before, First]>
  : undefined;

type CannotReshape<From, To> = `cannot reshape ${Show<From>} into ${Show<To>}`;

export type Reshape<From, To> =
  AroundGap<To> extends [[...infer Before], [...infer After]]
    ? AreSizes<[...Before, ...After]> extends false
      ? `${CannotReshape<From, To>}: sizes are whole numbers, and at most one is -1`
      : LeavesRemainder<Count<From>, Count<[...Before, ...After]>> extends true
        ? `${CannotReshape<From, To>}: ${ShowSize<Count<From>>} elements do not divide evenly`
        : [...Before, Quotient<Count<From>, Count<[...Before, ...After]>>, ...After]
    : Differs<Count<From>, Count<To>> extends true
      ? `${CannotReshape<From, To>}: ${ShowSize<Count<From>>} elements cannot become ${ShowSize<Count<To>>}`
      : Created<To>;

export type Flatten<S, From> = [From] extends [0]
  ? [Gradual<Count<S>, number>]
  : Around<S, From> extends [[...infer Before], infer Size, [...infer After]]
    ? [...Before, Gradual<Count<After, Size>, number>]
    : Around<S, From> extends "missing"
      ? OutOfRange<S, From>
      : Shape;

type WithoutUnits<S, Kept extends unknown[] = []> = S extends readonly [infer First, ...infer Rest]
  ? IsKnown<First> extends true
    ? WithoutUnits<Rest, First extends 1 ? Kept : [...Kept, First]>
    : Shape
  : S extends readonly []
    ? Kept
    : Shape;

export type Squeeze<S, Axis> = Axis extends undefined
  ? WithoutUnits<S>
  : Differs<SizeAt<S, Axis>, 1> extends true
    ? `cannot squeeze axis ${ShowSize<Axis>} of ${Show<S>}: its size is not 1`
    : Without<S, Axis>;

export type Transpose<S, A, B> =
  Along<Along<S, A>, B> extends infer Fault extends string
    ? Fault
    : WithSize<WithSize<S, A, SizeAt<S, B>>, B, SizeAt<S, A>>;

/** 1 at each of the axes and 0 elsewhere; undefined if an axis is not known. */
type Marked<S, Axes, Marks = { -readonly [Axis in keyof S]: 0 }> = Axes extends readonly [infer Axis, ...infer Rest]
  ? Around<Marks, Axis> extends [[...infer Before], infer Mark, [...infer After]]
    ? Mark extends 1
      ? `axis ${ShowSize<Axis>} of ${Show<S>} is named twice`
      : Marked<S, Rest, [...Before, 1, ...After]>
    : Around<Marks, Axis> extends "missing"
      ? OutOfRange<S, Axis>
      : undefined
  : Axes extends readonly []
    ? Marks
    : undefined;

export type Permute<S, Axes> =
  Conflicts<Blurred<S>, Blurred<Axes>> extends true
    ? `cannot permute ${Show<S>} by ${Show<Axes>}: each axis must be named exactly once`
    : Marked<S, Axes> extends infer Fault extends string
      ? Fault
      : Plain<{ [Place in keyof Axes]: SizeAt<S, Axes[Place]> }>;

type Replaced<S, Marks, By extends unknown[], Done extends unknown[] = []> = [S, Marks] extends [
  readonly [infer Size, ...infer Sizes],
  [infer Mark, ...infer Rest],
]
  ? Replaced<Sizes, Rest, By, Mark extends 1 ? [...Done, ...By] : [...Done, Size]>
  : Done;

type ReduceAxes<S, Axes, Keeps> =
  Marked<S, Axes> extends infer Marks
    ? Marks extends string
      ? Marks
      : Marks extends undefined
        ? Keeps extends true
          ? Blurred<S>
          : Shape
        : Replaced<S, Marks, Keeps extends true ? [1] : []>
    : never;

/** `Keeps` is undefined when the caller does not say. */
export type Reduce<S, Axis, Keeps> = [Axis, Keeps] extends [undefined, false | undefined]
  ? []
  : true extends (boolean extends Keeps ? true : false) | (HasRank<S> extends true ? false : true)
    ? Shape
    : [Axis] extends [undefined]
      ? { -readonly [Place in keyof S]: 1 }
      : [Axis] extends [number]
        ? [Keeps] extends [false]
          ? Without<S, Axis>
          : WithSize<S, Axis, 1>
        : [Axis] extends [readonly unknown[]]
          ? ReduceAxes<S, Axis, [Keeps] extends [false] ? false : true>
          : Shape;

type ConcatTwo<A, B, Axis> = A extends string
  ? A
  : Along<A, Axis> extends string
    ? Along<A, Axis>
    : true extends (Along<B, Axis> extends string ? true : Conflicts<WithSize<A, Axis, 0>, WithSize<B, Axis, 0>>)
      ? `cannot concatenate ${Show<A>} and ${Show<B>} along axis ${ShowSize<Axis>}`
      : WithSize<HasRank<A> extends true ? A : B, Axis, Sum<SizeAt<A, Axis>, SizeAt<B, Axis>>>;

export type Concat<Shapes, Axis> = Shapes extends readonly [infer A, infer B, ...infer Rest]
  ? Concat<[ConcatTwo<A, B, Axis>, ...Rest], Axis>
  : Shapes extends readonly [infer Only]
    ? Along<Only, Axis>
    : Shapes extends readonly (infer Each)[]
      ? WithSize<Each, Axis, number>
      : Shape;

type StackedPart<Shapes> = Shapes extends readonly [infer A, infer B, ...infer Rest]
  ? Conflicts<A, B> extends true
    ? `cannot stack ${Show<A>} and ${Show<B>}`
    : StackedPart<[HasRank<A> extends true ? A : B, ...Rest]>
  : Shapes extends readonly (infer Each)[]
    ? Each
    : Shape;

export type Stack<Shapes extends readonly unknown[], Axis> = WithNewAxis<StackedPart<Shapes>, Axis, Shapes["length"]>;

/** The shape of each part. */
export type Chunk<S, Parts, Axis> =
  LeavesRemainder<SizeAt<S, Axis>, Parts> extends true
    ? `cannot cut axis ${ShowSize<Axis>} of ${Show<S>} into ${ShowSize<Parts>} equal parts`
    : WithSize<S, Axis, Quotient<SizeAt<S, Axis>, Parts>>;

/** A tuple, unless it would be long or its length is not known. */
export type Several<Item, Length, Items extends unknown[] = []> = [IsKnown<Length>, Items["length"]] extends
  | [false, number]
  | [true, 16]
  ? Item[]
  : Items["length"] extends Length
    ? Items
    : Several<Item, Length, [...Items, Item]>;

export type Pad<S, Axis, Before, After> = WithSize<S, Axis, Sum<Sum<SizeAt<S, Axis>, Before>, After>>;

export type Repeat<S, Times, Axis> = WithSize<S, Axis, Product<SizeAt<S, Axis>, Times>>;

export type TopK<S, K> =
  Exceeds<K, SizeAt<S, -1>> extends true ? `cannot take the top ${ShowSize<K>} of ${Show<S>}` : WithSize<S, -1, K>;

export type TakeAlong<S, Ids, Axis> =
  WithSize<S, Axis, SizeAt<Ids, Axis>> extends infer Result
    ? Result extends string
      ? Result
      : true extends Conflicts<Blurred<S>, Blurred<Ids>> | (BroadcastTo<Ids, Result> extends string ? true : false)
        ? `ids ${Show<Ids>} must match ${Show<S>} on every axis but ${ShowSize<Axis>}`
        : Result
    : never;

/** Both operands of a loss, or of `copy`. */
export type Equal<A, B, Then> = Conflicts<A, B> extends true ? `shapes differ: ${Show<A>} and ${Show<B>}` : Then;

type Bound<Place, Size> = `${Place & number}` extends `-${infer Back extends number}` ? Difference<Size, Back> : Place;

export type Slice<S, Axis, Start, End> = [Bound<Start, SizeAt<S, Axis>>, Bound<End, SizeAt<S, Axis>>] extends [
  infer From,
  infer To,
]
  ? true extends Exceeds<From, To> | Exceeds<To, SizeAt<S, Axis>>
    ? `cannot take ${ShowSize<Start>}..${ShowSize<End>} from axis ${ShowSize<Axis>} of ${Show<S>}`
    : WithSize<S, Axis, Difference<To, From>>
  : never;

export type Sharded<S> = S extends readonly [unknown, ...infer Rest extends number[]] ? [number, ...Rest] : Shape;
