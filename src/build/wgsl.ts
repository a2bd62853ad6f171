// `--target wgsl`: a module whose functions are device programs, with their kernels in WGSL.
import type { DeviceArtifact } from "../backends/gpu/executable.ts";
import type { Shader } from "../backends/webgpu/shader.ts";
import { printKernel } from "../backends/webgpu/wgsl/print.ts";
import type { SourceFile } from "../base/source.ts";
import { generateForDevice } from "../codegen/device/index.ts";
import type { Host } from "../driver/host.ts";
import type { BuildSettings, BuiltFiles } from "./entries.ts";
import { wgslProcessor } from "./gpu-processors.ts";
import { buildModule, type ModuleTarget } from "./module.ts";
import { webGpuTyping } from "./typescript.ts";

const target: ModuleTarget = {
  name: "wgsl",
  typing: webGpuTyping,
  compile(source, moved): DeviceArtifact<readonly Shader[]> {
    const { program, kernels } = generateForDevice(source, wgslProcessor.gpu, wgslProcessor);
    return { program: { ...program, effects: program.effects.map(moved) }, code: kernels.map(printKernel) };
  },
};

export const buildWgsl = (host: Host, file: SourceFile, settings: BuildSettings): Promise<BuiltFiles> =>
  buildModule(target, host, file, settings);
