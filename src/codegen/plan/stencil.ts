// A stencil updates nearly all of a tensor from its own neighbouring elements. In place, the new elements would have to be
// stored and then copied; written into a second buffer, only the border is copied, and a loop swaps the two.

import type { Shape } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Builder, range } from "../../ir/builder.ts";
import type { Instruction, OpOf, Range, Value } from "../../ir/ops.ts";
import { shapeOf } from "../../ir/types.ts";
import type { Graph } from "../kernel/graph.ts";

/** The widest border, on both sides together, that is worth copying when the size is not known. */
const widestBorder = 16;

function leavesThinBorder(ranges: readonly Range[], shape: Shape): boolean {
  return ranges.every(({ start, size, step }, axis) => {
    const border = dims.asConstant(dims.subtract(shape[axis], size));
    const allowed = (dims.asConstant(size) ?? 4 * widestBorder) / 4;
    return dims.equal(step, 1) && dims.asConstant(start) !== undefined && border !== undefined && border <= allowed;
  });
}

function readsNeighbours(graph: Graph, part: Value, target: Value, ranges: readonly Range[]): boolean {
  const seen = new Set([part]);
  for (const value of seen) {
    const { op, operands = [] } = graph.fusedDefinitionOf(value) ?? {};
    const isShifted =
      op?.kind === "slice" && op.ranges.some(({ start }, axis) => !dims.equal(start, ranges[axis]?.start ?? 0));
    if (isShifted && operands[0] === target) return true;
    for (const operand of operands) seen.add(operand);
  }
  return false;
}

/** The update, rebuilt in a fresh buffer, if it is a stencil. */
export function asStencil(
  b: Builder,
  graph: Graph,
  { ranges }: OpOf<"update">,
  [x, part]: Instruction["operands"],
): Value | undefined {
  const shape = shapeOf(x);
  if (!leavesThinBorder(ranges, shape) || !readsNeighbours(graph, part, x, ranges)) return undefined;
  let result = b.update(b.undefined(x.type), ranges, part);
  for (const [axis, { start, size }] of ranges.entries()) {
    const end = dims.add(start, size);
    for (const side of [range(0, start), range(end, dims.subtract(shape[axis], end))]) {
      const slab = shape.map((length, k) => (k < axis ? ranges[k] : k === axis ? side : range(0, length)));
      if (!dims.equal(side.size, 0)) result = b.update(result, slab, b.slice(x, slab));
    }
  }
  return result;
}
