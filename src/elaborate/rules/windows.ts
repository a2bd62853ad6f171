// Rules for convolution and pooling.
import { computeTypeOf, integerRanges } from "../../base/dtype.ts";
import { type Dim, divide, one, type Shape, zero } from "../../dims/dim.ts";
import { mean } from "../../ir/composites.ts";
import type { Convolution, Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import type { Emitter } from "../emitter.ts";
import { lying, padded } from "./movement.ts";
import type { Rule, Use } from "./use.ts";

type Pair = readonly [Dim, Dim];

/** The height and the width of `[B, C, H, W]`. A signal `[B, C, W]` is an image of one row. */
const planeOf = (shape: Shape): Pair => (shape.length === 3 ? [one, shape[2]] : [shape[2], shape[3]]);

function withBias(use: Use, b: Emitter, y: Value): Value {
  const bias = use.optionalTensor("bias");
  return bias ? b.map("add", y, lying(b, bias, shapeOf(y), 1)) : y;
}

export const convolution: Rule = (use, b) => {
  const [x, weight] = [use.tensor("x"), use.tensor("weight")];
  const setting = (name: string, neutral: Dim): Pair => {
    const size = use.size(name);
    return [shapeOf(x).length === 3 ? neutral : size, size];
  };
  const groups = use.size("groups");
  const sizes: Convolution = {
    batch: shapeOf(x)[0],
    groups,
    inChannels: shapeOf(weight)[1],
    outChannels: divide(shapeOf(weight)[0], groups),
    input: planeOf(shapeOf(x)),
    kernel: planeOf(shapeOf(weight)),
    output: planeOf(use.shape),
    stride: setting("stride", one),
    padding: setting("padding", zero),
    dilation: setting("dilation", one),
  };
  const asImage = (t: Value): Value => b.reshape(t, [...shapeOf(t).slice(0, 2), ...planeOf(shapeOf(t))]);
  return withBias(use, b, b.reshape(b.convolve("output", sizes, asImage(x), asImage(weight)), use.shape));
};

/** Solves for the input of the convolution whose output is `x`. */
export const transposedConvolution: Rule = (use, b) => {
  const [x, weight] = [use.tensor("x"), use.tensor("weight")];
  const [stride, padding] = [use.size("stride"), use.size("padding")];
  const sizes: Convolution = {
    batch: shapeOf(x)[0],
    groups: one,
    inChannels: shapeOf(weight)[1],
    outChannels: shapeOf(weight)[0],
    input: planeOf(use.shape),
    kernel: planeOf(shapeOf(weight)),
    output: planeOf(shapeOf(x)),
    stride: [stride, stride],
    padding: [padding, padding],
    dilation: [one, one],
  };
  return withBias(use, b, b.convolve("input", sizes, weight, x));
};

/** The windows over the last two axes, with their taps on two new last axes. */
function windowsOf(use: Use, b: Emitter, x: Value, fill: Value): { windows: Value; taps: number[] } {
  const rank = shapeOf(x).length;
  const [k, stride, padding] = [use.size("k"), use.size("stride"), use.size("padding")];
  const framed = padded(b, x, fill, (axis) => (axis >= rank - 2 ? [padding, padding] : [zero, zero]));
  const windows = [rank - 2, rank - 1].reduce((y, axis) => b.window(y, axis, use.shape[axis], k, stride), framed);
  return { windows, taps: [rank, rank + 1] };
}

export const maxPool: Rule = (use, b) => {
  const x = use.tensor("x");
  const dtype = computeTypeOf(dtypeOf(x));
  const least = dtype === "f32" || dtype === "f64" ? Number.NEGATIVE_INFINITY : integerRanges[dtype][0];
  const { windows, taps } = windowsOf(use, b, x, b.scalar(dtype, least));
  return b.reshape(b.reduce("max", windows, taps, "first"), use.shape);
};

/** The padding counts towards the mean. */
export const averagePool: Rule = (use, b) => {
  const dtype = computeTypeOf(use.dtype);
  const { windows, taps } = windowsOf(use, b, b.convert(use.tensor("x"), dtype), b.scalar(dtype, 0));
  return b.reshape(mean(b, windows, taps), use.shape);
};
