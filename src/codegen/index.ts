// From the tensor IR to the loop IR: fusion, the buffer plan, then schedules.
import { DiagnosticError } from "../base/diagnostic.ts";
import { elementCount } from "../base/dtype.ts";
import type { Span } from "../base/source.ts";
import { asConstant, DimOverflow } from "../dims/dim.ts";
import { Builder } from "../ir/builder.ts";
import type { IrFunction, Program } from "../ir/ops.ts";
import { instructionsIn } from "../ir/traverse.ts";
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
  const block = legalize(new Builder(span), new Graph(body), body);
  const plan = planBuffers(fuse(new Graph(block), block));
  verifyPlan(plan);
  return plan;
}

/** The place of the tensor whose fixed sizes multiply to the most. */
function largestTensor({ entry }: Program): Span {
  let largest = { span: entry.span, count: 0 };
  for (const { results, span } of instructionsIn(entry.body)) {
    for (const { type } of results) {
      const count = type.kind === "tensor" ? elementCount(type.shape.map((size) => asConstant(size) ?? 1)) : 0;
      if (count > largest.count) largest = { span, count };
    }
  }
  return largest.span;
}

/** Reports a size that passes 2^53 while code is written for a program. */
export function refusingOverflow<T>(program: Program, write: () => T): T {
  try {
    return write();
  } catch (fault) {
    if (!(fault instanceof DimOverflow)) throw fault;
    const message = "this tensor is too large to compute";
    throw new DiagnosticError({
      code: "E1002",
      severity: "error",
      message,
      span: largestTensor(program),
      notes: [`note: ${fault.message}`],
    });
  }
}

export const generate = (program: Program, target: Target): LoopModule =>
  refusingOverflow(program, () => lowerProgram(program, planFunction, target));
