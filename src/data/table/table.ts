// A table in memory, the settings that say how to read one, and how to find a column and speak of a cell.
import { closestName } from "../../base/spelling.ts";
import { DataError, showNames } from "../source.ts";

/** What `csv(path, ...)` takes. Each is worked out from the file when it is absent. */
export interface TableSettings {
  /** One character. A space stands for any run of spaces. */
  readonly delimiter?: string;
  readonly decimal?: "." | ",";
  /** A label of the Encoding Standard, such as "utf-8" or "shift_jis". */
  readonly encoding?: string;
  /** The line that holds the names of the columns, or 0 if none does. */
  readonly header?: number;
  /** How many rows at the end are not data. */
  readonly footer?: number;
  /** Lines to leave out. */
  readonly skip?: readonly number[];
  /** Whether a row that ends early has missing cells, rather than a fault. */
  readonly fill?: boolean;
  /** The words for a missing value, in place of the usual ones. An empty cell is always missing. */
  readonly na?: readonly string[];
  /** Columns that hold text, whatever their cells look like. */
  readonly text?: readonly string[];
  /** Columns that hold numbers, so that any word in them is a fault. */
  readonly numbers?: readonly string[];
}

export interface Witness {
  readonly line: number;
  readonly cell: string;
}

export interface NumberColumn {
  readonly kind: "number";
  readonly name: string;
  /** NaN where the cell is missing. An infinity is one that the file spells out. */
  readonly values: Float64Array;
  /** The first cell that is written as a code is, and that a number does not keep whole: `007`, or 16 digits or more. */
  readonly code?: Witness;
  /** The first cell, if they have percent signs. */
  readonly percent?: Witness;
  /** Whether some cell's value rests on the comma being the decimal mark. */
  readonly hasDecimalComma?: true;
}

export interface TextColumn {
  readonly kind: "text";
  readonly name: string;
  /** Positions in `labels`, or `missingCode`. */
  readonly codes: Int32Array;
  /** Distinct, trimmed and in NFC, in the order in which they first appear. */
  readonly labels: readonly string[];
  /** The first word that was taken for a missing value. */
  readonly missingWord?: string;
}

export const missingCode = -1;

/** A column that can be read in two ways. That is a fault only if the column is used. */
export interface UnclearColumn {
  readonly kind: "unclear";
  readonly name: string;
  readonly fault: TableError;
}

export type ClearColumn = NumberColumn | TextColumn;
export type Column = ClearColumn | UnclearColumn;

export interface Table {
  readonly rowCount: number;
  /** No two have the same `columnKey`. One with no header is named by its position, as in `column3`. */
  readonly columns: readonly Column[];
  /** The line of the file, from 1, on which each row starts. */
  readonly lines: Uint32Array;
  /** What was left out, renamed or looks mistyped, as sentences for the user. */
  readonly remarks: readonly string[];
}

/** A fault that a setting would mend. */
export class TableError extends DataError {
  constructor(
    message: string,
    /** Each says when a setting applies, and gives it: ["if it is a decimal comma", 'decimal=","']. */
    readonly remedies: readonly (readonly [condition: string, setting: string])[],
  ) {
    super(
      message,
      remedies.map(([condition, setting]) => `help: ${condition}, write \`csv(path, ${setting})\``),
    );
  }
}

/** Names match whatever their letter case, and whether spaces, hyphens or underscores part their words. */
export const columnKey = (name: string): string =>
  name
    .normalize("NFKC")
    .trim()
    .toLowerCase()
    .replace(/(?<=[\p{L}\p{N}])[\s_-]+(?=[\p{L}\p{N}])|\s+/gu, "_");

/** What is left of a word without the ways in which typing varies: letter case and width, spacing, a closing stop. */
export const plainSpelling = (word: string): string =>
  word.normalize("NFKC").toLowerCase().replace(/\s+/g, " ").replace(/\.$/, "");

/** A table may have many thousands of columns, each of which is looked up. */
const columnsByKey = new WeakMap<readonly Column[], ReadonlyMap<string, Column>>();

export function findColumn({ columns }: Table, name: string): Column | undefined {
  const byKey = columnsByKey.get(columns) ?? new Map(columns.map((column) => [columnKey(column.name), column]));
  columnsByKey.set(columns, byKey);
  return byKey.get(columnKey(name));
}

export function clearColumn(column: Column): ClearColumn {
  if (column.kind === "unclear") throw column.fault;
  return column;
}

/** Throws a `DataError` if there is no such column, or if it is unclear. */
export function requireColumn(table: Table, name: string): ClearColumn {
  const column = findColumn(table, name);
  if (column) return clearColumn(column);
  const names = table.columns.map((other) => other.name);
  const near = closestName(name, names);
  const hint = near ? [`help: did you mean \`${near}\`?`] : [];
  throw new DataError(`it has no column \`${name}\``, [`note: its columns are ${showNames(names, 20)}`, ...hint]);
}

/** A row is known by its line, which is also the number that a spreadsheet shows beside it. */
export const showCell = (line: number, column: string): string => `row ${line}, column \`${column}\``;
