// `quoin run`.
import { UsageError } from "../driver/errors.ts";
import type { BackendOptions, Host } from "../driver/host.ts";
import { nodeHost, readSourceFile } from "../driver/node/host.ts";
import type { TextParameters } from "../driver/parameters.ts";
import { runProgram } from "../driver/run.ts";
import { type CheckFlags, checkSettings } from "./options.ts";
import { exitStatus, reportDiagnostics } from "./report.ts";

export interface RunFlags extends CheckFlags, BackendOptions {
  readonly param?: TextParameters;
  readonly entry?: string;
  readonly input?: string;
  readonly output?: string;
  readonly hidesResult?: boolean;
}

export async function runCommand(path: string, flags: RunFlags, host: Host = nodeHost): Promise<number> {
  const { backend, threads, param, entry, input, output, hidesResult } = flags;
  if (entry === undefined && (input ?? output) !== undefined)
    throw new UsageError("`--input` and `--output` need `--entry`");
  if (path.endsWith(".kyn")) throw new UsageError(`"${path}" is a model file; \`quoin train\` runs those`);
  const file = readSourceFile(path);
  const verify = !!process.env.QUOIN_DEBUG;
  const settings = {
    ...checkSettings(flags),
    backend,
    threads,
    verify,
    parameters: param,
    onWarnings: reportDiagnostics,
  };
  if (entry === undefined) return runProgram(host, file, settings);
  const { callEntry } = await import("../driver/call.ts");
  await callEntry(host, file, { ...settings, entry, input, output, hidesResult });
  return exitStatus.success;
}
