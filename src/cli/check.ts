// `quoin check`.
import { counted } from "../base/counted.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { toJson } from "../base/render.ts";
import { checkSource } from "../driver/check.ts";
import { UsageError } from "../driver/errors.ts";
import { nodeHost, readSourceFile } from "../driver/node-host.ts";
import { type CheckFlags, checkSettings } from "./options.ts";
import { exitStatus, reportDiagnostics, reportFault } from "./report.ts";
import { filesAt, isModelFile } from "./sources.ts";

interface Flags extends CheckFlags {
  readonly json?: boolean;
  readonly param?: ReadonlyMap<string, string>;
}

async function diagnosticsOf(path: string, flags: Flags): Promise<readonly Diagnostic[]> {
  const file = readSourceFile(path);
  if (!isModelFile(path)) return (await checkSource(nodeHost, file, checkSettings(flags))).diagnostics;
  const { examine } = await import("../model/pipeline.ts");
  const { checkAgainstData } = await import("../model/encode/check.ts");
  const { diagnostics, module } = examine(nodeHost, file, flags.param ?? new Map());
  const found = [...diagnostics, ...(module ? checkAgainstData(nodeHost, module) : [])];
  return flags.denyWarnings ? found.map((one) => ({ ...one, severity: "error" })) : found;
}

export async function checkCommand(paths: readonly string[], flags: Flags): Promise<number> {
  const files = [...new Set(paths.flatMap(filesAt))];
  if (flags.param && !files.some(isModelFile)) throw new UsageError("`check --param` is for model files (.kyn)");
  // By place and message, because a file that several others import is checked with each.
  const found = new Map<string, Diagnostic>();
  let status: number = exitStatus.success;
  for (const path of files) {
    try {
      for (const diagnostic of await diagnosticsOf(path, flags)) {
        const { span, message } = diagnostic;
        found.set(`${nodeHost.resolve(undefined, span.file.path)}:${span.start}:${message}`, diagnostic);
      }
    } catch (fault) {
      status = Math.max(status, reportFault(fault));
    }
  }
  const diagnostics = [...found.values()];
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  if (flags.json) nodeHost.stdout(`${JSON.stringify({ diagnostics: diagnostics.map(toJson) })}\n`);
  else if (diagnostics.length > 0) {
    reportDiagnostics(diagnostics);
    const tally = [
      errors > 0 && counted(errors, "error"),
      diagnostics.length > errors && counted(diagnostics.length - errors, "warning"),
    ];
    nodeHost.stderr(`${tally.filter(Boolean).join(" and ")}; \`quoin explain ${diagnostics[0].code}\` says more\n`);
  }
  return Math.max(status, errors > 0 ? exitStatus.program : exitStatus.success);
}
