// Subscripts with the regular forms that kernels take apart: the same along some axes, or made of a loop's own position.
import { indices } from "../../src/base/lists.ts";
import * as dims from "../../src/dims/dim.ts";
import type { Builder } from "../../src/ir/builder.ts";
import type { Value } from "../../src/ir/ops.ts";
import type { Dice } from "./dice.ts";

/** Past the memory of any test. */
const farAway = 300_000_000;

/** A shape for subscripts of axes of these sizes. It is empty if one of them is. */
export function subscriptShape(dice: Dice, limits: dims.Shape, extents: dims.Shape): dims.Shape {
  const needed = limits.filter((limit) => !dims.asConstant(limit));
  const own = needed.map((limit) => dice.pick([limit, limit, dims.min(limit, 2)]));
  return dice.shuffled([...own, ...indices(dice.below(own.length > 0 ? 2 : 3)).map(() => dice.pick(extents))]);
}

/** Positions below `limit`. If there are none, what they would have been is out of range, so that a stray read shows. */
export function subscript(b: Builder, dice: Dice, shape: dims.Shape, limit: dims.Dim): Value {
  const fitting = [...shape.keys()].filter((axis) => dims.equal(shape[axis], limit));
  if (fitting.length > 0 && dice.below(3) === 0) {
    const own = b.iota(shape, dice.pick(fitting));
    return dice.below(3) ? own : b.map("subtract", b.size(dims.subtract(limit, 1)), own);
  }
  const varying = shape.map((size) => (dice.below(2) ? size : dims.one));
  const mixed = [...varying.keys()].reduce(
    (sum, axis) => b.map("add", sum, b.map("multiply", b.iota(varying, axis), 1 + dice.below(3))),
    b.size(dice.below(3)),
  );
  const stray = dims.multiply(dims.subtract(1, dims.min(dims.product(shape), 1)), farAway);
  return b.broadcast(b.map("add", b.map("remainder", mixed, b.size(dims.max(limit, 1))), b.size(stray)), shape);
}
