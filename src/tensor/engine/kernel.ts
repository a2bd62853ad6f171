// The code of each function that the engine has needed, compiled when it is first run.
import { present } from "../../base/invariant.ts";
import { type EagerGpu, GpuCode } from "../../driver/eager/gpu.ts";
import { TieredCode, type Tiers } from "../../driver/eager/tiers.ts";
import type { Program } from "../../ir/ops.ts";
import { capturesOf } from "../../ir/traverse.ts";
import type { Effects } from "../../runtime/effects.ts";
import { lowerSource } from "./source.ts";

let openTiers: (() => Tiers) | undefined;
let tiers: Tiers | undefined;

const mostKernels = 1024;
const kernels = new Map<string, Kernel>();

/** `open` is called by the first operation. */
export function useTiers(open: () => Tiers): void {
  openTiers = open;
}

function currentTiers(): Tiers {
  tiers ??= present(openTiers, "host for eager operations")();
  return tiers;
}

export const eagerEffects = (): Effects => currentTiers().effects;

export class Kernel {
  private lowered: Program | undefined;
  private compiled: TieredCode | undefined;
  private readonly onGpus = new WeakMap<EagerGpu, GpuCode>();
  private read: readonly boolean[] | undefined;

  constructor(private readonly source: string) {}

  get code(): TieredCode {
    this.compiled ??= new TieredCode(
      currentTiers(),
      ["eager", this.source],
      () => this.lowered ?? lowerSource(this.source),
    );
    return this.compiled;
  }

  codeOn(gpu: EagerGpu): GpuCode {
    const code = this.onGpus.get(gpu) ?? new GpuCode(gpu, this.lowered ?? lowerSource(this.source));
    this.onGpus.set(gpu, code);
    return code;
  }

  /** Whether its results depend on the elements of each parameter. */
  get reads(): readonly boolean[] {
    if (!this.read) {
      this.lowered = lowerSource(this.source);
      const { body } = this.lowered.entry;
      const { values } = capturesOf({ ...body, parameters: [] });
      this.read = body.parameters.map((parameter) => values.has(parameter));
    }
    return this.read;
  }
}

export function kernelOf(source: string): Kernel {
  let kernel = kernels.get(source);
  if (!kernel) {
    if (kernels.size >= mostKernels) kernels.clear();
    kernel = new Kernel(source);
    kernels.set(source, kernel);
  }
  return kernel;
}
