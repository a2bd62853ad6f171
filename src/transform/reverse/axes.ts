// The derivatives of the ops that work along axes: windows, reductions and the composites.
import * as dims from "../../dims/dim.ts";
import { attentionGradients } from "../../ir/attention.ts";
import { type Builder, range, rangesAlong } from "../../ir/builder.ts";
import { mean, normalizeFactors } from "../../ir/composites.ts";
import type { OpOf, Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { addAt } from "./cotangents.ts";
import type { Pullback } from "./step.ts";

export const window: Pullback<"window"> = ({ axis, stride, dilation }, g, { b, operands: [x], cotangents }) => {
  const shape = shapeOf(g);
  const last = shape.length - 1;
  const [count, taps] = [shape[axis], shape[last]];
  if (dims.equal(stride, taps) && dims.equal(dilation, 1)) {
    const adjacent = b.permute(g, [...shapeOf(x).keys()].toSpliced(axis + 1, 0, last));
    const covered = b.reshape(adjacent, shapeOf(x).with(axis, dims.multiply(count, taps)));
    const origin = shapeOf(x).map(() => dims.zero);
    cotangents.add(x, () => b.pad(covered, b.full(dtypeOf(x), [], 0), origin, shapeOf(x)));
    return;
  }
  const addTap = (tap: dims.Dim, [total]: Value[]): Value[] => {
    const part = b.reshape(b.slice(g, rangesAlong(shape, last, range(tap, 1))), shape.slice(0, last));
    return [addAt(b, total, rangesAlong(shapeOf(x), axis, range(dims.multiply(tap, dilation), count, stride)), part)];
  };
  cotangents.change(x, (total) => b.for(0, taps, [total], addTap)[0]);
};

/** For each element, the product of the others. It never divides by a zero, and its own derivative is right at zeros. */
function productOfOthers(b: Builder, x: Value, axes: readonly number[]): Value {
  const sumOfOthers = (terms: Value): Value => b.map("subtract", b.reduce("sum", terms, axes), terms);
  const isZero = b.map("equal", x, 0);
  const nonzero = b.map("select", isZero, 1, x);
  const otherZeros = sumOfOthers(b.convert(isZero, "i32"));
  const onlyZero = b.map("select", b.map("equal", otherZeros, 1), sumOfOthers(b.map("select", isZero, x, 0)), 0);
  const zeroFactor = b.map("select", b.map("equal", otherZeros, 0), 1, onlyZero);
  return b.map("multiply", b.map("divide", b.reduce("product", nonzero, axes), nonzero), zeroFactor);
}

function toWinners(b: Builder, { axes, ties }: OpOf<"reduce">, x: Value, extreme: Value, g: Value): Value {
  const [isExtreme, isNan] = [b.map("equal", x, extreme), b.map("notEqual", x, x)];
  if (ties === "share") {
    const wins = b.map("or", isExtreme, isNan);
    return b.map("select", wins, b.map("divide", g, b.reduce("sum", b.convert(wins, dtypeOf(x)), axes)), 0);
  }
  const reduced = shapeOf(x).map((size, axis) => (axes.includes(axis) ? size : dims.one));
  const count = dims.product(reduced);
  // Narrow positions fill a vector as `f32` elements do.
  const dtype = (dims.asConstant(count) ?? Infinity) < 2 ** 31 ? "i32" : "i64";
  const position = b.convert(b.reshape(b.iota([count]), reduced), dtype);
  const amongNumbers = b.map("select", isExtreme, position, b.convert(b.size(count), dtype));
  const precedence = b.map("select", isNan, b.map("negate", position), amongNumbers);
  return b.map("select", b.map("equal", precedence, b.reduce("min", precedence, axes)), g, 0);
}

export const reduce: Pullback<"reduce"> = (op, g, { b, operands: [x], result, cotangents }) =>
  cotangents.add(x, () => {
    if (op.reduction === "sum") return b.broadcast(g, shapeOf(x));
    if (op.reduction === "product") return b.map("multiply", g, productOfOthers(b, x, op.axes));
    return toWinners(b, op, x, result, g);
  });

export const cumulate: Pullback<"cumulate"> = ({ axis }, g, { b, operands: [x], cotangents }) => {
  const length = shapeOf(x)[axis];
  const backwards = rangesAlong(shapeOf(x), axis, range(dims.subtract(length, 1), length, -1));
  cotangents.add(x, () => b.slice(b.cumulate(b.slice(g, backwards), axis), backwards));
};

export const composite: Pullback<"composite"> = ({ composite, body }, g, step) => {
  const { b, operands, result, cotangents } = step;
  const [x, eps] = operands;
  const times = (first: Value, second: Value | number): Value => b.map("multiply", first, second);
  const lessScaled = (first: Value, second: Value): Value => b.map("subtract", g, times(first, second));
  switch (composite.name) {
    case "softmax":
      return cotangents.add(x, () =>
        times(result, b.map("subtract", g, b.reduce("sum", times(g, result), composite.axes))),
      );
    case "logSoftmax":
      return cotangents.add(x, () => lessScaled(b.map("exp", result), b.reduce("sum", g, composite.axes)));
    case "attention":
    case "attentionGradient": {
      // The gradient of a bias is as large as the scores, so there is nothing to save by tiles.
      const byTiles = composite.name === "attention" && !operands.slice(3).some(cotangents.isActive);
      const gradients = byTiles
        ? attentionGradients(b, operands, g, composite.isCausal)
        : step.throughMeaning(body, operands, g);
      for (const [k, gradient] of gradients.entries()) cotangents.add(operands[k], () => gradient);
      return;
    }
    case "normalize": {
      const { axes, centres } = composite;
      // Once the composite is lowered this is a common subexpression, and costs nothing.
      const scale = step.inForwardPass(() => normalizeFactors(b, operands, axes, centres).scale);
      cotangents.add(x, () => {
        const across = lessScaled(result, mean(b, times(g, result), axes));
        return times(centres ? b.map("subtract", across, mean(b, g, axes)) : across, scale);
      });
      cotangents.add(eps, () => times(b.reduceAll("sum", times(times(g, result), times(scale, scale))), -0.5));
    }
  }
};
