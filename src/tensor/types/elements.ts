// The promotion of element types, as types. It follows base/dtype.ts.
import type { arrayTypes, computeTypes, DType } from "../../base/dtype.ts";
import type { Gradual, Same } from "./gradual.ts";

type Float = "f32" | "f64";

type Widened<D> = D extends "f16" | "bf16" ? "f32" : D;

type Higher<A, B, Order = typeof computeTypes> = Order extends readonly [infer Lowest, ...infer Rest]
  ? A extends Lowest
    ? B
    : B extends Lowest
      ? A
      : Higher<A, B, Rest>
  : never;

/** What is made from an unknown element type is unknown. */
type From<Operands, Result> = Gradual<DType extends Operands ? DType : Result, DType>;

/** The type that arithmetic on `D` is done in. */
export type Computed<D> = From<D, Widened<D>>;

export type Floating<D> = From<D, D extends Float ? D : "f32">;

/** Narrow integers are added up in `i64`. */
export type Total<D> = From<D, D extends "bool" | "u8" | "i16" ? "i64" : Widened<D>>;

/** A JavaScript value takes the type of the tensor beside it, if that can hold it. */
type Beside<D, Value> = Value extends boolean
  ? D
  : D extends Float
    ? D
    : Value extends bigint
      ? D extends "bool"
        ? "i64"
        : D
      : number extends Value
        ? (D extends "bool" ? "i32" : D) | "f32"
        : `${Value & number}` extends `${bigint}`
          ? D extends "bool"
            ? "i32"
            : D
          : "f32";

/** The type of a JavaScript value with no tensor beside it. */
export type Usual<Value> = Value extends boolean ? "bool" : Value extends bigint ? "i64" : "f32";

/** Each operand is an element type, or a JavaScript value. */
export type Promote<A, B> = From<
  A | B,
  A extends DType
    ? B extends DType
      ? Higher<Widened<A>, Widened<B>>
      : Beside<Widened<A>, B>
    : B extends DType
      ? Beside<Widened<B>, A>
      : DType
>;

/** Elements that are only moved keep their type when they all have the same one. */
export type Copied<A, B> = Gradual<Same<A, B> extends true ? (A extends DType ? A : DType) : Promote<A, B>, DType>;

/** An element type by its short or its long name. */
export type Named<Name> = Gradual<
  Name extends DType
    ? Name
    : Name extends "Bool"
      ? "bool"
      : Name extends `Int${infer Bits}`
        ? `i${Bits}`
        : Name extends `Float${infer Bits}`
          ? `f${Bits}`
          : DType,
  DType
>;

export type ArrayOf<D> = Gradual<
  D extends DType ? (typeof arrayTypes)[D]["prototype"] : never,
  (typeof arrayTypes)[DType]["prototype"]
>;
