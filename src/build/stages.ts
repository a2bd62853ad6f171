// `--emit`: what the stages of the compiler make of each entry, as text.
import { printC } from "../backends/native/print.ts";
import type { SourceFile } from "../base/source.ts";
import { generate, planFunction } from "../codegen/index.ts";
import { printPlan } from "../codegen/plan/print.ts";
import type { Target } from "../codegen/target.ts";
import type { Host } from "../driver/host.ts";
import type { Program } from "../ir/ops.ts";
import { printProgram } from "../ir/print.ts";
import { type BuildSettings, fixingOf, lowerEntry, prepareEntries } from "./entries.ts";
import type { Stage } from "./targets.ts";

const printers: Record<Stage, (program: Program, target: Target) => string> = {
  ir: printProgram,
  plan: ({ entry, functions }) =>
    [entry, ...functions.values()].map((source) => printPlan(source, planFunction(source))).join("\n"),
  // The loop IR has one printer for people, whatever the target: C.
  kernels: (program, target) => `// ${program.signature.name}\n${printC(generate(program, target), target)}`,
};

export async function showStage(
  host: Host,
  file: SourceFile,
  settings: BuildSettings,
  stage: Stage,
  target: Target,
): Promise<string> {
  const texts = await prepareEntries(host, file, settings, (chosen) =>
    printers[stage](lowerEntry(chosen, fixingOf(chosen, settings), settings).ir, target),
  );
  return texts.join("\n");
}
