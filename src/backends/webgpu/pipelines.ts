// Compiles a shader for each way in which its buffers come to be bound, when it is first launched so.
import { RuntimeError } from "../../runtime/error.ts";
import { type Binding, completeSource, givenBytes, isWritten } from "./bindings.ts";
import type { Shader } from "./shader.ts";

/** `GPUShaderStage.COMPUTE`. */
const visibility = 4;

export interface Pipeline {
  readonly id: number;
  readonly handle: GPUComputePipeline;
  readonly layout: GPUBindGroupLayout;
}

export class Pipelines {
  private readonly variants = new WeakMap<Shader, Map<string, Pipeline>>();
  private count = 0;

  constructor(private readonly device: GPUDevice) {}

  of(shader: Shader, bindings: readonly Binding[]): Pipeline {
    const known = this.variants.get(shader) ?? new Map<string, Pipeline>();
    const key = bindings.map(({ members, isJoint }) => members.join(isJoint ? "+" : "=")).join();
    const pipeline = known.get(key) ?? this.compile(shader, bindings);
    this.variants.set(shader, known.set(key, pipeline));
    return pipeline;
  }

  private ensureFits({ threads, sharedBytes }: Shader): void {
    const { limits } = this.device;
    const mostThreads = Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX);
    if (threads <= mostThreads && sharedBytes <= limits.maxComputeWorkgroupStorageSize) return;
    const allowed = `${mostThreads} and ${limits.maxComputeWorkgroupStorageSize}`;
    throw new RuntimeError(
      `a kernel needs workgroups of ${threads} threads and ${sharedBytes} bytes, and this WebGPU device allows ${allowed}`,
    );
  }

  private compile(shader: Shader, bindings: readonly Binding[]): Pipeline {
    this.ensureFits(shader);
    const { device } = this;
    const buffers: GPUBufferBindingLayout[] = [
      { type: "uniform", hasDynamicOffset: true, minBindingSize: givenBytes(shader) },
      ...bindings.map((binding) => ({ type: isWritten(shader, binding) ? "storage" : "read-only-storage" }) as const),
    ];
    const layout = device.createBindGroupLayout({
      entries: buffers.map((buffer, binding) => ({ binding, visibility, buffer })),
    });
    const label = shader.name;
    const handle = device.createComputePipeline({
      label,
      layout: device.createPipelineLayout({ bindGroupLayouts: [layout] }),
      compute: { module: device.createShaderModule({ label, code: completeSource(shader, bindings) }) },
    });
    return { id: this.count++, handle, layout };
  }
}
