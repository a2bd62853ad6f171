// The types of the language, and the generics that they may mention.
import type { DType } from "../../base/dtype.ts";
import type { Span } from "../../base/source.ts";
import { type Dim, type DimName, variable } from "../../dims/dim.ts";
import { integerName, type Proposition } from "../../dims/proposition.ts";
import type { Axes } from "../../shapes/axes.ts";

export type Type =
  | TensorType
  | { readonly kind: "text" }
  /** The empty tuple is "nothing". */
  | { readonly kind: "tuple"; readonly items: readonly Type[] }
  | RecordType
  /** Its element is a tensor only where an annotation or a generic made it one. */
  | { readonly kind: "array"; readonly element: Type; readonly length: Dim }
  | { readonly kind: "list"; readonly element: Type }
  | FunctionType
  | SizedType
  /** A generic that stands for any type. */
  | { readonly kind: "variable"; readonly name: string }
  /** Of an expression that never gives a value: `return`, `break`, `continue`. */
  | { readonly kind: "never" }
  /** Of an expression whose error has been reported. It fits everything, and no checked program holds one. */
  | { readonly kind: "invalid" };

/** A scalar is a tensor of rank 0. */
export interface TensorType {
  readonly kind: "tensor";
  readonly element: Element;
  readonly shape: Axes;
  readonly refinement?: Refinement;
  /** The name of the `type linear` alias that it was declared by. */
  readonly linear?: string;
}

export type Element =
  | { readonly kind: "dtype"; readonly dtype: DType }
  /** Held as `i64`. */
  | { readonly kind: "index"; readonly bound: Dim }
  | { readonly kind: "variable"; readonly name: string; readonly family: Family };

/** The elements that a generic admits. Only `any` admits `bool` and `index<N>`. */
export type Family = "any" | "Num" | "Float" | "Int";

export type Ends = readonly [low: Dim, high: Dim];

export type Refinement =
  /** A claim about the variable `self`. It may come with the least and the greatest value that it allows. */
  | {
      readonly kind: "integer";
      readonly claim: Proposition;
      readonly ends?: Ends;
      /** The ends that the elements of an `i64` tensor would have if its arithmetic did not wrap. */
      readonly endsUnlessWrapped?: Ends;
    }
  /** Every element that is not NaN lies in one of these, which are sorted and apart. */
  | { readonly kind: "float"; readonly intervals: readonly Interval[] };

export interface Interval {
  readonly low: number;
  readonly high: number;
  readonly lowIncluded: boolean;
  readonly highIncluded: boolean;
}

export const selfName: DimName = integerName("self");
export const self: Dim = variable(selfName);

export interface RecordType {
  readonly kind: "record";
  readonly declaration: RecordDeclaration;
  /** One for each of the declaration's generics. `fieldsOf` gives the fields with these filled in. */
  readonly arguments: readonly GenericValue[];
  /** Its fields have lost their refinements, as those of a gradient do. */
  readonly unrefined?: boolean;
}

export interface RecordDeclaration {
  readonly name: string;
  readonly span: Span;
  readonly generics: readonly Generic[];
  readonly fields: readonly Field[];
  readonly linear: boolean;
}

export interface Field {
  readonly name: string;
  /** The name in its declaration. */
  readonly origin?: Span;
  readonly type: Type;
  /** Marked `@buffer`: it gets a zero gradient, and optimisers leave it alone. */
  readonly buffer: boolean;
}

export interface FunctionType {
  readonly kind: "function";
  readonly parameters: readonly Type[];
  readonly result: Type;
}

/** A value that decides sizes of its own: `f32[?]`. A `pack` makes one, and an `open` gives its sizes names. */
export interface SizedType {
  readonly kind: "sized";
  readonly sizes: readonly DimName[];
  readonly inner: Type;
}

/** Names are unique in a program: what follows a `#` keeps them apart, and `showName` drops it. */
export type Generic = GenericSort & { readonly origin?: Span };

type GenericSort =
  | { readonly kind: "dim"; readonly name: string }
  /** `S` or `..B`: in a type, `run(name)`. */
  | { readonly kind: "axes"; readonly name: string }
  | { readonly kind: "element"; readonly name: string; readonly family: Family }
  | { readonly kind: "type"; readonly name: string };

export type GenericValue =
  | { readonly kind: "dim"; readonly dim: Dim }
  | { readonly kind: "axes"; readonly axes: Axes }
  | { readonly kind: "element"; readonly element: Element }
  | { readonly kind: "type"; readonly type: Type };

/** From the names of generics, and of any other sizes, to what they stand for. */
export type Substitution = ReadonlyMap<string, GenericValue>;

export const nothing: Type = { kind: "tuple", items: [] };
export const text: Type = { kind: "text" };
export const never: Type = { kind: "never" };
export const invalid: Type = { kind: "invalid" };

export const plain = (dtype: DType): Element => ({ kind: "dtype", dtype });
export const indexBelow = (bound: Dim): Element => ({ kind: "index", bound });

export const tensor = (element: Element, shape: Axes): TensorType => ({ kind: "tensor", element, shape });
export const scalar = (dtype: DType): TensorType => tensor(plain(dtype), []);
export const tuple = (...items: readonly Type[]): Type => ({ kind: "tuple", items });

export const isScalar = (type: Type): type is TensorType => type.kind === "tensor" && type.shape.length === 0;
export const isNothing = (type: Type): boolean => type.kind === "tuple" && type.items.length === 0;

/** How an element is stored, unless a generic decides. */
export const dtypeOf = (element: Element): DType | undefined =>
  element.kind === "dtype" ? element.dtype : element.kind === "index" ? "i64" : undefined;
