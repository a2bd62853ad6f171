// The structure of what a data file holds, from its names and headers.
import type { DType } from "../../base/dtype.ts";
import { isObject } from "../../base/untyped.ts";
import type { Entry } from "../../data/source.ts";
import { contentsOf, fieldNameOf, joinNames, type NameTree } from "../../runtime/files/contents.ts";
import { keywords } from "../../syntax/lexer.ts";

export interface OutlineField {
  readonly name: string;
  readonly outline: Outline;
}

export type Outline =
  | { readonly kind: "tensor"; readonly dtype: DType; readonly shape: readonly number[] }
  | { readonly kind: "text" }
  | { readonly kind: "record"; readonly fields: readonly OutlineField[] }
  | { readonly kind: "array"; readonly element: Outline; readonly length: number }
  | { readonly kind: "tuple"; readonly items: readonly Outline[] };

/** Is told the name of what no type can hold, and why. */
export type LeaveOut = (name: string, reason: string) => undefined;

const nothing: Outline = { kind: "tuple", items: [] };

/** A tuple longer than this would be no help to anybody. */
const maxTupleLength = 256;

export function fieldFor(name: string): string {
  const isReserved = name === "_" || keywords.some((word) => word === name);
  return isReserved ? `${name}_` : fieldNameOf(name);
}

export const tensorOutline = (
  { dtype, stored, shape }: Entry,
  name: string,
  leaveOut: LeaveOut,
): Outline | undefined =>
  dtype ? { kind: "tensor", dtype, shape } : leaveOut(name, `Quoin has no elements of type ${stored}`);

function recordOf(parts: readonly (readonly [string, Outline | undefined])[], prefix: string, leaveOut: LeaveOut) {
  const times = new Map<string, number>();
  for (const [key] of parts) times.set(fieldFor(key), (times.get(fieldFor(key)) ?? 0) + 1);
  const fields = parts.flatMap(([key, outline]) => {
    const name = fieldFor(key);
    if (name !== "_" && (name === key || times.get(name) === 1)) return outline ? [{ name, outline }] : [];
    return leaveOut(joinNames(prefix, key), "no field can have that name") ?? [];
  });
  return fields.length > 0 ? ({ kind: "record", fields } as const) : undefined;
}

const isSame = (a: Outline, b: Outline): boolean => JSON.stringify(a) === JSON.stringify(b);

const byName = new Intl.Collator("en", { numeric: true }).compare;

/** Numbered names are an array if all are alike, and else a tuple with `()` where a number is missing. */
export function treeOutline(
  { tensor, text, children }: NameTree,
  name: string,
  leaveOut: LeaveOut,
): Outline | undefined {
  if (children.size === 0) {
    if (tensor) return tensorOutline(tensor, name, leaveOut);
    // PyTorch writes `format` into every file.
    return text === undefined || name === "format" ? undefined : { kind: "text" };
  }
  if (tensor) leaveOut(name, "it is a tensor, and also the start of other names");
  const parts = [...children]
    .sort(([a], [b]) => byName(a, b))
    .map(([key, child]) => [key, treeOutline(child, joinNames(name, key), leaveOut)] as const)
    .filter(([key, outline]) => outline ?? key !== "format");
  const length = Number(parts.at(-1)?.[0]) + 1;
  const isNumbered = parts.length > 0 && parts.every(([key]) => /^(0|[1-9]\d*)$/.test(key));
  if (!isNumbered || length > parts.length + maxTupleLength) return recordOf(parts, name, leaveOut);
  const found = new Map(parts);
  const items = Array.from({ length }, (_, position) => found.get(`${position}`) ?? nothing);
  const isUniform = items[0] !== nothing && items.every((item) => isSame(item, items[0]));
  return isUniform ? { kind: "array", element: items[0], length } : { kind: "tuple", items };
}

/** A type that both load as, which may lack fields that only one has. */
function common(a: Outline | undefined, b: Outline | undefined): Outline | undefined {
  if (!a || !b) return undefined;
  if (a.kind === "tensor" && b.kind === "tensor" && `${a.shape}` === `${b.shape}` && a.dtype !== b.dtype) {
    return a.dtype === "bool" || b.dtype === "bool" ? undefined : { ...a, dtype: "f64" };
  }
  if (a.kind !== "record" || b.kind !== "record") return isSame(a, b) ? a : undefined;
  const others = new Map(b.fields.map(({ name, outline }) => [name, outline]));
  const fields = a.fields.flatMap(({ name, outline: first }) => {
    const outline = common(first, others.get(name));
    return outline ? [{ name, outline }] : [];
  });
  return fields.length > 0 ? { kind: "record", fields } : undefined;
}

export function jsonOutline(value: unknown, name: string, leaveOut: LeaveOut): Outline | undefined {
  if (typeof value === "string") return { kind: "text" };
  const tensor = contentsOf({ kind: "json", value }).tensor({ dtype: "i64", rank: 0 });
  if (tensor) return tensorOutline(tensor, name, leaveOut);
  if (isObject(value)) {
    const parts = Object.entries(value).map(
      ([key, field]) => [key, jsonOutline(field, joinNames(name, key), leaveOut)] as const,
    );
    return recordOf(parts, name, leaveOut);
  }
  if (!Array.isArray(value)) return leaveOut(name, "it is null");
  const items = value.map((item) => jsonOutline(item, joinNames(name, "*"), leaveOut));
  const element = items.reduce(common);
  if (element?.kind === "record") {
    const names = new Set(
      items.flatMap((item) => (item?.kind === "record" ? item.fields.map((field) => field.name) : [])),
    );
    for (const field of element.fields) names.delete(field.name);
    for (const field of names) leaveOut(joinNames(name, `*.${field}`), "it is not alike in every item");
  }
  if (element) return { kind: "array", element, length: items.length };
  if (items.length > maxTupleLength) return leaveOut(name, "its items are not alike");
  return { kind: "tuple", items: items.map((item) => item ?? nothing) };
}
