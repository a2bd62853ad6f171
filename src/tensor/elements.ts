// Between JavaScript's numbers and arrays, and a tensor's elements.

import { bytesOf } from "../base/bytes.ts";
import {
  arrayTypes,
  type DType,
  dtypes,
  type Elements,
  elementCount,
  integerRanges,
  isFloat,
  isStoredOnly,
  listedCount,
} from "../base/dtype.ts";
import { limits } from "../base/limits.ts";
import { elementsFrom, valuesOf } from "../data/elements.ts";
import { malformed } from "./errors.ts";

export type Scalar = number | bigint | boolean;
export type Nested<T> = T | readonly Nested<T>[];

const longNames = { Bool: "bool", Int16: "i16", Int32: "i32", Int64: "i64", Float32: "f32", Float64: "f64" } as const;

export type DTypeName = DType | keyof typeof longNames;

const dtypesByName = new Map<string, DType>([
  ...dtypes.map((dtype) => [dtype, dtype] as const),
  ...Object.entries(longNames),
]);

export const isDTypeName = (name: unknown): name is DTypeName => typeof name === "string" && dtypesByName.has(name);

export function resolveDType(name: string): DType {
  const dtype = dtypesByName.get(name);
  if (!dtype) throw new TypeError(`there is no element type \`${name}\`: choose from ${dtypes.join(", ")}`);
  return dtype;
}

export const isArrayLike = (data: unknown): data is ArrayLike<Scalar> =>
  Array.isArray(data) || (ArrayBuffer.isView(data) && "length" in data);

export function asScalar(value: unknown): Scalar {
  if (typeof value === "number" || typeof value === "bigint" || typeof value === "boolean") return value;
  throw new TypeError(`a tensor holds numbers, bigints or booleans, not ${value === null ? "null" : typeof value}`);
}

/** The type of data that is given none. Mixed values are promoted, so that none loses its fraction to the first. */
export function usualTypeOf(values: ArrayLike<unknown>): DType {
  let found: DType = values.length > 0 ? "bool" : "f32";
  for (let i = 0; i < values.length && found !== "f32"; i++) {
    if (typeof values[i] !== "boolean") found = typeof values[i] === "bigint" ? "i64" : "f32";
  }
  return found;
}

/** As `as` converts a float: toward zero, saturating, with NaN as 0. */
function converted(value: Scalar, dtype: DType): number | bigint {
  if (typeof value === "boolean") return Number(value);
  if (isFloat(dtype)) return value;
  if (dtype === "bool") return Number(value) === 0 ? 0 : 1;
  const [least, most] = integerRanges[dtype];
  if (value < least) return least;
  return value > most ? most : typeof value === "bigint" ? value : Math.trunc(value) || 0;
}

/** Always new memory. */
export function elementsOf(dtype: DType, values: ArrayLike<Scalar>): Elements {
  if (values instanceof arrayTypes[dtype] && dtype !== "bool" && !isStoredOnly(dtype)) {
    const copy = new arrayTypes[dtype](values.length);
    bytesOf(copy).set(bytesOf(values));
    return copy;
  }
  if (dtype === "f32" || dtype === "f64") {
    const floats = new arrayTypes[dtype](values.length);
    for (let i = 0; i < floats.length; i++) floats[i] = Number(asScalar(values[i]));
    return floats;
  }
  return elementsFrom(
    dtype,
    Array.from(values, (value) => converted(asScalar(value), dtype)),
  );
}

function exactly(value: number | bigint): number {
  if (typeof value === "number" || Number.isSafeInteger(Number(value))) return Number(value);
  throw new RangeError(`${value} is past 2^53, where numbers lose digits: \`toVector("i64")\` gives bigints`);
}

function readEach<T>(values: ArrayLike<number | bigint>, read: (value: number | bigint) => T): T[] {
  const result = new Array<T>(values.length);
  for (let i = 0; i < values.length; i++) result[i] = read(values[i]);
  return result;
}

export const readNumbers = (values: ArrayLike<number | bigint>): number[] => readEach(values, exactly);

export function readAs(dtype: DType | undefined, values: ArrayLike<number | bigint>): Scalar[] {
  const data = dtype ? valuesOf({ dtype, shape: [values.length], data: elementsOf(dtype, values) }) : values;
  return readEach<Scalar>(data, dtype === "i64" ? BigInt : dtype === "bool" ? Boolean : exactly);
}

export function ensureListable(operation: string, shape: readonly number[], advice: string): void {
  if (listedCount(shape) <= limits.listedElements) return;
  throw malformed(operation, `JavaScript's arrays may hold ${limits.listedElements} elements at most: ${advice}`);
}

export function nest<T>(values: readonly T[], shape: readonly number[], offset = 0): Nested<T> {
  if (shape.length === 0) return values[offset];
  const inner = shape.slice(1);
  const stride = elementCount(inner);
  return Array.from({ length: shape[0] }, (_, row) => nest(values, inner, offset + row * stride));
}

export function flatten(data: Nested<Scalar> | ArrayLike<Scalar>): { shape: number[]; values: ArrayLike<Scalar> } {
  if (ArrayBuffer.isView(data) && isArrayLike(data)) return { shape: [data.length], values: data };
  const shape: number[] = [];
  for (let inner: unknown = data; isArrayLike(inner); inner = inner[0]) {
    if (shape.push(inner.length) > limits.dataNesting)
      throw malformed("tensor", `the data is nested more than ${limits.dataNesting} deep`);
  }
  ensureListable("tensor", shape, "pass a typed array");
  const values: Scalar[] = [];
  const path: number[] = [];
  const visit = (part: unknown): void => {
    const [wanted, found] = [shape.at(path.length), isArrayLike(part) ? part.length : undefined];
    if (wanted !== found) {
      const show = (length?: number) => (length === undefined ? "a single element" : `a row of ${length}`);
      throw malformed(
        "tensor",
        `the data is ragged: at [${path.join(", ")}] it has ${show(found)}, not ${show(wanted)}`,
      );
    }
    if (!isArrayLike(part)) values.push(asScalar(part));
    else {
      for (let i = 0; i < part.length; i++) {
        path.push(i);
        visit(part[i]);
        path.pop();
      }
    }
  };
  visit(data);
  return { shape, values };
}
