// Finds what differs from one position of a `tabulate` to the next.
import type { DimName } from "../../dims/dim.ts";
import type { Instruction, OpOf, Value } from "../../ir/ops.ts";
import { instructionsIn, sizesInOp, usesOf } from "../../ir/traverse.ts";
import { Graph, linksOf } from "../flow.ts";

export type Varying = ReadonlySet<Value | DimName>;

/** Some instruction of the body has no whole-tensor form. */
export class Unbatchable extends Error {}

export function findVarying({ index, body }: Pick<OpOf<"tabulate">, "index" | "body">): Varying {
  const flow = new Graph<Value | DimName>();
  for (const instruction of instructionsIn(body)) {
    const { op, operands, results } = instruction;
    const links = linksOf(instruction);
    for (const [target, sources] of links ?? []) for (const source of sources) flow.add(source, target);
    if (op.kind === "composite")
      for (const [k, operand] of operands.entries()) flow.add(operand, op.body.parameters[k]);
    // Batched sequences have one length, and a loop's results vary only through what it carries.
    if (op.kind === "length" || (links && op.kind !== "if")) continue;
    for (const source of [...operands, ...sizesInOp(op)]) {
      for (const target of op.kind === "bindSize" ? [op.name] : results) flow.add(source, target);
    }
  }
  return flow.reach([index]);
}

export function usesVarying(instruction: Instruction, varying: Varying): boolean {
  const { values, sizes } = usesOf(instruction);
  return [...values, ...sizes].some((used) => varying.has(used));
}
