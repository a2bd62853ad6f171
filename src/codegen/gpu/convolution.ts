// A convolution, or either of its gradients, as a product one of whose operands is read through index arithmetic. No
// unfolded copy of an image is ever made.
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { isUnit } from "../../ir/builder.ts";
import { type Convolution, type ConvolutionRole, convolutionRoles, type OpOf } from "../../ir/ops.ts";
import { convolutionShape, dtypeOf } from "../../ir/types.ts";
import { offsetOf } from "../kernel/axes.ts";
import type { Formula } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import { narrowReach } from "../loop/ir.ts";
import { type Contraction, kernelOf } from "./contractions.ts";
import { Domain } from "./domain.ts";
import { boundOf, clamp, divideUp } from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import { scheduleProduct } from "./products.ts";
import { magnitudeOf } from "./reach.ts";

/** How the three tensors meet along the height or the width. */
interface Meeting {
  /** The loops over pixels, and the one over taps. */
  readonly pixel: readonly Dim[];
  readonly tap: Dim;
  /** The position in each tensor, and the conditions without which its element counts as zero. */
  readonly at: Readonly<Record<ConvolutionRole, Dim>>;
  readonly onlyIf: Partial<Record<ConvolutionRole, readonly Formula[]>>;
}

type Walk = (domain: Domain, sizes: Convolution, axis: number) => Meeting;

/** Positions are compared as `i32`s. Of those that may not fit, only the sign of the difference is taken there. */
function isBelow(domain: Domain, a: Dim, b: Dim): Formula {
  const fit = [a, b].every((at) => boundOf(magnitudeOf(at, domain.extents)) <= narrowReach);
  const [left, right] = fit ? [a, b] : [clamp(dims.subtract(a, b), -1, 0), dims.zero];
  return domain.compare("less", domain.index(left), domain.index(right));
}

const isInside = (domain: Domain, at: Dim, size: Dim) => [isBelow(domain, dims.of(-1), at), isBelow(domain, at, size)];

const byOutputs: Walk = (domain, { input, kernel, output, stride, padding, dilation }, axis) => {
  const [pixel, tap] = domain.axes([output[axis], kernel[axis]]);
  const meets = (o: Dim, k: Dim) =>
    dims.subtract(dims.add(dims.multiply(o, stride[axis]), dims.multiply(k, dilation[axis])), padding[axis]);
  const [at, last] = [meets(pixel, tap), meets(dims.subtract(output[axis], 1), dims.subtract(kernel[axis], 1))];
  const staysInside = dims.equal(padding[axis], 0) && boundOf(dims.subtract(last, input[axis])) < 0;
  const onlyIf = { input: staysInside ? [] : isInside(domain, at, input[axis]) };
  return { pixel: [pixel], tap, at: { input: at, weight: tap, output: pixel }, onlyIf };
};

/** With a stride, most taps fall between two outputs and are wasted. */
const byInputs: Walk = (domain, { input, kernel, output, stride, padding, dilation }, axis) => {
  const [pixel, tap] = domain.axes([input[axis], kernel[axis]]);
  const spread = dims.subtract(dims.add(pixel, padding[axis]), dims.multiply(tap, dilation[axis]));
  const at = dims.divide(spread, stride[axis]);
  const isHit = isUnit(stride[axis]) ? [] : [isBelow(domain, dims.modulo(spread, stride[axis]), dims.one)];
  const onlyIf = { output: [...isInside(domain, at, output[axis]), ...isHit] };
  return { pixel: [pixel], tap, at: { input: pixel, weight: tap, output: at }, onlyIf };
};

/**
 * Inputs that are a stride apart meet the same taps, so each such phase is a product of its own, over those taps alone.
 * The stride must divide the input's size, and there may be no dilation.
 */
const byPhases: Walk = (domain, { input, kernel, output, stride, padding }, axis) => {
  const step = stride[axis];
  const [turn, phase, tap] = domain.axes([dims.divide(input[axis], step), step, divideUp(kernel[axis], step)]);
  const shifted = dims.add(phase, padding[axis]);
  const at = {
    input: dims.add(dims.multiply(turn, step), phase),
    weight: dims.add(dims.multiply(tap, step), dims.modulo(shifted, step)),
    output: dims.subtract(dims.add(turn, dims.divide(shifted, step)), tap),
  };
  const isTap = dims.equal(dims.modulo(kernel[axis], step), 0) ? [] : [isBelow(domain, at.weight, kernel[axis])];
  // Both factors of a tap that does not exist are zero, lest an infinity in the other make a NaN.
  const onlyIf = { weight: isTap, output: [...isInside(domain, at.output, output[axis]), ...isTap] };
  return { pixel: [turn, phase], tap, at, onlyIf };
};

function convolutionKernel(work: Contraction, { solveFor, sizes }: OpOf<"convolve">, walk: Walk | undefined): Kernel {
  const { batch, groups, inChannels, outChannels } = sizes;
  const domain = new Domain(dtypeOf(work.instruction.results[0]));
  const [image, group, inChannel, outChannel] = domain.axes([batch, groups, inChannels, outChannels]);
  const meetings = [0, 1].map((axis) => (walk ?? (solveFor === "input" ? byInputs : byOutputs))(domain, sizes, axis));
  const [pixel, taps] = [meetings.flatMap((each) => each.pixel), meetings.map(({ tap }) => tap)];
  const ofOutput = dims.add(dims.multiply(group, outChannels), outChannel);
  const leading = {
    input: [image, dims.add(dims.multiply(group, inChannels), inChannel)],
    weight: [ofOutput, inChannel],
    output: [image, ofOutput],
  };
  const indexOf = (role: ConvolutionRole) => [...leading[role], ...meetings.map(({ at }) => at[role])];
  const given = convolutionRoles.filter((role) => role !== solveFor);
  const elementOf = (role: ConvolutionRole): Formula => {
    const [shape, { source }] = [convolutionShape(sizes, role), work.views[given.indexOf(role)]];
    const offset = offsetOf(indexOf(role), shape);
    const conditions = meetings.flatMap(({ onlyIf }) => onlyIf[role] ?? []);
    if (conditions.length === 0) return domain.convert(domain.place(source, offset));
    // The load is made in any case, so it is kept inside the tensor.
    const element = domain.place(source, clamp(offset, 0, dims.subtract(dims.product(shape), 1)));
    const isThere = conditions.reduce((a, b) => domain.map("and", a, b));
    return domain.map("select", isThere, domain.convert(element), domain.literal(0));
  };
  // The right operand is the one with the result's last axis, so that the columns of a tile are neighbours there.
  const forms: Record<ConvolutionRole, { walks: Dim[]; steps: Dim[]; factors: ConvolutionRole[] }> = {
    input: { walks: [image, group, inChannel, ...pixel], steps: [outChannel, ...taps], factors: ["weight", "output"] },
    weight: { walks: [group, outChannel, inChannel, ...taps], steps: [image, ...pixel], factors: ["output", "input"] },
    output: { walks: [image, group, outChannel, ...pixel], steps: [inChannel, ...taps], factors: ["weight", "input"] },
  };
  const { walks, steps, factors } = forms[solveFor];
  const value = walk
    ? domain.reduce("sum", steps, domain.map("multiply", ...factors.map(elementOf)))
    : domain.literal(0);
  return kernelOf(domain, work, { walks, index: indexOf(solveFor), columnAxes: 2, value });
}

export function scheduleConvolution(launcher: Launcher, work: Contraction, op: OpOf<"convolve">): void {
  const { input, output, stride, dilation } = op.sizes;
  const by = (walk: Walk | undefined) => () => {
    const kernel = convolutionKernel(work, op, walk);
    launcher.covering(kernel, () => scheduleProduct(launcher, kernel));
  };
  const hasPhases = dilation.every(isUnit) && !stride.every(isUnit);
  const leftOver = hasPhases ? dims.add(...input.map((size, axis) => dims.modulo(size, stride[axis]))) : 1;
  const forInput = () => launcher.ifLess(leftOver, 1, by(byPhases), by(byInputs));
  const [read, product] = op.solveFor === "input" ? [output, forInput] : [input, by(byOutputs)];
  // An image of no pixels may still be padded. There is then nothing to read, and the result is zero.
  launcher.ifLess(0, dims.product(read), product, by(undefined));
}
