// Code that must start on a GPU the moment it is asked for, and gives its results before the device has computed them.
import { DeviceExecutable } from "../../backends/gpu/executable.ts";
import { type Collector, type DeviceMemory, memoryOf } from "../../backends/gpu/memory.ts";
import type { EarlyDevice } from "../../backends/webgpu/early.ts";
import { printKernel } from "../../backends/webgpu/wgsl/print.ts";
import { generateForDevice } from "../../codegen/device/index.ts";
import type { GpuKernel } from "../../codegen/loop/ir.ts";
import type { Program } from "../../ir/ops.ts";
import { isScalar } from "../../ir/types.ts";
import type { Effects } from "../../runtime/effects.ts";
import type { Tree, Wrap } from "../../runtime/executable.ts";
import { type StoredTensor, storedTensor } from "../../runtime/storage.ts";
import { type Parted, partChecks } from "../../transform/checks.ts";
import { type Gpu, webGpu } from "../gpus.ts";

export interface EagerGpu {
  readonly memory: DeviceMemory;
  /** `scalarsOnDevice` says of each parameter of rank 0 whether only the device has its value. */
  compile(program: Program, scalarsOnDevice: readonly boolean[]): DeviceExecutable;
}

/** `find` gives the device that is in use now. The result gives one `EagerGpu` for as long as that stays the same. */
export function eagerGpu<Code>(
  find: () => Gpu<Code>,
  print: (kernel: GpuKernel) => Code extends readonly (infer One)[] ? One : never,
  effects: Effects,
  collector?: Collector,
): () => EagerGpu {
  let kept: EagerGpu | undefined;
  return () => {
    if (kept && !kept.memory.device.hasFailed) return kept;
    const { device, target, refusesDoubles } = find();
    const memory = memoryOf(device, collector);
    kept = {
      memory,
      compile(source, scalarsOnDevice) {
        const { program, kernels } = generateForDevice(source, target, { refusesDoubles, scalarsOnDevice });
        return new DeviceExecutable({ program, code: kernels.map((kernel) => print(kernel)) }, memory, effects);
      },
    };
    return kept;
  };
}

export const eagerWebGpu = (find: () => EarlyDevice, effects: Effects, collector?: Collector): (() => EagerGpu) =>
  eagerGpu(() => webGpu(find()), printKernel, effects, collector);

/** A program on one device. It is compiled for each way in which its scalars are divided between host and device. */
class Sided {
  private readonly scalars: readonly number[];
  private readonly executables = new Map<string, DeviceExecutable>();

  constructor(
    private readonly gpu: EagerGpu,
    private readonly program: Program,
  ) {
    this.scalars = program.entry.body.parameters.flatMap(({ type }, position) => (isScalar(type) ? [position] : []));
  }

  executableFor(leaves: readonly StoredTensor[]): DeviceExecutable {
    const isOnlyOnDevice = ({ storage }: StoredTensor) => {
      const resident = this.gpu.memory.residentOf(storage);
      return resident !== undefined && !resident.known;
    };
    const key = this.scalars.filter((position) => isOnlyOnDevice(leaves[position])).join();
    const executable = this.executables.get(key) ?? this.gpu.compile(this.program, leaves.map(isOnlyOnDevice));
    this.executables.set(key, executable);
    return executable;
  }
}

/**
 * The checks run first and apart, so that the work is one stretch of launches. A device that cannot be waited for goes
 * on without their verdict, which is safe because it confines each kernel to its buffers.
 */
export class GpuCode {
  readonly signature: Program["signature"];
  private readonly work: Sided;
  private readonly checks: (Pick<NonNullable<Parted["checks"]>, "taken"> & { readonly code: Sided }) | undefined;

  constructor(
    readonly gpu: EagerGpu,
    program: Program,
  ) {
    const { work, checks } = partChecks(program);
    this.signature = program.signature;
    this.work = new Sided(gpu, work);
    this.checks = checks && { taken: checks.taken, code: new Sided(gpu, checks.program) };
  }

  /** `explain` words a failure that is found only after the call has ended. */
  run<Tensor>(
    sizes: readonly number[],
    leaves: readonly StoredTensor[],
    wrap: Wrap<Tensor>,
    explain: (fault: unknown) => unknown,
  ): Tree<Tensor> {
    const work = this.work.executableFor(leaves);
    if (this.checks) {
      const checked = this.checks.taken.map((position) => leaves[position]);
      const verdict = this.checks.code.executableFor(checked).run(sizes, checked, storedTensor);
      if (verdict instanceof Promise) this.gpu.memory.expect(verdict.then(() => undefined, explain));
    }
    return work.enqueue(sizes, leaves, wrap);
  }
}
