// Picks the schedule for each of a convolution's three tensors.
import * as e from "../loop/expression.ts";
import type { Site } from "../site.ts";
import { correlate, forInput, forOutput } from "./correlate.ts";
import type { ConvolutionProblem } from "./problem.ts";
import { all, Tiling } from "./tiling.ts";
import { weightGradient } from "./weight-gradient.ts";

export function convolve(site: Site, problem: ConvolutionProblem): void {
  const { code } = site;
  const { solveFor, batch, groups, inChannels, outChannels } = problem;
  const tiling = new Tiling(code, problem.element);
  const shapes = {
    input: [batch, groups, inChannels, ...problem.input],
    weight: [groups, outChannels, inChannels, ...problem.kernel],
    output: [batch, groups, outChannels, ...problem.output],
  };
  code.if(all(...shapes[solveFor].map((size) => e.greater(size, 0))), () => {
    if (solveFor === "weight") weightGradient(site, tiling, problem);
    else correlate(site, tiling, problem, (solveFor === "input" ? forInput : forOutput)(code, problem));
  });
}
