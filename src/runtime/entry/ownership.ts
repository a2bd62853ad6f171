// `donate` and `place`: what a caller says about the memory of a call's arguments.

import { isObject } from "../../base/untyped.ts";
import type { Wrap } from "../executable.ts";
import type { Storage, StoredTensor } from "../storage.ts";
import { coerceTensor, isStoredTensor } from "./coerce.ts";

/** Refuses a part of a nest whose contents are not its fields, and one that lies inside itself. */
export function ensureOpen(part: unknown, outer: readonly unknown[]): void {
  const tag = Object.prototype.toString.call(part);
  if (tag !== "[object Object]" && tag !== "[object Array]" && tag !== "[object Module]") {
    const kind = tag.slice("[object ".length, -1);
    const found = `${/^[AEIO]/.test(kind) ? "an" : "a"} ${kind}`;
    throw new TypeError(`expected tensors in objects and arrays, and found ${found}`);
  }
  if (outer.includes(part)) throw new TypeError("the value contains itself");
}

/** Each step of a training loop comes here. A field that the copy has already is assigned quickly, and safely if it is `__proto__`. */
function mapFields(record: object, map: (field: unknown) => unknown): object {
  const copy: Record<string, unknown> = { ...record };
  for (const name of Object.keys(copy)) copy[name] = map(copy[name]);
  return copy;
}

/** A copy of a nest of objects and arrays, in which `change` has replaced each part for which it gives something. */
export function replaceParts<T>(value: T, change: (part: unknown) => object | undefined, outer: unknown[] = []): T {
  const changed = change(value);
  // Tensors are replaced by tensors, so the copy has the type of the original.
  if (changed) return changed as T;
  if ((!isObject(value) || ArrayBuffer.isView(value)) && !Array.isArray(value)) return value;
  ensureOpen(value, outer);
  outer.push(value);
  const inside = (part: unknown) => replaceParts(part, change, outer);
  const copy = Array.isArray(value) ? value.map(inside) : mapFields(value ?? {}, inside);
  outer.pop();
  // As above.
  return copy as T;
}

/** Marks the stored tensors of a nest as given up. */
export const donateWith = <T>(value: T, wrap: Wrap<object>): T =>
  replaceParts(value, (part) =>
    isStoredTensor(part) ? Object.assign(wrap(part.storage, part.shape), { isDonated: true }) : undefined,
  );

/** Copies each storage to where calls read it with no further copy. It may take the memory of those that are `donated`. */
export type Place = (storages: readonly Storage[], donated: ReadonlySet<Storage>) => Storage[];

/** Copies the tensors of a nest with a back end's `place`. Those that share memory still do, and the donated are spent. */
export function placeWith<T>(place: Place, value: T, wrap: Wrap<object>): T {
  const tensors = new Map<unknown, StoredTensor>();
  replaceParts(value, (part) => {
    const tensor = coerceTensor(part);
    if (tensor) tensors.set(part, tensor);
    return tensor;
  });
  const sources = [...new Set(Array.from(tensors.values(), ({ storage }) => storage))];
  const donated = new Set([...tensors.values()].flatMap(({ storage, isDonated }) => (isDonated ? [storage] : [])));
  const copies = new Map(place(sources, donated).map((copy, position) => [sources[position], copy]));
  for (const storage of donated) storage.spend();
  return replaceParts(value, (part) => {
    const tensor = tensors.get(part);
    const copy = tensor && copies.get(tensor.storage);
    return tensor && copy && wrap(copy, tensor.shape);
  });
}
