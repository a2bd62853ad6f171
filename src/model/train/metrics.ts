// Scores a model's outputs against the right answers, in the target's own words and units.
import { invariant } from "../../base/invariant.ts";
import { sum } from "../../base/lists.ts";
import { chosenClasses, unscaled } from "../encode/encoding.ts";
import type { Prepared } from "../encode/prepare.ts";
import { classesOf } from "../encode/target.ts";
import type { Metric } from "../ir.ts";

export interface Series {
  readonly name: string;
  readonly actual: Float64Array;
  readonly predicted: Float64Array;
}

export interface Outcome {
  /** One for each target. Two classes under `bce` count as 0 and 1, and their probability as the prediction. */
  readonly series: readonly Series[];
  /** `counts[actual][predicted]`. */
  readonly confusion?: { readonly classes: readonly string[]; readonly counts: readonly (readonly number[])[] };
}

function confusionOf(classes: readonly string[], actual: ArrayLike<number>, predicted: Int32Array) {
  const counts = classes.map(() => classes.map(() => 0));
  for (const [row, choice] of predicted.entries()) counts[actual[row]][choice]++;
  return { classes, counts };
}

export function outcomeOf({ job, encoding, targets }: Prepared, rows: Uint32Array, outputs: Float32Array): Outcome {
  const { target } = encoding;
  if (target.kind === "classes") {
    const actual = classesOf(target.classes, targets[0], rows);
    const chosen = chosenClasses(outputs, job.outputs, target.classes.length);
    const shares = () => ({
      name: target.name,
      actual: new Float64Array(actual),
      predicted: new Float64Array(outputs),
    });
    return {
      series: job.task === "binary" ? [shares()] : [],
      confusion: confusionOf(target.classes.map(String), actual, chosen),
    };
  }
  const series = targets.map((column, position) => {
    invariant(column.kind === "number", "a number target needs a number column");
    const actual = Float64Array.from(rows, (row) => column.values[row]);
    return { name: column.name, actual, predicted: unscaled(outputs, target.columns, position) };
  });
  if (job.task !== "binary") return { series };
  const rounded = series[0].actual.map((share) => Number(share > 0.5));
  return { series, confusion: confusionOf(["≤ 0.5", "> 0.5"], rounded, chosenClasses(outputs, 1, 2)) };
}

const mean = (values: readonly number[]) => sum(values) / values.length;

const meanError = ({ actual, predicted }: Series, size: (error: number) => number) =>
  actual.reduce((total, value, row) => total + size(predicted[row] - value), 0) / actual.length;

const squaredError = (series: Series) => meanError(series, (error) => error * error);

/** A constant target has no variance to explain: it scores 1 if it is met exactly, and else 0. */
function explainedShare(series: Series): number {
  const { actual } = series;
  const centre = actual.reduce((total, value) => total + value, 0) / actual.length;
  const variance = actual.reduce((total, value) => total + (value - centre) ** 2, 0) / actual.length;
  const error = squaredError(series);
  return actual.some((value) => value !== actual[0]) ? 1 - error / variance : Number(error === 0);
}

/** With two classes, that of the second. With more, the mean over the classes that occur or are predicted. */
function f1(counts: readonly (readonly number[])[]): number {
  const scores = counts.map((row, label) => (2 * row[label]) / (sum(row) + sum(counts.map((other) => other[label]))));
  return counts.length === 2 ? scores[1] || 0 : mean(scores.filter((score) => !Number.isNaN(score)));
}

const countsOf = ({ confusion }: Outcome) => confusion?.counts ?? [];

/** Several targets count equally. */
export const scorers: Readonly<Record<Metric, (outcome: Outcome) => number>> = {
  accuracy: (outcome) => sum(countsOf(outcome).map((row, label) => row[label])) / sum(countsOf(outcome).map(sum)),
  f1: (outcome) => f1(countsOf(outcome)),
  mae: ({ series }) => mean(series.map((one) => meanError(one, Math.abs))),
  mse: ({ series }) => mean(series.map(squaredError)),
  rmse: ({ series }) => Math.sqrt(mean(series.map(squaredError))),
  r2: ({ series }) => mean(series.map(explainedShare)),
};
