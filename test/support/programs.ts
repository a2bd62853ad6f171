// Runs Quoin source in this process, for tests.

import { wasmTarget } from "../../src/backends/wasm/layout.ts";
import type { SourceFile } from "../../src/base/source.ts";
import { generate } from "../../src/codegen/index.ts";
import { checkSource } from "../../src/driver/check.ts";
import { CompileError } from "../../src/driver/errors.ts";
import type { Backend, Host } from "../../src/driver/host.ts";
import { nodeHost } from "../../src/driver/node/host.ts";
import { lower, type RunSettings } from "../../src/driver/pipeline.ts";
import { runProgram } from "../../src/driver/run.ts";
import type { Program } from "../../src/ir/ops.ts";
import { RuntimeError } from "../../src/runtime/error.ts";
import { hasCompiler } from "./native.ts";

export { compilerStarts } from "../../src/backends/native/index.ts";

export const backends = ["interp", "wasm", "native"] as const;

const compilerWorks = hasCompiler();

/** Skips the test, with the reason, if this back end cannot work here. */
export function requireBackend(backend: string, context: { skip(condition: boolean, note: string): void }): void {
  context.skip(backend === "native" && !compilerWorks, "there is no C compiler");
}

export interface Outcome {
  readonly printed: string;
  readonly status: number;
  /** The code, message and notes of the error that stopped it. */
  readonly stopped?: string;
}

/** A host on which everything runs on this back end. */
export const hostOn = (backend: Backend): Host => ({ ...nodeHost, openBackend: async () => backend });

/** The IR is verified after every pass. */
export async function runSource(file: SourceFile, settings: RunSettings, host = nodeHost): Promise<Outcome> {
  let printed = "";
  const stdout = (text: string) => {
    printed += text;
  };
  try {
    const status = await runProgram({ ...host, stdout, stderr: () => {} }, file, { verify: true, ...settings });
    return { printed, status };
  } catch (fault) {
    if (fault instanceof CompileError) return { printed, status: 1, stopped: fault.message };
    if (!(fault instanceof RuntimeError)) throw fault;
    return { printed, status: 1, stopped: [fault.code ?? "", fault.message, ...fault.notes].join("\n") };
  }
}

/** The tensor IR of a function, with all its sizes left to run time. */
export async function loweredEntry(text: string, name: string): Promise<Program> {
  const { program, diagnostics } = await checkSource(nodeHost, { path: "test.qn", text });
  if (!program) throw new CompileError(diagnostics);
  return lower(program, { name }, true);
}

export const kernelCount = async (text: string, name: string): Promise<number> =>
  generate(await loweredEntry(text, name), wasmTarget).functions.filter(({ role }) => role === "kernel").length;
