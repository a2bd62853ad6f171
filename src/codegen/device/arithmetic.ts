// Arithmetic on rank-0 values: as lines for the host, and joined into as few kernels as can be for the device.
import type { Register, ScalarLine } from "../../abi/device-program.ts";
import { InternalError } from "../../base/invariant.ts";
import * as dims from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf } from "../../ir/types.ts";
import { type Formula, Formulas, reachable } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import { definedBy, isWork, type Region, type Step, usedBy, type Work } from "../plan/host-ir.ts";
import { isArithmetic, type Sides } from "./sides.ts";

export function linesOf({ stores }: Kernel, registerOf: (value: Value) => Register): ScalarLine[] {
  const formulas = reachable([stores[0].value]);
  return formulas.map((formula): ScalarLine => {
    const { dtype } = formula;
    const operands = formula.operands.map((operand) => formulas.indexOf(operand));
    switch (formula.kind) {
      case "literal":
        return { kind: "literal", dtype, value: Object.is(formula.value, -0) ? "-0" : `${formula.value}` };
      case "scalar":
        return { kind: "register", dtype, register: registerOf(formula.source) };
      case "index":
        return { kind: "size", dtype, size: formula.index };
      case "map":
        return { kind: "map", dtype, function: formula.function, operands };
      case "convert":
        return { kind: "convert", dtype, operand: operands[0] };
      default:
        throw new InternalError(`the host cannot ${formula.kind}`);
    }
  });
}

type KernelStep = Extract<Work, { kind: "kernel" }>;

const mostJoined = 64;

/** One kernel that does the work of all, and stores those of their values that are `wanted`. */
function joined(run: readonly KernelStep[], wanted: (value: Value) => boolean): KernelStep[] {
  const formulas = new Formulas();
  const computed = new Map<Value, Formula>();
  const copy = (formula: Formula): Formula => {
    const { id, loops, dtype, operands, ...definition } = formula;
    return (
      (formula.kind === "scalar" && computed.get(formula.source)) ||
      formulas.make(definition, dtype, operands.map(copy))
    );
  };
  for (const { kernel } of run) for (const { place, value } of kernel.stores) computed.set(place.source, copy(value));
  const stores = [...computed]
    .filter(([target]) => wanted(target))
    .map(([target, value]) => ({ place: formulas.load(target, dtypeOf(target), dims.zero), value, depth: 0 }));
  const kernel: Kernel = { loops: [], ordered: 0, extents: new Map(), stores };
  return stores.length > 0 ? [{ kind: "kernel", kernel, span: run[0].span }] : [];
}

/** Puts off the device's arithmetic until something else needs a result of it, and then does it in one launch. */
export function withArithmeticJoined({ steps, results }: Region, sides: Sides): Step[] {
  const runs: (Step | KernelStep[])[] = [];
  let run: KernelStep[] = [];
  const pending = new Set<Value>();
  const wanted = new Set(results);
  const endRun = () => {
    runs.push(run);
    run = [];
    pending.clear();
  };
  for (const step of steps) {
    const used = isWork(step) ? usedBy(step) : [];
    const joins = step.kind === "kernel" && isArithmetic(step.kernel) && sides(definedBy(step)[0]) === "device";
    if (run.length >= mostJoined || (!joins && used.some((value) => pending.has(value)))) endRun();
    for (const value of used) if (!pending.has(value)) wanted.add(value);
    if (joins) {
      run.push(step);
      pending.add(definedBy(step)[0]);
    } else runs.push(step);
  }
  endRun();
  return runs.flatMap((each) => (Array.isArray(each) ? joined(each, (value) => wanted.has(value)) : each));
}
