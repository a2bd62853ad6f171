// Values of the language, as a type and the IR values at its leaves; and how they are taken apart and put together.
import { invariant } from "../base/invariant.ts";
import { innerOf, partsOf } from "../check/types/substitute.ts";
import { nothing, plain, type SizedType, scalar, type Type, tensor } from "../check/types/type.ts";
import type { Dim } from "../dims/dim.ts";
import type { Value } from "../ir/ops.ts";
import { dtypeOf, shapeOf } from "../ir/types.ts";
import type { Emitter } from "./emitter.ts";
import { holdsFunction, leafTypesOf, tensorOf } from "./layout.ts";

/** The type mentions no generic, and its sizes are those of the IR. */
export interface Datum {
  readonly type: Type;
  readonly leaves: readonly Value[];
}

export const unit: Datum = { type: nothing, leaves: [] };

export const fromTensor = (value: Value): Datum => ({
  type: tensor(plain(dtypeOf(value)), shapeOf(value)),
  leaves: [value],
});

export const fromSize = (b: Emitter, size: Dim): Datum => ({ type: scalar("i64"), leaves: [b.size(size)] });

/** The one leaf of a tensor, a text or a function. */
export function leafOf({ leaves }: Datum): Value {
  invariant(leaves.length === 1, "expected a value with one leaf");
  return leaves[0];
}

/** Leaves under a type that the checker proved them to have. A tensor that was computed wider is narrowed. */
export function conform(b: Emitter, leaves: readonly Value[], type: Type): Datum {
  const types = leafTypesOf(type);
  invariant(leaves.length === types.length, "a value does not have the leaves of its type");
  const fitted = leaves.map((leaf, k) => {
    const wanted = types[k];
    return b.coerce(wanted.kind === "tensor" ? b.convert(leaf, wanted.dtype) : leaf, wanted);
  });
  return { type, leaves: fitted };
}

/** Refuses a type whose values cannot exist at run time. */
export function storable(b: Emitter, type: Type): Type {
  if (!holdsFunction(type)) return type;
  return b.refuse(
    "E1102",
    "a function must be known at compile time, and this one would be a value at run time",
    "help: make the choice inside one function, and pass that",
  );
}

/** Stands in for a value on a path where it does not exist. */
export const absent = (b: Emitter, type: Type): Value[] => leafTypesOf(type).map((leaf) => b.undefined(leaf));

/** Deals leaves out to values of these types, in order. */
export function deal(leaves: readonly Value[], types: readonly Type[]): Datum[] {
  let end = 0;
  return types.map((type) => {
    const start = end;
    end += leafTypesOf(type).length;
    return { type, leaves: leaves.slice(start, end) };
  });
}

export const leavesOf = (data: readonly Datum[]): Value[] => data.flatMap((datum) => datum.leaves);

/** Of a tuple or a record. */
export const membersOf = ({ type, leaves }: Datum): Datum[] => deal(leaves, partsOf(type));

export function itemTypeOf(type: Type): Type {
  if (type.kind === "array" || type.kind === "list") return type.element;
  invariant(type.kind === "tensor", `a ${type.kind} has no items`);
  return { ...type, shape: type.shape.slice(1) };
}

/** How many items an array or a list has, or how many rows a tensor has. */
export function lengthOf(b: Emitter, { type, leaves }: Datum): Dim {
  if (type.kind === "array") return type.length;
  if (type.kind !== "list") return tensorOf(type).shape[0];
  if (leaves.length === 0) b.refuse("E1102", "a list's items must hold some value", "help: count them in an integer");
  return b.sizeOf(b.length(leaves[0]), "length", true);
}

/** An item of an array or a list, or a row of a tensor. */
export function itemAt(b: Emitter, { type, leaves }: Datum, index: Dim): Datum {
  const item = leaves.map((leaf) => (type.kind === "tensor" ? b.row(leaf, index) : b.get(leaf, index)));
  return { type: itemTypeOf(type), leaves: item };
}

/** The sequences of an array or a list with these items. */
export function sequencesOf(b: Emitter, itemType: Type, items: readonly Datum[]): Value[] {
  const column = (k: number): Value[] => items.map((item) => item.leaves[k]);
  return leafTypesOf(storable(b, itemType)).map((type, k) => b.sequence(type, column(k)));
}

export const pushed = (b: Emitter, sequences: readonly Value[], item: readonly Value[]): Value[] =>
  sequences.map((sequence, k) => b.push(sequence, item[k]));

export function pack(b: Emitter, type: SizedType, sizes: readonly Dim[], inner: readonly Value[]): Datum {
  const { leaves } = conform(b, inner, storable(b, innerOf(type, sizes)));
  return { type, leaves: [...sizes.map((size) => b.size(size)), ...leaves.map((leaf) => b.box(leaf))] };
}

/** Gives the sizes of a sized value names in the current block. */
export function sizesOf(b: Emitter, { type, leaves }: Datum, hints?: readonly string[]): Dim[] {
  invariant(type.kind === "sized", "expected a sized value");
  return (hints ?? type.sizes).map((hint, k) => b.sizeOf(leaves[k], hint, true));
}

export function open(b: Emitter, { type, leaves }: Datum, sizes: readonly Dim[]): Datum {
  invariant(type.kind === "sized", "expected a sized value");
  const inner = innerOf(type, sizes);
  return { type: inner, leaves: leafTypesOf(inner).map((leaf, k) => b.unbox(leaves[sizes.length + k], leaf)) };
}
