// Compiles a program and runs it.
import type { SourceFile } from "../../src/base/source.ts";
import { runProgram } from "../../src/driver/run.ts";
import { type Failure, failureOf } from "./faults.ts";
import { host } from "./host.ts";
import { type Report, Reporter } from "./reporter.ts";

export type Outcome = { readonly kind: "finished"; readonly status: number } | Failure;

export type RunBackend = "wasm" | "webgpu";

export async function run(file: SourceFile, backend: RunBackend, send: (report: Report) => void): Promise<Outcome> {
  const reporter = new Reporter(send, host.now);
  const { write, showProgress } = reporter;
  try {
    const status = await runProgram({ ...host, stdout: write, stderr: write, showProgress }, file, { backend });
    return { kind: "finished", status };
  } catch (fault) {
    return failureOf(fault, file);
  } finally {
    reporter.finish();
  }
}
