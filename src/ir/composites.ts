// Builds the composites, each with the decomposition that is its meaning. Operands are `f32` or `f64`.
import { product } from "../dims/dim.ts";
import type { Builder } from "./builder.ts";
import type { Value } from "./ops.ts";
import { dtypeOf, shapeOf } from "./types.ts";

export const lastAxis = (x: Value): number[] => [shapeOf(x).length - 1];

/** The axes stay, with size 1. */
export function mean(b: Builder, x: Value, axes: readonly number[]): Value {
  const count = b.size(product(axes.map((axis) => shapeOf(x)[axis])));
  return b.map("divide", b.reduce("sum", x, axes), b.convert(count, dtypeOf(x)));
}

/** Shifts by the row's maximum, since `exp` overflows `f32` above 88. The shift cancels, so it has no derivative. */
const shifted = (b: Builder, x: Value, axes: readonly number[]): Value =>
  b.map("subtract", x, b.stopGradient(b.reduce("max", x, axes)));

export function softmax(b: Builder, x: Value, axes = lastAxis(x)): Value {
  return b.composite({ name: "softmax", axes }, [x], ([scores]) => {
    const weights = b.map("exp", shifted(b, scores, axes));
    return [b.map("multiply", weights, b.map("divide", 1, b.reduce("sum", weights, axes)))];
  })[0];
}

export function logSoftmax(b: Builder, x: Value, axes = lastAxis(x)): Value {
  return b.composite({ name: "logSoftmax", axes }, [x], ([scores]) => {
    const lowered = shifted(b, scores, axes);
    return [b.map("subtract", lowered, b.map("log", b.reduce("sum", b.map("exp", lowered), axes)))];
  })[0];
}

/** The two factors of `normalize`: `x` less its mean if it `centres`, and the reciprocal of its deviation. */
export function normalizeFactors(
  b: Builder,
  [x, eps]: readonly Value[],
  axes: readonly number[],
  centres: boolean,
): { centred: Value; scale: Value } {
  const centred = centres ? b.map("subtract", x, mean(b, x, axes)) : x;
  const variance = mean(b, b.map("multiply", centred, centred), axes);
  return { centred, scale: b.map("rsqrt", b.map("add", variance, eps)) };
}

export function normalize(b: Builder, x: Value, eps: Value, axes: readonly number[], centres: boolean): Value {
  return b.composite({ name: "normalize", axes, centres }, [x, b.convert(eps, dtypeOf(x))], (operands) => {
    const { centred, scale } = normalizeFactors(b, operands, axes, centres);
    return [b.map("multiply", centred, scale)];
  })[0];
}
