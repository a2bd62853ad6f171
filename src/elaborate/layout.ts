// How a type of the language lies across leaves, once its ranks and element types are known.
import type { Layout, LeafType } from "../abi/layout.ts";
import type { DType } from "../base/dtype.ts";
import { InternalError, invariant, present } from "../base/invariant.ts";
import { containing, fieldsOf, partsOf } from "../check/types/substitute.ts";
import { dtypeOf, type TensorType, type Type } from "../check/types/type.ts";
import type { Shape } from "../dims/dim.ts";
import { tensorType } from "../ir/ops.ts";
import { isFixed } from "../shapes/axes.ts";

export const holdsFunction = containing((type) => type.kind === "function");

export function tensorOf(type: Type): { dtype: DType; shape: Shape } {
  invariant(type.kind === "tensor" && isFixed(type.shape), "expected a tensor of known rank");
  return { dtype: present(dtypeOf(type.element), "element type"), shape: type.shape };
}

function tensorLayout(type: TensorType): Layout {
  const layout = { kind: "tensor", ...tensorOf(type) } as const;
  return type.element.kind === "index" ? { ...layout, bound: type.element.bound } : layout;
}

/** The type must hold no function. */
export function layoutOf(type: Type): Layout {
  switch (type.kind) {
    case "tensor":
      return tensorLayout(type);
    case "text":
      return type;
    case "tuple":
      return { kind: "tuple", items: type.items.map(layoutOf) };
    case "record": {
      const fields = fieldsOf(type).map((field) => ({ name: field.name, layout: layoutOf(field.type) }));
      return { kind: "record", name: type.declaration.name, fields };
    }
    case "array":
      return { kind: "array", element: layoutOf(type.element), length: type.length };
    case "list":
      return { kind: "array", element: layoutOf(type.element) };
    case "sized":
      return { kind: "sized", sizes: type.sizes, inner: layoutOf(type.inner) };
    default:
      throw new InternalError(`a value of kind ${type.kind} has no layout`);
  }
}

const leafTypesByType = new WeakMap<Type, readonly LeafType[]>();

function findLeafTypes(type: Type): readonly LeafType[] {
  switch (type.kind) {
    case "tensor": {
      const { dtype, shape } = tensorOf(type);
      return [tensorType(dtype, shape)];
    }
    case "text":
      return [type];
    case "function":
      return [{ kind: "box" }];
    case "array":
    case "list":
      return leafTypesOf(type.element).map((element) => ({ kind: "sequence", element }));
    case "sized": {
      const boxes = leafTypesOf(type.inner).map((): LeafType => ({ kind: "box" }));
      return [...type.sizes.map(() => tensorType("i64")), ...boxes];
    }
    default:
      return partsOf(type).flatMap(leafTypesOf);
  }
}

/** The leaves of the type's layout. A function has one too, which exists only while the program is elaborated. */
export function leafTypesOf(type: Type): readonly LeafType[] {
  let types = leafTypesByType.get(type);
  if (!types) {
    types = findLeafTypes(type);
    leafTypesByType.set(type, types);
  }
  return types;
}
