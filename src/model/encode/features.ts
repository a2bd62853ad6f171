// Fits the encoding of one feature on the training rows.
import {
  type ClearColumn,
  columnKey,
  missingCode,
  type NumberColumn,
  showCell,
  type TextColumn,
} from "../../data/table/table.ts";
import type { Dataset } from "../ir.ts";
import { strangersIn } from "./cells.ts";
import type { Feature, Scaled } from "./encoding.ts";
import { leavingOut, type Split } from "./split.ts";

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

/** A column that formulas fill with one value may vary in its last digits, which must not be blown up. */
const roundingNoise = 1e-14;

export function fitScale({ name, values }: NumberColumn, rows: Uint32Array, normalize: boolean) {
  const { mean, deviation } = moments(values, rows);
  const scale = deviation > roundingNoise * Math.abs(mean) ? deviation : 1;
  const scaled: Scaled = normalize ? { name, shift: mean, scale } : { name, shift: 0, scale: 1 };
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

export const isCalledNumbers = ({ source }: Dataset, { name }: NumberColumn): boolean =>
  source.settings.numbers?.some((other) => columnKey(other) === columnKey(name)) ?? false;

const nameOfRowNumber = /(^|_)(id|index|row|no|nr)$|^(column1|#|unnamed.*)$/;
const nameOfDate = /(^|_)(dates?|day|time|timestamp|datetime|dob|fecha)(_|$)|datum/;

/** Spreadsheets count days from the end of 1899. These are the years 1927 to 2064. */
const [dayZero, firstLikelyDay, lastLikelyDay] = [Date.UTC(1899, 11, 30), 10_000, 60_000];

/** What shows that a column's numbers are no measurements: a message, then its notes. */
function doubtOf(split: Split, column: NumberColumn): [message: string, ...notes: string[]] | undefined {
  const { job, table, kept } = split;
  const { name, values, code } = column;
  const words = columnKey(name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " "));
  const quoted = JSON.stringify(name);
  const ifMeant = `help: if it is meant as a quantity, write \`csv(path, numbers=[${quoted}])\``;
  if (!job.dataset.features && kept.length >= fewestToJudge) {
    const isWhole = (row: number) => Number.isInteger(values[row]);
    if (nameOfRowNumber.test(words) && kept.every(isWhole)) {
      const isDistinct = new Set(Array.from(kept, (row) => values[row])).size === kept.length;
      const message = `column \`${name}\` only numbers the rows, and yet it is a feature`;
      if (isDistinct) return [message, leavingOut(split, column)];
    }
    const isDay = (row: number) => values[row] >= firstLikelyDay && values[row] <= lastLikelyDay;
    if (nameOfDate.test(words) && kept.every((row) => isDay(row) || Number.isNaN(values[row])) && kept.some(isDay)) {
      const [row] = kept.filter(isDay);
      const date = new Date(dayZero + values[row] * 86_400_000).toISOString().slice(0, 10);
      const message = `${showCell(table.lines[row], name)}: ${values[row]} looks like a date (${date}), and is learnt from as a quantity`;
      return [message, leavingOut(split, column), ifMeant];
    }
  }
  if (!code) return undefined;
  return [
    `${showCell(code.line, name)}: ${code.cell} looks like a code, and is learnt from as a quantity`,
    `help: to make each code a category, write \`csv(path, text=[${quoted}])\``,
    ifMeant,
  ];
}

function fitNumber(split: Split, column: NumberColumn): Feature {
  const { findings, job, train } = split;
  const doubt = isCalledNumbers(job.dataset, column) ? undefined : doubtOf(split, column);
  if (doubt) findings.warn("W2151", job.dataset.spans.features, ...doubt);
  const { scaled, mean } = fitScale(column, train, job.dataset.normalize);
  return { kind: "number", ...scaled, mean };
}

export function fitFeature(split: Split, column: ClearColumn): Feature {
  const feature = column.kind === "number" ? fitNumber(split, column) : fitCategories(split, column);
  if (feature.kind === "number" ? !Number.isNaN(feature.mean) : feature.categories.length > 0) return feature;
  const message = `column \`${column.name}\` has no value in any training row`;
  throw split.findings.error("E1752", split.job.dataset.spans.features, message, leavingOut(split, column));
}
