// The GPUs that builds are for, with the printers that `--emit` uses. The playground lists code too, so this needs no Node.
import { printKernel as printCudaKernel } from "../backends/cuda/print.ts";
import { fileOf, sizeTypes } from "../backends/cuda/source.ts";
import { completeSource } from "../backends/webgpu/bindings.ts";
import type { Shader } from "../backends/webgpu/shader.ts";
import { printKernel } from "../backends/webgpu/wgsl/print.ts";
import type { DeviceSettings } from "../codegen/device/index.ts";
import { cudaTarget, type GpuTarget, webGpuTarget } from "../codegen/gpu/target.ts";
import type { GpuKernel } from "../codegen/loop/ir.ts";

export interface GpuProcessor extends DeviceSettings {
  readonly gpu: GpuTarget;
  print(kernels: readonly GpuKernel[]): string;
}

/** As a launch completes it when each buffer has a binding of its own. */
const shown = (shader: Shader): string =>
  completeSource(
    shader,
    shader.buffers.map((_, position) => ({ members: [position], isJoint: false })),
  );

export const wgslProcessor = {
  gpu: webGpuTarget,
  refusesDoubles: true,
  print: (kernels) => kernels.map((kernel) => shown(printKernel(kernel))).join("\n"),
} satisfies GpuProcessor;

export const cudaProcessor = {
  // A build links with no cuBLAS.
  gpu: { ...cudaTarget, offersProducts: false },
  print: (kernels) => fileOf(kernels.map(printCudaKernel), sizeTypes(false)),
} satisfies GpuProcessor;
