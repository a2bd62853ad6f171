// Answers raw rows: finds the model's columns in a table, encodes them as training did, and decodes the outputs.
import { present } from "../../base/invariant.ts";
import { DataError } from "../../data/source.ts";
import { readTable } from "../../data/table/read.ts";
import {
  type ClearColumn,
  columnKey,
  requireColumn,
  type Table,
  TableError,
  type TableSettings,
} from "../../data/table/table.ts";
import type { Host } from "../../driver/host.ts";
import { gapsIn, overflowIn, strangersIn } from "../encode/cells.ts";
import { chosenClasses, type Target, targetNames, unscaled } from "../encode/encoding.ts";
import { ascending } from "../encode/shuffle.ts";
import type { Dataset } from "../ir.ts";
import type { Job } from "../job.ts";
import type { Manifest } from "./manifest.ts";
import { onPercentSigns, onPlaces, type Warning } from "./notation.ts";

export interface Reading {
  readonly settings: TableSettings;
  readonly missing: Dataset["missing"];
  /** Columns to copy into the answer. */
  readonly keep: readonly string[];
}

export interface Questions {
  readonly table: Table;
  /** Reads the file again, with this column's cells as they are written, and with any rows that are under the table. */
  asWritten(name: string): Table;
  readonly features: readonly ClearColumn[];
  /** Those that get an answer. */
  readonly rows: Uint32Array;
  readonly warnings: readonly Warning[];
}

function readColumns(host: Host, path: string, { encoding, data }: Manifest, { settings, keep }: Reading) {
  const named = (kind: string) => encoding.features.filter((feature) => feature.kind === kind).map(({ name }) => name);
  const numbers = named("number");
  const text = [
    ...named("category"),
    ...keep.filter((name) => !numbers.some((other) => columnKey(other) === columnKey(name))),
  ];
  const wanted = encoding.features.map(({ name }) => name);
  const request = { wanted, knowsLabels: true, expectsDecimalComma: data.notation?.hasDecimalComma };
  const read = (form: TableSettings) => {
    const readWith = (own: TableSettings) => readTable(host, path, { ...form, ...settings, ...own }, request);
    const table = readWith({ numbers, text });
    const asWritten = (name: string) => readWith({ numbers: [], text: [...text, name], na: [], footer: 0, fill: true });
    return { table, asWritten, features: wanted.map((name) => requireColumn(table, name)) };
  };
  // New rows are most likely saved as the training table was. Which of its lines were left out says nothing of them.
  const { skip, footer, header, ...form } = data.settings;
  const forms = [{ ...form, header: header === 0 ? 0 : undefined }, { na: form.na }];
  try {
    return read(forms[0]);
  } catch (fault) {
    if (!(fault instanceof DataError) || JSON.stringify(forms[0]) === JSON.stringify(forms[1])) throw fault;
    return read(forms[1]);
  }
}

/** Throws a `DataError`. */
export function readQuestions(host: Host, path: string, manifest: Manifest, reading: Reading): Questions {
  try {
    return questionsIn(readColumns(host, path, manifest, reading), manifest, reading);
  } catch (fault) {
    if (!(fault instanceof TableError)) throw fault;
    // The kinds of the columns are the model's, so only the other settings can help.
    const remedies = fault.remedies.filter(([, setting]) => !/^(text|numbers)=/.test(setting));
    throw new DataError(
      fault.message,
      remedies.map(([condition, setting]) => `help: ${condition}, add \`--csv '${setting}'\``),
    );
  }
}

function questionsIn(
  { table, asWritten, features }: Pick<Questions, "table" | "asWritten" | "features">,
  { encoding, data: { notation } }: Manifest,
  { missing }: Reading,
): Questions {
  const all = ascending(table.rowCount);
  const { complete, description } = gapsIn(table, features, all);
  if (description && missing === "error") {
    throw new DataError(description, [
      "help: `--missing drop` leaves the answers to such rows empty",
      "help: `--missing mean` gives a missing number the mean of its column in training",
    ]);
  }
  const rows = missing === "drop" ? complete : all;
  const overflow = overflowIn(table, features, rows);
  if (overflow) throw new DataError(overflow);
  const outcome =
    missing === "drop"
      ? "get an empty answer; `--missing mean` answers them"
      : "are answered with the training means in their place";
  const strangers = encoding.features.flatMap((feature, position) => {
    const column = features[position];
    const found =
      feature.kind === "category" && column.kind === "text" && strangersIn(table, column, feature.categories, rows);
    return found ? [found] : [];
  });
  const names = encoding.features.map(({ name }) => name);
  const changes = notation
    ? [
        ...onPlaces(notation, table, names, targetNames(encoding.target)),
        ...names.flatMap((name, position) => onPercentSigns(notation, name, table, features[position])),
      ]
    : [];
  const gaps = description ? [[description, `note: rows with missing values ${outcome}`] as const] : [];
  return {
    table,
    asWritten,
    features,
    rows,
    warnings: [...table.remarks.map((remark) => [remark] as const), ...changes, ...gaps, ...strangers],
  };
}

export interface Answer {
  readonly name: string;
  /** NaN and "" are empty cells. */
  readonly cells: ArrayLike<string | number>;
}

/** Whether the outputs are probabilities already, and not scores that `softmax` would make into them. */
export function givesShares({ graph }: Job): boolean {
  const last = graph.ops.findLast(({ kind }) => kind !== "DropoutOp");
  return last?.kind === "LinearOp" && last.activation === "softmax";
}

/** What each row's outputs say of each class. */
function probabilities(job: Job, outputs: Float32Array, classCount: number): Float32Array[] {
  const [width, areShares] = [job.outputs, givesShares(job)];
  if (width === 1) return [outputs.map((share) => 1 - share), outputs];
  const columns = Array.from({ length: classCount }, () => new Float32Array(outputs.length / width));
  for (let row = 0; row < outputs.length / width; row++) {
    const scores = Array.from(outputs.subarray(row * width, row * width + classCount));
    const greatest = Math.max(...scores);
    const weights = areShares ? scores : scores.map((score) => Math.exp(score - greatest));
    const total = weights.reduce((sum, weight) => sum + weight, 0);
    for (const [label, weight] of weights.entries()) columns[label][row] = weight / total;
  }
  return columns;
}

/** As many digits as the network computed. */
const significant = (value: number, spread: number): number => {
  const digits = 7 + Math.max(0, Math.floor(Math.log10(Math.abs(value) / spread)));
  return Number(value.toPrecision(Math.min(17, digits)));
};

/** The columns of predictions, with a cell for each row that has outputs. */
export function answersOf(job: Job, target: Target, outputs: Float32Array, withProbabilities: boolean): Answer[] {
  if (target.kind === "numbers") {
    return target.columns.map(({ name, shift, scale }, position) => ({
      name,
      cells: unscaled(outputs, target.columns, position).map((value) =>
        significant(value, shift === 0 ? Infinity : scale),
      ),
    }));
  }
  const { name, classes } = target;
  const cells = Array.from(chosenClasses(outputs, job.outputs, classes.length), (place) => classes[place]);
  const shares = withProbabilities ? probabilities(job, outputs, classes.length) : [];
  return [
    { name, cells },
    ...shares.map((column, place) => ({
      name: `p(${classes[place]})`,
      cells: Array.from(column, (share) => Number(share.toPrecision(6))),
    })),
  ];
}

/** One cell for every row of the table, so that the answers line up with it. */
export function aligned({ table, rows }: Questions, { name, cells }: Answer): Answer {
  if (rows.length === table.rowCount) return { name, cells };
  const all = new Array<string | number>(table.rowCount).fill("");
  for (const [place, row] of rows.entries()) all[row] = cells[place];
  return { name, cells: all };
}

const cellsOf = (column: ClearColumn): Answer["cells"] =>
  column.kind === "number" ? column.values : Array.from(column.codes, (code) => column.labels[code] ?? "");

/** Answers are matched to rows by these cells, so a code keeps all its digits, and `NA` stays Namibia. */
export function copied({ table, asWritten }: Questions, name: string): Answer {
  const column = requireColumn(table, name);
  const isAltered = column.kind === "number" ? column.code : column.missingWord;
  if (!isAltered) return { name: column.name, cells: cellsOf(column) };
  const written = asWritten(name);
  const cells = cellsOf(requireColumn(written, name));
  const places = new Map(Array.from(written.lines, (line, place) => [line, place]));
  return { name: column.name, cells: Array.from(table.lines, (line) => cells[present(places.get(line), "a row")]) };
}

/** Throws a `DataError` for the first row whose inputs are so far out that the network overflows. */
export function checkOutputs({ table, rows }: Questions, outputs: Float32Array): void {
  const place = outputs.findIndex((output) => !Number.isFinite(output));
  if (place < 0) return;
  const line = table.lines[rows[Math.floor((place * rows.length) / outputs.length)]];
  throw new DataError(`row ${line} is so unlike the training rows that the model's output overflows`);
}
