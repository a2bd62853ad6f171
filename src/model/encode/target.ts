// Fits the encoding of the target, and checks it against the loss and the last layer.
import { counted } from "../../base/counted.ts";
import type { HostTensor } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import type { Span } from "../../base/source.ts";
import { showNames } from "../../data/source.ts";
import { type ClearColumn, type NumberColumn, showCell } from "../../data/table/table.ts";
import type { Activation } from "../graph.ts";
import type { Task } from "../ir.ts";
import { endsLinearly, type Job } from "../job.ts";
import { type Target, writeScaled } from "./encoding.ts";
import { fitScale, wordsIn } from "./features.ts";
import type { Split } from "./split.ts";

export const lastDense = ({ graph }: Job) => graph.ops.findLast((op) => op.kind === "LinearOp");

const outputSpan = (job: Job): Span => (lastDense(job) ?? job.graph).span;

const ranges: Partial<Record<Activation, readonly [least: number, most: number]>> = {
  relu: [0, Infinity],
  tanh: [-1, 1],
  sigmoid: [0, 1],
  softmax: [0, 1],
  log_softmax: [-Infinity, 0],
};

function warnOfRange({ job, findings, table, train }: Split, { name, values }: NumberColumn): void {
  const last = job.graph.ops.at(-1);
  const range = last?.kind === "LinearOp" && ranges[last.activation];
  const row = range ? train.find((row) => values[row] < range[0] || values[row] > range[1]) : undefined;
  if (!range || row === undefined) return;
  const message = `${showCell(table.lines[row], name)}: a last layer with '${last.activation}' can never give ${values[row]}`;
  findings.warn("W2151", last.span, message, `help: end with \`dense ${job.outputs} linear\``);
}

function fitNumbers(split: Split): Target {
  const { job, findings, table, targets, train, kept } = split;
  const columns = targets.map((column) => {
    if (column.kind === "number") return column;
    const word = JSON.stringify(column.labels[column.codes[kept[0]]]);
    throw findings.error(
      "E1755",
      job.train.spans.loss,
      `${showCell(table.lines[kept[0]], column.name)}: ${word} is a word, and loss '${job.train.loss}' needs numbers`,
      `help: to predict classes, write \`loss = cross_entropy\` and end with \`dense ${column.labels.length} linear\``,
    );
  });
  if (columns.length !== job.outputs) {
    const counts = `${counted(job.outputs, "output")}, but there ${columns.length === 1 ? "is" : "are"} ${counted(columns.length, "target column")}`;
    const help = `help: end with \`dense ${columns.length} linear\``;
    throw findings.error("E1755", outputSpan(job), `[model ${job.graph.name}]: it has ${counts}`, help);
  }
  const normalize = job.dataset.normalize && job.task === "regression" && endsLinearly(job);
  for (const column of columns) warnOfRange(split, column);
  return { kind: "numbers", columns: columns.map((column) => fitScale(column, train, normalize).scaled) };
}

function numbersIn({ values }: NumberColumn, rows: Uint32Array): number[] {
  const found = new Set<number>();
  for (const row of rows) found.add(values[row] + 0);
  return [...found].sort((a, b) => a - b);
}

const labelsIn = (column: ClearColumn, rows: Uint32Array) =>
  column.kind === "text" ? wordsIn(column, rows) : numbersIn(column, rows);

/** A class that only one row has is often a slip of the keyboard. */
function loneClass({ table, targets: [column], kept }: Split, classes: readonly (string | number)[]): string[] {
  const places = classesOf(classes, column, kept);
  const counts = new Uint32Array(classes.length);
  for (const place of places) counts[place]++;
  const lone = counts.indexOf(1);
  if (lone < 0) return [];
  return [`note: only row ${table.lines[kept[places.indexOf(lone)]]} has ${JSON.stringify(classes[lone])}`];
}

function fitClasses(split: Split): Target {
  const { job, findings, table, targets, train, kept } = split;
  const { spans } = job.dataset;
  const [column] = targets;
  const { name } = column;
  const loss = `loss '${job.train.loss}'`;
  if (targets.length > 1) {
    throw findings.error("E1755", spans.target, `${loss} predicts one column, and there are ${targets.length} targets`);
  }
  const fraction = column.kind === "number" ? kept.find((row) => !Number.isInteger(column.values[row])) : undefined;
  if (column.kind === "number" && fraction !== undefined) {
    throw findings.error(
      "E1755",
      job.train.spans.loss,
      `${showCell(table.lines[fraction], name)}: ${column.values[fraction]} is no class, and ${loss} needs words or whole numbers`,
      "help: to predict a quantity, write `loss = mse` and end with `dense 1 linear`",
      `help: if these are classes, write \`csv(path, text=[${JSON.stringify(name)}])\``,
    );
  }
  // A test row must be scored even if its class never trains, so the list of classes comes from every row.
  const classes = labelsIn(column, kept);
  const listed = `note: the classes are ${showNames(classes.map(String), 12)}`;
  if (classes.length < 2) {
    throw findings.error(
      "E1755",
      spans.target,
      `column \`${name}\` has one class, so there is nothing to learn`,
      listed,
    );
  }
  if (classes.length > Math.max(job.outputs, 2)) {
    const room = job.task === "binary" ? `${loss} tells 2 apart` : `the model has ${job.outputs} outputs`;
    throw findings.error(
      "E1755",
      outputSpan(job),
      `[model ${job.graph.name}]: column \`${name}\` of "${findings.path}" has ${classes.length} classes, but ${room}`,
      listed,
      ...loneClass(split, classes),
      `help: end with \`dense ${classes.length} ${job.train.loss === "nll" ? "log_softmax" : "linear"}\`${job.task === "binary" ? ", and write `loss = cross_entropy`" : ""}`,
    );
  }
  const trained = new Set(labelsIn(column, train).map(String));
  const untrained = classes.map(String).filter((label) => !trained.has(label));
  if (untrained.length > 0) {
    findings.warn(
      "W2151",
      spans.split,
      `no training row has ${showNames(untrained, 8)} in column \`${name}\`, so the model cannot learn it`,
      job.dataset.shuffle ? "help: add rows of that class" : "help: `shuffle = true` mixes the rows before the split",
    );
  }
  return { kind: "classes", name, classes };
}

/** `bce` also learns probabilities. */
function fitBinary(split: Split): Target {
  const [column] = split.targets;
  const holdsShares =
    column.kind === "number" &&
    split.kept.every((row) => column.values[row] >= 0 && column.values[row] <= 1) &&
    split.kept.some((row) => !Number.isInteger(column.values[row]));
  return holdsShares && split.targets.length === 1 ? fitNumbers(split) : fitClasses(split);
}

const fitters: Readonly<Record<Task, (split: Split) => Target>> = {
  regression: fitNumbers,
  binary: fitBinary,
  multiclass: fitClasses,
};

export const fitTarget = (split: Split): Target => fitters[split.job.task](split);

/** The place of each row's label among the classes. */
export function classesOf(classes: readonly (string | number)[], column: ClearColumn, rows: Uint32Array): Uint32Array {
  const places = new Map(classes.map((label, place) => [label, place]));
  return rows.map(
    (row) => places.get(column.kind === "text" ? column.labels[column.codes[row]] : column.values[row]) ?? 0,
  );
}

/** Compiled code takes indices as 64-bit integers, and writing their lower halves spares a bigint for each. */
export function indexTensor(indices: Uint32Array): HostTensor {
  const halves = new Uint32Array(2 * indices.length);
  for (let place = 0; place < indices.length; place++) halves[2 * place] = indices[place];
  return { dtype: "i64", shape: [indices.length], data: new BigInt64Array(halves.buffer) };
}

/** What the loss compares the outputs of these rows with. */
export function encodeTarget({ job, targets }: Split, target: Target, rows: Uint32Array): HostTensor {
  if (target.kind === "classes") {
    const places = classesOf(target.classes, targets[0], rows);
    if (job.task === "multiclass") return indexTensor(places);
    return { dtype: "f32", shape: [rows.length, 1], data: new Float32Array(places) };
  }
  const data = new Float32Array(rows.length * targets.length);
  for (const [position, column] of targets.entries()) {
    invariant(column.kind === "number", "a number target needs a number column");
    writeScaled(data.subarray(position), targets.length, target.columns[position], column.values, rows, Number.NaN);
  }
  return { dtype: "f32", shape: [rows.length, targets.length], data };
}
