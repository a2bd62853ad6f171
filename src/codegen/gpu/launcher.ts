// What the schedules of one piece of work write into: launches, temporary tensors, and choices between variants.
import type { Register, ScalarOperand } from "../../abi/device-program.ts";
import { byteSize, type DType } from "../../base/dtype.ts";
import { present } from "../../base/invariant.ts";
import type { Dim, DimLike } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { tensorType, type Value } from "../../ir/ops.ts";
import { tensorTypeOf } from "../../ir/types.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { BufferParameter, Expression, GpuKernel, Local, SharedArray } from "../loop/ir.ts";
import { everyStatement, outline } from "../loop/outline.ts";
import { bytesOf } from "../plan/buffers.ts";
import type { Catalogue } from "./catalogue.ts";
import { divideUp, fixedPowerOfTwoFor, usualThreads } from "./extents.ts";
import { type Reach, reachOf } from "./reach.ts";
import type { DeviceSite } from "./site.ts";
import type { GpuTarget } from "./target.ts";
import { type Places, Thread } from "./thread.ts";

export interface Grid {
  readonly blocks: Dim;
  readonly threads: number;
  readonly residentBlocks?: number;
}

/** A smaller block would save nothing. */
const leastThreads = 32;

/** Enough blocks for so many threads in all. */
export function gridOf(total: Dim, mostThreads = usualThreads): Grid {
  const threads = fixedPowerOfTwoFor(total, leastThreads, mostThreads);
  return { threads, blocks: divideUp(total, threads) };
}

export class Launcher implements Places {
  readonly target: GpuTarget;
  /** How many threads keep the device busy. */
  readonly busyThreads: number;
  private readonly registers = new Map<Value, Register>();
  private reach: Reach = dims.zero;

  constructor(
    readonly site: DeviceSite<GpuKernel>,
    private readonly catalogue: Catalogue,
    /** The targets that may take over a source's buffer, and those sources. */
    private readonly aliased: readonly Value[],
  ) {
    this.target = catalogue.code.target;
    this.busyThreads = this.target.busyBlocks * usualThreads;
  }

  bufferOf(value: Value): Register | undefined {
    return this.registers.get(value) ?? this.site.bufferOf(value);
  }

  registerOf(value: Value): Register {
    return present(this.bufferOf(value), "a tensor's buffer");
  }

  scalarOf(value: Value): ScalarOperand {
    return this.site.scalarOf(value);
  }

  /** Whether storing `targets` may change what `source` holds. */
  overwrites(targets: readonly Value[], source: Value): boolean {
    const register = this.bufferOf(source);
    return [...targets, ...this.aliased].some((value) => this.bufferOf(value) === register);
  }

  /** Uninitialised. It lasts until the end of the variant at hand. */
  temporary(dtype: DType, length: Dim): Value {
    const value = { type: tensorType(dtype, [length]) };
    this.registers.set(value, this.site.scratch(dims.multiply(length, byteSize(dtype))));
    return value;
  }

  /** Keeps a value in a temporary tensor while `write` runs. */
  setAside(value: Value, write: () => void): void {
    this.registers.set(value, this.site.scratch(bytesOf(tensorTypeOf(value))));
    write();
    this.registers.delete(value);
  }

  /** What `write` launches can count as far as the positions of `kernel` go, or is refused by the device. */
  covering(kernel: Kernel, write: () => void): void {
    const outer = this.reach;
    this.reach = reachOf(kernel);
    write();
    this.reach = outer;
  }

  ifLess(left: DimLike, right: DimLike, whenLess: () => void, otherwise: () => void): void {
    this.site.choose(dims.of(left), dims.of(right), whenLess, otherwise);
  }

  launch(name: string, { blocks, ...shape }: Grid, write: (thread: Thread) => void): void {
    if (dims.equal(blocks, 0)) return;
    const { reach, catalogue } = this;
    const code = reach === "wide" ? catalogue.wideCode : catalogue.code;
    const thread = new Thread(code, this, shape.threads);
    const body = code.collect(() => {
      // Nothing reads it, but every `size` that is passed counts towards the width that a launch needs.
      if (reach !== "wide" && !dims.equal(reach, 0)) code.variable(thread.dim(reach), "reach");
      write(thread);
    });
    const written = new Set(everyStatement(body).flatMap((each) => (each.kind === "store" ? each.access.pointer : [])));
    const aliased = this.aliased.map((value) => this.bufferOf(value));
    const { captured, key } = outline(body, [thread.number, thread.block]);
    const parameters = { buffers: [] as BufferParameter[], scalars: [] as Local[], shared: [] as SharedArray[] };
    const [registers, operands]: [Register[], ScalarOperand[]] = [[], []];
    for (const local of captured) {
      const binding = present(thread.bindings.get(local), `what ${local.name} stands for`);
      if (binding.kind === "shared") {
        parameters.shared.push({ pointer: local, stored: binding.stored, length: binding.length });
      } else if (binding.kind === "scalar") {
        parameters.scalars.push(local);
        operands.push(binding.operand);
      } else {
        const { stored, register } = binding;
        const mayAlias = aliased.includes(register);
        parameters.buffers.push({ pointer: local, stored, isWritten: written.has(local), mayAlias });
        registers.push(register);
      }
    }
    const draft = { name, ...shape, ...parameters, thread: thread.number, block: thread.block, body };
    this.site.launch(catalogue.enter(key, draft), blocks, registers, operands);
  }

  /** Launches a thread for each number below `total`. */
  launchEach(name: string, total: Dim, write: (thread: Thread, number: Expression) => void): void {
    this.launch(name, gridOf(total), (thread) => thread.each(total, (number) => write(thread, number)));
  }
}
