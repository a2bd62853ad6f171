// Fits the encoding of one feature on the training rows.
import { type ClearColumn, missingCode, type NumberColumn, type TextColumn } from "../../data/table/table.ts";
import { strangersIn } from "./cells.ts";
import type { Feature, Scaled } from "./encoding.ts";
import type { Split } from "./split.ts";

/** Of the cells that are not missing. The mean of none is NaN. */
function moments(values: Float64Array, rows: Uint32Array): { mean: number; deviation: number } {
  // Measured from one of the values, a constant column has exactly that mean and no spread.
  const origin = values[rows.find((row) => !Number.isNaN(values[row])) ?? 0];
  let [count, offset, squares] = [0, 0, 0];
  for (let place = 0; place < rows.length; place++) {
    const value = values[rows[place]] - origin;
    if (Number.isNaN(value)) continue;
    const step = value - offset;
    offset += step / ++count;
    squares += step * (value - offset);
  }
  return { mean: count > 0 ? origin + offset : Number.NaN, deviation: Math.sqrt(squares / count) };
}

export function fitScale({ name, values }: NumberColumn, rows: Uint32Array, normalize: boolean) {
  const { mean, deviation } = moments(values, rows);
  const scaled: Scaled = normalize ? { name, shift: mean, scale: deviation || 1 } : { name, shift: 0, scale: 1 };
  return { scaled, mean };
}

/** The distinct words of these rows, sorted. */
export function wordsIn({ codes, labels }: TextColumn, rows: Uint32Array): string[] {
  const isUsed = new Uint8Array(labels.length);
  for (let place = 0; place < rows.length; place++) {
    if (codes[rows[place]] !== missingCode) isUsed[codes[rows[place]]] = 1;
  }
  return labels.filter((_, code) => isUsed[code]).sort();
}

/** Among fewer cells than this, distinct words say nothing about a column. */
const fewestToJudge = 8;
const shareOfDistinct = 0.8;
const nameOfRowNumber = /(^|[\s_-])(id|index|row|no|nr)$|^(column1|#|unnamed.*)$/i;

/** The entry that would take every feature but this one. */
function leavingOut({ features }: Split, column: ClearColumn): string {
  const others = features.filter((other) => other !== column).map(({ name }) => JSON.stringify(name));
  return `help: leave it out with \`features = [${others.length > 30 ? "…" : others.join(", ")}]\``;
}

function fitCategories(split: Split, column: TextColumn): Feature {
  const { findings, job, table, kept, train, test } = split;
  const { name, codes } = column;
  const cells = kept.reduce((count, row) => count + Number(codes[row] !== missingCode), 0);
  const distinct = wordsIn(column, kept).length;
  if (cells >= fewestToJudge && distinct > shareOfDistinct * cells) {
    throw findings.error(
      "E1753",
      job.dataset.spans.features,
      `column \`${name}\` has ${distinct} different words in ${cells} rows, as an id, a name or a date has`,
      "note: each word would become an input of its own, and a new row would match none",
      leavingOut(split, column),
    );
  }
  const categories = wordsIn(column, train);
  const strangers = strangersIn(table, column, categories, test);
  if (strangers) findings.warn("W2151", job.dataset.spans.split, ...strangers);
  return { kind: "category", name, categories };
}

function fitNumber(split: Split, column: NumberColumn): Feature {
  const { findings, job, kept, train } = split;
  const { name, values } = column;
  const countsRows = (row: number, place: number) =>
    Number.isInteger(values[row]) && (place === 0 || values[row] > values[kept[place - 1]]);
  if (!job.dataset.features && nameOfRowNumber.test(name) && kept.length >= fewestToJudge && kept.every(countsRows)) {
    const message = `column \`${name}\` only numbers the rows, and yet it is a feature`;
    findings.warn("W2151", job.dataset.spans.features, message, leavingOut(split, column));
  }
  const { scaled, mean } = fitScale(column, train, job.dataset.normalize);
  return { kind: "number", ...scaled, mean };
}

export function fitFeature(split: Split, column: ClearColumn): Feature {
  const feature = column.kind === "number" ? fitNumber(split, column) : fitCategories(split, column);
  if (feature.kind === "number" ? !Number.isNaN(feature.mean) : feature.categories.length > 0) return feature;
  const message = `column \`${column.name}\` has no value in any training row`;
  throw split.findings.error("E1752", split.job.dataset.spans.features, message, leavingOut(split, column));
}
