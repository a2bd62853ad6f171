// Picks the schedule for each of a convolution's three tensors.
import type { Code } from "../loop/code.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Site } from "../site.ts";
import type { Target } from "../target.ts";
import { correlate, forInput, forOutput } from "./correlate.ts";
import { multiplyMatrices } from "./matmul.ts";
import type { ConvolutionProblem, MatrixProduct } from "./problem.ts";
import { all, product, Tiling } from "./tiling.ts";
import { weightGradient } from "./weight-gradient.ts";

/** Whether each position of the output is known to read its own position of the input, and no other. */
const isPointwise = ({ kernel, stride, padding }: ConvolutionProblem): boolean =>
  [...kernel, ...stride].every((size) => e.known(size) === 1) && padding.every((size) => e.known(size) === 0);

/** The output or the input of a pointwise convolution: each group's weight, or its transpose, times each image. */
function asMatrixProduct(code: Code<Target>, problem: ConvolutionProblem): MatrixProduct {
  const { element, solveFor, tensors, batch, groups, inChannels, outChannels } = problem;
  const isForward = solveFor === "output";
  const [rows, depth] = isForward ? [outChannels, inChannels] : [inChannels, outChannels];
  const columns = code.let(product(...problem.input), "positions");
  const strides = (...list: readonly Operand[]) => list.map((stride) => code.let(stride, "stride"));
  const weightStrides = strides(0, product(rows, depth), ...(isForward ? [inChannels, 1] : [1, inChannels]));
  const imageStrides = strides(product(groups, depth, columns), product(depth, columns), columns, 1);
  const source = new Tiling(code, element);
  const left = { source, pointer: tensors.weight, strides: weightStrides };
  const right = { source, pointer: isForward ? tensors.input : tensors.output, strides: imageStrides };
  return {
    element,
    batch: [batch, groups],
    rows,
    depth,
    columns,
    left,
    right,
    result: tensors[solveFor],
    epilogue: problem.epilogue,
  };
}

export function convolve(site: Site, problem: ConvolutionProblem): void {
  const { code } = site;
  const { solveFor, batch, groups, inChannels, outChannels } = problem;
  const tiling = new Tiling(code, problem.element);
  const shapes = {
    input: [batch, groups, inChannels, ...problem.input],
    weight: [groups, outChannels, inChannels, ...problem.kernel],
    output: [batch, groups, outChannels, ...problem.output],
  };
  if (solveFor !== "weight" && isPointwise(problem)) {
    multiplyMatrices(site, asMatrixProduct(code, problem));
    return;
  }
  code.if(all(...shapes[solveFor].map((size) => e.greater(size, 0))), () => {
    if (solveFor === "weight") weightGradient(site, tiling, problem);
    else correlate(site, tiling, problem, (solveFor === "input" ? forInput : forOutput)(code, problem));
  });
}
