// All the rewrite rules on single values: those for elements and views, and here those for reductions and containers.
import { asConstant } from "../../dims/dim.ts";
import { isUnit } from "../../ir/builder.ts";
import type { OpOf, Value } from "../../ir/ops.ts";
import { shapeOf } from "../../ir/types.ts";
import { elementRules } from "./elements.ts";
import type { Folder, Rules } from "./folder.ts";
import { matchAxes, viewRules } from "./views.ts";

/** A sum of sums that nothing else uses is one sum. */
function mergeSums(b: Folder, { axes }: OpOf<"reduce">, x: Value): Value | undefined {
  const source = b.soleDefinition(x, "reshape")?.operands[0] ?? x;
  const inner = b.soleDefinition(source, "reduce");
  const sourceAxes = matchAxes(shapeOf(source), shapeOf(x));
  if (inner?.op.reduction !== "sum" || !sourceAxes) return undefined;
  return b.reduce("sum", inner.operands[0], [...inner.op.axes, ...axes.flatMap((axis) => sourceAxes[axis] ?? [])]);
}

export const rules: Rules = {
  ...elementRules,
  ...viewRules,
  reduce(b, op, [x], type) {
    if (op.axes.some((axis) => isUnit(shapeOf(x)[axis]))) return b.reduce(op.reduction, x, op.axes, op.ties);
    const merged = op.reduction === "sum" ? mergeSums(b, op, x) : undefined;
    return merged && b.reshape(merged, shapeOf({ type }));
  },
  length(b, _, [sequence]) {
    const length = b.definition(sequence, "fill")?.op.length ?? b.definition(sequence, "sequence")?.operands.length;
    return length === undefined ? undefined : b.size(length);
  },
  get: (b, { index }, [sequence]) =>
    b.definition(sequence, "fill")?.operands[0] ??
    b.definition(sequence, "sequence")?.operands[asConstant(index) ?? -1],
  unbox(b, _, [box], type) {
    const hidden = b.definition(box, "box")?.operands[0];
    return hidden && b.coerce(hidden, type);
  },
};
