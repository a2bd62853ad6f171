// `--emit`: what the stages of the compiler make of each entry, as text.
import { printC } from "../backends/native/print/index.ts";
import type { SourceFile } from "../base/source.ts";
import { generateForDevice } from "../codegen/device/index.ts";
import { printDeviceProgram } from "../codegen/device/print.ts";
import { generate, planFunction } from "../codegen/index.ts";
import { printPlan } from "../codegen/plan/print.ts";
import type { Host } from "../driver/host.ts";
import type { Program } from "../ir/ops.ts";
import { printProgram } from "../ir/print.ts";
import { type BuildSettings, fixingOf, lowerEntry, prepareEntries } from "./entries.ts";
import type { Processor, Stage } from "./targets.ts";

const printers: Record<Stage, (program: Program, target: Processor) => string> = {
  ir: printProgram,
  plan(program, target) {
    if ("gpu" in target) return printDeviceProgram(generateForDevice(program, target.gpu, target));
    return [program.entry, ...program.functions.values()]
      .map((source) => printPlan(source, planFunction(source)))
      .join("\n");
  },
  kernels(program, target) {
    // Whatever the processor, its loop IR has one printer for people: C.
    const text =
      "gpu" in target
        ? target.print(generateForDevice(program, target.gpu, target).kernels)
        : printC(generate(program, target), target);
    return `// ${program.signature.name}
${text}`;
  },
};

export async function showStage(
  host: Host,
  file: SourceFile,
  settings: BuildSettings,
  stage: Stage,
  target: Processor,
): Promise<string> {
  const texts = await prepareEntries(host, file, settings, (chosen) =>
    printers[stage](lowerEntry(chosen, fixingOf(chosen, settings), settings).ir, target),
  );
  return texts.join("\n");
}
