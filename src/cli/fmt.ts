// `quoin fmt`.
import { accessSync, constants, statSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { counted } from "../base/counted.ts";
import type { SourceFile } from "../base/source.ts";
import { DataError } from "../data/source.ts";
import { CompileError, UsageError } from "../driver/errors.ts";
import { explaining, overwriteFile } from "../driver/node/effects.ts";
import { nodeHost, readSourceBytes } from "../driver/node/host.ts";
import { formatModelFile } from "../model/syntax/format.ts";
import { RuntimeError } from "../runtime/error.ts";
import { formatProgram } from "../syntax/format/index.ts";
import { exitStatus, printVerdict, reportFault, say } from "./report.ts";
import { filesAt, isModelFile, isSourceFile } from "./sources.ts";

interface Flags {
  readonly check?: boolean;
  readonly stdinName?: string;
}

/** Keeps a byte-order mark, and refuses bytes that would not be written back as they were. */
function decode(path: string, bytes: Uint8Array): SourceFile {
  try {
    return { path, text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes) };
  } catch {
    throw new RuntimeError(`cannot read "${path}": it is not UTF-8 text`);
  }
}

function formatted(file: SourceFile, isModel: boolean): string {
  const { text, diagnostics } = isModel ? formatModelFile(file) : formatProgram(file);
  if (diagnostics.length > 0) throw new CompileError(diagnostics);
  return text;
}

function replace(path: string, text: string): void {
  try {
    explaining("it has gone", () => {
      accessSync(path, constants.W_OK);
      // An atomic write makes a new file, which would part this name from the file's other hard links.
      if (statSync(path).nlink > 1) overwriteFile(path, Buffer.from(text));
      else nodeHost.writeFile(path, [Buffer.from(text)]);
    });
  } catch (fault) {
    throw fault instanceof DataError ? new RuntimeError(`cannot write "${path}": ${fault.message}`) : fault;
  }
}

/** Gives whether its text is not formatted. */
function formatFile(path: string, { check }: Flags): boolean {
  const bytes = readSourceBytes(path);
  if (!isSourceFile(path)) throw new RuntimeError(`"${path}" is not a .qn, .vr, .esq or .kyn file`);
  const file = decode(path, bytes);
  const text = formatted(file, isModelFile(path));
  if (text === file.text) return false;
  if (!check) replace(path, text);
  printVerdict(`${path}\n`);
  return true;
}

/** The first line of a model file that is not a comment or an import is a header, and that of a program never is. */
const looksLikeModelFile = (text: string) =>
  /^\s*(?!let\b|const\b)[\p{L}\p{N}_ \t]+:\s*(#.*)?$/u.test(
    text.split(/\r?\n/).find((line) => !/^\s*(#|import\b|$)/.test(line)) ?? "",
  );

async function formatInput({ check, stdinName }: Flags): Promise<boolean> {
  const file = decode(stdinName ?? "<stdin>", await buffer(process.stdin));
  const text = formatted(file, stdinName === undefined ? looksLikeModelFile(file.text) : isModelFile(stdinName));
  if (!check) nodeHost.stdout(text);
  else if (text !== file.text) printVerdict(`${file.path}\n`);
  return text !== file.text;
}

export async function fmtCommand(paths: readonly string[], flags: Flags): Promise<number> {
  if (paths.length === 0 && process.stdin.isTTY) {
    throw new UsageError("name the files or folders to format, as in `quoin fmt .`, or `-` for standard input");
  }
  const files = new Set(paths.length === 0 ? ["-"] : paths.flatMap(filesAt));
  if (flags.stdinName !== undefined && !files.has("-"))
    throw new UsageError("`--stdin-name` is for standard input, `-`");
  let status: number = exitStatus.success;
  let changed = 0;
  for (const path of files) {
    try {
      if (path === "-" ? await formatInput(flags) : formatFile(path, flags)) changed++;
    } catch (fault) {
      status = Math.max(status, reportFault(fault));
    }
  }
  if (!flags.check || changed === 0) return status;
  say(`${counted(changed, "file")} would be changed by \`quoin fmt\``);
  return Math.max(status, exitStatus.program);
}
