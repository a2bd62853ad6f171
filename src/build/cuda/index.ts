// `--target cuda`: the header and the C of `--target c`, with the host's part of each function, and the kernels in a .cu.
import { printKernel } from "../../backends/cuda/print.ts";
import { fileOf, type KernelSource, sizeTypes, symbolOf } from "../../backends/cuda/source.ts";
import type { SourceFile } from "../../base/source.ts";
import { type DeviceModule, generateForDevice } from "../../codegen/device/index.ts";
import { type GpuKernel, narrowReach } from "../../codegen/loop/ir.ts";
import type { Host } from "../../driver/host.ts";
import { banner } from "../banner.ts";
import { buildFor, type Platform, section } from "../c/index.ts";
import type { Sessions } from "../c/interface.ts";
import { processors } from "../c/processors.ts";
import { runtimeSources } from "../c/runtime.ts";
import type { BuildSettings, BuiltFiles } from "../entries.ts";
import { cudaProcessor } from "../gpu-processors.ts";
import { shipped } from "../shipped.ts";
import { printHost } from "./host.ts";
import { Scalars } from "./scalars.ts";

const sessions: Sessions = {
  howToBuild: (
    prefix,
  ) => `Build it with nvcc, best for your own GPU: nvcc -O2 -arch=native main.c ${prefix}.c ${prefix}.cu
// Every pointer is to the host's memory. Arguments are copied to the GPU at each call, and results are copied back.`,
  parameter: "gpu",
  opening: `/// Calls run on the GPU with this number, which they make the thread's current one; the first is 0. Gives NULL if \`gpu\`
/// is negative or memory has run out. If there is no such GPU, or no driver, each call fails and says so.`,
  open: "open_gpu_session",
  close: "close_gpu_session",
  extra: {
    name: "keep_on_gpu",
    comment: `/// Copies a tensor's data to the GPU now, and promises that they will not change, so that calls need not copy them again.
/// This is for weights. Repeat it after a change, and with 0 bytes before the data are freed.`,
    parameters: "const void *data, int64_t bytes",
    operands: "data, bytes",
  },
};

/** With kernels whose sizes all fit 32 bits, the user chooses. */
function widths(kernels: readonly KernelSource[]): string {
  const ofWidth = (isWide: boolean) => `${sizeTypes(isWide)}\n#define REACH ${isWide ? 2n ** 63n - 1n : narrowReach}LL`;
  if (kernels.some(({ isWide }) => isWide)) return ofWidth(true);
  return `// Tensors of 2 GiB or more need this, and all others are a little slower with it.\n#ifdef QUOIN_WIDE\n${ofWidth(true)}\n#else\n${ofWidth(false)}\n#endif`;
}

const parameterKinds = (kernel: GpuKernel): string =>
  [...kernel.buffers.map(() => "b"), ...kernel.scalars.map(({ type }) => (type.scalar === "size" ? "n" : "s"))].join(
    "",
  );

const platform = (file: SourceFile): Platform<DeviceModule> => ({
  sessions,
  generate: (program) => generateForDevice(program, cudaProcessor.gpu),
  runtime(prefix) {
    const { settings, runtime } = runtimeSources(
      ["gpu.c", "registers.c"].map((name) => shipped(`build/cuda/runtime/${name}`)),
    );
    return { settings, runtime: runtime.replace(/KERNEL_[A-Z]+/g, (name) => `quoin_${prefix}_${name.toLowerCase()}`) };
  },
  code(modules, prefix, tableOf) {
    const scalars = new Scalars(processors[processors.length - 1].target);
    const [sources, rows, numbers]: [KernelSource[], string[], Map<string, number>] = [[], [], new Map()];
    // Functions share the kernels that come out the same.
    const numberOf = (kernel: GpuKernel): number => {
      const source = printKernel(kernel);
      const key = `${source.threads} ${source.definition}`;
      const number = numbers.get(key) ?? sources.push(source) - 1;
      numbers.set(key, number);
      rows[number] = `  {${kernel.threads}, "${parameterKinds(kernel)}"},`;
      return number;
    };
    const hosts = modules.map(({ program, kernels }, position) => {
      const places = kernels.map(numberOf);
      const printed = printHost(program, { scalars, prefix: `program${position}_`, kernel: (own) => places[own] });
      return { ...printed, effects: program.effects };
    });
    const addresses = [...sources.map((source, position) => `(const void *)${symbolOf(source, position)}`), "nullptr"];
    const kernelFile = [
      banner(file),
      "// The kernels name values that nothing reads, and have branches that their proved sizes never take.",
      "#pragma nv_diag_suppress 39, 63, 111, 128, 175, 177, 186, 550\n",
      fileOf(sources, widths(sources), "static"),
      `extern "C" const void *const quoin_${prefix}_kernel_functions[] = {\n  ${addresses.join(",\n  ")}};`,
      `extern "C" const i64 quoin_${prefix}_kernel_reach = REACH;\n`,
    ];
    return {
      sections: [
        section("The host's part of each function"),
        `static const Kernel gpu_kernels[] = {\n${[...rows, "  {0, 0},"].join("\n")}\n};`,
        ...scalars.print(),
        ...hosts.flatMap(({ sections }) => sections),
        tableOf("kernels_for_the_gpu", hosts),
      ],
      table: "kernels_for_the_gpu",
      files: [[`${prefix}.cu`, kernelFile.join("\n")]],
    };
  },
});

export const buildCuda = (host: Host, file: SourceFile, settings: BuildSettings): Promise<BuiltFiles> =>
  buildFor(platform(file), host, file, settings);
