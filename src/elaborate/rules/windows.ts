// Rules for convolution and pooling.
import { computeTypeOf, integerRanges, isFloat } from "../../base/dtype.ts";
import { add, type Dim, divide, multiply, one, type Shape, subtract, zero } from "../../dims/dim.ts";
import { range } from "../../ir/builder.ts";
import { mean } from "../../ir/composites.ts";
import type { Convolution, Range, Value } from "../../ir/ops.ts";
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

/** The microkernels multiply floats, so integers are windows, products and a sum. `framed` has its padding already. */
function correlateIntegers(b: Emitter, sizes: Convolution, framed: Value, weight: Value): Value {
  const { batch, groups, inChannels, outChannels, kernel, output, stride, dilation } = sizes;
  const grouped = b.reshape(framed, [batch, groups, one, inChannels, ...planeOf(shapeOf(framed))]);
  const windows = [0, 1].reduce((y, k) => b.window(y, 4 + k, output[k], kernel[k], stride[k], dilation[k]), grouped);
  const taps = b.reshape(weight, [one, groups, outChannels, inChannels, one, one, ...kernel]);
  const sums = b.reduce("sum", b.map("multiply", windows, taps), [3, 6, 7]);
  return b.reshape(sums, [batch, multiply(groups, outChannels), ...output]);
}

function solveForOutput(b: Emitter, sizes: Convolution, x: Value, weight: Value): Value {
  if (isFloat(dtypeOf(x))) return b.convolve("output", sizes, x, weight);
  const margins = (axis: number): Pair =>
    axis < 2 ? [zero, zero] : [sizes.padding[axis - 2], sizes.padding[axis - 2]];
  return correlateIntegers(b, sizes, padded(b, x, b.full(dtypeOf(x), [], 0), margins), weight);
}

function solveForInput(b: Emitter, sizes: Convolution, weight: Value, y: Value): Value {
  if (isFloat(dtypeOf(y))) return b.convolve("input", sizes, weight, y);
  // The elements are set `stride` apart in a frame of zeros, and meet the kernel turned round.
  const { batch, inChannels, outChannels, input, kernel, output, stride, padding } = sizes;
  const planes = (along: (k: number) => Range, x: Value): Range[] => [
    ...shapeOf(x)
      .slice(0, 2)
      .map((size) => range(0, size)),
    ...[0, 1].map(along),
  ];
  const reach = kernel.map((size) => subtract(size, 1));
  const frame = b.full(
    dtypeOf(y),
    [batch, outChannels, ...input.map((size, k) => add(size, reach[k], padding[k], padding[k]))],
    0,
  );
  const spread = b.update(
    frame,
    planes((k) => range(reach[k], output[k], stride[k]), y),
    y,
  );
  const cropped = b.slice(
    spread,
    planes((k) => range(padding[k], add(input[k], reach[k])), y),
  );
  const turned = b.transpose(
    b.slice(
      weight,
      planes((k) => range(reach[k], kernel[k], -1), weight),
    ),
    0,
    1,
  );
  const reversed: Convolution = {
    ...sizes,
    inChannels: outChannels,
    outChannels: inChannels,
    output: input,
    stride: [one, one],
  };
  return correlateIntegers(b, reversed, cropped, turned);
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
  return withBias(use, b, b.reshape(solveForOutput(b, sizes, asImage(x), asImage(weight)), use.shape));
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
  return withBias(use, b, solveForInput(b, sizes, weight, x));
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
