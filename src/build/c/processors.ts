// The processors that a C build carries kernels for. The last runs anywhere.
import type { Target } from "../../codegen/target.ts";

export interface Processor {
  readonly name: string;
  readonly target: Target;
  /** The preprocessor's condition for compiling these kernels at all. */
  readonly isCompiled: string;
  /** Instructions that the compiler must be told it may use here, and that are looked for at run time. */
  readonly features: readonly string[];
}

const modest = { pointerBytes: 8, cacheBytes: [32 * 1024, 512 * 1024] } as const;

export const processors: readonly Processor[] = [
  {
    name: "avx2",
    target: { ...modest, vectorBytes: 32, vectorRegisters: 16, fusedMultiplyAdd: true },
    isCompiled: "defined(__x86_64__) && !defined(QUOIN_PLAIN)",
    features: ["sse4.1", "avx", "avx2", "fma"],
  },
  {
    name: "neon",
    target: { ...modest, vectorBytes: 16, vectorRegisters: 32, fusedMultiplyAdd: true },
    isCompiled: "defined(__aarch64__) && !defined(QUOIN_PLAIN)",
    features: [],
  },
  {
    name: "plain",
    target: { ...modest, vectorBytes: 16, vectorRegisters: 16, fusedMultiplyAdd: false },
    isCompiled: "!defined(__aarch64__) || defined(QUOIN_PLAIN)",
    features: [],
  },
];

/** C that is compiled for the processor's instructions, whatever the command line says. */
export function withFeatures({ features }: Processor, code: string): string {
  if (features.length === 0) return code;
  const macros = features.map((feature) => `__${feature.toUpperCase().replace(".", "_")}__`);
  return [
    "#ifdef __clang__",
    `#pragma clang attribute push(__attribute__((target("${features}"))), apply_to = function)`,
    // Unlike GCC, Clang does not define these for a part of a file.
    ...macros.flatMap((macro) => [`#pragma push_macro("${macro}")`, `#undef ${macro}`, `#define ${macro} 1`]),
    "#else",
    "#pragma GCC push_options",
    `#pragma GCC target("${features}")`,
    "#endif\n",
    code,
    "\n#ifdef __clang__",
    ...macros.map((macro) => `#pragma pop_macro("${macro}")`),
    "#pragma clang attribute pop",
    "#else",
    "#pragma GCC pop_options",
    "#endif",
  ].join("\n");
}

/** The body of a function that gives the table of kernels for the processor that it runs on. */
export const choice = (tableOf: (processor: Processor) => string): string =>
  processors
    .map((processor) => {
      const tests = processor.features.map((feature) => `__builtin_cpu_supports("${feature}")`).join(" && ");
      const guard = tests && `__builtin_cpu_init();\n  if (${tests})\n    `;
      return `#if ${processor.isCompiled}\n  ${guard}return ${tableOf(processor)};\n#endif`;
    })
    .join("\n");
