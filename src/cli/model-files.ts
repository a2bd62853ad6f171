// `quoin validate`, `quoin ast` and `quoin compile`.
import { dirname, isAbsolute, relative, resolve, sep } from "node:path";
import { placeOf, type Span } from "../base/source.ts";
import { UsageError } from "../driver/errors.ts";
import { nodeHost } from "../driver/node/host.ts";
import { writeOut } from "../driver/node/output.ts";
import type { Overrides } from "../model/compose.ts";
import { type Job, jobOf } from "../model/job.ts";
import { Log, orThrow } from "../model/log.ts";
import { examine, loadModule } from "../model/pipeline.ts";
import { parse } from "../model/syntax/parser.ts";
import { pytorchScript } from "../model/write/pytorch/script.ts";
import { quoinProgram } from "../model/write/quoin.ts";
import { readModelFile } from "./model-source.ts";
import { exitStatus, reportDiagnostics } from "./report.ts";

export function validateCommand(path: string, { param = new Map() }: { readonly param?: Overrides }): number {
  const { diagnostics, module } = examine(nodeHost, readModelFile(path), param, []);
  reportDiagnostics(diagnostics);
  if (module) nodeHost.stdout(`${path} is valid; \`quoin check\` also checks its shapes and its data\n`);
  return module ? exitStatus.success : exitStatus.program;
}

export function astCommand(path: string): number {
  const program = orThrow((log) => parse(readModelFile(path), log));
  const placing = (key: string, value: Span) => (key === "span" ? { ...placeOf(value), file: undefined } : value);
  nodeHost.stdout(`${JSON.stringify({ ...program, file: path }, placing, 2)}\n`);
  return exitStatus.success;
}

interface CompileFlags {
  readonly target: "pytorch" | "quoin";
  readonly output?: string;
  readonly param?: Overrides;
}

/** A path as generated code must spell it. Code on standard output may be put anywhere, so it gets an absolute one. */
function seenFrom(output: string | undefined, path: string): string {
  const seen = output === undefined ? resolve(path) : relative(dirname(output), path) || ".";
  return seen.replaceAll(sep, "/");
}

/** Beside the model file, unless it is only in the working folder. */
function tablePath({ dataset: { source, spans } }: Job): string {
  const beside = nodeHost.beside(spans.source.file, source.path);
  return !nodeHost.fileKind(beside) && nodeHost.fileKind(source.path) ? source.path : beside;
}

export function compileCommand(path: string, { target, output, param }: CompileFlags): number {
  const job = jobOf(loadModule(nodeHost, readModelFile(path), param));
  const { module, train, dataset } = job;
  const table = tablePath(job);
  if (
    output !== undefined &&
    (/\.kyn$/i.test(output) || [path, table].some((own) => resolve(own) === resolve(output)))
  ) {
    throw new UsageError(`"${output}" is a model file or its table, which the generated code must not replace`);
  }
  const log = new Log(module.warnings.map(({ diagnostic }) => diagnostic));
  if (target === "pytorch" && train.device === "webgpu") {
    const message = "PyTorch has no `webgpu` device, so the script chooses between `cuda` and `cpu`";
    log.within("train").report("W2105", train.spans.device, message);
  }
  reportDiagnostics(log.found);
  const text =
    target === "pytorch"
      ? pytorchScript(job, seenFrom(output, dirname(dataset.spans.source.file.path)))
      : quoinProgram(job, isAbsolute(dataset.source.path) ? table : seenFrom(output, table));
  if (output === undefined) nodeHost.stdout(text);
  else writeOut(output, text);
  return exitStatus.success;
}
