// Questions about the types of IR values.
import type { LeafType, TensorType } from "../abi/layout.ts";
import type { DType } from "../base/dtype.ts";
import { invariant } from "../base/invariant.ts";
import { type Dim, multiply, type Shape, sameShape } from "../dims/dim.ts";
import type { Convolution, ConvolutionRole, Value } from "./ops.ts";

export function tensorTypeOf({ type }: Value): TensorType {
  invariant(type.kind === "tensor", `expected a tensor, found a ${type.kind}`);
  return type;
}

export const shapeOf = (value: Value): Shape => tensorTypeOf(value).shape;

export const dtypeOf = (value: Value): DType => tensorTypeOf(value).dtype;

export const typesOf = (values: readonly Value[]): LeafType[] => values.map((value) => value.type);

export function elementTypeOf({ type }: Value): LeafType {
  invariant(type.kind === "sequence", `expected a sequence, found a ${type.kind}`);
  return type.element;
}

export const isScalar = (type: LeafType): type is TensorType & { readonly shape: readonly [] } =>
  type.kind === "tensor" && type.shape.length === 0;

export function sameType(a: LeafType, b: LeafType): boolean {
  if (a === b) return true;
  if (a.kind === "tensor") return b.kind === "tensor" && a.dtype === b.dtype && sameShape(a.shape, b.shape);
  if (a.kind === "sequence") return b.kind === "sequence" && sameType(a.element, b.element);
  return a.kind === b.kind;
}

export function mapTypeDims(type: LeafType, change: (dim: Dim) => Dim): LeafType {
  if (type.kind === "tensor") {
    const shape = type.shape.map((dim) => change(dim));
    return sameShape(shape, type.shape) ? type : { ...type, shape };
  }
  if (type.kind !== "sequence") return type;
  const element = mapTypeDims(type.element, change);
  return element === type.element ? type : { kind: "sequence", element };
}

export function convolutionShape(sizes: Convolution, role: ConvolutionRole): Shape {
  const { batch, groups, inChannels, outChannels } = sizes;
  if (role === "weight") return [multiply(groups, outChannels), inChannels, ...sizes.kernel];
  return [batch, multiply(groups, role === "input" ? inChannels : outChannels), ...sizes[role]];
}
