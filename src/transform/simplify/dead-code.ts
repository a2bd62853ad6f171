// Removes what no result and no effect needs, down to single results of branches and values carried by loops.
import type { DimName } from "../../dims/dim.ts";
import type { Block, Instruction, Value } from "../../ir/ops.ts";
import { blocksOf, hasEffects, mapBlocks, sizesInOp, sizesInType } from "../../ir/traverse.ts";
import { Graph, linksOf } from "../flow.ts";

type Node = Value | Instruction | DimName;

/** What an instruction needs in order to run at all, whichever of its results are wanted. */
function neededToRun(instruction: Instruction): readonly Value[] {
  const { op, operands, results } = instruction;
  if (op.kind === "for" || op.kind === "tabulate") return [];
  if (op.kind === "while") return [operands[0], op.body.results[0]];
  if (op.kind === "if") return operands;
  return [...operands, ...results, ...blocksOf(op).flatMap((block) => block.results)];
}

/** A loop that goes on for the very reason that it began has no way out. What follows it was checked as unreachable. */
const isEndless = ({ op, operands }: Instruction): boolean => op.kind === "while" && op.body.results[0] === operands[0];

function addNeeds(block: Block, owner: Instruction | undefined, needs: Graph<Node>, roots: Node[]): void {
  const define = (value: Value, definer: Instruction | undefined): void => {
    if (definer) needs.add(value, definer);
    for (const name of sizesInType(value.type)) needs.add(value, name);
  };
  for (const parameter of block.parameters) define(parameter, owner);
  for (const instruction of block.instructions) {
    const { op, results } = instruction;
    const blocks = blocksOf(op);
    if (owner) needs.add(instruction, owner);
    if (op.kind === "bindSize") needs.add(op.name, instruction);
    if (blocks.length === 0 ? hasEffects(instruction) : isEndless(instruction)) roots.push(instruction);
    for (const need of [...sizesInOp(op), ...neededToRun(instruction)]) needs.add(instruction, need);
    for (const result of results) define(result, instruction);
    for (const [target, sources] of linksOf(instruction) ?? []) for (const source of sources) needs.add(target, source);
    for (const inner of blocks) addNeeds(inner, instruction, needs, roots);
  }
}

function narrow(instruction: Instruction, live: ReadonlySet<Node>): Instruction {
  const { op, operands, results } = instruction;
  if (blocksOf(op).length === 0) return instruction;
  if (!linksOf(instruction)) return { ...instruction, op: mapBlocks(op, (block) => sweep(block, live)) };
  const deciding = op.kind === "for" || op.kind === "while" ? op.body.parameters : results;
  // A list that is longer than `deciding` starts with a condition, which stays.
  const kept = (values: readonly Value[]): Value[] => {
    const skipped = values.length - deciding.length;
    return values.filter((_, k) => k < skipped || live.has(deciding[k - skipped]));
  };
  const narrowBlock = (block: Block): Block => ({
    parameters: block.parameters.filter((parameter) => live.has(parameter)),
    instructions: sweep(block, live).instructions,
    results: kept(block.results),
  });
  const carries = op.kind === "for" || op.kind === "while";
  return {
    ...instruction,
    op: mapBlocks(op, narrowBlock),
    operands: carries ? kept(operands) : operands,
    results: kept(results),
  };
}

function sweep(block: Block, live: ReadonlySet<Node>): Block {
  const instructions = block.instructions.filter((instruction) => live.has(instruction));
  return { ...block, instructions: instructions.map((instruction) => narrow(instruction, live)) };
}

/** No two bindings in the block may share a size's name, which holds for whatever a `Cloner` has made. */
export function removeDeadCode(block: Block): Block {
  const [needs, roots] = [new Graph<Node>(), [...block.results]];
  addNeeds(block, undefined, needs, roots);
  return sweep(block, needs.reach(roots));
}
