// Turns what JavaScript passes for a tensor into one, where that loses nothing that the caller meant.
import {
  arrayTypes,
  type DType,
  dtypes,
  elementCount,
  integerRanges,
  isFloat,
  isInteger,
  showSizes,
} from "../../base/dtype.ts";
import { isObject, isSize } from "../../base/untyped.ts";
import { elementsFrom, valuesOf } from "../../data/elements.ts";
import { Storage, type StoredTensor, storedTensor, toHost } from "../storage.ts";

export const isStoredTensor = (value: unknown): value is StoredTensor =>
  isObject(value) && value.storage instanceof Storage;

/** `{ data, shape }`, with or without a `dtype`. Where an array could hold several types, `hoped` settles it. */
function fromPlainTensor(value: unknown, hoped?: DType): StoredTensor | undefined {
  if (!isObject(value)) return undefined;
  const { data, shape, dtype } = value;
  if (!Array.isArray(shape) || !shape.every(isSize)) return undefined;
  for (const candidate of [hoped ?? "u8", ...dtypes.toReversed()]) {
    if ((dtype ?? candidate) === candidate && data instanceof arrayTypes[candidate]) {
      return storedTensor(Storage.of(candidate, data), shape);
    }
  }
  return undefined;
}

export const coerceTensor = (value: unknown, hoped?: DType) =>
  isStoredTensor(value) ? value : fromPlainTensor(value, hoped);

const fromValues = (dtype: DType, values: ArrayLike<number | bigint>, shape: readonly number[]): StoredTensor =>
  storedTensor(Storage.of(dtype, elementsFrom(dtype, values)), shape);

function fits(value: unknown, dtype: DType): value is number | bigint {
  if (typeof value !== "number" && typeof value !== "bigint") return false;
  if (isFloat(dtype)) return true;
  const [least, most] = integerRanges[dtype];
  return (typeof value === "bigint" || Number.isSafeInteger(value)) && value >= least && value <= most;
}

export function coerceScalar(value: unknown, dtype: DType): StoredTensor | undefined {
  const tensor = coerceTensor(value, dtype);
  if (tensor && (tensor.shape.length > 0 || tensor.storage.dtype === dtype)) return tensor;
  const number = tensor ? valuesOf(toHost(tensor))[0] : value;
  if (dtype === "bool") return typeof number === "boolean" ? fromValues(dtype, [Number(number)], []) : undefined;
  return fits(number, dtype) ? fromValues(dtype, [number], []) : undefined;
}

/** Any integer tensor, or whole numbers in arrays nested `rank` deep. */
export function coerceIndices(value: unknown, rank: number): StoredTensor | undefined {
  const tensor = coerceTensor(value);
  if (tensor) {
    const { dtype } = tensor.storage;
    return dtype !== "i64" && isInteger(dtype) ? fromValues("i64", tensor.storage.read(), tensor.shape) : tensor;
  }
  const shape: number[] = [];
  let items: unknown[] = [value];
  while (shape.length < rank) {
    const rows = items.map((row) => (isTypedArray(row) ? Array.from(row) : row));
    if (!rows.every(Array.isArray) || rows.some((row) => row.length !== rows[0].length)) return undefined;
    shape.push(rows[0]?.length ?? 0);
    items = rows.flat();
  }
  const isWhole = items.length === elementCount(shape);
  return isWhole && items.every((item) => fits(item, "i64")) ? fromValues("i64", items, shape) : undefined;
}

const isTypedArray = (value: unknown): value is ArrayLike<unknown> => ArrayBuffer.isView(value) && "length" in value;

/** How an error speaks of what was passed. */
export function describe(value: unknown): string {
  const tensor = coerceTensor(value);
  if (tensor) return tensor.storage.dtype + (tensor.shape.length > 0 ? showSizes(tensor.shape) : "");
  if (Array.isArray(value)) return `an array of ${value.length}`;
  if (isTypedArray(value)) return `a bare ${value.constructor.name}`;
  if (isObject(value) && "shape" in value && "data" in value && !isTypedArray(value.data))
    return "an object whose `data` is not a typed array";
  if (value === undefined) return "missing";
  if (value === null || ["number", "bigint", "boolean"].includes(typeof value)) return `${value}`;
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}
