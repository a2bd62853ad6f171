// What `quoin build` can write and show. Each target's code is loaded only when it is wanted.
import type { SourceFile } from "../base/source.ts";
import type { Target } from "../codegen/target.ts";
import type { Host } from "../driver/host.ts";
import type { BuildSettings, BuiltFiles } from "./entries.ts";
import type { GpuProcessor } from "./gpu-processors.ts";

export const stages = ["ir", "plan", "kernels"] as const;
export type Stage = (typeof stages)[number];

export const targetNames = ["js", "c", "cuda", "wgsl", "dts"] as const;
export type TargetName = (typeof targetNames)[number];

export type Processor = Target | GpuProcessor;

interface BuildTarget {
  build(host: Host, file: SourceFile, settings: BuildSettings): Promise<BuiltFiles>;
  /** The processor whose kernels `--emit` shows. */
  processor(): Promise<Processor>;
}

const wasmProcessor = async () => (await import("../backends/wasm/layout.ts")).wasmTarget;

export const targets: Record<TargetName, BuildTarget> = {
  js: { build: async (...job) => (await import("./javascript.ts")).buildJavaScript(...job), processor: wasmProcessor },
  c: {
    build: async (...job) => (await import("./c/index.ts")).buildC(...job),
    processor: async () => (await import("./c/processors.ts")).processors[0].target,
  },
  wgsl: {
    build: async (...job) => (await import("./wgsl.ts")).buildWgsl(...job),
    processor: async () => (await import("./gpu-processors.ts")).wgslProcessor,
  },
  cuda: {
    build: async (...job) => (await import("./cuda/index.ts")).buildCuda(...job),
    processor: async () => (await import("./gpu-processors.ts")).cudaProcessor,
  },
  dts: {
    build: async (...job) => (await import("./declarations.ts")).buildDeclarations(...job),
    processor: wasmProcessor,
  },
};
