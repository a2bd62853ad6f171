// One run from start to finish: the data, a checkpoint to go on from, the epochs, and the files that it leaves.

import { createHash } from "node:crypto";
import { bytesOf } from "../../base/bytes.ts";
import { counted } from "../../base/counted.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import type { Span } from "../../base/source.ts";
import { showNames } from "../../data/source.ts";
import { CompileError } from "../../driver/errors.ts";
import { nodeHost as host } from "../../driver/node/host.ts";
import { writeOut } from "../../driver/node/output.ts";
import { version } from "../../driver/version.generated.ts";
import { RuntimeError } from "../../runtime/error.ts";
import { saveValue } from "../../runtime/files/index.ts";
import { processIndex } from "../../runtime/world.ts";
import { targetNames } from "../encode/encoding.ts";
import { wordsIn } from "../encode/features.ts";
import { type Prepared, prepare } from "../encode/prepare.ts";
import { classesOf } from "../encode/target.ts";
import type { Job } from "../job.ts";
import { blamingModel, fetched, isGpu, parameterCount, type Where } from "../train/compiled.ts";
import { type Epochs, type Examples, examplesOf, openEpochs } from "../train/epochs.ts";
import { calmingAdvice, firstState, fitEpochs, type History, hasEnded, type State } from "../train/fit.ts";
import { type Outcome, outcomeOf, scorers } from "../train/metrics.ts";
import { agreeOnRun, fromFirstProcess } from "../train/together.ts";
import { type Checkpoint, changesSince, type Origin, readCheckpoint, writeCheckpoint } from "./checkpoint.ts";
import { formatVersion, type Manifest, type Recipe, recipeOf } from "./manifest.ts";
import { outputsOf } from "./network.ts";
import { withClaim } from "./node-claim.ts";
import { type PlannedExport, planExports, usualExportNames, writeExports } from "./node-exports.ts";
import { type RunFolder, runFiles } from "./node-folder.ts";
import { notationOf } from "./notation.ts";
import { plotLibrary } from "./report/node-library.ts";
import { reportPage } from "./report/page.ts";

export interface TrainSettings extends Where {
  readonly folder: RunFolder;
  readonly resume: boolean;
  /** Keeps exports in the run folder, whatever their paths, so that the runs of a sweep do not share them. */
  readonly exportsInside: boolean;
  warn(warnings: readonly Diagnostic[]): void;
  /** Takes a line for the user. */
  say(line: string): void;
}

/** A back end that is asked for by name takes the place of the file's `device`. */
async function onDevice({ train: { device, spans } }: Job, settings: TrainSettings): Promise<TrainSettings> {
  if (settings.backend !== "auto" || device === "auto" || device === "cpu") return settings;
  await host.openBackend({ backend: device }).catch((fault) => {
    if (!(fault instanceof RuntimeError)) throw fault;
    const message = `[train]: the device \`${device}\` cannot be used: ${fault.message}`;
    const notes = [...fault.notes, "help: to train on the processor, write `device = auto`"];
    throw new CompileError([{ code: "E1758", severity: "error", message, span: spans.device, notes }]);
  });
  return { ...settings, backend: device };
}

function digestOf({ encoding }: Prepared, { x, y }: Examples): string {
  return createHash("sha256")
    .update(JSON.stringify(encoding))
    .update(bytesOf(x.data))
    .update(bytesOf(y.data))
    .digest("hex");
}

function answersDigestOf({ targets }: Prepared, rows: Uint32Array): string {
  const hash = createHash("sha256");
  for (const column of targets) {
    if (column.kind === "number") hash.update(bytesOf(Float64Array.from(rows, (row) => column.values[row] + 0)));
    else {
      const words = wordsIn(column, rows);
      hash.update(JSON.stringify(words)).update(bytesOf(classesOf(words, column, rows)));
    }
  }
  return hash.digest("hex");
}

function fileToResume(folder: RunFolder): "checkpoint" | "lastState" | null {
  if (folder.has("checkpoint")) return "checkpoint";
  if (folder.has("manifest")) folder.manifest();
  return folder.has("lastState") ? "lastState" : null;
}

async function checkpointToResume(
  { folder, say }: TrainSettings,
  recipe: Recipe,
  sha256: string,
): Promise<Checkpoint | undefined> {
  const file = await fromFirstProcess("looks for a checkpoint", () => fileToResume(folder));
  if (!file) {
    say(`"${folder.path}" has no checkpoint, so training starts from the beginning`);
    return undefined;
  }
  const checkpoint = readCheckpoint(host, folder.pathOf(file));
  const changes = changesSince(checkpoint, recipe, sha256);
  if (changes.length === 0) return checkpoint;
  throw new RuntimeError(`cannot resume the run in "${folder.path}": ${changes[0]}`, undefined, {
    notes: [
      ...changes.slice(1).map((change) => `note: ${change}`),
      "help: undo the change, or leave out `--resume` to start a new run; the earlier one is kept",
    ],
  });
}

/** A resumed run stays on its back end where it can, since back ends differ in their last digits. `auto` is never a GPU. */
async function epochsFor(
  prepared: Prepared,
  examples: Examples,
  settings: TrainSettings,
  earlier?: Checkpoint,
): Promise<Epochs> {
  const open = (where: Where) => openEpochs(host, prepared, examples, where);
  if (!earlier || settings.backend !== "auto" || isGpu(earlier.backend)) return open(settings);
  return open({ ...settings, backend: earlier.backend }).catch((fault) =>
    fault instanceof RuntimeError ? open(settings) : Promise.reject(fault),
  );
}

/** On fewer test rows than this, a poor score may be chance. */
const fewestToScore = 10;

/** A loss can rise a long way and stay finite, or hardly move because the targets are far from where the outputs start. */
function lastWarnings(job: Job, { untrained, train, test, kept }: History, outcome: Outcome): Diagnostic[] {
  const { dataset, task } = job;
  const warning = (message: string, span: Span, notes: string[]): Diagnostic[] => [
    { code: "W2152", severity: "warning", message: `[train]: the model is ${message}`, span, notes },
  ];
  if (Math.min(train[kept - 1], test[kept - 1]) > 2 * Math.max(1, Math.abs(untrained))) {
    const losses = `its loss went from ${untrained.toPrecision(3)} to ${test[kept - 1].toPrecision(3)}`;
    return warning(`worse than before training: ${losses}`, job.train.spans.optimizer, calmingAdvice(job));
  }
  if (task !== "regression" || dataset.normalize || outcome.series[0].actual.length < fewestToScore) return [];
  const r2 = scorers.r2(outcome);
  const help = `help: write \`normalize = true\` in \`dataset ${dataset.name}\`, or train for more epochs`;
  return r2 < -1
    ? warning(`far worse than always answering the mean: r2 is ${r2.toPrecision(3)}`, dataset.span, [help])
    : [];
}

async function conclude(prepared: Prepared, { x, firstJudged }: Examples, where: Where, origin: Origin, state: State) {
  const { job, width, encoding, train, test, kept, table, findings } = prepared;
  const { history, keptNet: net } = state;
  const rows = test.length > 0 ? test : train;
  const inputs = (start: number, end: number) =>
    x.data.subarray((firstJudged + start) * width, (firstJudged + end) * width);
  const outcome = outcomeOf(prepared, rows, await outputsOf(host, where, { job, width, net }, rows.length, inputs));
  const manifest: Manifest = {
    formatVersion,
    quoinVersion: version,
    file: job.module.file.path,
    model: job.graph.name,
    params: job.module.params,
    data: {
      path: findings.path,
      settings: job.dataset.source.settings,
      sha256: origin.sha256,
      answersSha256: answersDigestOf(prepared, rows),
      notation: notationOf(table, prepared.features),
    },
    rows: { train: train.length, test: test.length },
    rowsLeftOut: table.rowCount - kept.length,
    features: encoding.features.map(({ name }) => name),
    targets: targetNames(encoding.target),
    metrics: {
      loss: history.test[history.kept - 1],
      ...Object.fromEntries(job.metrics.map((metric) => [metric, scorers[metric](outcome)])),
    },
    recipe: origin.recipe,
    parameters: parameterCount(job, width),
    backend: origin.backend,
    seconds: origin.seconds,
    history,
    encoding,
  };
  return { manifest, outcome };
}

function describeData({ findings, train, test, table, kept, features, width }: Prepared): string {
  const leftOut = table.rowCount - kept.length;
  const rows = `${counted(train.length, "row")} to train on and ${test.length} to test on`;
  const gaps = leftOut > 0 ? ` (${leftOut} left out for missing values)` : "";
  const inputs = `${counted(features.length, "feature makes", "features make")} ${counted(width, "input")}`;
  const names = features.map(({ name }) => name);
  return `${findings.path}: ${rows}${gaps}\n${inputs}: ${showNames(names, 12)}`;
}

export async function trainRun(job: Job, given: TrainSettings): Promise<Manifest> {
  const settings = await onDevice(job, given);
  const { folder, say, warn } = settings;
  const prepared = prepare(host, job);
  warn(prepared.warnings);
  say(describeData(prepared));
  const exports = planExports(prepared, folder, settings.exportsInside);
  const train = () => trainPrepared(prepared, exports, settings).catch((fault) => blamingModel(job, fault));
  return processIndex() === 0 ? withClaim(folder, train) : train();
}

async function trainPrepared(prepared: Prepared, exports: readonly PlannedExport[], settings: TrainSettings) {
  const { job } = prepared;
  const { folder, say } = settings;
  const examples = examplesOf(prepared);
  const [recipe, sha256] = [recipeOf(job, prepared.width), digestOf(prepared, examples)];
  const { rowCount } = prepared.table;
  agreeOnRun({ ...recipe, resume: settings.resume, rows: rowCount, "checksum of the data": sha256.slice(0, 16) });
  const earlier = settings.resume ? await checkpointToResume(settings, recipe, sha256) : undefined;
  const wasFinished = earlier !== undefined && hasEnded(job, earlier.history) && !folder.has("checkpoint");
  const epochs = await epochsFor(prepared, examples, settings, earlier);
  if (earlier) {
    const done = counted(earlier.history.train.length, "epoch");
    say(wasFinished ? `this run has finished already, after ${done}` : `resuming after ${done}`);
    if (!wasFinished && earlier.backend !== epochs.backend) {
      say(
        `note: the run began on ${earlier.backend} and goes on on ${epochs.backend}, so its last digits will differ from an unbroken one's`,
      );
    }
  } else if (processIndex() === 0) {
    const shelf = folder.setAside([runFiles.checkpoint]);
    if (shelf)
      say(`the checkpoint of an unfinished run is now in "${shelf}"; \`--resume --out ${shelf}\` would finish it`);
  }

  const startedAt = host.now() - (earlier?.seconds ?? 0);
  const backend = wasFinished ? earlier.backend : epochs.backend;
  const origin = (): Origin => ({ recipe, sha256, backend, seconds: Number((host.now() - startedAt).toFixed(3)) });
  const { net, optimizer } = epochs.start;
  const first =
    earlier?.state({ net: await fetched(net), optimizer: await fetched(optimizer) }) ?? (await firstState(epochs));
  const keep = (now: State) => writeCheckpoint(host, folder.pathOf("checkpoint"), origin(), now);
  const state = await fitEpochs(job, epochs, first, keep, host.now).finally(epochs.finish);
  const { kept, train: losses } = state.history;
  if (kept < losses.length)
    say(`stopped after ${counted(losses.length, "epoch")}; the model is that of epoch ${kept}, the best`);

  const ended = { state, ending: origin(), wasFinished };
  return fromFirstProcess("finishes training", () => writeRun(prepared, examples, exports, settings, ended));
}

async function writeRun(
  prepared: Prepared,
  examples: Examples,
  exports: readonly PlannedExport[],
  settings: TrainSettings,
  { state, ending, wasFinished }: { readonly state: State; readonly ending: Origin; readonly wasFinished: boolean },
): Promise<Manifest> {
  const { job } = prepared;
  const { folder, say, warn } = settings;
  const { manifest, outcome } = await conclude(prepared, examples, settings, ending, state);
  const late = lastWarnings(job, state.history, outcome);
  warn(late);
  const warnings = [...job.module.warnings, ...prepared.warnings, ...late].map(({ message }) => message);
  const report = reportPage(manifest, outcome, warnings, plotLibrary());
  // The manifest leaves first and arrives last, so a folder that has one is whole.
  const { checkpoint, ...finished } = runFiles;
  const shelf = wasFinished ? undefined : folder.setAside([...Object.values(finished), ...usualExportNames]);
  if (shelf) say(`the earlier run is now in "${shelf}"`);
  saveValue(host, folder.pathOf("weights"), state.keptNet);
  writeCheckpoint(host, folder.pathOf("lastState"), ending, state);
  writeOut(folder.pathOf("report"), report);
  writeOut(folder.pathOf("manifest"), `${JSON.stringify(manifest, null, 2)}\n`);
  folder.removeCheckpoint();
  await writeExports(exports, { job, manifest, width: prepared.width, net: state.keptNet }, say);
  return manifest;
}
