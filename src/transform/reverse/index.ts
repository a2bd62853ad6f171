// Reverse mode: splits a block into a forward pass, and a backward pass that is linear in the results' cotangents.
import type { Collective } from "../../abi/effect.ts";
import { holdsBox, type Layout, type LeafType } from "../../abi/layout.ts";
import { InternalError, invariant, present } from "../../base/invariant.ts";
import type { Builder } from "../../ir/builder.ts";
import { Cloner } from "../../ir/clone.ts";
import type { Block, Instruction, OpOf, Value } from "../../ir/ops.ts";
import { typesOf } from "../../ir/types.ts";
import { activeValues, notDifferentiable } from "./activity.ts";
import { reverseFor, reverseIf } from "./control.ts";
import { Accumulators, cotangentType, elementAt, zeroCotangent } from "./cotangents.ts";
import { pullbacks, type SingleKind } from "./pullbacks.ts";
import { volatileValues } from "./residuals.ts";
import type { Pass, Pullback, Step } from "./step.ts";

function pullBack<K extends SingleKind>(kind: K, op: OpOf<K>, step: Step): void {
  const rule = present<Pullback<K>>(pullbacks[kind], `derivative of ${kind}`);
  rule(op, step.cotangents.orZero(step.result), step);
}

function reverseInstruction(step: Step): void {
  const { op, span } = step.instruction;
  switch (op.kind) {
    case "if":
      reverseIf(op, step);
      break;
    case "for":
      reverseFor(op, step);
      break;
    case "effect":
      reverseCollective(op, step);
      break;
    case "while":
      throw notDifferentiable(span, "through a `while` or a `break`", "use a counted loop with an `if` inside");
    case "call":
      throw notDifferentiable(span, "through a recursive call", "write the recursion as a counted loop");
    case "tabulate":
    case "vjp":
    case "jvp":
      throw new InternalError(`a ${op.kind} must be expanded before the derivative around it`);
    default:
      pullBack(op.kind, op, step);
  }
}

function reverseBlock(pass: Pass, block: Block, cotangents: Accumulators): Block {
  const { b } = pass;
  const outerSpan = b.span;
  const rewritten = block.instructions.toReversed().map((instruction) => {
    const { operands, results } = instruction;
    const before: Instruction[] = [];
    let replacement = instruction;
    b.span = instruction.span;
    if (!results.some((result) => cotangents.of(result))) return [instruction];
    const inForwardPass = (build: () => Value): Value => {
      const added = b.block([], () => [build()]);
      before.push(...added.instructions);
      return added.results[0];
    };
    const replace = (other: Instruction): void => {
      replacement = other;
    };
    reverseInstruction({ ...pass, instruction, operands, result: results[0], cotangents, inForwardPass, replace });
    return [...before, replacement];
  });
  b.span = outerSpan;
  return { ...block, instructions: rewritten.reverse().flat() };
}

/** A cotangent from outside has its primal's type. This gives it the form that `cotangents.ts` describes. */
function asCotangent(b: Builder, given: Value): Value {
  const { type } = given;
  if (!holdsBox(type)) return given;
  if (type.kind !== "sequence") return b.sequence(type, [given]);
  return b.overPositions(given, zeroCotangent(b, type), (all, k) => b.push(all, asCotangent(b, b.get(given, k))));
}

/** The other way: a gradient has its primal's type, and its primal's length. */
function asGradient(b: Builder, primal: Value, cotangent: Value): Value {
  const { type } = primal;
  if (holdsBox(type)) {
    const help = "bind the value with `let` outside, so that its sizes have names";
    throw notDifferentiable(b.span, "with respect to a value that decides its own sizes", help);
  }
  if (type.kind !== "sequence") return cotangent;
  return b.overPositions(primal, b.sequence(cotangentType(type.element), []), (all, k) =>
    b.push(all, asGradient(b, b.get(primal, k), elementAt(b, type.element, cotangent, k))),
  );
}

const transposes: Readonly<Record<Collective, Collective>> = {
  sum: "sum",
  mean: "mean",
  fromFirst: "toFirst",
  toFirst: "fromFirst",
  barrier: "barrier",
};

function layoutOfLeaf(type: LeafType): Layout {
  invariant(type.kind !== "box", "a box has no layout");
  return type.kind === "sequence" ? { kind: "array", element: layoutOfLeaf(type.element) } : type;
}

/** Each process gets the derivative of the sum of all their results, so the backward pass is a collective too. */
function reverseCollective({ effect }: OpOf<"effect">, { b, instruction, operands, cotangents }: Step): void {
  const { action } = effect;
  invariant(action.kind === "collective", "no other effect has a derivative");
  const seeded = instruction.results.flatMap((result, k) => {
    const cotangent = cotangents.of(result);
    return cotangent && cotangents.isActive(operands[k]) ? [{ k, seed: asGradient(b, result, cotangent) }] : [];
  });
  const seeds = seeded.map(({ seed }) => seed);
  const layout: Layout = { kind: "tuple", items: typesOf(seeds).map(layoutOfLeaf) };
  const transposed = { ...action, collective: transposes[action.collective] };
  const parts = b.effect({ ...effect, action: transposed, operands: [layout], result: layout }, seeds);
  for (const [position, { k }] of seeded.entries()) cotangents.add(operands[k], () => parts[position]);
}

export interface Linearized {
  /** Does what the body does. */
  readonly forward: Block;
  /** Maps the cotangents of the first results to the gradients. It captures what `forward` defines. */
  readonly backward: Block;
}

/** `body` holds no `tabulate`, `vjp` or `jvp`. */
export function linearize(b: Builder, body: Block, seedCount: number): Linearized {
  const seeded = body.results.slice(0, seedCount);
  const active = activeValues(body, seeded);
  const reverse: Pass["reverse"] = (block, cotangents) => reverseBlock(pass, block, cotangents);
  const throughMeaning: Pass["throughMeaning"] = (meaning, operands, g) =>
    expandVjp(b, meaning, [...operands, g]).slice(1);
  const pass: Pass = { b, active, volatile: volatileValues(body), reverse, throughMeaning };
  let forward = body;
  const backward = b.block(typesOf(seeded), (seeds) => {
    const cotangents = new Accumulators(b, (value) => active.has(value));
    for (const [k, seed] of seeds.entries()) cotangents.add(seeded[k], () => asCotangent(b, seed));
    forward = reverse(body, cotangents);
    return body.parameters.map((primal) => asGradient(b, primal, cotangents.orZero(primal)));
  });
  return { forward, backward };
}

/** `operands` are the primals, then the cotangents. Gives the body's results, then the gradients. */
export function expandVjp(b: Builder, body: Block, operands: readonly Value[]): Value[] {
  const [primals, seeds] = [operands.slice(0, body.parameters.length), operands.slice(body.parameters.length)];
  const { forward, backward } = linearize(b, body, seeds.length);
  const cloner = new Cloner(b);
  return [...cloner.inline(forward, primals), ...cloner.inline(backward, seeds)];
}
