// Reads a table as people save them, in one pass unless a column turns out to need another reading.
import { impostorOf } from "../impostors.ts";
import { type FileSystem, openBytes } from "../open.ts";
import type { ByteSource } from "../source.ts";
import { showText } from "./cells.ts";
import { ColumnBuilder, type Reading } from "./column.ts";
import { type Dialect, dialectOf, namesOf } from "./dialect.ts";
import { checkLastRow, checkTotals, type Footer, footerOf, footerRemark, maxFooterRows } from "./footer.ts";
import { Row, RowScanner } from "./rows.ts";
import {
  type Column,
  columnKey,
  plainSpelling,
  showCell,
  type Table,
  TableError,
  type TableSettings,
} from "./table.ts";
import { EncodingError, markedEncoding, piecesOf } from "./text.ts";
import { shownDecimal, verdictOn } from "./verdict.ts";

/** A column with more is free text. */
const maxComparedLabels = 1000;

interface TableFile {
  readonly source: ByteSource;
  readonly encoding: string;
  readonly settings: TableSettings;
  readonly dialect: Dialect;
  readonly names: readonly string[];
  readonly maxRows: number;
}

/** One pass over the rows. */
class Pass {
  readonly columns: readonly ColumnBuilder[];
  readonly remarks: string[] = [];
  readonly footer: Footer;
  rowCount = 0;
  lines: Uint32Array;

  constructor(
    private readonly file: TableFile,
    readings: readonly Reading[],
  ) {
    const { source, encoding, settings, dialect, names } = file;
    const capacity = Math.ceil((1.5 * source.length) / dialect.charactersPerRow) + maxFooterRows;
    this.lines = new Uint32Array(capacity);
    this.columns = names.map((name, position) => new ColumnBuilder(name, readings[position], capacity, settings.na));

    const scanner = new RowScanner(piecesOf(source, encoding), dialect.delimiter);
    const skipped = new Set(settings.skip);
    const heldCount = settings.footer ?? maxFooterRows;
    const held: Row[] = [];
    let [row, oldest] = [new Row(), 0];
    while (this.rowCount < file.maxRows && scanner.next(row)) {
      if (row.line < dialect.firstLine || (skipped.size > 0 && skipped.has(row.line)) || this.isHeader(row)) continue;
      if (held.length < heldCount) {
        held.push(row);
        row = new Row();
      } else if (heldCount === 0) this.add(row);
      else {
        const free = held[oldest];
        this.add(free);
        held[oldest] = row;
        row = free;
        oldest = (oldest + 1) % heldCount;
      }
    }
    const last = [...held.slice(oldest), ...held.slice(0, oldest)];
    const isFooterGiven = settings.footer !== undefined;
    this.footer = isFooterGiven ? { length: last.length, totals: [] } : footerOf(last, this.columns, dialect.width);
    const end = last.length - this.footer.length;
    for (const row of last.slice(0, end)) this.add(row);
    if (!isFooterGiven) this.remarks.push(...last.slice(end).map(footerRemark));
  }

  /** Files that were joined end to end repeat their header. */
  private isHeader(row: Row): boolean {
    const { header, width } = this.file.dialect;
    if (width < 2 || row.extent !== width || row.ends[width - 1] - row.starts[width - 1] !== header[width - 1].length)
      return false;
    if (!header.every((name, position) => name === row.cell(position))) return false;
    if (this.remarks.length < maxFooterRows) this.remarks.push(`left out row ${row.line}, which repeats the header`);
    return true;
  }

  private add(row: Row): void {
    const { columns, rowCount } = this;
    if (row.extent > columns.length || row.count < this.file.dialect.width) this.checkRagged(row);
    if (rowCount === this.lines.length) {
      const { lines } = this;
      this.lines = new Uint32Array(2 * rowCount);
      this.lines.set(lines);
      for (const column of columns) column.grow(2 * rowCount);
    }
    for (let position = 0; position < columns.length; position++) columns[position].add(rowCount, row, position);
    this.lines[this.rowCount++] = row.line;
  }

  private checkRagged(row: Row): void {
    const { settings, dialect, names } = this.file;
    const skip = ["to leave the row out", `skip=[${[...(settings.skip ?? []), row.line].join(", ")}]`] as const;
    if (row.extent > names.length) {
      const delimiter = JSON.stringify(dialect.delimiter);
      const extra = showText(row.cells().slice(names.length).find(Boolean) ?? "");
      throw new TableError(
        `row ${row.line} has ${extra} after its last column, \`${names.at(-1)}\`: a cell that holds ${delimiter} must be in quotes`,
        [[`if ${delimiter} is not what parts the cells`, `delimiter="${dialect.delimiter === ";" ? "," : ";"}"`], skip],
      );
    }
    if (settings.fill) return;
    throw new TableError(
      `row ${row.line} has ${row.count} of ${dialect.width} cells: it ends before column \`${names[row.count]}\``,
      [["if the cells at its end are missing values", "fill=true"], skip],
    );
  }
}

/** The column that pandas and R put first. */
function isRowNumbers(column: Column): boolean {
  if (column.kind !== "number" || column.values.length === 0) return false;
  return (
    column.values.every((value) => Number.isInteger(value) && value >= 0) &&
    new Set(column.values).size === column.values.length
  );
}

/** They stay apart, since "a" and "A" may be two grades, but more often one was mistyped. */
function alikeLabels(column: Column, lines: Uint32Array): string[] {
  if (column.kind !== "text" || column.labels.length > maxComparedLabels) return [];
  const seen = new Map<string, string>();
  for (const [code, label] of column.labels.entries()) {
    const key = plainSpelling(label);
    const other = seen.get(key);
    if (other !== undefined) {
      const cell = showCell(lines[column.codes.indexOf(code)], column.name);
      return [`${cell} holds ${showText(label)}, which is kept apart from ${showText(other)}`];
    }
    seen.set(key, label);
  }
  return [];
}

export interface Request {
  /** Reading stops soon after this many rows. */
  readonly maxRows?: number;
  /** Columns that the caller knows of, by which the header is told from a title. */
  readonly wanted?: readonly string[];
  /** The caller holds the words to a list of its own, so those that look alike need no remark. */
  readonly knowsLabels?: boolean;
  /** Such rows had a decimal comma before, so that `1.130` is in doubt whatever parts the cells. */
  readonly expectsDecimalComma?: boolean;
}

function readAs(source: ByteSource, encoding: string, settings: TableSettings, request: Request): Table {
  const { maxRows = Infinity, wanted = [], expectsDecimalComma = false } = request;
  const dialect = dialectOf(piecesOf(source, encoding), settings, wanted);
  const { names, remarks } = namesOf(dialect.header);
  const file = { source, encoding, settings, dialect, names, maxRows };
  const [texts, numbers] = [settings.text, settings.numbers].map((listed) => new Set(listed?.map(columnKey)));
  const keys = names.map(columnKey);
  const guesses = keys.map((key): Reading => (texts.has(key) ? "text" : dialect.decimal));

  let pass = new Pass(file, guesses);
  const { rowCount, footer } = pass;
  const lines = pass.lines.subarray(0, rowCount);
  const evidence = {
    rowCount,
    firstRow: lines[0],
    delimiter: dialect.delimiter,
    settings,
    shownDecimal: shownDecimal(pass.columns),
    expectsDecimalComma,
  };
  const verdicts = pass.columns.map((column, position) => verdictOn(column, numbers.has(keys[position]), evidence));
  const isMisread = pass.columns.some((column, position) => {
    const verdict = verdicts[position];
    if (verdict === "text") return column.numberCount(rowCount) > 0;
    return typeof verdict === "string" && verdict !== column.reading && (column.contrary ?? column.doubt);
  });
  remarks.unshift(...dialect.remarks, ...pass.remarks);
  if (isMisread) {
    const readings = verdicts.map((verdict) => (typeof verdict === "string" ? verdict : dialect.decimal));
    pass = new Pass({ ...file, settings: { ...settings, footer: footer.length } }, readings);
  }

  const all = pass.columns.map((column, position): Column => {
    const verdict = verdicts[position];
    if (verdict instanceof TableError) return { kind: "unclear", name: column.name, fault: verdict };
    return verdict === "text" ? column.text(rowCount) : column.numbers(rowCount);
  });
  checkTotals(footer, all);
  const hasRowNumbers = dialect.header[0] === "" && Boolean(dialect.header[1]) && isRowNumbers(all[0]);
  if (hasRowNumbers) remarks.push("left out the first column, which has no name and numbers the rows");
  const columns = all.filter((_, position) =>
    position === 0 && hasRowNumbers
      ? false
      : dialect.header[position] !== "" || !pass.columns[position].isEmpty(rowCount),
  );
  if (settings.footer === undefined) checkLastRow(columns, lines, footer.length);
  return {
    rowCount,
    columns,
    lines,
    remarks: [...remarks, ...(request.knowsLabels ? [] : columns.flatMap((column) => alikeLabels(column, lines)))],
  };
}

/** Throws a `DataError`, which is a `TableError` if a setting would mend it. */
export function parseTable(source: ByteSource, settings: TableSettings = {}, request: Request = {}): Table {
  const impostor = impostorOf("a table", source);
  if (impostor) throw impostor;
  const encoding = settings.encoding ?? markedEncoding(source);
  try {
    return readAs(source, encoding ?? "utf-8", settings, request);
  } catch (error) {
    if (encoding || !(error instanceof EncodingError)) throw error;
  }
  const table = readAs(source, "windows-1252", settings, request);
  const texts = table.columns.flatMap((column) => [column.name, ...(column.kind === "text" ? column.labels : [])]);
  // This is how the accented letters of UTF-8 look in Windows-1252.
  if (texts.some((text) => /Ã[\xa0-\xbf]|â€/.test(text))) throw new EncodingError("only part of it is UTF-8 text");
  const example = texts.find((text) => /[^\s -~]/.test(text));
  const remark = example === undefined ? [] : [`it is not UTF-8, and was read as Windows-1252: ${showText(example)}`];
  return { ...table, remarks: [...remark, ...table.remarks] };
}

/** As `parseTable`, for a file that may be gzipped. */
export const readTable = (files: FileSystem, path: string, settings?: TableSettings, request?: Request): Table =>
  parseTable(openBytes(files, path), settings, request);
