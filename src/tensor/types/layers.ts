// The shape rules of layers and losses, as types. They follow shapes/windows.ts and the signatures in std/.
import type { Difference, Exceeds, LeavesRemainder, Product, Quotient, Sum } from "./arithmetic.ts";
import type { Along, Conflicts, Differs, Expect, SizeAt, Without, WithSize } from "./axes.ts";
import type { HasRank, Shape, Show, ShowSize } from "./gradual.ts";

export type Linear<S, Weight, Bias> = true extends
  | Conflicts<Weight, [number, SizeAt<S, -1>]>
  | (S extends readonly [] ? true : false)
  ? `cannot apply weight ${Show<Weight>} to ${Show<S>}: linear takes [..., In] and [Out, In]`
  : Expect<"bias", Bias, [SizeAt<Weight, 0>], WithSize<S, -1, SizeAt<Weight, 0>>>;

export interface Window {
  stride: unknown;
  padding: unknown;
  dilation: unknown;
}

type Reach<Kernel, W extends Window> = Sum<Product<Difference<Kernel, 1>, W["dilation"]>, 1>;
type Padded<Size, W extends Window> = Sum<Size, Product<W["padding"], 2>>;

/** Moves a window along one axis. */
type Slide<S, Axis, Kernel, W extends Window, Input> = S extends string
  ? S
  : [Reach<Kernel, W>, Padded<SizeAt<S, Axis>, W>] extends [infer Span, infer Room]
    ? Exceeds<Span, Room> extends true
      ? `a window of ${ShowSize<Span>} must fit in the input ${Show<Input>}`
      : WithSize<S, Axis, Sum<Quotient<Difference<Room, Span>, W["stride"]>, 1>>
    : never;

export type Pool<S, Kernel, W extends Window> = Slide<Slide<S, -2, Kernel, W, S>, -1, Kernel, W, S>;

type CannotConvolve<S, Weight> = `cannot convolve ${Show<S>} with ${Show<Weight>}`;

/** The input with the result's channels. `Form` is a shape of the right rank. */
type Channels<S, Weight, Bias, Form, Inputs, Outputs> = true extends Conflicts<S, Form> | Conflicts<Weight, Form>
  ? `${CannotConvolve<S, Weight>}: both must be like ${Show<Form>}`
  : Differs<SizeAt<S, 1>, Inputs> extends true
    ? `${CannotConvolve<S, Weight>}: channels differ`
    : Expect<"bias", Bias, [Outputs], WithSize<HasRank<S> extends true ? S : Form, 1, Outputs>>;

type Grouped<S, Weight, Bias, Groups, Form> =
  LeavesRemainder<SizeAt<Weight, 0>, Groups> extends true
    ? `${CannotConvolve<S, Weight>}: the groups must divide the output channels`
    : Channels<S, Weight, Bias, Form, Product<SizeAt<Weight, 1>, Groups>, SizeAt<Weight, 0>>;

type Images = [number, number, number, number];

export type Conv1d<S, Weight, Bias, W extends Window, Groups> = Slide<
  Grouped<S, Weight, Bias, Groups, [number, number, number]>,
  2,
  SizeAt<Weight, 2>,
  W,
  S
>;

export type Conv2d<S, Weight, Bias, W extends Window, Groups> = Slide<
  Slide<Grouped<S, Weight, Bias, Groups, Images>, 2, SizeAt<Weight, 2>, W, S>,
  3,
  SizeAt<Weight, 3>,
  W,
  S
>;

type Spread<S, Axis, Weight, Stride, Padding> = WithSize<
  S,
  Axis,
  Difference<Sum<Product<Difference<SizeAt<S, Axis>, 1>, Stride>, SizeAt<Weight, Axis>>, Product<Padding, 2>>
>;

export type ConvTranspose2d<S, Weight, Bias, Stride, Padding> = Spread<
  Spread<Channels<S, Weight, Bias, Images, SizeAt<Weight, 0>, SizeAt<Weight, 1>>, 2, Weight, Stride, Padding>,
  3,
  Weight,
  Stride,
  Padding
>;

export type Resize<S, Height, Width> = WithSize<WithSize<S, -2, Height>, -1, Width>;

export type Upsample<S, Factor> = Resize<S, Product<SizeAt<S, -2>, Factor>, Product<SizeAt<S, -1>, Factor>>;

/** An operand with one value for each place along an axis, as the weights of a norm have. */
export type PerAxis<S, Axis, Operand> =
  Conflicts<Operand, [SizeAt<S, Axis>]> extends true
    ? `${Show<Operand>} must have one value for each place on axis ${ShowSize<Axis>} of ${Show<S>}`
    : Along<S, Axis>;

export type Rope<S> =
  LeavesRemainder<SizeAt<S, -1>, 2> extends true ? `the last axis of ${Show<S>} must be even` : Along<S, -2>;

/** `Heads` is the axis on which the keys may have fewer entries than the queries. */
export type Attention<Queries, Keys, Values, Heads = -2> =
  Along<Queries, Heads> extends string
    ? Along<Queries, Heads>
    : Conflicts<Keys, WithSize<WithSize<Queries, Heads, number>, -2, number>> extends true
      ? `keys ${Show<Keys>} do not fit queries ${Show<Queries>}`
      : Conflicts<Values, WithSize<Keys, -1, number>> extends true
        ? `values ${Show<Values>} do not fit keys ${Show<Keys>}`
        : WithSize<Queries, -1, SizeAt<Values, -1>>;

/** A scalar, if there is one label for each row of scores. */
export type Labelled<Scores, Labels> =
  Without<Scores, -1> extends infer Rows
    ? Rows extends string
      ? Rows
      : Conflicts<Labels, Rows> extends true
        ? `scores ${Show<Scores>} need labels of shape ${Show<Rows>}, not ${Show<Labels>}`
        : []
    : never;

export type Append<S, Sizes> = [HasRank<S>, HasRank<Sizes>, S, Sizes] extends [
  true,
  true,
  readonly [...infer First],
  readonly [...infer Second],
]
  ? [...First, ...Second]
  : Shape;
