// From the tensor IR to the loop IR: fusion, the buffer plan, then schedules.
import { Builder } from "../ir/builder.ts";
import type { IrFunction, Program } from "../ir/ops.ts";
import { lowerProgram } from "./host/lower.ts";
import { Graph } from "./kernel/graph.ts";
import type { LoopModule } from "./loop/ir.ts";
import { type Plan, planBuffers } from "./plan/buffers.ts";
import { fuse } from "./plan/fusion.ts";
import { legalize } from "./plan/legalize.ts";
import { verifyPlan } from "./plan/verify.ts";
import type { Target } from "./target.ts";

/** The host IR of a function that has been through `transform`. It holds for any target. */
export function planFunction({ body, span }: IrFunction): Plan {
  const block = legalize(new Builder(span), body);
  const plan = planBuffers(fuse(new Graph(block), block));
  verifyPlan(plan);
  return plan;
}

export const generate = (program: Program, target: Target): LoopModule => lowerProgram(program, planFunction, target);
