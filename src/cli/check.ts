// `quoin check`.
import { counted } from "../base/counted.ts";
import { type Diagnostic, isError } from "../base/diagnostic.ts";
import { toJson } from "../base/render.ts";
import { checkSource } from "../driver/check.ts";
import { UsageError } from "../driver/errors.ts";
import type { Host } from "../driver/host.ts";
import { nodeHost, readSourceFile } from "../driver/node/host.ts";
import { OutputClosed, RuntimeError } from "../runtime/error.ts";
import { type CheckFlags, checkSettings } from "./options.ts";
import { exitStatus, printVerdict, reportDiagnostics, reportFault, say } from "./report.ts";
import { filesAt, isModelFile } from "./sources.ts";

interface Flags extends CheckFlags {
  readonly json?: boolean;
  readonly watch?: boolean;
  readonly param?: ReadonlyMap<string, string>;
}

async function diagnosticsOf(host: Host, path: string, flags: Flags): Promise<readonly Diagnostic[]> {
  const file = readSourceFile(path);
  if (!isModelFile(path)) return (await checkSource(host, file, checkSettings(flags))).diagnostics;
  const { examine } = await import("../model/pipeline.ts");
  const { checkAgainstData } = await import("../model/encode/check.ts");
  const { diagnostics, module } = examine(host, file, flags.param ?? new Map());
  const found = [...diagnostics, ...(module ? checkAgainstData(host, module) : [])];
  return flags.denyWarnings ? found.map((one) => ({ ...one, severity: "error" })) : found;
}

const filesIn = (paths: readonly string[]): string[] => [...new Set(paths.flatMap(filesAt))];

async function checkOnce(host: Host, files: readonly string[], flags: Flags): Promise<number> {
  if (flags.param && !files.some(isModelFile)) throw new UsageError("`check --param` is for model files (.kyn)");
  // By place and message, because a file that several others import is checked with each.
  const found = new Map<string, Diagnostic>();
  const unchecked: string[] = [];
  let status: number = exitStatus.success;
  for (const path of files) {
    try {
      for (const diagnostic of await diagnosticsOf(host, path, flags)) {
        const { span, message } = diagnostic;
        found.set(`${nodeHost.resolve(undefined, span.file.path)}:${span.start}:${message}`, diagnostic);
      }
    } catch (fault) {
      status = Math.max(status, reportFault(fault));
      unchecked.push(path);
    }
  }
  const diagnostics = [...found.values()];
  const errors = diagnostics.filter(isError).length;
  const print = flags.watch ? nodeHost.stdout : printVerdict;
  if (flags.json) {
    print(`${JSON.stringify({ diagnostics: diagnostics.map(toJson), ...(unchecked.length > 0 && { unchecked }) })}\n`);
  } else if (diagnostics.length > 0) {
    reportDiagnostics(diagnostics);
    const tally = [
      errors > 0 && counted(errors, "error"),
      diagnostics.length > errors && counted(diagnostics.length - errors, "warning"),
    ];
    nodeHost.stderr(`${tally.filter(Boolean).join(" and ")}; \`quoin explain ${diagnostics[0].code}\` says more\n`);
  }
  return Math.max(status, errors > 0 ? exitStatus.program : exitStatus.success);
}

const clearScreen = "\x1b[2J\x1b[3J\x1b[H";

/** Ends only at a fault that no change to a file can mend. */
async function checkOnEveryChange(paths: readonly string[], flags: Flags): Promise<never> {
  const { Inputs } = await import("./watch.ts");
  const unlessUnreadable = async <Result>(work: () => Promise<Result>) =>
    work().catch((fault) => {
      if (fault instanceof RuntimeError && !(fault instanceof OutputClosed)) return void reportFault(fault);
      throw fault;
    });
  const listing = () => {
    try {
      return filesIn(paths).join("\0");
    } catch (fault) {
      return `${fault}`;
    }
  };
  for (;;) {
    const inputs = new Inputs();
    inputs.note("", listing);
    if (nodeHost.terminalWidth() !== undefined && !flags.json) nodeHost.stderr(clearScreen);
    const status = await unlessUnreadable(async () => {
      const files = filesIn(paths);
      for (const path of files) inputs.note(path);
      return checkOnce(inputs.through(nodeHost), files, flags);
    });
    const time = new Date().toTimeString().slice(0, 8);
    say(`[${time}] ${status === exitStatus.success ? "no errors" : "failed"}; watching for changes`);
    await inputs.changed();
  }
}

export const checkCommand = async (paths: readonly string[], flags: Flags): Promise<number> =>
  flags.watch ? checkOnEveryChange(paths, flags) : checkOnce(nodeHost, filesIn(paths), flags);
