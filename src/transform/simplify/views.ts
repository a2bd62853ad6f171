// Rewrite rules for views. Chains settle in one order: slice, then permute, then reshape, then broadcast.
import type { LeafType } from "../../abi/layout.ts";
import * as dims from "../../dims/dim.ts";
import { type Shape, sameShape } from "../../dims/dim.ts";
import { isUnit, range } from "../../ir/builder.ts";
import type { Range, Value } from "../../ir/ops.ts";
import { sameType, shapeOf } from "../../ir/types.ts";
import type { Folder, Rules } from "./folder.ts";

const shapeIn = (type: LeafType): Shape => shapeOf({ type });

const longAxes = (shape: Shape): number[] => [...shape.keys()].filter((axis) => !isUnit(shape[axis]));

/** If two shapes differ only in axes of size 1: for each axis of `to`, the axis of `from` that it is, if it is long. */
export function matchAxes(from: Shape, to: Shape): (number | undefined)[] | undefined {
  const [sources, targets] = [longAxes(from), longAxes(to)];
  const isAlike =
    sources.length === targets.length && sources.every((axis, k) => dims.equal(from[axis], to[targets[k]]));
  return isAlike ? to.map((_, axis) => sources[targets.indexOf(axis)]) : undefined;
}

const coversAll = (x: Value, ranges: readonly Range[]): boolean =>
  ranges.every(({ size, step }, axis) => dims.equal(size, shapeOf(x)[axis]) && (isUnit(step) || isUnit(size)));

function reshapeBroadcast(b: Folder, x: Value, shape: Shape): Value | undefined {
  const small = b.definition(x, "broadcast")?.operands[0];
  if (!small) return undefined;
  if (shapeOf(small).every(isUnit)) return b.broadcast(b.reshape(small, []), shape);
  const sizes = matchAxes(shapeOf(x), shape)?.map((axis) => (axis === undefined ? dims.one : shapeOf(small)[axis]));
  return sizes && b.broadcast(b.reshape(small, sizes), shape);
}

/** Whether `x` is a product, or a sum of products, that nothing else uses. */
function isProduct(b: Folder, x: Value): boolean {
  const sum = b.soleDefinition(x, "map");
  if (sum?.op.function === "add") return sum.operands.every((term) => isProduct(b, term));
  return b.soleDefinition(x, "dot") !== undefined;
}

/** `(A B)ᵀ = Bᵀ Aᵀ`: a product reads its operands in any layout, so its result need never be transposed. */
function permuteProduct(b: Folder, x: Value, axes: readonly number[]): Value | undefined {
  const [rows, columns] = [axes.length - 2, axes.length - 1];
  if (axes.indexOf(rows) < axes.indexOf(columns) || !isProduct(b, x)) return undefined;
  const factors = b.definition(x, "dot")?.operands;
  const terms = b.definition(x, "map")?.operands ?? [];
  const transposed = factors
    ? b.matmul(b.transpose(factors[1]), b.transpose(factors[0]))
    : b.map("add", ...terms.map((term) => b.transpose(term)));
  const remaining = axes.map((axis) => (axis === rows ? columns : axis === columns ? rows : axis));
  return b.permute(transposed, remaining);
}

const within = (outer: Range, inner: Range): Range =>
  range(
    dims.add(outer.start, dims.multiply(inner.start, outer.step)),
    inner.size,
    isUnit(inner.size) ? 1 : dims.multiply(outer.step, inner.step),
  );

/** Slices what `x` is a view of, so that a read names the tensor that holds it. */
function sliceSource(b: Folder, x: Value, ranges: readonly Range[]): Value | undefined {
  const shape = ranges.map(({ size }) => size);
  const slice = b.definition(x, "slice");
  if (slice) {
    const merged = slice.op.ranges.map((outer, axis) => within(outer, ranges[axis]));
    return b.slice(slice.operands[0], merged);
  }
  const permute = b.definition(x, "permute");
  if (permute) {
    const unpermuted = ranges.map((_, axis) => ranges[permute.op.axes.indexOf(axis)]);
    return b.permute(b.slice(permute.operands[0], unpermuted), permute.op.axes);
  }
  const small = b.definition(x, "broadcast")?.operands[0];
  if (small) {
    const narrowed = shapeOf(small).map((size, axis) => (isUnit(size) ? range(0, 1) : ranges[axis]));
    return b.broadcast(b.slice(small, narrowed), shape);
  }
  const source = b.definition(x, "reshape")?.operands[0];
  const axes = source && matchAxes(shapeOf(x), shapeOf(source));
  if (!source || !axes || shapeOf(x).some((size, axis) => isUnit(size) && !isUnit(shape[axis]))) return undefined;
  const moved = axes.map((axis) => (axis === undefined ? range(0, 1) : ranges[axis]));
  return b.reshape(b.slice(source, moved), shape);
}

export const viewRules = {
  coerce(b, _, [x], type) {
    if (sameType(x.type, type)) return x;
    const inner = b.definition(x, "coerce");
    return inner && b.coerce(inner.operands[0], type);
  },
  reshape(b, _, [x], type) {
    if (sameType(x.type, type)) return x;
    const inner = b.definition(x, "reshape") ?? b.definition(x, "coerce");
    return inner ? b.reshape(inner.operands[0], shapeIn(type)) : reshapeBroadcast(b, x, shapeIn(type));
  },
  permute(b, { axes }, [x], type) {
    const moved = axes.filter((axis) => !isUnit(shapeOf(x)[axis]));
    if (moved.every((axis, k) => k === 0 || axis > moved[k - 1])) return b.reshape(x, shapeIn(type));
    const inner = b.definition(x, "permute");
    if (inner) {
      const composed = axes.map((axis) => inner.op.axes[axis]);
      return b.permute(inner.operands[0], composed);
    }
    const small = b.definition(x, "broadcast")?.operands[0];
    return small ? b.broadcast(b.permute(small, axes), shapeIn(type)) : permuteProduct(b, x, axes);
  },
  broadcast(b, _, [x], type) {
    if (sameType(x.type, type)) return x;
    const inner = b.definition(x, "broadcast");
    return inner && b.broadcast(inner.operands[0], shapeIn(type));
  },
  slice: (b, { ranges }, [x]) => (coversAll(x, ranges) ? x : sliceSource(b, x, ranges)),
  update: (_, { ranges }, [x, part]) => (coversAll(x, ranges) ? part : undefined),
  pad: (_, _op, [x], type) => (sameShape(shapeOf(x), shapeIn(type)) ? x : undefined),
  concat: (_, _op, parts) => (parts.length === 1 ? parts[0] : undefined),
} satisfies Rules;
