// Between the nests of tensors that JavaScript holds and the values that files and effects take.
import type { Elements } from "../base/dtype.ts";
import { isObject } from "../base/untyped.ts";
import { coerceTensor, describe } from "../runtime/entry/coerce.ts";
import { ensureOpen } from "../runtime/entry/ownership.ts";
import type { Tree } from "../runtime/executable.ts";
import { Storage, toHost } from "../runtime/storage.ts";
import { type Value as HostValue, isList, isTensor } from "../runtime/value.ts";
import { fromStorage, tensor } from "./tensor.ts";
import type { Tensor } from "./types/tensor.ts";

/** Records are objects; tuples, arrays and lists are arrays. */
export type Value = Tree<Tensor>;

const mapFields = <T, U>(record: Readonly<Record<string, T>>, map: (field: T) => U) =>
  Object.fromEntries(Object.entries(record).map(([name, field]) => [name, map(field)]));

/** Tensors that share their elements, as tied weights do, share one storage. */
export function fromHostValue(whole: HostValue, store = Storage.of): Value {
  const storages = new Map<Elements, Storage>();
  const convert = (value: HostValue): Value => {
    if (typeof value === "string") return value;
    if (!isTensor(value)) return isList(value) ? value.map(convert) : mapFields(value, convert);
    const storage = storages.get(value.data) ?? store(value.dtype, value.data);
    storages.set(value.data, storage);
    // One class has both types: the public one also has the methods that it gets from a table.
    return fromStorage(storage, value.shape) as unknown as Tensor;
  };
  return convert(whole);
}

export function toHostValue(
  operation: string,
  value: unknown,
  convert: typeof toHost,
  outer: readonly unknown[] = [],
): HostValue {
  if (typeof value === "string") return value;
  if (typeof value === "number") return toHost(tensor(value, { dtype: "f64" }));
  if (typeof value === "bigint" || typeof value === "boolean") return toHost(tensor(value));
  const found = coerceTensor(value);
  if (found) return convert(found);
  if (!Array.isArray(value) && (!isObject(value) || ArrayBuffer.isView(value))) {
    throw new TypeError(`cannot ${operation} a value that is ${describe(value)}`);
  }
  ensureOpen(value, outer);
  const inside = (part: unknown) => toHostValue(operation, part, convert, [...outer, value]);
  return Array.isArray(value) ? value.map(inside) : mapFields(value, inside);
}
