// From a model file's dataset to an encoding that fits its model: every check that needs the data.

import { counted } from "../../base/counted.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import { readTable } from "../../data/table/read.ts";
import { findColumn, type Table, type TableSettings } from "../../data/table/table.ts";
import { CompileError } from "../../driver/errors.ts";
import type { Host } from "../../driver/host.ts";
import type { Dataset } from "../ir.ts";
import type { Job } from "../job.ts";
import { type Encoding, type Feature, totalWidth } from "./encoding.ts";
import { fitFeature, isCalledNumbers } from "./features.ts";
import { Findings } from "./findings.ts";
import { type Split, splitTable } from "./split.ts";
import { fitTarget } from "./target.ts";

export interface Prepared extends Split {
  readonly encoding: Encoding;
  /** How many inputs the features make. */
  readonly width: number;
  readonly warnings: readonly Diagnostic[];
}

type Sourced = Pick<Dataset, "source"> & { readonly spans: Pick<Dataset["spans"], "source"> };

const placesOf = (host: Host, { source, spans }: Sourced) => [
  ...new Set([host.beside(spans.source.file, source.path), source.path]),
];

/** Beside the model file, else in the working folder. */
export const findTable = (host: Host, dataset: Sourced): string | undefined =>
  placesOf(host, dataset).find((path) => host.fileKind(host.resolve(undefined, path)));

function checkWidth({ job, findings, kept }: Split, features: readonly Feature[]): void {
  const width = totalWidth(features);
  const numbers = features.filter(({ kind }) => kind === "number").length;
  const parts = [
    ...(numbers > 0 ? [counted(numbers, "number column")] : []),
    ...features.flatMap((feature) =>
      feature.kind === "category" ? [`${feature.categories.length} for the words of \`${feature.name}\``] : [],
    ),
  ];
  const sum = `note: ${width} = ${parts.join(" + ")}`;
  if (job.inputs !== null && job.inputs !== width) {
    throw findings.error(
      "E1754",
      job.graph.ops[0].span,
      `[model ${job.graph.name}]: it takes ${counted(job.inputs, "input")}, but the features of "${findings.path}" make ${width}`,
      sum,
      `help: write \`input ${width}\`, or \`input auto\``,
    );
  }
  if (width * kept.length > limits.trainingInputs) {
    const message = `${kept.length} rows of ${width} inputs are more than the ${limits.trainingInputs} numbers that training holds`;
    throw findings.error("E1753", job.dataset.spans.features, message, sum, "help: name fewer `features`");
  }
}

function checkLastBatch({ job, findings, train }: Split): void {
  const { batch, spans } = job.train;
  if (job.leastBatch === 1 || train.length % batch !== 1) return;
  findings.warn(
    "W2150",
    spans.batch,
    `[train]: ${train.length} training rows in batches of ${batch} leave a last batch of one row, which is left out`,
    "note: `batchnorm` cannot measure the spread of one row",
  );
}

/** Runs every step, so that faults which do not depend on each other are reported together. */
function collecting<T>(faults: Diagnostic[], step: () => T): T[] {
  try {
    return [step()];
  } catch (fault) {
    if (!(fault instanceof CompileError)) throw fault;
    faults.push(...fault.found);
    return [];
  }
}

/** Labels such as `007` are words: as numbers they would lose their spelling, and two of them could become one. */
function tableOf(host: Host, { dataset, task }: Job, path: string): Table {
  const { source, targets, features } = dataset;
  const read = (settings: TableSettings) =>
    readTable(host, host.resolve(undefined, path), settings, { wanted: [...targets, ...(features ?? [])] });
  const table = read(source.settings);
  const labels = task === "regression" ? undefined : findColumn(table, targets[0]);
  if (labels?.kind !== "number" || !labels.code || isCalledNumbers(dataset, labels)) return table;
  return read({ ...source.settings, text: [...(source.settings.text ?? []), labels.name] });
}

/** Throws a `CompileError`. */
export function prepare(host: Host, job: Job): Prepared {
  const { dataset } = job;
  const path = findTable(host, dataset);
  const findings = new Findings(dataset, path ?? dataset.source.path);
  if (path === undefined) {
    const tried = new Set(placesOf(host, dataset).map((place) => host.resolve(undefined, place)));
    const note = `note: looked for ${[...tried].join(" and ")}`;
    throw findings.error("E1750", dataset.spans.source, "there is no such file", note);
  }
  const table = findings.reading("E1750", dataset.spans.source, () => tableOf(host, job, path));
  for (const remark of table.remarks) findings.warn("W2151", dataset.spans.source, remark);
  const split = splitTable(job, table, findings);
  const faults: Diagnostic[] = [];
  const features = split.features.flatMap((column) => collecting(faults, () => fitFeature(split, column)));
  if (faults.length === 0) collecting(faults, () => checkWidth(split, features));
  const [target] = collecting(faults, () => fitTarget(split));
  if (faults.length > 0) throw new CompileError(faults);
  checkLastBatch(split);
  return { ...split, encoding: { features, target }, width: totalWidth(features), warnings: findings.warnings };
}
