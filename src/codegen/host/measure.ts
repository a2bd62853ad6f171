// Puts the profiler's probes around a step, and says what the step is and how much work it does.
import { type Effect, nothing, type Probe } from "../../abi/effect.ts";
import { byteSize } from "../../base/dtype.ts";
import { placeOf } from "../../base/source.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { showDim } from "../../dims/show.ts";
import { type Instruction, isTiled, type OpOf, tensorType, type Value } from "../../ir/ops.ts";
import { dtypeOf, isScalar, shapeOf } from "../../ir/types.ts";
import { reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import { type ContractionKind, definedBy, type Work } from "../plan/host-ir.ts";
import { type HostFunction, status } from "./function.ts";

interface Measure {
  readonly kernel: string;
  readonly unit: "flop" | "byte";
  readonly amount: Dim;
}

const show = (value: Value): string => `${dtypeOf(value)}[${shapeOf(value).map(showDim).join(", ")}]`;

const countOf = (value: Value): Dim => dims.product(shapeOf(value));

/** Each tensor counts once, with as many of its elements as the kernel's loops can reach. */
function bytesMoved({ stores, extents }: Kernel): Dim {
  const loads = reachable(rootsOf(stores)).filter((formula) => formula.kind === "load");
  const reached = new Map<Value, Dim>();
  for (const { source, loops } of [...loads, ...stores.map(({ place }) => place)]) {
    const points = dims.product([...loops].map((loop) => extents.get(loop) ?? 1));
    reached.set(source, dims.add(reached.get(source) ?? 0, points));
  }
  const bytes = ([source, count]: [Value, Dim]) =>
    dims.multiply(dims.min(count, countOf(source)), byteSize(dtypeOf(source)));
  return dims.add(...Array.from(reached, bytes));
}

function contractionOf({ op, operands, results: [result] }: Instruction<OpOf<ContractionKind>>): [string, Dim] {
  if (op.kind === "dot") {
    const depth = shapeOf(operands[0]).at(-1) ?? dims.one;
    return [`matmul ${show(result)} over ${showDim(depth)}`, dims.product([2, countOf(result), depth])];
  }
  if (op.kind === "convolve") {
    const { batch, groups, inChannels, outChannels, kernel, output } = op.sizes;
    const name = op.solveFor === "output" ? "convolution" : `gradient of a convolution's ${op.solveFor}`;
    return [`${name} ${show(result)}`, dims.product([2, batch, groups, inChannels, outChannels, ...kernel, ...output])];
  }
  const [q, , v] = operands;
  const [[queries, depth], [keys, valueDepth]] = [q, v].map((x) => shapeOf(x).slice(-2));
  const isGradient = op.composite.name === "attentionGradient";
  const widths = dims.add(dims.multiply(depth, isGradient ? 3 : 1), dims.multiply(valueDepth, isGradient ? 2 : 1));
  const twiceHidden = isTiled(op.composite) && op.composite.isCausal ? dims.subtract(queries, 1) : 0;
  const twiceSeen = dims.subtract(dims.multiply(keys, 2), twiceHidden);
  return [
    `${isGradient ? "gradient of " : ""}attention ${show(q)}`,
    dims.product([...shapeOf(q).slice(0, -1), twiceSeen, widths]),
  ];
}

/** Nothing for a step that only moves scalars and handles about, or that holds other steps. */
export function measureOf(work: Work): Measure | undefined {
  const [result] = definedBy(work);
  switch (work.kind) {
    case "kernel":
    case "write": {
      const reduces = reachable(rootsOf(work.kernel.stores)).some(({ kind }) => kind === "reduce");
      if (isScalar(result.type) && !reduces) return undefined;
      const name = work.kernel.ordered > 0 ? "scatter" : work.kind === "write" ? "update" : reduces ? "reduce" : "map";
      return { kernel: `${name} ${show(result)}`, unit: "byte", amount: bytesMoved(work.kernel) };
    }
    case "contraction": {
      const [name, amount] = contractionOf(work.instruction);
      return { kernel: work.epilogue ? `${name}, then map` : name, unit: "flop", amount };
    }
    case "instruction": {
      const { op, operands } = work.instruction;
      if (op.kind !== "cumulate" && op.kind !== "argsort") return undefined;
      const amount = dims.multiply(countOf(result), byteSize(dtypeOf(result)) + byteSize(dtypeOf(operands[0])));
      return { kernel: `${op.kind === "argsort" ? "sort" : "cumsum"} ${show(result)}`, unit: "byte", amount };
    }
  }
}

/** The readings of the clock before a step and after it. The second takes the amount of work, as an `f64`. */
export function probesOf({ span }: Work, { kernel, unit }: Measure): [Effect, Effect] {
  const reading = (probe: Probe, operands: Effect["operands"]): Effect => ({
    action: { kind: "clock", probe },
    operands,
    result: nothing,
    place: placeOf(span),
  });
  return [reading("start", []), reading({ kernel, unit }, [{ kind: "tensor", dtype: "f64", shape: [] }])];
}

export function measuring(host: HostFunction, work: Work, write: () => void): void {
  const measure = measureOf(work);
  if (!measure) {
    write();
    return;
  }
  const [start, end] = probesOf(work, measure);
  const read = (effect: Effect) => host.code.service("effect", status(host.module.effects.push(effect) - 1));
  read(start);
  write();
  host.writeSlot(host.frame, 0, tensorType("f64"), host.dim(measure.amount, "f64"));
  read(end);
}
