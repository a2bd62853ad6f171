// `quoin predict`.
import { join } from "node:path";
import { DataError } from "../data/source.ts";
import { tableSettings } from "../data/table/settings.ts";
import { writeCsv } from "../data/table/write.ts";
import { UsageError } from "../driver/errors.ts";
import type { BackendOptions } from "../driver/host.ts";
import { chosenBackend } from "../driver/node/backends.ts";
import { nodeHost } from "../driver/node/host.ts";
import { writeOut } from "../driver/node/output.ts";
import { encodeFeatures, totalWidth } from "../model/encode/encoding.ts";
import type { Dataset } from "../model/ir.ts";
import { jobOfRun, outputsOf } from "../model/run/network.ts";
import { isSameFile, RunFolder, runFiles } from "../model/run/node-folder.ts";
import { aligned, answersOf, checkOutputs, copied, readQuestions } from "../model/run/predict.ts";
import { RuntimeError } from "../runtime/error.ts";
import { naming } from "../runtime/files/index.ts";
import { exitStatus, reportWarning } from "./report.ts";
import { settingsFrom } from "./table-settings.ts";

interface PredictFlags extends BackendOptions {
  readonly output?: string;
  readonly probabilities?: boolean;
  readonly keep?: readonly string[];
  readonly missing?: Dataset["missing"];
  readonly csv?: ReadonlyMap<string, string>;
}

export async function predictCommand(runPath: string, dataPath: string, flags: PredictFlags): Promise<number> {
  const { output, keep = [], probabilities = false } = flags;
  const where = { backend: chosenBackend(flags), threads: flags.threads };
  const settings = settingsFrom("--csv", flags.csv ?? new Map(), tableSettings);
  if (output !== undefined && isSameFile(output, dataPath)) {
    throw new UsageError(`the answers would replace the table "${dataPath}": give \`-o\` another name`);
  }
  const folder = new RunFolder(runPath);
  if (output !== undefined && Object.values(runFiles).some((name) => isSameFile(output, join(runPath, name)))) {
    throw new UsageError(`the answers would replace "${output}", which is part of the run: give \`-o\` another name`);
  }
  const manifest = folder.manifest();
  const { features, target } = manifest.encoding;
  if (probabilities && target.kind !== "classes") {
    throw new UsageError("`--probabilities` is for a model that predicts classes, and this one predicts numbers");
  }
  const job = naming(`read "${folder.pathOf("manifest")}"`, undefined, () => jobOfRun(nodeHost, manifest));
  const net = folder.weights();
  const answering = <T>(action: () => T) => naming(`answer "${dataPath}"`, undefined, action);
  const reading = { settings, keep, missing: flags.missing ?? manifest.recipe.missing };
  const questions = answering(() => readQuestions(nodeHost, nodeHost.resolve(undefined, dataPath), manifest, reading));
  const kept = answering(() => keep.map((name) => copied(questions, name)));
  for (const [message, ...notes] of questions.warnings) reportWarning(`"${dataPath}": ${message}`, notes);

  const { rows } = questions;
  const inputs = (start: number, end: number) =>
    encodeFeatures(features, questions.features, rows.subarray(start, end));
  const outputs = await outputsOf(
    nodeHost,
    where,
    { job, width: totalWidth(features), net },
    rows.length,
    inputs,
  ).catch((fault) => {
    throw fault instanceof DataError
      ? new RuntimeError(`cannot use "${folder.pathOf("weights")}": ${fault.message}`)
      : fault;
  });
  answering(() => checkOutputs(questions, outputs));
  const answers = answersOf(job, target, outputs, probabilities).map((answer) => aligned(questions, answer));
  const names = answers.map(({ name }) => (kept.some((column) => column.name === name) ? `predicted ${name}` : name));
  const pieces = writeCsv(
    [...kept.map(({ name }) => name), ...names],
    [...kept, ...answers].map(({ cells }) => cells),
  );
  if (output === undefined) for (const piece of pieces) nodeHost.stdout(new TextDecoder().decode(piece));
  else writeOut(output, Buffer.concat(pieces));
  return exitStatus.success;
}
