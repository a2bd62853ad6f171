// The shape rules of operations that slide a window: convolution, its transpose, and pooling.
import { add, type Dim, type DimLike, divide, multiply, of, type Shape, subtract } from "../dims/dim.ts";
import { compare } from "../dims/proposition.ts";
import { showDim } from "../dims/show.ts";
import { type Axes, isFixed, showAxes, sizeAt, withSize } from "./axes.ts";
import { accept, type Context, insist, type Outcome, refuse } from "./fault.ts";
import { byPadding } from "./remedies.ts";
import { axisSize, differ, divideEvenly, insistPositive, rule } from "./rules.ts";

export interface WindowOptions {
  readonly stride?: DimLike;
  readonly padding?: DimLike;
  readonly dilation?: DimLike;
}

const reach = (kernel: DimLike, dilation: DimLike): Dim => add(multiply(subtract(kernel, 1), dilation), 1);

/** How many places a window has along one axis. */
const windowCount = (size: DimLike, kernel: DimLike, stride: DimLike, padding: DimLike, dilation: DimLike): Dim =>
  add(divide(subtract(add(size, multiply(padding, 2)), reach(kernel, dilation)), stride), 1);

function checkOptions(context: Context, { stride = 1, padding = 0, dilation = 1 }: WindowOptions): void {
  insistPositive(context, stride, "the stride");
  insistPositive(context, dilation, "the dilation");
  insist(context, compare(padding, ">=", 0), () => ({ code: "E1314", message: "the padding must not be negative" }));
}

/** The result's size in each direction. */
function slide(context: Context, x: Axes, sizes: Shape, kernel: readonly DimLike[], options: WindowOptions): Dim[] {
  const { stride = 1, padding = 0, dilation = 1 } = options;
  const extents = sizes.map((size, axis) => [reach(kernel[axis], dilation), add(size, multiply(padding, 2))]);
  for (const [span, padded] of extents) {
    insist(context, compare(span, "<=", padded), () => ({
      code: "E1314",
      message: `a window of ${showDim(span)} must fit in the input ${showAxes(x)}`,
      label: `it slides along an axis of ${showDim(padded)}${of(padding).key === "0" ? "" : ", padding included"}`,
      notes: byPadding(
        of(padding),
        extents.map(([window, input]) => subtract(window, input)),
      ),
    }));
  }
  return sizes.map((size, axis) => windowCount(size, kernel[axis], stride, padding, dilation));
}

const cannotConvolve = (x: Axes, weight: Axes): string => `cannot convolve ${showAxes(x)} with ${showAxes(weight)}`;

function operandsOf(x: Axes, weight: Axes): [readonly Dim[], readonly Dim[]] {
  if (isFixed(x) && isFixed(weight) && weight.length >= 3 && x.length === weight.length) return [x, weight];
  const label = "both need the same rank: two leading axes, then one for each direction";
  return refuse({ code: "E1301", message: cannotConvolve(x, weight), label });
}

export const convolution = (
  context: Context,
  x: Axes,
  weight: Axes,
  options: WindowOptions & { readonly groups?: DimLike },
): Outcome<Axes> =>
  rule(context, () => {
    const { groups = 1 } = options;
    const [[batch, channels, ...sizes], [outputs, perGroup, ...kernel]] = operandsOf(x, weight);
    checkOptions(context, options);
    insistPositive(context, groups, "the number of groups");
    divideEvenly(context, channels, groups, () => "the groups must divide the input channels");
    divideEvenly(context, outputs, groups, () => "the groups must divide the output channels");
    const expected = multiply(perGroup, groups);
    insist(context, compare(channels, "==", expected), () => {
      const order = [0, x.length - 1, ...sizes.map((_, axis) => axis + 1)].join(", ");
      const isChannelsLast = context.facts.equal(sizeAt(x, -1), expected);
      return {
        code: "E1301",
        message: cannotConvolve(x, weight),
        label: `channels differ: ${differ(channels, expected)}`,
        notes: isChannelsLast ? [`help: channels come second; if these come last, use \`.permute([${order}])\``] : [],
      };
    });
    return [batch, outputs, ...slide(context, x, sizes, kernel, options)];
  });

export const convolutionTranspose = (context: Context, x: Axes, weight: Axes, options: WindowOptions): Outcome<Axes> =>
  rule(context, () => {
    const { stride = 1, padding = 0, dilation = 1 } = options;
    const [[batch, channels, ...sizes], [inputs, outputs, ...kernel]] = operandsOf(x, weight);
    checkOptions(context, options);
    insist(context, compare(channels, "==", inputs), () => ({
      code: "E1301",
      message: cannotConvolve(x, weight),
      label: `channels differ: ${differ(channels, inputs)}`,
      notes: context.facts.equal(channels, outputs)
        ? ["help: this weight has its input channels first, unlike that of `conv2d`"]
        : [],
    }));
    const spread = sizes.map((size, axis) => {
      const full = add(multiply(subtract(size, 1), stride), reach(kernel[axis], dilation));
      const result = subtract(full, multiply(padding, 2));
      insist(context, compare(result, ">=", 0), () => ({
        code: "E1314",
        message: cannotConvolve(x, weight),
        label: `the result's size ${showDim(result)} must not be negative`,
      }));
      return result;
    });
    return [batch, outputs, ...spread];
  });

/** Pools the last two axes. The stride is the kernel's size unless it is given. */
export const pool = (context: Context, x: Axes, given: WindowOptions & { readonly kernel: DimLike }): Outcome<Axes> =>
  rule(context, () => {
    const options = { ...given, stride: given.stride ?? given.kernel };
    insistPositive(context, options.kernel, "the size of the window");
    checkOptions(context, options);
    const sizes = [-2, -1].map((axis) => accept(axisSize(context, x, axis)));
    const [height, width] = slide(context, x, sizes, [options.kernel, options.kernel], options);
    return withSize(withSize(x, -2, height), -1, width);
  });
