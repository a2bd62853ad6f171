// Tables for `load` and `save`. Nothing else in the runtime imports the table reader, so a build can leave it out.

import { type DType, elementCount, type HostTensor, isFloat, isStoredOnly, showSizes } from "../../base/dtype.ts";
import { limits } from "../../base/limits.ts";
import { convert, elementsFrom, pouredEntry } from "../../data/elements.ts";
import { type ByteSource, DataError, type Entry } from "../../data/source.ts";
import { showText } from "../../data/table/cells.ts";
import { parseTable } from "../../data/table/read.ts";
import { type LoadSettings, loadSettings } from "../../data/table/settings.ts";
import {
  type ClearColumn,
  type Column,
  clearColumn,
  findColumn,
  requireColumn,
  showCell,
  type Table,
  TableError,
  type TextColumn,
} from "../../data/table/table.ts";
import { writeCsv } from "../../data/table/write.ts";
import { isList, isTensor, type Value } from "../value.ts";
import { type Contents, fieldNameOf, joinNames, type Wanted } from "./contents.ts";

export interface TableRequest {
  readonly settings?: LoadSettings;
  remark?(sentence: string): void;
  /** Whether the start of a long table is enough, as it is for the checker. */
  readonly isGlance?: boolean;
}

const [glanceBytes, glanceRows] = [2 ** 20, 200];
const elementsPerPiece = 2 ** 16;

/** Runs `action`. In its complaint, `spell` says how to give each setting. */
export function advising<T>(spell: (setting: string) => string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof TableError)) throw error;
    const notes = error.remedies.map(([condition, setting]) => `help: ${condition}, ${spell(setting)}`);
    throw new DataError(error.message, notes, "E1601");
  }
}

const inQuoin = <T>(action: () => T): T => advising((setting) => `write \`load(path, ${setting})\``, action);

function chosenColumns(table: Table, { columns, without = [] }: LoadSettings): readonly Column[] {
  const named = (name: string) => findColumn(table, name) ?? requireColumn(table, name);
  const unwanted = new Set(without.map(named));
  return (columns?.map(named) ?? table.columns).filter((column) => !unwanted.has(column));
}

/** The table with the columns that the settings choose. */
export function openTable(source: ByteSource, { settings = {}, remark }: TableRequest, maxRows?: number): Table {
  const table = parseTable(source, settings, { maxRows });
  for (const sentence of table.remarks) remark?.(sentence);
  return { ...table, columns: chosenColumns(table, settings) };
}

/** The position of each label among them all in sorted order, which the order of the rows does not change. */
function ranksOf({ labels }: TextColumn): number[] {
  const ranks = new Map(labels.toSorted().map((label, rank) => [label, rank]));
  return labels.map((label) => ranks.get(label) ?? 0);
}

export const isTruthColumn = ({ labels }: TextColumn): boolean =>
  labels.every((label) => /^(true|false|yes|no)$/i.test(label));

/** One column of a tensor: its number in each row, or NaN. */
interface Series {
  readonly name: string;
  at(row: number): number;
}

function seriesOf(column: ClearColumn, { lines }: Table, wanted: Wanted, isOneHot: boolean): Series[] {
  const { name } = column;
  if (column.kind === "number") return [{ name, at: (row) => column.values[row] }];
  const { codes, labels } = column;
  const coded = (values: readonly number[]): Series => ({
    name,
    at: (row) => (codes[row] < 0 ? Number.NaN : values[codes[row]]),
  });
  const ranks = ranksOf(column);
  if (isOneHot && wanted.rank === 2) {
    return labels.map((_, rank) => ({
      name,
      at: (row) => (codes[row] < 0 ? Number.NaN : +(ranks[codes[row]] === rank)),
    }));
  }
  if (wanted.isIndex) return [coded(ranks)];
  if (isTruthColumn(column)) return [coded(labels.map((label) => +/^[ty]/i.test(label)))];
  const first = lines[codes.indexOf(0)];
  const message = `${showCell(first, name)} holds ${showText(labels[0])}, but ${wanted.dtype} is expected`;
  if (wanted.rank < 2)
    throw new DataError(
      message,
      ["help: text loads as `[str; N]`, or numbered in sorted order as `index<?K>[N]`"],
      "E1601",
    );
  throw new TableError(message, [
    ["to leave the column out", `without=[${JSON.stringify(name)}]`],
    ["for a column of 0s and 1s for each label", "one_hot=true"],
  ]);
}

/** Why a number is no value of a type that is not a float. */
function flawOf(value: number, dtype: DType): string | undefined {
  if (Number.isNaN(value)) return `has no value, and ${dtype} has no NaN to stand for that`;
  if (dtype === "bool") return value === 0 || value === 1 ? undefined : `holds ${value}, but bool is expected`;
  if (Number.isSafeInteger(value)) return undefined;
  return Number.isInteger(value)
    ? "holds a number of too many digits to read exactly"
    : `holds ${value}, but an integer is expected`;
}

/** The rows from `first` on, each with one number of every series. */
function entryOf(
  series: readonly Series[],
  { lines }: Table,
  first: number,
  shape: readonly number[],
  wanted: DType,
): Entry {
  const dtype = isFloat(wanted) ? "f64" : wanted === "bool" ? wanted : "i64";
  const width = series.length;
  const count = elementCount(shape);
  const placeOf = (position: number) =>
    showCell(lines[first + Math.floor(position / width)], series[position % width].name);
  const entry = pouredEntry(dtype, shape, (take) => {
    const room = new Float64Array(Math.min(count, elementsPerPiece));
    for (let done = 0, row = first, column = 0; done < count; done += room.length) {
      const piece = room.subarray(0, count - done);
      for (let at = 0; at < piece.length; at++) {
        piece[at] = series[column].at(row);
        const flaw = dtype !== "f64" && flawOf(piece[at], wanted);
        if (flaw) throw new DataError(`${placeOf(done + at)} ${flaw}`, [], "E1601");
        if (++column === width) [row, column] = [row + 1, 0];
      }
      take(dtype === "f64" ? piece : elementsFrom(dtype, piece));
    }
  });
  return { ...entry, stored: wanted, placeOf };
}

/** A table, a column, a row or a cell. Fields choose columns by name, and numbers choose rows. */
class TablePart implements Contents {
  constructor(
    private readonly table: Table,
    private readonly isOneHot: boolean,
    private readonly fields: Map<string, Column | undefined>,
    private readonly columns: readonly Column[] = table.columns,
    private readonly row?: number,
  ) {}

  tensor(wanted: Wanted): Entry | undefined {
    const { table, columns, row } = this;
    if (columns.length === 0) return undefined;
    const series = inQuoin(() =>
      columns.flatMap((column) => seriesOf(clearColumn(column), table, wanted, this.isOneHot)),
    );
    const shape = [row === undefined ? table.rowCount : 1, series.length];
    // One column or one row is also a vector, and one cell a scalar.
    for (const axis of [1, 0]) if (shape.length > wanted.rank && shape[axis] === 1) shape.splice(axis, 1);
    return entryOf(series, table, row ?? 0, shape, wanted.dtype);
  }

  text(): string | undefined {
    const { columns, row } = this;
    if (row === undefined || columns.length !== 1) return undefined;
    const column = inQuoin(() => clearColumn(columns[0]));
    if (column.kind === "text") return column.labels[column.codes[row]] ?? "";
    if (Number.isNaN(column.values[row])) return "";
    return inQuoin(() => {
      const message = `${showCell(this.table.lines[row], column.name)} holds a number, but str is expected`;
      throw new TableError(message, [["to read the column as text", `text=[${JSON.stringify(column.name)}]`]]);
    });
  }

  child(name: string): Contents {
    const { table, columns, row, fields } = this;
    const part = (chosen: readonly Column[], at = row) => new TablePart(table, this.isOneHot, fields, chosen, at);
    if (/^\d+$/.test(name)) {
      if (row !== undefined) return part(columns.slice(+name, +name + 1));
      return part(+name < table.rowCount ? columns : [], +name);
    }
    if (!fields.has(name)) fields.set(name, columnOfField(table, name));
    const column = fields.get(name);
    return part(column && columns.includes(column) ? [column] : []);
  }

  length(): number | undefined {
    if (this.columns.length === 0) return undefined;
    return this.row === undefined ? this.table.rowCount : this.columns.length;
  }

  names(): string[] {
    return this.columns.map(({ name }) => fieldNameOf(name));
  }
}

/** `bill_length_mm` is the column "Bill Length (mm)", and `column3` is the third, whatever its name. */
export function columnOfField(table: Table, field: string): Column | undefined {
  const keyOf = (name: string) => fieldNameOf(name).toLowerCase().replace(/_$/, "");
  const named = findColumn(table, field);
  if (named) return named;
  const key = keyOf(field);
  const alike = table.columns.filter(({ name }) => keyOf(name) === key);
  return alike.length === 1 ? alike[0] : table.columns[Number(/^column(\d+)$/.exec(field)?.[1]) - 1];
}

/** Absent if a glance does not show what the table holds. */
export function tableContents(source: ByteSource, request: TableRequest): Contents | undefined {
  const isOneHot = request.settings?.one_hot ?? false;
  const partOf = (table: Table) => new TablePart(table, isOneHot, new Map());
  if (!request.isGlance || source.length <= glanceBytes) return partOf(inQuoin(() => openTable(source, request)));
  try {
    const start = openTable(source, request, glanceRows);
    // Later rows may settle a column, or bring more labels.
    const isSure = !isOneHot && start.columns.every(({ kind }) => kind !== "unclear");
    return isSure ? partOf({ ...start, rowCount: Number.NaN }) : undefined;
  } catch (error) {
    if (error instanceof TableError) return undefined;
    throw error;
  }
}

/** Whether a table is a plain matrix: numbers, with no names. */
export const isMatrix = ({ columns }: Table): boolean =>
  columns.every(({ kind, name }) => kind === "number" && /^column\d+$/.test(name));

/** With no type to go by: a matrix, or else each column by its name. The settings are as a caller wrote them. */
export function tableValue(source: ByteSource, { settings, remark }: TableRequest): Value {
  return advising(
    (setting) => `write \`load(path, { ${setting.replace("=", ": ")} })\``,
    () => {
      const checked = loadSettings({ ...settings });
      const table = openTable(source, { settings: checked, remark });
      const columns = table.columns.map(clearColumn);
      if (checked.one_hot || isMatrix(table)) {
        const series = columns.flatMap((column) => seriesOf(column, table, { dtype: "f64", rank: 2 }, true));
        return entryOf(series, table, 0, [table.rowCount, series.length], "f64").read();
      }
      const valuesOf = (column: ClearColumn): Value =>
        column.kind === "number"
          ? { dtype: "f64", shape: [table.rowCount], data: column.values.slice() }
          : Array.from(column.codes, (code) => column.labels[code] ?? "");
      return Object.fromEntries(columns.map((column) => [column.name, valuesOf(column)]));
    },
  );
}

type Cells = ArrayLike<string | number | bigint>;

function columnsOfTensor(tensor: HostTensor, name: string): Cells[] {
  const { shape, data } = isStoredOnly(tensor.dtype) ? convert(tensor, "f32") : tensor;
  if (shape.length < 2) return [data];
  if (shape.length > 2) {
    const what = name ? `\`${name}\`` : "the tensor";
    throw new DataError(`a table has rows and columns, and ${what} is ${tensor.dtype}${showSizes(shape)}`, [
      "help: `reshape` it to two axes, or save it as `.npy`",
    ]);
  }
  const [rows, width] = shape;
  if (width > limits.columns) {
    const help = "help: `transpose` it, or save it as `.npy`";
    throw new DataError(`a row would have ${width} cells, and the limit is ${limits.columns}`, [help], "E1002");
  }
  return Array.from({ length: width }, (_, column) => {
    const cells = data.slice(0, rows);
    for (let row = 0; row < rows; row++) cells[row] = data[row * width + column];
    return cells;
  });
}

/** As `columnsOf`, but a vector or a list lies across the columns. */
function rowOf(value: Value, name: string): [string, Cells][] {
  if (typeof value === "string") return columnsOf(value, name);
  if (isTensor(value))
    return columnsOf(value.shape.length === 1 ? { ...value, shape: [1, ...value.shape] } : value, name);
  return Object.entries(value).flatMap(([field, inner]) => rowOf(inner, joinNames(name, field)));
}

/** Each column with its name. An array is rows, and a record is columns. */
function columnsOf(value: Value, name: string): [string, Cells][] {
  if (typeof value === "string") return [[name, [value]]];
  if (isTensor(value)) {
    return columnsOfTensor(value, name).map((cells, column) => [
      value.shape.length < 2 ? name : joinNames(name, column),
      cells,
    ]);
  }
  if (!isList(value))
    return Object.entries(value).flatMap(([field, inner]) => columnsOf(inner, joinNames(name, field)));
  const items = value.map((item) => rowOf(item, name));
  const [first = name ? [[name, []]] : []] = items;
  const isRow = (item: [string, Cells][]) =>
    item.length === first.length &&
    item.every(([other, cells], column) => other === first[column][0] && cells.length === 1);
  if (!items.every(isRow)) return value.flatMap((item, position) => columnsOf(item, joinNames(name, position)));
  return first.map(([column], position) => {
    const cells = items.map((item) => item[position][1][0]);
    const isSingle = items.every((item) => item[position][1] instanceof Float32Array);
    return [column, isSingle ? Float32Array.from(cells, Number) : cells];
  });
}

/** The file, in pieces. It has a header if the columns have names, which a record gives them. */
export function writeTable(value: Value, delimiter: string): Uint8Array[] {
  const columns = columnsOf(value, "");
  const [first] = columns;
  const other = columns.find(([, cells]) => cells.length !== first[1].length);
  if (other) {
    throw new DataError(
      `column \`${first[0]}\` has ${first[1].length} rows, but \`${other[0]}\` has ${other[1].length}`,
    );
  }
  const names = columns.map(([name]) => name);
  const isNamed =
    names.some((name) => /[^\d.]/.test(name)) || (typeof value === "object" && !isList(value) && !isTensor(value));
  return writeCsv(
    isNamed ? names : undefined,
    columns.map(([, cells]) => cells),
    delimiter,
  );
}
