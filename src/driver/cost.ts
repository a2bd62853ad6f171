// What an entry costs, as formulas in its sizes: arithmetic from the tensor IR, and memory from the fused plan.
import { type Layout, leafTypes } from "../abi/layout.ts";
import { byteSize, type DType, isFloat } from "../base/dtype.ts";
import { planFunction } from "../codegen/index.ts";
import { definedBy, isWork, type Region, usedBy, type Work } from "../codegen/plan/host-ir.ts";
import {
  add,
  constant,
  type Dim,
  type DimName,
  fromTerms,
  multiply,
  one,
  product,
  substitute,
  subtract,
  type Term,
  zero,
} from "../dims/dim.ts";
import type { Block, Instruction, OpOf, Program, Value } from "../ir/ops.ts";
import { blocksOf, instructionsIn } from "../ir/traverse.ts";
import { isScalar, tensorTypeOf } from "../ir/types.ts";

export interface Cost {
  /** A multiplication and an addition count 1 each, as does any elementwise function. */
  readonly flops: Dim;
  /** The most bytes of results and intermediate tensors that are live at once. Kernels' own scratch is left out. */
  readonly peakBytes: Dim;
  /** Whether there is a `while` or a recursion, whose rounds are not known and so not counted. */
  readonly isOpenEnded: boolean;
}

/** At least each of them, and still one polynomial: the largest coefficient of every term. */
function ceiling(...dims: readonly Dim[]): Dim {
  const keyOf = ({ factors }: Term) => factors.map(({ key }) => key).join("*");
  const coefficient = (dim: Dim, key: string) => dim.terms.find((term) => keyOf(term) === key)?.coefficient ?? 0;
  const terms = new Map(dims.flatMap((dim) => dim.terms).map((term) => [keyOf(term), term]));
  return fromTerms(
    Array.from(terms, ([key, term]) => ({
      ...term,
      coefficient: Math.max(...dims.map((dim) => coefficient(dim, key))),
    })),
  );
}

const at = (dim: Dim, index: DimName, value: Dim) => substitute(dim, (name) => (name === index ? value : undefined));

/** The cost of the dearer of a loop's first and last rounds. */
function dearestRound({ index, from, to }: OpOf<"for">, round: Dim): Dim {
  const [first, last] = [at(round, index, from), at(round, index, subtract(to, 1))];
  const grows = subtract(at(round, index, add(from, 1)), first).terms.every(({ coefficient }) => coefficient >= 0);
  return grows ? last : ceiling(first, last);
}

const overAllRounds = (loop: OpOf<"for">, round: Dim) =>
  multiply(subtract(loop.to, loop.from), dearestRound(loop, round));

const floatCount = (value: Value): Dim =>
  isFloat(tensorTypeOf(value).dtype) ? product(tensorTypeOf(value).shape) : zero;

const flopsOfBlock = ({ instructions }: Block): Dim => add(...instructions.map(flopsOf));

function flopsOf({ op, operands, results }: Instruction): Dim {
  switch (op.kind) {
    case "map":
      return floatCount(results[0]);
    case "reduce":
    case "cumulate":
      return floatCount(operands[0]);
    case "scatter":
      return op.combine === "add" ? floatCount(operands[1]) : zero;
    case "dot":
      return product([2, floatCount(results[0]), tensorTypeOf(operands[0]).shape.at(-1) ?? one]);
    case "convolve": {
      const { batch, groups, inChannels, outChannels, kernel, output } = op.sizes;
      return product([2, batch, groups, inChannels, outChannels, ...kernel, ...output]);
    }
    case "for":
      return overAllRounds(op, flopsOfBlock(op.body));
    default:
      return ceiling(...blocksOf(op).map(flopsOfBlock));
  }
}

/** These give a leaf that exists already, or a constant. */
const allocatesNothing: ReadonlySet<string> = new Set(["get", "unbox", "coerce", "reshape", "constant"]);

class Memory {
  /** The bytes that each value keeps alive. A region's parameters count outside it, and so are absent. */
  private readonly held = new Map<Value, Dim>();

  constructor(private readonly resolved: (dim: Dim) => Dim) {}

  private of(values: readonly Value[]): Dim {
    return add(...values.map((value) => this.held.get(value) ?? zero));
  }

  peak({ steps, results }: Region): Dim {
    const work = steps.filter(isWork);
    const lastUse = new Map(work.flatMap((step, place) => usedBy(step).map((value) => [value, place] as const)));
    for (const value of results) lastUse.set(value, work.length);
    let live: Value[] = [];
    let peak = zero;
    for (const [place, step] of work.entries()) {
      const inside = step.kind === "instruction" ? this.inside(step) : zero;
      const made = definedBy(step);
      for (const [position, value] of made.entries())
        this.held.set(value, this.resolved(this.bytes(step, value, position)));
      const after = [...live, ...made].filter((value) => (lastUse.get(value) ?? place) > place);
      // Only a step that computes into fresh buffers needs its operands and its results at once.
      const isFresh = step.kind === "kernel" || step.kind === "contraction";
      const kept =
        step.kind === "instruction" && step.regions.length > 0
          ? [...live, ...made.filter(({ type }) => type.kind !== "tensor")]
          : after;
      peak = ceiling(peak, add(inside, this.of(isFresh ? [...live, ...made] : kept)));
      live = after;
    }
    return ceiling(peak, this.of(live));
  }

  private inside({ instruction: { op }, regions }: Extract<Work, { kind: "instruction" }>): Dim {
    const peak = ceiling(...regions.map((region) => this.peak(region)));
    return op.kind === "for" ? dearestRound(op, peak) : peak;
  }

  private bytes(step: Work, value: Value, position: number): Dim {
    const { type } = value;
    if (isScalar(type) || (step.kind === "instruction" && allocatesNothing.has(step.instruction.op.kind))) return zero;
    if (type.kind === "tensor") return multiply(product(type.shape), byteSize(type.dtype));
    if (step.kind !== "instruction") return zero;
    const { op, operands } = step.instruction;
    const added = ceiling(...step.regions.map(({ results }) => this.of(results.slice(position, position + 1))));
    if (op.kind === "for") return add(this.of([operands[position]]), overAllRounds(op, added));
    return step.regions.length > 0 ? added : this.of(operands);
  }
}

/** The sizes that a program reads off the lengths of its sequences, in terms of its own. */
function lengthSizes({ signature, entry }: Program): ReadonlyMap<DimName, Dim> {
  const sizes = new Map<DimName, Dim>();
  const lengths = new Map<Value, Dim | undefined>();
  const resolved = (dim: Dim) => substitute(dim, (name) => sizes.get(name));
  const visit = ({ op, operands, results }: Instruction): void => {
    const length = lengths.get(operands[0]);
    if (op.kind === "bindSize" && length) sizes.set(op.name, length);
    else if (op.kind === "sequence") lengths.set(results[0], constant(operands.length));
    else if (op.kind === "fill") lengths.set(results[0], resolved(op.length));
    else if (op.kind === "push") lengths.set(results[0], length && add(length, 1));
    else if (op.kind === "length" || op.kind === "set" || op.kind === "coerce") lengths.set(results[0], length);
    else if (op.kind === "for") {
      for (const [k, parameter] of op.body.parameters.entries()) lengths.set(parameter, lengths.get(operands[k]));
      op.body.instructions.forEach(visit);
      for (const [k, result] of results.entries()) {
        const [before, after] = [lengths.get(operands[k]), lengths.get(op.body.results[k])];
        lengths.set(result, before && after && add(before, resolved(overAllRounds(op, subtract(after, before)))));
      }
    } else for (const block of blocksOf(op)) block.instructions.forEach(visit);
  };
  const given = signature.parameters.flatMap(({ layout }) => leafLengths(layout));
  for (const [position, leaf] of entry.body.parameters.entries()) lengths.set(leaf, given[position]);
  entry.body.instructions.forEach(visit);
  return sizes;
}

function leafLengths(layout: Layout): (Dim | undefined)[] {
  if (layout.kind === "record") return layout.fields.flatMap((field) => leafLengths(field.layout));
  if (layout.kind === "tuple") return layout.items.flatMap(leafLengths);
  return leafTypes(layout).map(() => (layout.kind === "array" ? layout.length : undefined));
}

/** Takes a program that has been through every pass. Loops count their dearest round each time, and branches the dearer side. */
export function costOf(program: Program): Cost {
  const { entry } = program;
  const sizes = lengthSizes(program);
  const resolved = (dim: Dim) => substitute(dim, (name) => sizes.get(name));
  return {
    flops: resolved(flopsOfBlock(entry.body)),
    peakBytes: new Memory(resolved).peak(planFunction(entry).body),
    isOpenEnded: [...instructionsIn(entry.body)].some(({ op }) => op.kind === "while" || op.kind === "call"),
  };
}

/** Adds up `weight` over every element of a value. Of a list, and of a value with sizes of its own, nothing is known. */
export function weigh(layout: Layout, weight: (dtype: DType) => number): Dim {
  switch (layout.kind) {
    case "tensor":
      return multiply(product(layout.shape), weight(layout.dtype));
    case "record":
      return add(...layout.fields.map((field) => weigh(field.layout, weight)));
    case "tuple":
      return add(...layout.items.map((item) => weigh(item, weight)));
    case "array":
      return multiply(layout.length ?? zero, weigh(layout.element, weight));
    default:
      return zero;
  }
}
