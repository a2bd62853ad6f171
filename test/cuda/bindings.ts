// C that compiles only if our bindings say what NVIDIA's headers say.
import { koffi } from "../../src/backends/cuda/bindings.ts";
import * as ours from "../../src/backends/cuda/prototypes.ts";

const holds = (claim: string): string => `_Static_assert(${claim}, ${JSON.stringify(claim)});`;

/** The headers map a plain name to its current version with a macro, and keep no prototype of the older ones. */
const prototype = (result: string, symbol: string, parameters: readonly string[]): string[] => [
  holds(`__builtin_types_compatible_p(__typeof__(&${symbol}), ${result} (*)(${parameters.join(", ")}))`),
  holds(`__builtin_strcmp(EXPANDED(${symbol.replace(/_v\d$/, "")}), "${symbol}") == 0`),
  ...parameters.flatMap((type) => (type in ours.valueTypes ? [] : holds(`IS_POINTER(${type})`))),
];

export function claims(): string {
  const libraries = [
    ["CUresult", ours.driverPrototypes],
    ["nvrtcResult", ours.nvrtcPrototypes],
    ["cublasStatus_t", ours.cublasPrototypes],
  ] as const;
  const { bytes, fields } = ours.kernelNode;
  return [
    ...["stddef.h", "cuda.h", "nvrtc.h", "cublas_v2.h"].map((header) => `#include <${header}>`),
    "#define QUOTED(name) #name",
    "#define EXPANDED(name) QUOTED(name)",
    "#define IS_POINTER(type) (__builtin_classify_type((type)0) == __builtin_classify_type((void *)0))",
    ...libraries.flatMap(([status, table]) =>
      Object.entries(table).flatMap(([symbol, parameters]) => prototype(status, symbol, parameters)),
    ),
    ...Object.entries(ours.explainers).flatMap(([symbol, status]) => prototype("const char *", symbol, [status])),
    ...Object.entries(ours.valueTypes).map(([type, foreign]) =>
      holds(`!IS_POINTER(${type}) && sizeof(${type}) == ${koffi().sizeof(foreign)}`),
    ),
    ...Object.entries(ours.constants).map(([name, value]) => holds(`${name} == ${value}`)),
    holds("CUDA_SUCCESS == 0 && NVRTC_SUCCESS == 0 && CUBLAS_STATUS_SUCCESS == 0"),
    holds(`sizeof(CUDA_KERNEL_NODE_PARAMS) == ${bytes}`),
    ...Object.entries(fields).map(([name, offset]) => holds(`offsetof(CUDA_KERNEL_NODE_PARAMS, ${name}) == ${offset}`)),
  ].join("\n");
}
