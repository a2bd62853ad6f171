// The code that the compiler makes of a program, as `quoin build --emit` prints it.
import type { SourceFile } from "../../src/base/source.ts";
import { processors } from "../../src/build/c/processors.ts";
import { cudaProcessor, wgslProcessor } from "../../src/build/gpu-processors.ts";
import { showStage } from "../../src/build/stages.ts";
import { type Failure, failureOf } from "./faults.ts";
import { host } from "./host.ts";

const [{ target }] = processors;

const printers = {
  ir: (file: SourceFile) => showStage(host, file, {}, "ir", target),
  plan: (file: SourceFile) => showStage(host, file, {}, "plan", target),
  c: (file: SourceFile) => showStage(host, file, {}, "kernels", target),
  wgsl: (file: SourceFile) => showStage(host, file, {}, "kernels", wgslProcessor),
  cuda: (file: SourceFile) => showStage(host, file, {}, "kernels", cudaProcessor),
};

export type ListingName = keyof typeof printers;

export type Listing = { readonly kind: "code"; readonly code: string } | Failure;

export async function list(file: SourceFile, name: ListingName): Promise<Listing> {
  try {
    return { kind: "code", code: await printers[name](file) };
  } catch (fault) {
    return failureOf(fault, file);
  }
}
