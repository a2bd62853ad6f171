// Element types: their sizes, their storage in JavaScript, and the order in which they promote.

/** Element types that arithmetic is done in, in promotion order. */
export const computeTypes = ["bool", "u8", "i16", "i32", "i64", "f32", "f64"] as const;
export type ComputeType = (typeof computeTypes)[number];

/** `f16` and `bf16` are only stored; they are widened to `f32` before any arithmetic. */
export type DType = ComputeType | "f16" | "bf16";
export const dtypes: readonly DType[] = [...computeTypes, "f16", "bf16"];

/** `bool` is one byte, 0 or 1. `f16` and `bf16` are held as their bits. */
export const arrayTypes = {
  bool: Uint8Array,
  u8: Uint8Array,
  i16: Int16Array,
  i32: Int32Array,
  i64: BigInt64Array,
  f16: Uint16Array,
  bf16: Uint16Array,
  f32: Float32Array,
  f64: Float64Array,
} as const;

export type Elements = Uint8Array | Int16Array | Uint16Array | Int32Array | BigInt64Array | Float32Array | Float64Array;

/** A dense row-major tensor in JavaScript's memory. */
export interface HostTensor {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly data: Elements;
}

export const byteSize = (dtype: DType): number => arrayTypes[dtype].BYTES_PER_ELEMENT;

export const isStoredOnly = (dtype: DType): dtype is "f16" | "bf16" => dtype === "f16" || dtype === "bf16";

export const isFloat = (dtype: DType): dtype is "f16" | "bf16" | "f32" | "f64" =>
  dtype === "f32" || dtype === "f64" || isStoredOnly(dtype);

export const isInteger = (dtype: DType): boolean => dtype !== "bool" && !isFloat(dtype);

export const computeTypeOf = (dtype: DType): ComputeType => (isStoredOnly(dtype) ? "f32" : dtype);

export function promote(a: DType, b: DType): ComputeType {
  const [left, right] = [computeTypeOf(a), computeTypeOf(b)];
  return computeTypes.indexOf(left) >= computeTypes.indexOf(right) ? left : right;
}

/** The least and the greatest value of each type that is not a float. */
export const integerRanges = {
  bool: [0n, 1n],
  u8: [0n, 255n],
  i16: [-(2n ** 15n), 2n ** 15n - 1n],
  i32: [-(2n ** 31n), 2n ** 31n - 1n],
  i64: [-(2n ** 63n), 2n ** 63n - 1n],
} as const;

export const elementCount = (shape: readonly number[]): number => shape.reduce((count, size) => count * size, 1);

export const showSizes = (shape: readonly number[]): string => `[${shape.join(", ")}]`;

/** The entries of a tensor's nested lists. One with no elements may still have many empty rows. */
export const listedCount = (shape: readonly number[]): number =>
  elementCount(shape.includes(0) ? shape.slice(0, shape.indexOf(0)) : shape);
