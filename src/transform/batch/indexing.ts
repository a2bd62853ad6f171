// Batches reads and writes. A position that moves evenly with the batch stays a view; any other becomes an index tensor.
import * as dims from "../../dims/dim.ts";
import { asConstant, type Shape } from "../../dims/dim.ts";
import { isUnit, range } from "../../ir/builder.ts";
import type { Range, Value } from "../../ir/ops.ts";
import { shapeOf } from "../../ir/types.ts";
import type { Batch, BatchRule } from "./batch.ts";

const moves = (batch: Batch, { start, step }: Range): boolean => batch.varies(start) || batch.varies(step);

const fixed = (batch: Batch, { start, size, step }: Range): Range =>
  range(batch.dim(start), batch.dim(size), batch.dim(step));

/** A value for each position of the batch, shaped to broadcast against `rank` more axes. */
export function upright({ b }: Batch, line: Value, rank: number): Value {
  return b.reshape(line, [...shapeOf(line), ...Array<dims.Dim>(rank).fill(dims.one)]);
}

const batchIds = (batch: Batch, rank: number): Value => upright(batch, batch.b.iota([batch.size]), rank);

/** One index tensor for each range. They broadcast to the batch and the ranges' sizes. */
function idsOf(batch: Batch, ranges: readonly Range[]): Value[] {
  const { b } = batch;
  const sizes: Shape = ranges.map(({ size }) => batch.dim(size));
  return ranges.map(({ start, step }, axis) => {
    const [first, stride] = [start, step].map((dim) => upright(batch, batch.positions(dim), ranges.length));
    const ids = isUnit(sizes[axis]) ? first : b.map("add", first, b.map("multiply", b.iota(sizes, axis), stride));
    return b.broadcast(ids, [batch.size, ...sizes]);
  });
}

/** A strided slice or a window, where one axis of a tensor that does not vary is read at evenly spaced places. */
function sliceEvenly(batch: Batch, x: Value, ranges: readonly Range[], axis: number): Value | undefined {
  const { b } = batch;
  const line = batch.line(ranges[axis].start);
  if (!line || ranges.some((part, k) => (k === axis ? batch.varies(part.step) : moves(batch, part)))) return undefined;
  const [size, step] = [batch.dim(ranges[axis].size), batch.dim(ranges[axis].step)];
  const along = (part: Range): Range[] => ranges.map((other, k) => (k === axis ? part : fixed(batch, other)));
  const axes = [...ranges.keys()];
  const slope = asConstant(line.slope);
  if (isUnit(size) && slope) {
    const strided = b.slice(x, along(range(line.offset, batch.size, slope)));
    const shape = [batch.size, ...shapeOf(strided).with(axis, dims.one)];
    return b.reshape(b.permute(strided, [axis, ...axes.toSpliced(axis, 1)]), shape);
  }
  const advances = (slope ?? 0) > 0 || dims.equal(line.slope, size);
  if (!advances || (asConstant(step) ?? 0) <= 0) return undefined;
  if (!dims.equal(line.offset, 0) || ranges.length > 1) batch.needsRows();
  const rest = b.slice(x, along(range(line.offset, dims.subtract(shapeOf(x)[axis], line.offset))));
  return b.permute(b.window(rest, axis, batch.size, size, line.slope, step), [axis, ...axes.with(axis, axes.length)]);
}

export const slice: BatchRule<"slice"> = (batch, { ranges }, [source]) => {
  const { b } = batch;
  const x = batch.value(source);
  const leading = batch.varies(source) ? [range(0, batch.size)] : [];
  const last = ranges.findLastIndex((part) => moves(batch, part));
  if (last < 0) return b.slice(x, [...leading, ...ranges.map((part) => fixed(batch, part))]);
  const even = batch.varies(source) ? undefined : sliceEvenly(batch, x, ranges, last);
  if (even) return even;
  const shape = shapeOf(source).map(batch.dim);
  const trailing = ranges.map((part, axis) => (axis > last ? fixed(batch, part) : range(0, shape[axis])));
  const narrowed = b.slice(x, [...leading, ...trailing]);
  if (narrowed !== x) batch.needsRows();
  return b.gather(narrowed, [
    ...leading.map(() => batchIds(batch, last + 1)),
    ...idsOf(batch, ranges.slice(0, last + 1)),
  ]);
};

export const update: BatchRule<"update"> = (batch, { ranges }, [target, part]) => {
  const { b } = batch;
  const x = batch.lifted(target);
  if (!ranges.some((each) => moves(batch, each))) {
    return b.update(x, [range(0, batch.size), ...ranges.map((each) => fixed(batch, each))], batch.lifted(part));
  }
  const isWhole = (each: Range, axis: number): boolean =>
    !moves(batch, each) && isUnit(each.step) && dims.equal(each.size, shapeOf(target)[axis]);
  const picked = ranges.slice(0, ranges.findLastIndex((each, axis) => !isWhole(each, axis)) + 1);
  return b.scatter("replace", x, [batchIds(batch, picked.length), ...idsOf(batch, picked)], batch.lifted(part));
};

const withBatchIds = (batch: Batch, ids: readonly Value[]): Value[] => [
  batchIds(batch, shapeOf(ids[0]).length),
  ...ids.map(batch.lifted),
];

export const gather: BatchRule<"gather"> = (batch, _, [x, ...ids]) =>
  batch.b.gather(batch.value(x), batch.varies(x) ? withBatchIds(batch, ids) : ids.map(batch.lifted));

export const scatter: BatchRule<"scatter"> = (batch, { combine }, [x, parts, ...ids]) =>
  batch.b.scatter(combine, batch.lifted(x), withBatchIds(batch, ids), batch.lifted(parts));
