// The GPU schedules: from one piece of the host IR's work to launches of kernels in the loop IR.
import { computeTypeOf } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import * as dims from "../../dims/dim.ts";
import { type Instruction, isTiled } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import * as e from "../loop/expression.ts";
import type { GpuKernel } from "../loop/ir.ts";
import type { Heirs, Work } from "../plan/host-ir.ts";
import { convertElement, sortKey } from "../schedule/elements.ts";
import { scheduleAttention } from "./attention.ts";
import { Catalogue } from "./catalogue.ts";
import { type Contraction, scheduleDot } from "./contractions.ts";
import { scheduleConvolution } from "./convolution.ts";
import { cumulate } from "./cumulate.ts";
import { scheduleKernel } from "./kernels.ts";
import { Launcher } from "./launcher.ts";
import type { DeviceSite } from "./site.ts";
import { sortLines } from "./sort.ts";
import type { GpuTarget } from "./target.ts";

function scheduleContraction(launcher: Launcher, work: Contraction): void {
  const { op } = work.instruction;
  if (op.kind === "dot") scheduleDot(launcher, work);
  else if (op.kind === "convolve") scheduleConvolution(launcher, work, op);
  else {
    invariant(isTiled(op.composite), `${op.composite.name} has no schedule`);
    scheduleAttention(launcher, work, op.composite);
  }
}

function scheduleArgsort(
  launcher: Launcher,
  { operands: [x], results: [result] }: Instruction,
  descending: boolean,
): void {
  const [dtype, shape] = [dtypeOf(x), shapeOf(result)];
  const [lines, count] = [dims.product(shape.slice(0, -1)), shape[shape.length - 1]];
  // The operand is the storage under any reshapes, which has the right number of elements but may have other axes.
  const elements = dims.product(shapeOf(x));
  const length = dims.divideExactly(elements, lines) ?? dims.divide(elements, dims.max(lines, 1));
  sortLines(launcher, {
    lines,
    length,
    count,
    keyType: dtype === "i64" || dtype === "f64" ? "i64" : "i32",
    key(thread, line, position) {
      const element = thread.load(thread.buffer(x), e.multiplyAdd(line, thread.dim(length), position));
      const rising = sortKey(thread.code, convertElement(thread.code, element, dtype, computeTypeOf(dtype)));
      return descending ? e.not(rising) : rising;
    },
    emit: (thread, { line, rank, position }) =>
      thread.store(thread.buffer(result), e.multiplyAdd(line, thread.dim(count), rank), e.convert(position, "i64")),
  });
}

function scheduleInstruction(launcher: Launcher, instruction: Instruction): void {
  const { op, operands, results } = instruction;
  if (op.kind === "argsort") {
    scheduleArgsort(launcher, instruction, op.descending);
    return;
  }
  invariant(op.kind === "cumulate", `${op.kind} is the host's own work`);
  const shape = shapeOf(results[0]);
  const [outer, inner] = [shape.slice(0, op.axis), shape.slice(op.axis + 1)].map(dims.product);
  cumulate(launcher, { source: operands[0], outer, length: shape[op.axis], inner }, results[0]);
}

/** Sums stay in registers here, so a contraction needs no memory of its own. */
export function heirsOnGpu(work: Work): Heirs {
  const heirs = new Map("heirs" in work ? work.heirs : []);
  return work.kind === "contraction" && work.spareForInto ? heirs.set(work.into, work.spareForInto) : heirs;
}

/** Schedules the work of one program. Kernels that come out the same are one object. */
export class GpuScheduler {
  private readonly catalogue: Catalogue;

  constructor(target: GpuTarget) {
    this.catalogue = new Catalogue(target);
  }

  /** For a kernel, a write, a contraction, `cumulate` or `argsort`. The results have their buffers already. */
  schedule(site: DeviceSite<GpuKernel>, work: Work): void {
    const launcher = new Launcher(site, this.catalogue, [...heirsOnGpu(work)].flat());
    if (work.kind === "contraction") scheduleContraction(launcher, work);
    else if (work.kind === "instruction") scheduleInstruction(launcher, work.instruction);
    else launcher.covering(work.kernel, () => scheduleKernel(launcher, work.kernel));
  }
}
