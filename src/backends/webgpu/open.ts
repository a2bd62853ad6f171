// Finds an adapter, and opens a device with the most that it allows.
import { RuntimeError } from "../../runtime/error.ts";
import { WebGpuDevice } from "./device.ts";
import type { Pace } from "./queue.ts";

/** Where WebGPU comes from. */
export interface GpuSource {
  /** Throws a `RuntimeError` if there is none. */
  gpu(): Promise<GPU>;
  /** Throws at once what is sure to keep `gpu` from giving a device. */
  probe?(): void;
  /** What to do if it has no adapter. */
  readonly adapterNotes: readonly string[];
  readonly pace?: Pace;
}

function navigatorGpu(): GPU {
  const gpu: GPU | undefined = globalThis.navigator?.gpu;
  if (gpu) return gpu;
  throw new RuntimeError("this browser has no WebGPU", undefined, {
    notes: ["note: browsers offer it only to pages from `https:` or `localhost`", "help: Wasm runs in every browser"],
  });
}

export const browserGpu: GpuSource = {
  gpu: async () => navigatorGpu(),
  probe: navigatorGpu,
  adapterNotes: [
    "help: see that the browser's hardware acceleration is on; Chromium on Linux may need `--enable-unsafe-webgpu`",
  ],
};

/** Kernels are written for the default workgroup limits, so that they are the same on every device. */
const raisedLimits = ["maxBufferSize", "maxStorageBufferBindingSize", "maxStorageBuffersPerShaderStage"] as const;

export function noAdapter(notes: readonly string[]): never {
  throw new RuntimeError("WebGPU found no device", undefined, { notes });
}

export async function findAdapter(source: GpuSource): Promise<GPUAdapter> {
  const adapter = await (await source.gpu()).requestAdapter({ powerPreference: "high-performance" });
  return adapter ?? noAdapter(source.adapterNotes);
}

/** Browsers keep most of this to themselves. */
function describe({ info }: GPUAdapter): string {
  const name = [info.vendor, info.device || info.architecture].filter(Boolean).join(" ").replace(/-+$/, "");
  return `WebGPU on ${name || "an unnamed device"}${info.isFallbackAdapter ? ", in software" : ""}`;
}

export async function openDevice(source: GpuSource): Promise<WebGpuDevice> {
  const adapter = await findAdapter(source);
  const requiredLimits = Object.fromEntries(raisedLimits.map((name) => [name, adapter.limits[name]]));
  const device = await adapter.requestDevice({ requiredLimits }).catch((fault: Error) => {
    throw new RuntimeError(`the WebGPU device could not be opened: ${fault.message.trim().split("\n")[0]}`);
  });
  return new WebGpuDevice(device, describe(adapter), source.pace);
}

/** Gives one device for all who ask, so that they can share tensors, and a new one once that has failed. */
export function deviceKeeper(source: GpuSource): () => Promise<WebGpuDevice> {
  const open = () => openDevice(source);
  let kept: Promise<WebGpuDevice> | undefined;
  return () => {
    kept = kept?.then((device) => (device.hasFailed ? open() : device), open) ?? open();
    return kept;
  };
}
