// Moves work that is the same on every turn of a loop to just before the loop.
import type { DimName } from "../../dims/dim.ts";
import { Builder } from "../../ir/builder.ts";
import type { Block, Instruction, Op, Value } from "../../ir/ops.ts";
import { blocksOf, hasEffects, mapBlocks, usesOf } from "../../ir/traverse.ts";
import { type Facts, type Loop, loopOf } from "../facts.ts";
import { shield } from "../shield.ts";

/** The instruction, with no derivative passing to its operands unless the loop runs. */
function shielded(instruction: Instruction, { from, to }: Loop): readonly Instruction[] {
  const b = new Builder(instruction.span);
  const { instructions, results: operands } = b.block([], () => {
    const runs = b.map("less", b.size(from), b.size(to));
    return instruction.operands.map((x) => shield(b, runs, x));
  });
  return [...instructions, { ...instruction, operands }];
}

/**
 * Moves the invariant instructions of a loop's body to `before`. One that may do harm moves only if it is sure to be
 * reached: the loop runs, and no effect or assertion comes first.
 */
function split(op: Op, body: Block, facts: Facts, before: Instruction[]): Block {
  const loop = loopOf(op);
  const varying = new Set<Value | DimName>([...body.parameters, ...(loop ? [loop.index] : [])]);
  const staying: Instruction[] = [];
  const runs = loop !== undefined && facts.runsAtLeastOnce(loop);
  let isReached = runs;
  for (const instruction of body.instructions) {
    const { values, sizes } = usesOf(instruction);
    const isPure = !hasEffects(instruction);
    // Each turn wants its own `undefined`, to update in place.
    const isInvariant =
      isPure && instruction.op.kind !== "undefined" && ![...values, ...sizes].some((used) => varying.has(used));
    isReached &&= isPure;
    if (isInvariant && (isReached || facts.isTotal(instruction))) {
      before.push(...(loop && !runs && facts.mayBeSteep(instruction) ? shielded(instruction, loop) : [instruction]));
      facts.learn(instruction.results);
      continue;
    }
    staying.push(instruction);
    for (const result of instruction.results) varying.add(result);
    if (instruction.op.kind === "bindSize") varying.add(instruction.op.name);
  }
  return { ...body, instructions: staying };
}

export function hoistInvariants(block: Block, facts: Facts): Block {
  const instructions: Instruction[] = [];
  facts.learn(block.parameters);
  for (const instruction of block.instructions) {
    const { op } = instruction;
    const repeats = op.kind === "while" || loopOf(op) !== undefined;
    const hoisted = mapBlocks(op, (inner) => {
      const body = hoistInvariants(inner, facts.inside(op));
      return repeats ? split(op, body, facts, instructions) : body;
    });
    instructions.push(blocksOf(op).length > 0 ? { ...instruction, op: hoisted } : instruction);
    if (op.kind !== "undefined") facts.learn(instruction.results);
  }
  return { ...block, instructions };
}
