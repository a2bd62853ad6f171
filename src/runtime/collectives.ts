// Performs a collective on a whole tree. Its tensors are laid end to end in one message for each type that is summed,
// so that each is copied once on the way in and once on the way out.
import type { Collective, Effect } from "../abi/effect.ts";
import { type Layout, leafTypes } from "../abi/layout.ts";
import {
  arrayTypes,
  byteSize,
  type DType,
  type Elements,
  elementCount,
  type HostTensor,
  isStoredOnly,
} from "../base/dtype.ts";
import { decodeHalf, encodeHalf } from "../base/half.ts";
import { invariant } from "../base/invariant.ts";
import { type Dim, type DimName, evaluate, variablesOf } from "../dims/dim.ts";
import { joinNames } from "./files/contents.ts";
import { copyElements, isList, isTensor, type Leaf, pouredTensor, type Value } from "./value.ts";
import { announceJson, type Meeting, type Summable, type World } from "./world.ts";

type Sizes = ReadonlyMap<DimName, number>;

const deeds: Readonly<Record<Collective, string>> = {
  sum: "calls `all_sum`",
  mean: "calls `all_mean`",
  fromFirst: "calls `from_first`",
  toFirst: "differentiates `from_first`",
  barrier: "calls `barrier`",
};

function itemsOf(value: Value): readonly Value[] {
  invariant(typeof value !== "string" && !isTensor(value), "only a record, a tuple or an array has items");
  return isList(value) ? value : Object.values(value);
}

/** Without a `value`, the sizes that the type leaves open are left out, and may differ from process to process. */
function* partsOf(layout: Layout, name: string, sizes: Sizes, value?: Value): Generator<Meeting["parts"][number]> {
  const show = (dim: Dim) =>
    [...variablesOf(dim)].every((size) => sizes.has(size)) ? evaluate(dim, (size) => sizes.get(size) ?? 0) : "?";
  const items = value === undefined || layout.kind === "tensor" || layout.kind === "text" ? undefined : itemsOf(value);
  switch (layout.kind) {
    case "tensor": {
      const element = layout.bound ? `index<${show(layout.bound)}>` : layout.dtype;
      return yield [name, layout.shape.length > 0 ? `${element}[${layout.shape.map(show).join(", ")}]` : element];
    }
    case "text":
      return yield [name, "str"];
    case "record":
      for (const [k, field] of layout.fields.entries())
        yield* partsOf(field.layout, joinNames(name, field.name), sizes, items?.[k]);
      return;
    case "tuple":
      for (const [k, item] of layout.items.entries()) yield* partsOf(item, joinNames(name, k), sizes, items?.[k]);
      return;
    case "array":
      yield [
        name,
        `${layout.length ? "an array" : "a list"} of ${layout.length ? show(layout.length) : (items?.length ?? "?")}`,
      ];
      if (!items) yield* partsOf(layout.element, joinNames(name, "*"), sizes);
      for (const [k, item] of items?.entries() ?? []) yield* partsOf(layout.element, joinNames(name, k), sizes, item);
      return;
    case "sized": {
      const inner = new Map(sizes);
      for (const [k, size] of layout.sizes.entries()) {
        const given = items?.[k];
        if (given !== undefined && isTensor(given)) inner.set(size, Number(given.data[0]));
        else inner.delete(size);
      }
      yield* partsOf(layout.inner, name, inner, items?.at(-1));
    }
  }
}

/** Takes a value apart, with `change` applied to each tensor of numbers. Indices and sizes are not numbers to add. */
function leavesOf(layout: Layout, value: Value, change: (tensor: HostTensor) => HostTensor): Leaf[] {
  const inside = (layouts: readonly Layout[]) =>
    layouts.flatMap((part, k) => leavesOf(part, itemsOf(value)[k], change));
  switch (layout.kind) {
    case "tensor":
    case "text":
      invariant(typeof value === "string" || isTensor(value), "a leaf is a tensor or a text");
      return [typeof value === "string" || "bound" in layout ? value : change(value)];
    case "record":
      return inside(layout.fields.map((field) => field.layout));
    case "tuple":
      return inside(layout.items);
    case "array": {
      const rows = itemsOf(value).map((item) => leavesOf(layout.element, item, change));
      return leafTypes(layout.element).map((_, column) => rows.map((row) => row[column]));
    }
    case "sized": {
      const items = itemsOf(value);
      return [...items.slice(0, -1).filter(isTensor), ...leavesOf(layout.inner, items[layout.sizes.length], change)];
    }
  }
}

/** An `f64` holds any sum of narrow integers exactly, and is far quicker in JavaScript than an `i64`. */
const summedAs = {
  bool: "f64",
  u8: "f64",
  i16: "f64",
  i32: "f64",
  i64: "i64",
  f16: "f32",
  bf16: "f32",
  f32: "f32",
  f64: "f64",
} as const satisfies Record<DType, DType>;

type Wide = (typeof summedAs)[DType];

/** Kept from call to call, since fresh memory takes longer to fill than the message takes to send. */
const messages = new Map<string, ArrayBuffer>();

function messageOf(name: string, bytes: number): ArrayBuffer {
  const kept = messages.get(name);
  const buffer = kept && kept.byteLength >= bytes ? kept : new ArrayBuffer(bytes);
  messages.set(name, buffer);
  return buffer;
}

function widen(tensor: HostTensor, into: Summable): void {
  const { dtype } = tensor;
  if (summedAs[dtype] === dtype) copyElements(tensor, into);
  else {
    const { data } = tensor;
    for (let k = 0; k < into.length; k++) into[k] = isStoredOnly(dtype) ? decodeHalf(dtype, Number(data[k])) : data[k];
  }
}

/** Integers wrap, and the fraction of their mean is cut off. So a sum of truths is "any", and their mean is "all". */
function narrowed(dtype: DType, sums: Summable, isMean: boolean): Elements {
  if (summedAs[dtype] === dtype || sums instanceof BigInt64Array) return sums;
  const elements = new arrayTypes[dtype](sums.length);
  for (let k = 0; k < sums.length; k++) {
    if (isStoredOnly(dtype)) elements[k] = encodeHalf(dtype, sums[k]);
    else elements[k] = dtype === "bool" && !isMean ? Math.min(sums[k], 1) : sums[k];
  }
  return elements;
}

function divide(sums: Summable, count: number): void {
  if (sums instanceof BigInt64Array) for (let k = 0; k < sums.length; k++) sums[k] /= BigInt(count);
  else if (sums instanceof Float64Array) for (let k = 0; k < sums.length; k++) sums[k] /= count;
  else scale(sums, 1 / count);
}

/** The products are taken in `f64`, so they round as quotients would. V8 is twice as fast with four at a time. */
function scale(values: Float32Array, factor: number): void {
  const rest = values.length % 4;
  for (let k = 0; k < rest; k++) values[k] *= factor;
  for (let k = rest; k < values.length; k += 4) {
    const a = values[k] * factor;
    const b = values[k + 1] * factor;
    const c = values[k + 2] * factor;
    const d = values[k + 3] * factor;
    values[k] = a;
    values[k + 1] = b;
    values[k + 2] = c;
    values[k + 3] = d;
  }
}

function reduce(world: World, collective: Collective, layout: Layout, value: Value): Leaf[] {
  const lengths: Record<Wide, number> = { f32: 0, f64: 0, i64: 0 };
  const packings: (() => void)[] = [];
  const run = (wide: Wide, start: number, length: number): Summable =>
    new arrayTypes[wide](messageOf(wide, lengths[wide] * byteSize(wide)), start * byteSize(wide), length);
  const leaves = leavesOf(layout, value, (tensor) => {
    const { dtype, shape } = tensor;
    const [wide, length] = [summedAs[dtype], elementCount(shape)];
    const start = lengths[wide];
    lengths[wide] += length;
    packings.push(() => widen(tensor, run(wide, start, length)));
    return pouredTensor(dtype, shape, (take) => take(narrowed(dtype, run(wide, start, length), collective === "mean")));
  });
  for (const pack of packings) pack();
  for (const wide of ["f32", "f64", "i64"] as const) {
    const sums = run(wide, 0, lengths[wide]);
    world.sum(sums);
    if (collective === "mean") divide(sums, world.count);
    if (collective === "toFirst" && world.index > 0) new Uint8Array(sums.buffer, 0, sums.byteLength).fill(0);
  }
  return leaves;
}

/** A leaf without its elements, which lie at `offset` in the message. */
type Outline = string | readonly Outline[] | { dtype: DType; shape: readonly number[]; offset: number };

/** The outline goes first, since lists, texts and open sizes need not be alike on the other processes. */
function broadcast(world: World, layout: Layout, value: Value): Leaf[] {
  const sources: [HostTensor, offset: number][] = [];
  let end = 0;
  const outlineOf = (leaf: Leaf): Outline => {
    if (typeof leaf === "string") return leaf;
    if (!("dtype" in leaf)) return leaf.map(outlineOf);
    const [{ dtype, shape }, offset] = [leaf, end];
    end += Math.ceil((elementCount(shape) * byteSize(dtype)) / 8) * 8;
    sources.push([leaf, offset]);
    return { dtype, shape, offset };
  };
  const own = world.index === 0 ? leavesOf(layout, value, (tensor) => tensor).map(outlineOf) : [];
  const { outlines, bytes } = announceJson(world, { outlines: own, bytes: end });
  const message = messageOf("bytes", bytes);
  const at = (offset: number, dtype: DType, shape: readonly number[]) =>
    new arrayTypes[dtype](message, offset, elementCount(shape));
  for (const [tensor, offset] of sources) copyElements(tensor, at(offset, tensor.dtype, tensor.shape));
  world.broadcast(new Uint8Array(message, 0, bytes));
  const filled = (outline: Outline): Leaf => {
    if (typeof outline === "string") return outline;
    if (!("dtype" in outline)) return outline.map(filled);
    const { dtype, shape, offset } = outline;
    return pouredTensor(dtype, shape, (take) => take(at(offset, dtype, shape)));
  };
  return outlines.map(filled);
}

/** `value` shows its sizes. The results must be poured before the next collective. */
export function performCollective(
  world: World,
  collective: Collective,
  { result: layout, place }: Effect,
  sizes: Sizes,
  value: Value,
): Leaf[] {
  const parts = [...partsOf(layout, "", sizes, collective === "fromFirst" ? undefined : value)];
  world.meet({ deed: deeds[collective], parts, place });
  return collective === "fromFirst" ? broadcast(world, layout, value) : reduce(world, collective, layout, value);
}
