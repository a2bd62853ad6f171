// Opens the GPU back ends under Node. A device that is missing is an error that says what to install.
import { createRequire } from "node:module";
import { type Context, createContext, runInContext } from "node:vm";
import { type CudaDevice, openDevice } from "../../backends/cuda/device.ts";
import type { KernelSource } from "../../backends/cuda/source.ts";
import type { Collector } from "../../backends/gpu/memory.ts";
import { exposeCollector } from "../../backends/native/collector.ts";
import { earlyKeeper } from "../../backends/webgpu/early.ts";
import { nodeGpu, probeNodeGpu } from "../../backends/webgpu/node-gpu.ts";
import { cudaTarget } from "../../codegen/gpu/target.ts";
import { type Gpu, type GpuServices, gpuBackend, webGpuBackend } from "../gpus.ts";
import type { Backend } from "../host.ts";
import { diskCache } from "./cache.ts";

class NodeCollector implements Collector {
  // Each is made at its first use, which most runs never come to.
  private context: Context | undefined;
  private collector: (() => void) | undefined;

  /** V8 unpins whenever it has emptied a queue of microtasks, and this context has a queue of its own. */
  unpin(): void {
    this.context ??= createContext({}, { microtaskMode: "afterEvaluate" });
    runInContext("", this.context);
  }

  collect(): void {
    this.collector ??= exposeCollector();
    this.collector();
  }
}

export const nodeServices: GpuServices = { collector: new NodeCollector(), store: diskCache };

export const nodeWebGpu = earlyKeeper({
  ...nodeGpu((name) => import(name)),
  probe: () => probeNodeGpu(createRequire(import.meta.url).resolve, import.meta.url),
});

export const openWebGpu = async (): Promise<Backend> => webGpuBackend(nodeWebGpu(), nodeServices);

let cudaDevice: CudaDevice | undefined;

export function cuda(): Gpu<readonly KernelSource[]> & { readonly device: CudaDevice } {
  cudaDevice ??= openDevice(diskCache("cuda binaries"));
  return {
    device: cudaDevice,
    description: cudaDevice.description,
    target: cudaTarget,
    async printer() {
      const { printKernel } = await import("../../backends/cuda/print.ts");
      return (kernels) => kernels.map(printKernel);
    },
  };
}

export const openCuda = async (): Promise<Backend> => gpuBackend(cuda(), nodeServices);
