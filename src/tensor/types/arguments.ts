// Reading shapes, element types and settings from the types of a call's arguments.
import type { DType } from "../../base/dtype.ts";
import type { Nested, Scalar } from "../elements.ts";
import type { Conflicts } from "./axes.ts";
import type { Promote, Usual } from "./elements.ts";
import type { Gradual, IsUnion, Same, Settled, Shape, Show } from "./gradual.ts";
import type { Broadcast } from "./shapes.ts";
import type { Tensor } from "./tensor.ts";

export type Operand = Tensor | Scalar;

/** Positions or labels: any integer tensor, or whole numbers in arrays. They are range-checked. */
export type Indices = Tensor | Nested<number>;

/** A setting that may be held in a tensor of rank 0, so that it can change between the calls of a `jit` function. */
export type Amount = number | Tensor;

/** One of several shapes, as the items of `[weight, bias]` have, counts as unknown. So does `any`. */
export type ShapeOf<T> = 0 extends 1 & T
  ? Shape
  : [T] extends [Scalar]
    ? []
    : true extends IsUnion<T>
      ? Shape
      : T extends Tensor<infer S>
        ? S
        : Shape;

export type DTypeOf<T> = T extends Tensor<Shape, infer D> ? D : DType;

/** What promotion takes: a tensor's element type, or else the value itself. */
export type KindOf<T> = T extends Tensor<Shape, infer D> ? D : T extends Scalar ? T : DType;

export type Promoted<A, B> = Promote<KindOf<A>, KindOf<B>>;

export type ShapesOf<Tensors extends readonly unknown[]> = { [Place in keyof Tensors]: ShapeOf<Tensors[Place]> };

/** The outcome of broadcasting two operands. A shape with itself is never in doubt, even when it is generic. */
export type Together<A, B> = Same<ShapeOf<A>, ShapeOf<B>> extends true ? ShapeOf<A> : Broadcast<ShapeOf<A>, ShapeOf<B>>;

type Clash<Rows, Others = Rows> = Rows extends unknown
  ? Others extends unknown
    ? Conflicts<Rows, Others> extends true
      ? `the data is ragged: it has rows of shape ${Show<Rows>} and ${Show<Others>}`
      : never
    : never
  : never;

type WithRows<Length, Rows> = [Extract<Rows, string>] extends [never]
  ? true extends IsUnion<Rows>
    ? number extends Length
      ? Shape
      : [Clash<Rows>] extends [never]
        ? Shape
        : Clash<Rows>
    : Rows extends readonly unknown[]
      ? number extends Rows["length"]
        ? Shape
        : [Length, ...Rows]
      : never
  : Extract<Rows, string>;

/** The shape of nested arrays. The depth is limited because their type may be recursive. */
export type ShapeOfData<Data, Depth extends 0[] = []> = 0 extends 1 & Data
  ? Shape
  : Data extends Scalar
    ? []
    : Data extends readonly []
      ? [0]
      : [Data, Depth["length"]] extends [ArrayLike<infer Row>, 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7]
        ? WithRows<(Data & ArrayLike<unknown>)["length"], ShapeOfData<Row, [...Depth, 0]>>
        : Shape;

export type DTypeOfData<Data, Depth extends 0[] = []> = Data extends Scalar
  ? Usual<Data>
  : Data extends readonly []
    ? "f32"
    : [Data, Depth["length"]] extends [ArrayLike<infer Row>, 0 | 1 | 2 | 3 | 4 | 5 | 6 | 7]
      ? DTypeOfData<Row, [...Depth, 0]>
      : never;

export type ShapeOfIndices<T> = [T] extends [Tensor]
  ? ShapeOf<T>
  : [T] extends [Nested<number>]
    ? Settled<ShapeOfData<T>>
    : Shape;

/** Optional parameters in order. After any of them an object may give the others by name. */
export type Optional<Parameters extends readonly unknown[], Options> = readonly [
  ...{ [Place in keyof Parameters]?: Parameters[Place] | Options },
  options?: Options,
];

type Positional = Scalar | Tensor | readonly unknown[];

/** One of the optional arguments, wherever it was given. `Otherwise` stands in when it was not. */
export type Setting<Given, Place, Name, Otherwise> = Given extends readonly unknown[]
  ? number extends Given["length"]
    ? number
    : Place extends keyof Given
      ? Given[Place] extends infer Value
        ? Value extends Positional
          ? Value
          : ByName<Given, Name, Otherwise>
        : never
      : ByName<Given, Name, Otherwise>
  : never;

type ByName<Given, Name, Otherwise> = Given extends readonly [...unknown[], infer Last]
  ? Option<Last, Name, Otherwise>
  : Otherwise;

export type Option<Options, Name, Otherwise> = Name extends keyof Options
  ? Exclude<Options[Name], undefined> | (undefined extends Options[Name] ? Otherwise : never)
  : Otherwise;

/** What `toArray` gives. */
export type NestedOf<S> = Gradual<
  S extends readonly [unknown, ...infer Rest] ? NestedOf<Rest>[] : S extends readonly [] ? number : Nested<number>,
  Nested<number>
>;
