// Writes what the `export` blocks ask for.
import { basename, dirname, join, resolve } from "node:path";
import { writeSafetensors } from "../../data/safetensors.ts";
import { CompileError } from "../../driver/errors.ts";
import { nodeHost as host } from "../../driver/node/host.ts";
import { writeOut, writeTogether } from "../../driver/node/output.ts";
import { flatten } from "../../runtime/files/index.ts";
import { isTensor, type Value } from "../../runtime/value.ts";
import type { Prepared } from "../encode/prepare.ts";
import type { Export, ExportFormat } from "../ir.ts";
import type { Job } from "../job.ts";
import { networkSource } from "../write/network.ts";
import { declarationsSource, moduleSource, weightsFile } from "./javascript.ts";
import type { Manifest } from "./manifest.ts";
import { isSameFile, type RunFolder, runFiles } from "./node-folder.ts";

export interface Trained {
  readonly job: Job;
  readonly manifest: Manifest;
  readonly width: number;
  readonly net: Value;
}

interface Writer {
  readonly usualName: string;
  write(path: string, trained: Trained): Promise<void>;
}

const weightsOf = ({ net }: Trained) => Buffer.concat(writeSafetensors(flatten(net)));

async function writeOnnx(path: string, { job, width, net, manifest }: Trained): Promise<void> {
  const { onnxBytes } = await import("../write/onnx.ts");
  const floats = [...flatten(net)].flatMap(([name, value]) =>
    isTensor(value) && value.data instanceof Float32Array ? [[name, value.data] as const] : [],
  );
  writeOut(path, onnxBytes(job, width, new Map(floats), { encoding: JSON.stringify(manifest.encoding) }));
}

/** A path that names no module is a folder for one. */
async function writeJavaScript(given: string, trained: Trained): Promise<void> {
  const { buildJavaScript } = await import("../../build/javascript.ts");
  const { job, width, manifest } = trained;
  const path = /\.m?js$/.test(given) ? given : join(given, "index.mjs");
  const parts = basename(path).replace(/\.m?js$/, ".parts");
  const built = await buildJavaScript(
    host,
    { path: "network.qn", text: networkSource(job, width) },
    { entries: ["forward"] },
  );
  const inParts = [...built, [weightsFile, weightsOf(trained)] as const];
  writeTogether([
    ...inParts.map(([name, contents]) => [join(dirname(path), parts, name), contents] as const),
    [path.replace(/\.(m?)js$/, ".d.$1ts"), declarationsSource(manifest)],
    [path, moduleSource(job, manifest, parts)],
  ]);
}

/** The formats with no writer are pickles, which take Python. */
const writers: Readonly<Record<ExportFormat, Writer | undefined>> = {
  safetensors: { usualName: runFiles.weights, write: async (path, trained) => writeOut(path, weightsOf(trained)) },
  onnx: { usualName: "model.onnx", write: writeOnnx },
  js: { usualName: "model.mjs", write: writeJavaScript },
  torch: undefined,
  torchscript: undefined,
};

/** What exports with no `path` leave in a run folder. */
export const usualExportNames = ["model.onnx", "model.mjs", "model.d.mts", "model.parts"];

export interface PlannedExport {
  readonly format: ExportFormat;
  readonly path: string;
}

/** Settles the paths before training, and refuses one that would replace a file that the run reads or writes. */
export function planExports({ job, findings }: Prepared, folder: RunFolder, areInside: boolean): PlannedExport[] {
  const sources = [job.module.file, job.dataset.span.file, job.graph.span.file, job.train.span.file];
  const plan = ({ format, path: written, spans }: Export): PlannedExport => {
    const usualName = writers[format]?.usualName;
    if (usualName === undefined) return { format, path: "" };
    const path = written !== null && !areInside ? written : join(folder.path, usualName);
    const own = Object.values(runFiles).filter((name) => name !== usualName);
    const isTaken = [
      findings.path,
      ...sources.map((file) => file.path),
      ...own.map((name) => join(folder.path, name)),
    ].some((other) => resolve(other) === resolve(path) || isSameFile(other, path));
    const isFolder = format !== "js" && (host.fileKind(path) === "folder" || resolve(path) === resolve(folder.path));
    if (!isTaken && !isFolder) return { format, path };
    const message = `[export]: "${path}" is ${isFolder ? "a folder" : "a file that this run needs"}`;
    const notes = [`help: name a file of its own, such as "exported/${usualName}"`];
    throw new CompileError([{ code: "E1758", severity: "error", message, span: spans.path, notes }]);
  };
  return job.module.exports.map(plan);
}

export async function writeExports(exports: readonly PlannedExport[], trained: Trained, say: (line: string) => void) {
  for (const { format, path } of exports) {
    const writer = writers[format];
    await writer?.write(path, trained);
    const script = `the script from \`quoin compile ${trained.job.module.file.path}\``;
    say(writer ? `exported ${format} to ${path}` : `note: \`format = ${format}\` takes Python, so ${script} writes it`);
  }
}
