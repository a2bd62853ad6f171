// Element types in the checker: their names, their families, and how they promote when generics take part.
import { computeTypeOf, type DType, integerRanges, isFloat, isInteger, promote } from "../../base/dtype.ts";
import { containing } from "./substitute.ts";
import { dtypeOf, type Element, type Family, plain, type Type } from "./type.ts";

export const elementNames: ReadonlyMap<string, DType> = new Map<string, DType>([
  ["bool", "bool"],
  ["u8", "u8"],
  ["i16", "i16"],
  ["i32", "i32"],
  ["i64", "i64"],
  ["f16", "f16"],
  ["bf16", "bf16"],
  ["f32", "f32"],
  ["f64", "f64"],
  ["Bool", "bool"],
  ["Int16", "i16"],
  ["Int32", "i32"],
  ["Int64", "i64"],
  ["Int", "i64"],
  ["Float32", "f32"],
  ["Float64", "f64"],
]);

export const isDType = (element: Element, dtype: DType): boolean => element.kind === "dtype" && element.dtype === dtype;

export const isFloatElement = (element: Element): boolean =>
  element.kind === "variable" ? element.family === "Float" : element.kind === "dtype" && isFloat(element.dtype);

export const isIntegerElement = (element: Element): boolean =>
  element.kind === "variable" ? element.family === "Int" : element.kind === "index" || isInteger(element.dtype);

/** Whether arithmetic can be done on it: it is anything but a generic with no bound. */
export const isArithmetic = (element: Element): boolean => element.kind !== "variable" || element.family !== "any";

/** The least and the greatest value of an integer element whose width is known. */
export function rangeOfElement(element: Element): readonly [bigint, bigint] | undefined {
  const dtype = dtypeOf(element);
  return dtype === "u8" || dtype === "i16" || dtype === "i32" || dtype === "i64" ? integerRanges[dtype] : undefined;
}

/** An integer scalar of known width, whose value the checker can follow. */
export const isIntegerScalar = (type: Type): boolean =>
  type.kind === "tensor" && type.shape.length === 0 && rangeOfElement(type.element) !== undefined;

export const isTruth = (type: Type): boolean =>
  type.kind === "tensor" && type.shape.length === 0 && isDType(type.element, "bool");

export function belongsTo(element: Element, family: Family): boolean {
  if (family === "any") return true;
  if (element.kind === "variable") return element.family === family || (family === "Num" && element.family !== "any");
  if (element.kind === "index") return false;
  return family === "Float"
    ? isFloat(element.dtype)
    : family === "Int"
      ? isInteger(element.dtype)
      : element.dtype !== "bool";
}

/** The same type, spelled the same. */
export function sameElement(a: Element, b: Element): boolean {
  if (a.kind === "index") return b.kind === "index" && a.bound.key === b.bound.key;
  return a.kind === "dtype" ? isDType(b, a.dtype) : b.kind === "variable" && a.name === b.name;
}

/** The type that arithmetic on it is done in. */
export function widened(element: Element): Element {
  const dtype = dtypeOf(element);
  return dtype ? plain(computeTypeOf(dtype)) : element;
}

function promoteGeneric(generic: Element & { kind: "variable" }, dtype: DType): Element | undefined {
  if (generic.family === "any") return undefined;
  if (dtype === "f64") return plain(dtype);
  if (generic.family === "Float" || dtype === "bool" || dtype === "u8") return generic;
  return generic.family === "Int" && (dtype === "i64" || dtype === "f32") ? plain(dtype) : undefined;
}

/** The type that both promote to, unless that depends on what a generic stands for. */
export function promoteElements(first: Element, second: Element): Element | undefined {
  const [a, b] = [widened(first), widened(second)];
  if (a.kind === "dtype" && b.kind === "dtype") return plain(promote(a.dtype, b.dtype));
  if (a.kind === "variable" && b.kind === "dtype") return promoteGeneric(a, b.dtype);
  if (a.kind === "dtype" && b.kind === "variable") return promoteGeneric(b, a.dtype);
  if (sameElement(a, b)) return isArithmetic(a) ? a : undefined;
  return isFloatElement(a) && isIntegerElement(b) ? a : isFloatElement(b) && isIntegerElement(a) ? b : undefined;
}

/** The float type that a function such as `mean` computes in. */
export const floatFor = (element: Element): Element | undefined => promoteElements(element, plain("f32"));

/** Whether a derivative can flow through a value of this type. */
export const mayHoldFloats = containing((type) => {
  if (type.kind !== "tensor") return type.kind === "variable" || type.kind === "function";
  return type.element.kind === "variable" ? type.element.family !== "Int" : isFloatElement(type.element);
});
