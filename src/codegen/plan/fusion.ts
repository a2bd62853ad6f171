// Turns a block into steps. Each stored value starts as a kernel of its own; kernels that walk the same points then join,
// and a map that follows a product or a convolution becomes its epilogue.
import { present } from "../../base/invariant.ts";
import type { Shape } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { isUnit } from "../../ir/builder.ts";
import { type Block, type Instruction, type OpOf, readsViews, type Value } from "../../ir/ops.ts";
import { blocksOf } from "../../ir/traverse.ts";
import { dtypeOf, isScalar, shapeOf } from "../../ir/types.ts";
import { depthIn, describeValues, describeView, describeWrite } from "../kernel/describe.ts";
import { reachable } from "../kernel/formula.ts";
import { type Graph, isFusible } from "../kernel/graph.ts";
import { type Kernel, rootsOf, targetsOf } from "../kernel/kernel.ts";
import { type ContractionKind, definedBy, type HostKind, type Region, readBy, usedBy, type Work } from "./host-ir.ts";
import { isWrite, storeProfitable, storeRequired } from "./storing.ts";

type KernelStep = Extract<Work, { kind: "kernel" }>;

/** More streams than this through one loop defeat the hardware's prefetching. */
const mostTargets = 8;

/** Joining must not put together again a chain that was cut for its length. */
const mostFormulas = 700;

/** How far back a kernel looks for a step to join. */
const reach = 48;

/** Reads may not rise above the checks and the sizes that make them safe, nor sink below a write. */
function isBarrier(work: Work): boolean {
  if (work.kind !== "instruction") return work.kind === "write";
  return work.regions.length > 0 || ["assert", "bindSize", "effect", "call"].includes(work.instruction.op.kind);
}

const feeds = (earlier: Work, later: Work): boolean =>
  definedBy(earlier).some((value) => usedBy(later).includes(value));

/**
 * Puts `joined` in the place of `steps[place]` and `last`, which would follow all the steps. Whatever lies between them
 * and does not depend on the first goes before it. Gives up if `last` needs something that does.
 */
function replaceBoth(steps: Work[], place: number, last: Work, join: () => Work | undefined): boolean {
  const [before, after]: Work[][] = [[], []];
  for (const step of steps.slice(place + 1)) {
    const mustFollow = feeds(steps[place], step) || after.some((other) => feeds(other, step));
    (mustFollow ? after : before).push(step);
  }
  const joined = after.some((step) => feeds(step, last)) ? undefined : join();
  if (joined) steps.splice(place, steps.length, ...before, joined, ...after);
  return joined !== undefined;
}

function joinKernels(graph: Graph, first: KernelStep, second: KernelStep): Work | undefined {
  const members = [...definedBy(first), ...definedBy(second)];
  const shapes = members.map(shapeOf);
  const holdsAll = (domain: Shape) =>
    shapes.every((shape) => depthIn(domain, shape) !== undefined && !dims.equal(dims.product(shape), 1));
  const domain = shapes.filter(holdsAll).sort((a, b) => b.length - a.length)[0];
  if (!domain || members.length > mostTargets) return undefined;
  const { kernel, mustStore, crossesPoints } = describeValues(graph, members, domain);
  const isTooLarge = reachable(rootsOf(kernel.stores)).length > mostFormulas;
  return mustStore.length > 0 || crossesPoints || isTooLarge ? undefined : { ...second, kernel };
}

/** Joining pays when one kernel reads what the other writes, or both read one tensor of their own size. */
function areRelated(first: Work, second: KernelStep): boolean {
  const counts = [...definedBy(first), ...definedBy(second)].map((value) => dims.product(shapeOf(value)).key);
  const isLarge = (value: Value) => !isScalar(value.type) && counts.includes(dims.product(shapeOf(value)).key);
  return feeds(first, second) || [...readBy(second)].some((value) => readBy(first).has(value) && isLarge(value));
}

/** The steps that the one about to be added could join, latest first. */
function* candidates(steps: readonly Work[]): Generator<[number, Work]> {
  for (let place = steps.length - 1; place >= Math.max(0, steps.length - reach) && !isBarrier(steps[place]); place--) {
    yield [place, steps[place]];
  }
}

function addKernel(graph: Graph, steps: Work[], step: KernelStep): void {
  if (!definedBy(step).some((value) => isScalar(value.type))) {
    for (const [place, other] of candidates(steps)) {
      if (other.kind !== "kernel" || !areRelated(other, step)) continue;
      if (replaceBoth(steps, place, step, () => joinKernels(graph, other, step))) return;
    }
  }
  steps.push(step);
}

/** How many of the result's last axes make the columns of the tiles that a contraction finishes, if it has such. */
function columnAxes(op: OpOf<ContractionKind>): number | undefined {
  if (op.kind !== "convolve") return op.kind === "dot" ? 1 : undefined;
  const isByRows = op.solveFor === "output" || (op.solveFor === "input" && op.sizes.stride.every(isUnit));
  return isByRows ? 2 : undefined;
}

/** The kernel again, over the rows and columns of a contraction's result, if it only maps that element by element. */
function asEpilogue(
  graph: Graph,
  { op, results: [product] }: Instruction<OpOf<ContractionKind>>,
  { kernel }: KernelStep,
): Kernel | undefined {
  const axes = columnAxes(op);
  if (!axes) return undefined;
  const members = [...targetsOf(kernel)];
  const shape = shapeOf(product);
  const domain = [dims.product(shape.slice(0, -axes)), dims.product(shape.slice(-axes))];
  if (members.some((member) => depthIn(domain, shapeOf(member)) !== 2)) return undefined;
  const description = describeValues(graph, members, domain, true);
  const { loops, stores } = description.kernel;
  const isPlain = reachable(rootsOf(stores)).every((formula) => {
    if (formula.kind !== "load") return formula.kind !== "reduce";
    if (formula.source === product) return dims.equal(formula.offset, stores[0].place.offset);
    return (
      formula.operands.length === 0 &&
      (dims.asConstant(dims.linearIn(formula.offset, loops[1])?.slope ?? dims.of(2)) ?? 2) <= 1
    );
  });
  const fits = loops.length === 2 && isPlain && description.mustStore.length === 0 && !description.crossesPoints;
  return fits ? description.kernel : undefined;
}

function attachEpilogues(graph: Graph, steps: readonly Work[]): Work[] {
  const attached: Work[] = [];
  const attach = (step: KernelStep): boolean => {
    for (const [place, other] of candidates(attached)) {
      if (other.kind !== "contraction" || other.epilogue || !feeds(other, step)) continue;
      const join = () => {
        const epilogue = asEpilogue(graph, other.instruction, step);
        return epilogue && { ...other, epilogue };
      };
      if (replaceBoth(attached, place, step, join)) return true;
    }
    return false;
  };
  for (const step of steps) if (step.kind !== "kernel" || !attach(step)) attached.push(step);
  return attached;
}

/**
 * Drops the stores that nothing outside their own kernel reads, and lets a product overwrite itself where it can. It comes
 * last: a kernel that was described again after this would read the dropped values from memory.
 */
function dropUnread(steps: readonly Work[], results: readonly Value[]): Work[] {
  const needed = new Set(results);
  const trim = (kernel: Kernel): Kernel => ({
    ...kernel,
    stores: kernel.stores.filter(({ place }) => needed.has(place.source)),
  });
  const kept: Work[] = [];
  for (let step of steps.toReversed()) {
    if (step.kind === "kernel") step = { ...step, kernel: trim(step.kernel) };
    if (step.kind === "kernel" && step.kernel.stores.length === 0) continue;
    if (step.kind === "contraction" && step.epilogue) {
      const [epilogue, product] = [trim(step.epilogue), step.into];
      const heir = [...targetsOf(epilogue)].find((target) => dtypeOf(target) === dtypeOf(product));
      const into = needed.has(product) ? product : (heir ?? product);
      step = { ...step, epilogue: epilogue.stores.length > 0 ? epilogue : undefined, into };
    }
    for (const value of usedBy(step)) needed.add(value);
    kept.push(step);
  }
  return kept.reverse();
}

const isContraction = (instruction: Instruction): instruction is Instruction<OpOf<ContractionKind>> =>
  instruction.op.kind === "convolve" || readsViews(instruction.op);

function stepFor(graph: Graph, instruction: Instruction, regions: readonly Region[]): Work {
  const { operands, results, span } = instruction;
  if (isWrite(instruction)) {
    const { kernel } = describeWrite(graph, instruction);
    return { kind: "write", target: graph.storageOf(operands[0]), result: results[0], kernel, span };
  }
  if (isContraction(instruction)) {
    const views = operands.map((operand) => present(describeView(graph, operand), "a view of a stored operand"));
    return { kind: "contraction", instruction, views, into: results[0], span };
  }
  // Whatever else is not fusible and has not been rewritten before this stage is the host's own work.
  const stored = { ...instruction, operands: operands.map((value) => graph.storageOf(value)) } as Instruction<
    OpOf<HostKind>
  >;
  return { kind: "instruction", instruction: stored, regions, span };
}

export function fuse(graph: Graph, block: Block): Region {
  storeRequired(graph, block);
  // Inner blocks go first: they may need one of this block's views in memory.
  const regions = block.instructions.map(({ op }) => blocksOf(op).map((inner) => fuse(graph, inner)));
  storeProfitable(graph, block);
  const steps: Work[] = [];
  for (const [place, instruction] of block.instructions.entries()) {
    const [result] = instruction.results;
    if (!isFusible(instruction)) steps.push(stepFor(graph, instruction, regions[place]));
    else if (!graph.fusedDefinitionOf(result)) {
      const { kernel } = describeValues(graph, [result], shapeOf(result));
      addKernel(graph, steps, { kind: "kernel", kernel, span: instruction.span });
    }
  }
  const results = block.results.map((value) => graph.storageOf(value));
  return {
    parameters: block.parameters,
    steps: dropUnread(attachEpilogues(graph, steps), results),
    results,
  };
}
