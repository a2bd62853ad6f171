// Finds the active values: those that depend on a primal, and on which a seeded result depends, both differentiably.
import type { LeafType } from "../../abi/layout.ts";
import { DiagnosticError } from "../../base/diagnostic.ts";
import { isFloat } from "../../base/dtype.ts";
import type { Span } from "../../base/source.ts";
import type { Block, Instruction, Op, Value } from "../../ir/ops.ts";
import { instructionsIn } from "../../ir/traverse.ts";
import { Graph, type Link, linksOf } from "../flow.ts";
import { partials } from "./elements.ts";

export function notDifferentiable(span: Span, what: string, help: string): DiagnosticError {
  const message = `cannot differentiate ${what}`;
  return new DiagnosticError({ code: "E1501", severity: "error", message, span, notes: [`help: ${help}`] });
}

function hasDerivative(type: LeafType): boolean {
  if (type.kind === "sequence") return hasDerivative(type.element);
  return type.kind === "tensor" ? isFloat(type.dtype) : type.kind === "box";
}

const isCollective = (op: Op): boolean => op.kind === "effect" && op.effect.action.kind === "collective";

function directLinks({ op, operands, results }: Instruction): Link[] {
  if (isCollective(op)) return results.map((result, k) => [result, [operands[k]]]);
  if (op.kind === "stopGradient" || op.kind === "effect") return [];
  const sources = op.kind === "map" ? operands.filter((_, k) => partials[op.function][k]) : operands;
  return results.map((result) => [result, sources]);
}

/** Throws E1501 for an effect that takes a value which depends on a primal. */
export function activeValues(body: Block, seeded: readonly Value[]): ReadonlySet<Value> {
  const [forwards, backwards] = [new Graph<Value>(), new Graph<Value>()];
  const instructions = [...instructionsIn(body)];
  for (const [target, sources] of instructions.flatMap((each) => linksOf(each) ?? directLinks(each))) {
    if (!hasDerivative(target.type)) continue;
    for (const source of sources) {
      forwards.add(source, target);
      backwards.add(target, source);
    }
  }
  const varied = forwards.reach(body.parameters.filter(({ type }) => hasDerivative(type)));
  for (const { op, operands, span } of instructions) {
    if (op.kind !== "effect" || op.effect.action.kind === "fail" || isCollective(op)) continue;
    if (!operands.some((x) => varied.has(x))) continue;
    const help = "return the value as an extra result of `value_and_grad`, or wrap it in `stop_gradient`";
    throw notDifferentiable(span, "through an effect", help);
  }
  return new Set([...backwards.reach(seeded)].filter((value) => varied.has(value)));
}
