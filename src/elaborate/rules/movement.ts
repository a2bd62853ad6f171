// Rules that move elements and compute nothing.
import { add, type Dim, type DimLike, one, type Shape, subtract, zero } from "../../dims/dim.ts";
import { range, rangesAlong } from "../../ir/builder.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { leafOf } from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import type { Rule } from "./use.ts";

function narrowed(b: Emitter, x: Value, axis: number, start: DimLike, size: DimLike, step: DimLike = 1): Value {
  return b.slice(x, rangesAlong(shapeOf(x), axis, range(start, size, step)));
}

/** A vector as a tensor that lies along one axis of a shape, and so broadcasts to it. */
export function lying(b: Emitter, vector: Value, shape: Shape, axis: number): Value {
  const upright = shape.map((size, k) => (k === axis ? size : one));
  return b.reshape(vector, upright);
}

export function takeAlong(b: Emitter, x: Value, ids: Value, axis: number): Value {
  const shape = shapeOf(ids);
  const coordinates = shape.map((_, k) => (k === axis ? ids : b.iota(shape, k)));
  return b.gather(x, coordinates);
}

/** `margins` has the number of elements before and after each axis. */
export function padded(b: Emitter, x: Value, fill: Value, margins: (axis: number) => readonly [Dim, Dim]): Value {
  const before = shapeOf(x).map((_, axis) => margins(axis)[0]);
  const shape = shapeOf(x).map((size, axis) => add(size, ...margins(axis)));
  return b.pad(x, b.convert(fill, dtypeOf(x)), before, shape);
}

export const transpose: Rule = (use, b) => {
  const x = use.stored("x");
  return b.transpose(x, use.axis("a", x), use.axis("b", x));
};

export const concat: Rule = (use, b) => {
  const parts = use.rest("parts").map((part) => b.convert(leafOf(part), use.dtype));
  return parts.length === 1 ? parts : b.concat(parts, use.axis("axis", parts[0]));
};

export const narrow: Rule = (use, b) => {
  const x = use.stored("x");
  const axis = use.axis("axis", x);
  return narrowed(b, x, axis, use.size("start"), use.shape[axis]);
};

export const flip: Rule = (use, b) => {
  const x = use.stored("x");
  const axis = use.axis("axis", x);
  const size = shapeOf(x)[axis];
  return narrowed(b, x, axis, subtract(size, 1), size, -1);
};

export const pad: Rule = (use, b) => {
  const x = use.stored("x");
  const axis = use.axis("axis", x);
  const margins = [use.size("before"), use.size("after")] as const;
  return padded(b, x, use.stored("value"), (k) => (k === axis ? margins : [zero, zero]));
};

export const repeat: Rule = (use, b) => {
  const x = use.stored("x");
  const after = use.axis("axis", x) + 1;
  const shape = shapeOf(x);
  const copies = b.broadcast(b.reshape(x, shape.toSpliced(after, 0, one)), shape.toSpliced(after, 0, use.size("n")));
  return b.reshape(copies, use.shape);
};
