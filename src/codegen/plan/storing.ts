// Decides which of a block's values are stored. All others are computed inside the kernels that use them.
import { isStoredOnly } from "../../base/dtype.ts";
import * as dims from "../../dims/dim.ts";
import { type Block, type Instruction, type OpOf, readsViews, type Value } from "../../ir/ops.ts";
import { blocksOf, capturesOf, usesOf } from "../../ir/traverse.ts";
import { dtypeOf, isScalar, shapeOf } from "../../ir/types.ts";
import { describeValues, describeView, describeWrite } from "../kernel/describe.ts";
import { functionCost } from "../kernel/formula.ts";
import { type Graph, isFusible, isView } from "../kernel/graph.ts";
import { overlaps } from "../kernel/kernel.ts";

/** How many cheap operations in a row are computed again for each kernel that uses them, rather than stored. */
const mostRecomputed = 6;

/** A longer chain is cut, which bounds the size of a kernel and the depth of the recursion that describes it. */
const longestChain = 200;

export const isWrite = (instruction: Instruction): instruction is Instruction<OpOf<"update" | "scatter">> =>
  instruction.op.kind === "update" || instruction.op.kind === "scatter";

/** What a value is made from by views and by widening from half width, which costs less than reading a wide copy. */
function beforeWidening(graph: Graph, value: Value): Value {
  const base = graph.baseOf(value);
  const { op, operands = [] } = graph.fusedDefinitionOf(base) ?? {};
  return op?.kind === "convert" && dtypeOf(base) === "f32" && isStoredOnly(dtypeOf(operands[0])) ? operands[0] : base;
}

/** Stores what a block's unfused instructions, inner blocks and results need. Views of it stay index arithmetic. */
export function storeRequired(graph: Graph, block: Block): void {
  const storeBase = (value: Value): void => {
    const base = graph.baseOf(value);
    if (graph.definitionOf(base)?.operands.length) graph.store(base);
  };
  for (const instruction of block.instructions) {
    if (isFusible(instruction)) continue;
    const { op, operands } = instruction;
    for (const inner of blocksOf(op))
      for (const value of capturesOf(inner).values) storeBase(beforeWidening(graph, value));
    for (const operand of isWrite(instruction) ? operands.slice(0, 1) : operands) {
      if (op.kind === "dot") storeBase(beforeWidening(graph, operand));
      else if (readsViews(op)) storeBase(operand);
      else graph.store(operand);
    }
  }
  for (const result of block.results) graph.store(result);
}

/** A value that reads a buffer must not be put off until after a write into it: that would force a copy of the buffer. */
function storeBeforeWrites(graph: Graph, block: Block): void {
  const { instructions } = block;
  const users = new Map<Value, number[]>();
  for (const [place, instruction] of instructions.entries()) {
    for (const value of usesOf(instruction).values) {
      const places = users.get(value);
      if (places) places.push(place);
      else users.set(value, [place]);
    }
  }
  for (const [place, instruction] of instructions.entries()) {
    if (!isWrite(instruction)) continue;
    const target = graph.storageOf(instruction.operands[0]);
    const outerViews = [...capturesOf(block).values].filter((value) => graph.baseOf(value) === target);
    const readers = new Set([target, ...outerViews]);
    for (const reader of readers) {
      const uses = users.get(reader) ?? [];
      if (graph.storageOf(reader) !== target && uses.some((use) => use > place)) graph.store(reader);
      if (reader !== target && !graph.fusedDefinitionOf(reader)) continue;
      for (const use of uses)
        if (use < place && isFusible(instructions[use])) readers.add(instructions[use].results[0]);
    }
  }
}

const isElementwise = ({ op }: Instruction): boolean => op.kind === "map" || op.kind === "convert";

/** The tensors of its own size that a map has to read, looking through maps that read only one. */
function wholeInputs(graph: Graph, { operands, results }: Instruction, depth = mostRecomputed): Set<Value> {
  const count = dims.product(shapeOf(results[0]));
  const bases = [...new Set(operands.map((operand) => graph.baseOf(operand)))];
  const whole = bases.filter((base) => dims.equal(dims.product(shapeOf(base)), count));
  return new Set(
    whole.flatMap((base) => {
      const definition = graph.fusedDefinitionOf(base);
      const deeper = definition && isElementwise(definition) && depth > 0 && wholeInputs(graph, definition, depth - 1);
      return deeper && deeper.size <= 1 ? [...deeper] : base;
    }),
  );
}

/** What it costs to compute a value once more. Reading two whole tensors in place of one counts as too much. */
function recomputationCost(graph: Graph, instruction: Instruction): number {
  const { op, operands } = instruction;
  if (isView(instruction) || operands.length === 0) return 0;
  if (!isElementwise(instruction) || wholeInputs(graph, instruction).size > 1) return Number.POSITIVE_INFINITY;
  return op.kind === "map" ? functionCost(op.function) : 1;
}

function storeShared(graph: Graph, block: Block): void {
  interface Demand {
    /** Two are enough to know that there are several. */
    readonly kernels: readonly Instruction[];
    readonly recomputed: number;
    readonly chain: number;
  }
  const demands = new Map<Value, Demand>();
  for (const instruction of block.instructions.toReversed()) {
    const [result] = instruction.results;
    let demand: Demand = { kernels: [instruction], recomputed: 0, chain: 0 };
    if (isFusible(instruction) && graph.fusedDefinitionOf(result)) {
      const asked = demands.get(result);
      if (!asked) continue;
      const cost = recomputationCost(graph, instruction);
      const recomputed = asked.kernels.length > 1 ? asked.recomputed + cost : 0;
      if (cost > 0 && (recomputed > mostRecomputed || asked.chain > longestChain)) graph.store(result);
      else demand = { kernels: asked.kernels, recomputed, chain: asked.chain + 1 };
    }
    for (const operand of instruction.operands) {
      const { kernels, recomputed, chain } = demands.get(operand) ?? demand;
      demands.set(operand, {
        kernels: [...new Set([...kernels, ...demand.kernels])].slice(0, 2),
        recomputed: Math.max(recomputed, demand.recomputed),
        chain: Math.max(chain, demand.chain),
      });
    }
  }
}

/** `settled` holds, for each stored value that gave no cause last time, the others that its kernel then computed. */
function storeRepeated(graph: Graph, block: Block, settled: Map<Value, readonly Value[]>): void {
  for (const instruction of block.instructions.toReversed()) {
    const [result] = instruction.results;
    if (isWrite(instruction)) {
      const { kernel, mustStore } = describeWrite(graph, instruction);
      const [target, ...others] = instruction.operands;
      for (const value of mustStore) graph.store(value);
      if (mustStore.length > 0 || !overlaps(kernel, graph.storageOf(target))) continue;
      for (const operand of others) if (!isScalar(operand.type)) graph.store(operand);
    } else if (readsViews(instruction.op)) {
      // Whether an operand has strides depends on which of the views under it are stored.
      for (const operand of instruction.operands) {
        const source = describeView(graph, operand)?.source;
        if (!source) graph.store(operand);
        else if (instruction.op.kind !== "dot" && dtypeOf(source) !== dtypeOf(operand))
          graph.store(graph.baseOf(operand));
      }
    } else if (isFusible(instruction) && !graph.fusedDefinitionOf(result)) {
      const isFused = (value: Value) => graph.fusedDefinitionOf(value) !== undefined;
      if (settled.get(result)?.every(isFused)) continue;
      const { mustStore, computed } = describeValues(graph, [result], shapeOf(result));
      if (mustStore.length === 0) settled.set(result, computed.filter(isFused));
      for (const value of mustStore) graph.store(value);
    }
  }
}

/** Stores what would otherwise be computed too often, or too late. Each new kernel may give cause for more. */
export function storeProfitable(graph: Graph, block: Block): void {
  storeBeforeWrites(graph, block);
  const settled = new Map<Value, readonly Value[]>();
  for (let count = -1; count !== graph.storedCount; ) {
    storeShared(graph, block);
    count = graph.storedCount;
    storeRepeated(graph, block, settled);
  }
}
