// Rules that work along axes: reductions, softmax, running sums and sorting.
import { computeTypeOf, isFloat } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import { add, one, product, subtract } from "../../dims/dim.ts";
import { range } from "../../ir/builder.ts";
import { lastAxis, mean } from "../../ir/composites.ts";
import type { Reduction, Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { pack } from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import { asNumber } from "./arithmetic.ts";
import { takeAlong } from "./movement.ts";
import type { Rule, Use } from "./use.ts";

/** Gives a tensor in which the axes stay, with size 1. */
type Reducer = (b: Emitter, x: Value, axes: readonly number[]) => Value;

function reduceWith(use: Use, b: Emitter, x: Value, reducer: Reducer): Value {
  const axes = use.optional("axes") ? use.axes("axes", x).sort((p, q) => p - q) : [...shapeOf(x).keys()];
  const reduced = reducer(b, x, axes);
  const keepsAxes = use.shape.length === shapeOf(x).length;
  const dropped = shapeOf(x).filter((_, axis) => !axes.includes(axis));
  return keepsAxes ? reduced : b.reshape(reduced, dropped);
}

/** Computes in the element type of the result, which for a sum of `bool` or a mean of integers is not the operand's. */
export const reducing =
  (reducer: Reducer): Rule =>
  (use, b) =>
    reduceWith(use, b, b.convert(use.tensor("x"), computeTypeOf(use.dtype)), reducer);

export const reduction = (kind: Reduction): Rule =>
  reducing((b, x, axes) => b.reduce(kind, kind === "sum" || kind === "product" ? asNumber(b, x) : x, axes));

export const variance: Reducer = (b, x, axes) => {
  const centred = b.map("subtract", x, mean(b, x, axes));
  return mean(b, b.map("multiply", centred, centred), axes);
};

export const logSumExp: Reducer = (b, x, axes) => {
  const greatest = b.stopGradient(b.reduce("max", x, axes));
  // Subtracting an infinite maximum would give NaN where the answer is that infinity.
  const shift = b.map("select", b.map("equal", b.map("abs", greatest), Number.POSITIVE_INFINITY), 0, greatest);
  return b.map("add", b.map("log", b.reduce("sum", b.map("exp", b.map("subtract", x, shift)), axes)), shift);
};

/** The first place of the extreme value, or of a NaN. Two reductions fuse into one pass over a row. */
export const placeOfExtreme =
  (kind: "max" | "min"): Rule =>
  (use, b) =>
    reduceWith(use, b, b.stopGradient(use.tensor("x")), (_, x, axes) => {
      const shape = shapeOf(x);
      const counted = shape.map((size, axis) => (axes.includes(axis) ? size : one));
      const count = product(counted);
      const isExtreme = b.map("equal", x, b.reduce(kind, x, axes));
      const wins = isFloat(dtypeOf(x)) ? b.map("or", isExtreme, b.map("notEqual", x, x)) : isExtreme;
      // The last place stands in for "none", so the result is in range whatever the comparisons give.
      const places = b.map("select", wins, b.reshape(b.iota([count]), counted), b.size(subtract(count, 1)));
      return b.reduce("min", places, axes);
    });

/** Runs a recipe for the last axis along any other. */
function alongAxis(use: Use, b: Emitter, recipe: (x: Value) => Value): Value {
  const x = use.tensor("x");
  const [axis, [last]] = [use.axis("axis", x), lastAxis(x)];
  return b.transpose(recipe(b.transpose(x, axis, last)), axis, last);
}

export const rowwise =
  (recipe: (b: Emitter, x: Value, axes: number[]) => Value): Rule =>
  (use, b) => {
    const x = b.convert(use.tensor("x"), computeTypeOf(use.dtype));
    return recipe(b, x, [use.axis("axis", x)]);
  };

export const cumulativeSum: Rule = (use, b) => {
  const x = asNumber(b, b.convert(use.tensor("x"), computeTypeOf(use.dtype)));
  return b.cumulate(x, use.axis("axis", x));
};

function orderOf(use: Use, b: Emitter, x: Value): Value {
  const descending = use.tensor("descending");
  const known = b.knownNumber(descending);
  const sorted = (falling: boolean) => (): Value[] => [b.argsort(b.stopGradient(x), falling)];
  return (known === undefined ? b.if(descending, sorted(true), sorted(false)) : sorted(known === 1)())[0];
}

export const argsort: Rule = (use, b) => alongAxis(use, b, (x) => orderOf(use, b, x));

export const sort: Rule = (use, b) => alongAxis(use, b, (x) => takeAlong(b, x, orderOf(use, b, x), lastAxis(x)[0]));

/** The places where `keep` is true. */
export const placesKept: Rule = (use, b) => {
  const keep = use.tensor("keep");
  const ones = b.convert(keep, "i64");
  const count = b.sizeOf(b.reduceAll("sum", ones), "kept", true);
  // Every place that is not kept is written to one spare element at the end.
  const targets = b.map("select", keep, b.map("subtract", b.cumulate(ones, 0), 1), b.size(count));
  const places = b.scatter("replace", b.full("i64", [add(count, 1)], 0), [targets], b.iota(shapeOf(keep)));
  invariant(use.type.kind === "sized", "the number of places is a size of its own");
  return pack(b, use.type, [count], [b.slice(places, [range(0, count)])]).leaves;
};
