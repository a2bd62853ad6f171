// The batching rule of every op that gives one value and holds no block.

import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { range } from "../../ir/builder.ts";
import { type ConvolutionRole, convolutionRoles, type OpKind, type Value } from "../../ir/ops.ts";
import { convolutionShape, dtypeOf, elementTypeOf, shapeOf } from "../../ir/types.ts";
import type { Batch, BatchRule } from "./batch.ts";
import { gather, scatter, slice, update, upright } from "./indexing.ts";

const batchedShape = (batch: Batch, source: Value): Dim[] => [batch.size, ...shapeOf(source).map(batch.dim)];

/** With one weight the batch joins the convolution's own. With many, each position becomes a set of groups. */
const convolve: BatchRule<"convolve"> = (batch, op, operands, result) => {
  const { b } = batch;
  const { solveFor } = op;
  const own = batch.op(op).sizes;
  const given = convolutionRoles.filter((role) => role !== solveFor);
  const sharesWeight = given.includes("weight") && !batch.varies(operands[given.indexOf("weight")]);
  const sizes = sharesWeight
    ? { ...own, batch: dims.multiply(batch.size, own.batch) }
    : { ...own, groups: dims.multiply(batch.size, own.groups) };
  const swapped = (x: Value, role: ConvolutionRole) => (sharesWeight || role === "weight" ? x : b.transpose(x, 0, 1));
  const [first, second] = given.map((role, k) => {
    if (sharesWeight && role === "weight") return batch.value(operands[k]);
    return b.reshape(swapped(batch.lifted(operands[k]), role), convolutionShape(sizes, role));
  });
  if (!sharesWeight) batch.needsRows();
  const [size, rows, ...rest] = batchedShape(batch, result);
  const apart = sharesWeight || solveFor === "weight" ? [size, rows, ...rest] : [rows, size, ...rest];
  return swapped(b.reshape(b.convolve(solveFor, sizes, first, second), apart), solveFor);
};

type WithBlocks = "if" | "for" | "while" | "composite" | "tabulate" | "vjp" | "jvp";
export type PlainKind = Exclude<OpKind, WithBlocks | "bindSize" | "assert">;

/** `null` marks the ops that never vary, and those that cannot be batched. */
export const batchRules: { [K in PlainKind]: BatchRule<K> | null } = {
  constant: null,
  text: null,
  undefined: null,
  iota: null,
  effect: null,
  call: null,
  box: null,
  unbox: null,

  size: (batch, { size }) => batch.positions(size),
  map: ({ b, lifted }, op, operands) => b.map(op.function, ...operands.map(lifted)),
  convert: ({ b, value }, _, [x], result) => b.convert(value(x), dtypeOf(result)),

  reshape: (batch, _, [x], result) => batch.b.reshape(batch.lifted(x), batchedShape(batch, result)),
  coerce: (batch, _, [x], result) => batch.b.coerce(batch.lifted(x), batch.batchedType(result.type)),
  permute: ({ b, value }, { axes }, [x]) => b.permute(value(x), [0, ...axes.map((axis) => axis + 1)]),
  broadcast: (batch, _, [x], result) => batch.b.broadcast(batch.lifted(x), batchedShape(batch, result)),
  slice,
  window(batch, { axis, stride, dilation }, [x], result) {
    const shape = shapeOf(result).map(batch.dim);
    const taps = shape[shape.length - 1];
    return batch.b.window(batch.lifted(x), axis + 1, shape[axis], taps, batch.dim(stride), batch.dim(dilation));
  },
  stopGradient: ({ b, value }, _, [x]) => b.stopGradient(value(x)),

  pad(batch, { before }, [x, fill], result) {
    const { b } = batch;
    const [part, shape] = [batch.lifted(x), batchedShape(batch, result)];
    const starts = [dims.zero, ...before.map(batch.dim)];
    if (!batch.varies(fill)) return b.pad(part, batch.value(fill), starts, shape);
    const inner = shapeOf(part).map((size, axis) => range(starts[axis], size));
    return b.update(b.broadcast(upright(batch, batch.value(fill), before.length), shape), inner, part);
  },
  concat: ({ b, lifted }, { axis }, parts) => b.concat(parts.map(lifted), axis + 1),
  update,
  gather,
  scatter,

  reduce({ b, value }, { reduction, axes, ties }, [x]) {
    const shifted = axes.map((axis) => axis + 1);
    return b.reduce(reduction, value(x), shifted, ties);
  },
  cumulate: ({ b, value }, { axis }, [x]) => b.cumulate(value(x), axis + 1),
  argsort: (batch, { descending }, [x], result) =>
    batch.b.argsort(batch.lifted(x), descending, batchedShape(batch, result).at(-1)),

  dot({ b, value, varies }, _, [left, right]) {
    if (varies(left) || shapeOf(left).length > 2) return b.matmul(value(left), value(right));
    // Against one matrix on the right, the batch folds into the rows of a single product.
    return b.transpose(b.matmul(b.transpose(value(right)), b.transpose(value(left))));
  },
  convolve,

  sequence: (batch, _, elements, result) =>
    batch.b.sequence(batch.batchedType(elementTypeOf(result)), elements.map(batch.lifted)),
  fill: ({ b, dim, lifted }, { length }, [element]) => b.fill(dim(length), lifted(element)),
  length: ({ b, value }, _, [sequence]) => b.length(value(sequence)),
  get: ({ b, dim, value }, { index }, [sequence]) => b.get(value(sequence), dim(index)),
  set: ({ b, dim, lifted }, { index }, [sequence, element]) => b.set(lifted(sequence), dim(index), lifted(element)),
  push: ({ b, lifted }, _, [sequence, element]) => b.push(lifted(sequence), lifted(element)),
};
