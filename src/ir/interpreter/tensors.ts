// The meaning of the ops on tensors, with every shape and bound asserted.
import {
  arrayTypes,
  type DType,
  elementCount,
  type HostTensor,
  integerRanges,
  isFloat,
  isStoredOnly,
} from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import type { Elementwise } from "../elementwise.ts";
import { type ConvolutionRole, combiners, type Reduction } from "../ops.ts";
import { type Cells, convertElement, type Element, elementFunction, readElement, writeElement } from "./elements.ts";

type Sizes = readonly number[];

/** A `Range` with its dimensions evaluated. */
export interface Positions {
  readonly start: number;
  readonly size: number;
  readonly step: number;
}

function allocate(dtype: DType, shape: Sizes): HostTensor {
  invariant(!shape.some((size) => size < 0), `the shape [${shape}] is negative`);
  return { dtype, shape, data: new arrayTypes[dtype](elementCount(shape)) };
}

export function generate(dtype: DType, shape: Sizes, element: (offset: number) => Element): HostTensor {
  const result = allocate(dtype, shape);
  for (let offset = 0; offset < result.data.length; offset++) writeElement(dtype, result.data, offset, element(offset));
  return result;
}

export const elementAt = ({ dtype, data }: HostTensor, offset: number): Element => readElement(dtype, data, offset);

const stridesOf = (shape: Sizes): number[] => shape.map((_, axis) => elementCount(shape.slice(axis + 1)));

/** For each position of `shape` in row-major order, `base` plus the position weighted by `strides`. */
function offsetsOf(shape: Sizes, strides: Sizes, base = 0): number[] {
  let offsets = [base];
  for (const [axis, size] of shape.entries()) {
    const longer: number[] = [];
    for (const offset of offsets) for (let k = 0; k < size; k++) longer.push(offset + k * strides[axis]);
    offsets = longer;
  }
  return offsets;
}

function take(x: HostTensor, shape: Sizes, offsets: Sizes): HostTensor {
  const result = allocate(x.dtype, shape);
  const cells: Cells = result.data;
  for (let k = 0; k < offsets.length; k++) cells[k] = x.data[offsets[k]];
  return result;
}

function put(target: HostTensor, offsets: Sizes, part: HostTensor): HostTensor {
  const cells: Cells = target.data;
  for (let k = 0; k < offsets.length; k++) cells[offsets[k]] = part.data[k];
  return target;
}

function offsetsIn(shape: Sizes, ranges: readonly Positions[]): number[] {
  const sizes = ranges.map(({ size }) => size);
  if (sizes.includes(0)) return [];
  const strides = stridesOf(shape);
  let base = 0;
  for (const [axis, { start, size, step }] of ranges.entries()) {
    const fits = [start, start + (size - 1) * step].every((position) => position >= 0 && position < shape[axis]);
    invariant(fits && step !== 0, `${size} positions from ${start} by ${step} do not fit an axis of ${shape[axis]}`);
    base += start * strides[axis];
  }
  const steps = ranges.map(({ step }, axis) => step * strides[axis]);
  return offsetsOf(sizes, steps, base);
}

/** Where the elements of a tensor of `shape` come from, when one of shape `small` is broadcast to it. */
function broadcastOffsets(small: Sizes, shape: Sizes): number[] {
  const strides = stridesOf(small).map((stride, axis) => (small[axis] === 1 ? 0 : stride));
  return offsetsOf(shape, strides);
}

export function map(name: Elementwise, operands: readonly HostTensor[], dtype: DType): HostTensor {
  const like = operands[operands.length - 1];
  const apply = elementFunction(name, like.dtype);
  return generate(dtype, like.shape, (offset) => apply(...operands.map((x) => elementAt(x, offset))));
}

export const convert = (x: HostTensor, dtype: DType): HostTensor =>
  generate(dtype, x.shape, (offset) => convertElement(elementAt(x, offset), dtype));

export function reshape(x: HostTensor, shape: Sizes): HostTensor {
  const fits = elementCount(shape) === x.data.length && shape.every((size) => size >= 0);
  invariant(fits, `[${x.shape}] cannot be reshaped to [${shape}]`);
  return { ...x, shape };
}

export function permute(x: HostTensor, axes: Sizes): HostTensor {
  const [shape, strides] = [x.shape, stridesOf(x.shape)].map((list) => axes.map((axis) => list[axis]));
  return take(x, shape, offsetsOf(shape, strides));
}

export const broadcast = (x: HostTensor, shape: Sizes): HostTensor => take(x, shape, broadcastOffsets(x.shape, shape));

export function slice(x: HostTensor, ranges: readonly Positions[]): HostTensor {
  const shape = ranges.map(({ size }) => size);
  return take(x, shape, offsetsIn(x.shape, ranges));
}

export function window(x: HostTensor, axis: number, stride: number, dilation: number, shape: Sizes): HostTensor {
  const reach = (shape[axis] - 1) * stride + (shape[shape.length - 1] - 1) * dilation;
  const fits = shape.includes(0) || (stride > 0 && dilation > 0 && reach < x.shape[axis]);
  invariant(fits, `windows that reach ${reach} do not fit an axis of ${x.shape[axis]}`);
  const strides = stridesOf(x.shape);
  return take(x, shape, offsetsOf(shape, [...strides.with(axis, strides[axis] * stride), strides[axis] * dilation]));
}

/** Changes `target`. */
export const update = (target: HostTensor, ranges: readonly Positions[], part: HostTensor): HostTensor =>
  put(target, offsetsIn(target.shape, ranges), part);

function place(target: HostTensor, starts: Sizes, part: HostTensor): HostTensor {
  const ranges = part.shape.map((size, axis) => ({ start: starts[axis], size, step: 1 }));
  return update(target, ranges, part);
}

export const pad = (x: HostTensor, fill: HostTensor, before: Sizes, shape: Sizes): HostTensor =>
  place(take(fill, shape, Array(elementCount(shape)).fill(0)), before, x);

export function concat(parts: readonly HostTensor[], axis: number, dtype: DType, shape: Sizes): HostTensor {
  const result = allocate(dtype, shape);
  const starts = shape.map(() => 0);
  for (const part of parts) {
    place(result, starts, part);
    starts[axis] += part.shape[axis];
  }
  return result;
}

function pickedOffsets(shape: Sizes, ids: readonly HostTensor[]): number[] {
  const strides = stridesOf(shape);
  const offsets: number[] = [];
  for (let k = 0; k < ids[0].data.length; k++) {
    let base = 0;
    for (const [axis, { data }] of ids.entries()) {
      invariant(data[k] >= 0 && data[k] < shape[axis], `the index ${data[k]} does not fit an axis of ${shape[axis]}`);
      base += Number(data[k]) * strides[axis];
    }
    for (let rest = 0; rest < strides[ids.length - 1]; rest++) offsets.push(base + rest);
  }
  return offsets;
}

export const gather = (x: HostTensor, ids: readonly HostTensor[]): HostTensor =>
  take(x, [...ids[0].shape, ...x.shape.slice(ids.length)], pickedOffsets(x.shape, ids));

/** Changes `target`. */
export function scatter(target: HostTensor, parts: HostTensor, ids: readonly HostTensor[], adds: boolean): HostTensor {
  const offsets = pickedOffsets(target.shape, ids);
  if (!adds) return put(target, offsets, parts);
  const add = elementFunction("add", target.dtype);
  for (const [k, offset] of offsets.entries()) {
    writeElement(target.dtype, target.data, offset, add(elementAt(target, offset), elementAt(parts, k)));
  }
  return target;
}

function identityOf(reduction: Reduction, dtype: DType): Element {
  if (reduction === "sum" || reduction === "product") return convertElement(reduction === "sum" ? 0 : 1, dtype);
  const isUnbounded = dtype === "f32" || dtype === "f64" || isStoredOnly(dtype);
  return (isUnbounded ? [-Infinity, Infinity] : integerRanges[dtype])[reduction === "max" ? 0 : 1];
}

/** Gathers terms in `f64` or 64-bit integers, and rounds only at the end. */
class Totals {
  private readonly totals: Element[];
  private readonly combine: (a: Element, b: Element) => Element;

  constructor(
    reduction: Reduction,
    private readonly dtype: DType,
    private readonly shape: Sizes,
  ) {
    const combine = elementFunction(combiners[reduction], dtype);
    this.totals = Array(elementCount(shape)).fill(identityOf(reduction, dtype));
    this.combine = isFloat(dtype) ? combine : (a, b) => BigInt.asIntN(64, BigInt(combine(a, b)));
  }

  include(offset: number, term: Element): Element {
    this.totals[offset] = this.combine(this.totals[offset], term);
    return this.totals[offset];
  }

  finish(): HostTensor {
    return generate(this.dtype, this.shape, (offset) => this.totals[offset]);
  }
}

export function reduce(reduction: Reduction, x: HostTensor, shape: Sizes): HostTensor {
  const totals = new Totals(reduction, x.dtype, shape);
  for (const [k, offset] of broadcastOffsets(shape, x.shape).entries()) totals.include(offset, elementAt(x, k));
  return totals.finish();
}

export function cumulate(x: HostTensor, axis: number): HostTensor {
  const lines = x.shape.with(axis, 1);
  const [totals, lineOf] = [new Totals("sum", x.dtype, lines), broadcastOffsets(lines, x.shape)];
  return generate(x.dtype, x.shape, (offset) => totals.include(lineOf[offset], elementAt(x, offset)));
}

export function argsort(x: HostTensor, descending: boolean, shape: Sizes): HostTensor {
  const [length, kept] = [x.shape[x.shape.length - 1], shape[shape.length - 1]];
  invariant(kept <= length, `the first ${kept} do not fit an axis of ${length}`);
  const precedes = (a: Element, b: Element): boolean => a < b || (Number.isNaN(b) && !Number.isNaN(a));
  const order: number[] = [];
  for (let row = 0; row < x.data.length; row += length) {
    const compare = (i: number, j: number): number => {
      const [a, b] = [x.data[row + i], x.data[row + j]];
      return (Number(precedes(b, a)) - Number(precedes(a, b))) * (descending ? -1 : 1);
    };
    for (const position of [...Array(length).keys()].sort(compare).slice(0, kept)) order.push(position);
  }
  return generate("i64", shape, (offset) => BigInt(order[offset]));
}

export function dot(a: HostTensor, b: HostTensor, shape: Sizes): HostTensor {
  const [rows, inner] = a.shape.slice(-2);
  const columns = shape[shape.length - 1];
  const [add, multiply] = [elementFunction("add", a.dtype), elementFunction("multiply", a.dtype)];
  return generate(a.dtype, shape, (offset) => {
    const row = Math.floor(offset / columns);
    const [left, right] = [row * inner, Math.floor(row / rows) * inner * columns + (offset % columns)];
    let total = identityOf("sum", a.dtype);
    for (let k = 0; k < inner; k++)
      total = add(total, multiply(elementAt(a, left + k), elementAt(b, right + k * columns)));
    return total;
  });
}

export interface ConvolutionSizes extends Record<ConvolutionRole | "stride" | "padding" | "dilation", Sizes> {
  readonly groups: number;
}

/** Visits each product of a convolution, with the offsets of its input, its weight and its output. */
function forEachProduct(sizes: ConvolutionSizes, visit: (input: number, weight: number, output: number) => void): void {
  const { input, weight, output, stride, padding, dilation, groups } = sizes;
  const meetings = [0, 1].map((axis) => {
    const found: { at: number; tap: number; to: number }[] = [];
    for (let to = 0; to < output[2 + axis]; to++) {
      for (let tap = 0; tap < weight[2 + axis]; tap++) {
        const at = to * stride[axis] + tap * dilation[axis] - padding[axis];
        if (at >= 0 && at < input[2 + axis]) found.push({ at, tap, to });
      }
    }
    return found;
  });
  const offset = (shape: Sizes, a: number, b: number, y: number, x: number): number =>
    ((a * shape[1] + b) * shape[2] + y) * shape[3] + x;
  for (let item = 0; item < input[0]; item++) {
    for (let filter = 0; filter < weight[0]; filter++) {
      const firstChannel = Math.floor(filter / (weight[0] / groups)) * weight[1];
      for (let channel = 0; channel < weight[1]; channel++) {
        for (const y of meetings[0]) {
          for (const x of meetings[1]) {
            visit(
              offset(input, item, firstChannel + channel, y.at, x.at),
              offset(weight, filter, channel, y.tap, x.tap),
              offset(output, item, filter, y.to, x.to),
            );
          }
        }
      }
    }
  }
}

export function convolve(solveFor: ConvolutionRole, sizes: ConvolutionSizes, a: HostTensor, b: HostTensor): HostTensor {
  const totals = new Totals("sum", a.dtype, sizes[solveFor]);
  const multiply = elementFunction("multiply", a.dtype);
  const include = (to: number, first: number, second: number) =>
    totals.include(to, multiply(elementAt(a, first), elementAt(b, second)));
  forEachProduct(sizes, (input, weight, output) => {
    if (solveFor === "input") include(input, weight, output);
    else if (solveFor === "weight") include(weight, input, output);
    else include(output, input, weight);
  });
  return totals.finish();
}
