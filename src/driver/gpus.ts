// A GPU as a back end. A program that is in the cache runs with no part of the compiler loaded.
import type { Device } from "../backends/gpu/device.ts";
import { type DeviceArtifact, DeviceExecutable } from "../backends/gpu/executable.ts";
import { type Collector, memoryOf } from "../backends/gpu/memory.ts";
import { type EarlyDevice, earlyKeeper } from "../backends/webgpu/early.ts";
import { browserGpu } from "../backends/webgpu/open.ts";
import type { Shader } from "../backends/webgpu/shader.ts";
import type { DeviceSettings } from "../codegen/device/index.ts";
import { type GpuTarget, webGpuTarget } from "../codegen/gpu/target.ts";
import type { GpuKernel } from "../codegen/loop/ir.ts";
import type { Backend, CodeCache } from "./host.ts";

export interface Gpu<Code> extends DeviceSettings {
  readonly device: Device<Code>;
  readonly description: string;
  readonly target: GpuTarget;
  printer(): Promise<(kernels: readonly GpuKernel[]) => Code>;
}

/** What a platform may add. */
export interface GpuServices {
  readonly collector?: Collector;
  /** `scope` tells apart whatever cannot share entries. */
  store?(scope: string): Pick<CodeCache, "read" | "write">;
}

export function gpuBackend<Code>(
  { device, description, target, printer, ...settings }: Gpu<Code>,
  services: GpuServices = {},
): Backend {
  const memory = memoryOf(device, services.collector);
  const store = services.store?.(JSON.stringify([device.name, target, settings]));
  return {
    name: device.name,
    description,
    isAsynchronous: device.isAsynchronous,
    place(storages) {
      memory.beforeCall();
      return storages.map((storage) => memory.place(storage));
    },
    async compiler() {
      const [{ generateForDevice }, print] = await Promise.all([import("../codegen/device/index.ts"), printer()]);
      return (source, effects) => {
        const { program, kernels } = generateForDevice(source, target, settings);
        const artifact: DeviceArtifact<Code> = { program, code: print(kernels) };
        const executable = new DeviceExecutable(artifact, memory, effects);
        return { executable, artifact: store && new TextEncoder().encode(JSON.stringify(artifact)) };
      };
    },
    cache: store && {
      ...store,
      restore: (bytes, effects) => new DeviceExecutable(JSON.parse(new TextDecoder().decode(bytes)), memory, effects),
    },
  };
}

export const webGpu = (
  device: Device<readonly Shader[]> & { readonly description: string },
): Gpu<readonly Shader[]> => ({
  device,
  description: device.description,
  target: webGpuTarget,
  refusesDoubles: true,
  async printer() {
    const { printKernel } = await import("../backends/webgpu/wgsl/print.ts");
    return (kernels) => kernels.map((kernel) => printKernel(kernel));
  },
});

export async function webGpuBackend(device: EarlyDevice, services?: GpuServices): Promise<Backend> {
  await device.opened;
  return gpuBackend(webGpu(device), services);
}

export const browserDevice = earlyKeeper(browserGpu);

export const openBrowserGpu = async (): Promise<Backend> => webGpuBackend(browserDevice());
