// Works out from the start of a file what parts its cells and which row names its columns.
import { DataError } from "../source.ts";
import { type Decimal, isNumber, isUsualMissing, isWord, showText } from "./cells.ts";
import { Row, RowScanner } from "./rows.ts";
import { columnKey, TableError, type TableSettings } from "./table.ts";

export interface Dialect {
  readonly delimiter: string;
  /** A first guess, which the cells may overturn. */
  readonly decimal: Decimal;
  /** The cells of the header, or empty ones if there is none. */
  readonly header: readonly string[];
  /** How many cells a row must have. */
  readonly width: number;
  /** The data start on this line, or on the next that is not empty. */
  readonly firstLine: number;
  readonly charactersPerRow: number;
  readonly remarks: readonly string[];
}

interface SampleRow {
  readonly line: number;
  readonly followsGap: boolean;
  readonly cells: readonly string[];
  readonly extent: number;
  readonly filled: number;
}

const sampleRows = 60;

/** A comma is last because the others are seldom in a file for any other reason. */
const delimiters = ["\t", ";", "|", ","];

function startOf(pieces: Iterable<string>, lines: number): string {
  let text = "";
  for (const piece of pieces) {
    text += piece;
    if (text.split(/\r\n?|\n/, lines + 1).length > lines) break;
  }
  return text;
}

function sampleOf(text: string, delimiter: string, isWanted: (line: number) => boolean): SampleRow[] {
  const [scanner, row] = [new RowScanner([text].values(), delimiter), new Row()];
  const rows: SampleRow[] = [];
  try {
    while (rows.length < sampleRows && scanner.next(row)) {
      if (!isWanted(row.line)) continue;
      // NumPy writes "# " before a header.
      const marks = delimiter === " " && row.cell(0) === "#" ? 1 : 0;
      const { line, followsGap } = row;
      const [cells, extent] = [row.cells().slice(marks), row.extent - marks];
      if (extent === 0) continue;
      rows.push({ line, followsGap, cells, extent, filled: cells.filter(Boolean).length });
    }
  } catch (error) {
    // The sample may end inside a quoted cell. A real fault is met again when the file is read.
    if (!(error instanceof DataError)) throw error;
  }
  return rows;
}

/** At a tie, the greater. */
function commonest(values: readonly number[]): number {
  const times = (value: number) => values.filter((other) => other === value).length;
  return values.toSorted((a, b) => times(b) - times(a) || b - a)[0] ?? 0;
}

const share = <T>(items: readonly T[], holds: (item: T) => boolean): number =>
  items.filter(holds).length / Math.max(items.length, 1);

const someCells = (rows: readonly SampleRow[]): string[] => rows.flatMap(({ cells }) => cells.slice(0, 16));

/** The right delimiter gives rows of one length, and cells that are numbers. */
function chooseDelimiter(sample: (delimiter: string) => SampleRow[]): string {
  const scores = delimiters.map((delimiter) => {
    const rows = sample(delimiter);
    const width = commonest(rows.map(({ cells }) => cells.length));
    if (width < 2) return 0;
    return share(rows, ({ cells }) => cells.length === width) + share(someCells(rows), isNumber) / 4;
  });
  const best = Math.max(...scores);
  if (best > 0) return delimiters[scores.indexOf(best)];
  const header = sample(",").slice(0, 1);
  const isOneNumberColumn = share(sample(";").slice(1), ({ cells }) => isNumber(cells[0])) > 0.5;
  const spaced = sample(" ").slice(1);
  if (!isOneNumberColumn && share(spaced, ({ cells }) => cells.length > 1 && share(cells, isNumber) > 0.5) > 0.5)
    return " ";
  // Short rows under a wider header are a fault to report, not a table of one column.
  return delimiters.find((mark) => header[0]?.cells.join(",").includes(mark) && !isOneNumberColumn) ?? ",";
}

/** The position of the header, or of the first row of data if there is no header. */
function topOf(rows: readonly SampleRow[]): number {
  const usual = commonest(rows.map(({ filled }) => filled));
  const isComment = ({ cells }: SampleRow) => /^#\s*\S/.test(cells[0]);
  // A column of row numbers often has no name.
  const isWide = ({ cells, filled }: SampleRow) => filled + (cells[0] === "" && cells[1] ? 1 : 0) > usual / 2;
  const aboveNumbers = rows.findIndex((row, position) => {
    const [above, below] = [rows.slice(0, position), rows.at(position + 1)];
    if (!below || !isWide(row) || row.cells.some(isNumber) || row.cells[0].endsWith(":")) return false;
    if (!row.cells.some((cell, column) => isWord(cell) && isNumber(below.cells[column] ?? ""))) return false;
    if (above.some(({ cells, filled }) => filled >= row.filled && isNumber(cells[0]))) return false;
    return row.followsGap || above.every((other) => other.filled < row.filled || isComment(other));
  });
  if (aboveNumbers >= 0 && aboveNumbers < sampleRows / 2) return aboveNumbers;
  const width = commonest(rows.map(({ cells }) => cells.length));
  const mayStartTable = (row: SampleRow | undefined) => row && (row.followsGap || !row.cells.some(isNumber));
  const isTitle = (row: SampleRow, position: number) =>
    !isWide(row) || (row.cells.length < width && mayStartTable(rows.at(position + 1)));
  return Math.max(
    rows.findIndex((row, position) => !isTitle(row, position) || isNumber(row.cells[0])),
    0,
  );
}

/** A title may be as wide as the table. Where the likeliest header lacks a wanted name, another row may have them all. */
function namingRow(rows: readonly SampleRow[], likeliest: number, wanted: readonly string[]): number | undefined {
  const hasNames = ({ cells }: SampleRow) => {
    const keys = new Set(cells.map(columnKey));
    return wanted.every((name) => keys.has(columnKey(name)));
  };
  if (hasNames(rows[likeliest])) return undefined;
  const found = rows.findIndex((row, position) => position > likeliest && hasNames(row));
  if (found < 0) return undefined;
  // A row of data may hold a wanted name as a label, but it then has numbers, or other rows hold the label too.
  const [{ cells }, below] = [rows[found], rows.slice(found + 1)];
  const isOverNumbers = cells.some((cell, column) => isWord(cell) && isNumber(below.at(0)?.cells[column] ?? ""));
  return isOverNumbers || !(cells.some(isNumber) || below.some(hasNames)) ? found : undefined;
}

const headerRemedies = (line: number) =>
  [
    ["if it names the columns", `header=${line}`],
    ["if it is data", "header=0"],
  ] as const;

function isHeader(top: SampleRow, below: readonly SampleRow[]): boolean {
  const positions = top.cells.flatMap((cell, column) => (isNumber(cell) ? [column] : []));
  if (positions.length === 0) return !top.cells.every(isUsualMissing) || (top.cells.length > 1 && below.length === 0);
  const under = (column: number) => below.map(({ cells }) => cells[column] ?? "").filter(Boolean);
  const wordsOverNumbers = top.cells.filter((cell, column) => isWord(cell) && share(under(column), isNumber) > 0.5);
  const numbers = positions.map((column) => top.cells[column]);
  const isRising = numbers.every((cell, at) => /^\d+$/.test(cell) && (at === 0 || +cell > +numbers[at - 1]));
  if (wordsOverNumbers.length >= (isRising ? 1 : numbers.length)) return true;
  if (!isRising || numbers.length < 2) return false;
  const [lower, isYear] = [positions.flatMap(under), (cell: string) => /^(19|20)\d\d$/.test(cell)];
  if (numbers.every(isYear) && share(lower, isYear) < 0.2 && below.length > 0) return true;
  if (below.length < 5 || share(lower, (cell) => /^-?\d+$/.test(cell)) > 0.05) return false;
  const start = showText(top.cells.slice(0, 4).join(", "));
  throw new TableError(
    `row ${top.line}, ${start}, may be a header of numbers or a row of data`,
    headerRemedies(top.line),
  );
}

export function dialectOf(pieces: Iterable<string>, settings: TableSettings, wanted: readonly string[]): Dialect {
  const text = startOf(pieces, (settings.header ?? 0) + 8);
  if (text.split("\0", 5).length > 4) throw new DataError("it is not a table: it is not text");
  if (/^\s*(\[\s*[[{]|\{\s*")/.test(text)) throw new DataError("it is not a table: it is JSON");
  const declared = /^"?sep=(.)"?[,;\t]*[\r\n]/i.exec(text)?.[1];
  const start = Math.max(settings.header ?? 0, declared ? 2 : 1);
  const sample = (mark: string) => sampleOf(text, mark, (line) => line >= start && !settings.skip?.includes(line));
  let delimiter = settings.delimiter ?? declared ?? chooseDelimiter(sample);
  if (!settings.delimiter && settings.decimal === "," && delimiter === "," && sample(",")[0]?.cells.length === 1) {
    delimiter = ";";
  }
  const rows = sample(delimiter);
  if (rows.length === 0) {
    // What kept the sample empty may be an open quote, which has an error of its own.
    for (const scanner = new RowScanner([text].values(), delimiter); scanner.next(new Row()); );
    throw new DataError(settings.header ? `it has no row ${settings.header}` : "it is not a table: it has no cells");
  }

  const likeliest = settings.header ? 0 : topOf(rows);
  const named = settings.header === undefined ? namingRow(rows, likeliest, wanted) : undefined;
  const position = named ?? likeliest;
  const [top, below] = [rows[position], rows.slice(position + 1)];
  const hasHeader = settings.header === undefined ? isHeader(top, below) : settings.header > 0;
  const above = rows.at(position - 1);
  if (
    position > 0 &&
    above &&
    !hasHeader &&
    settings.header === undefined &&
    !top.followsGap &&
    above.cells[0][0] !== "#"
  ) {
    const isCommaColumn = delimiter === "," && top.cells.length === 2 && above.cells.length === 1;
    throw new TableError(
      `row ${above.line} has ${above.filled} of the ${top.cells.length} names that row ${top.line} needs`,
      [
        isCommaColumn
          ? ["if it is one column with decimal commas", 'decimal=","']
          : ["if it names the columns", `header=${above.line}`],
        ["if it is a title", "header=0"],
      ],
    );
  }
  const data = hasHeader ? below : [top, ...below];
  // A column may have data and no name, but only where the header has a cell for it.
  const length = Math.min(top.cells.length, Math.max(top.extent, ...data.map(({ extent }) => extent)));
  const lastHeaderLine = top.line + (top.cells.join("").match(/\r\n?|\n/g)?.length ?? 0);
  const hasCommas = delimiter !== "," && someCells(data).some((cell) => /\d,\d+$/.test(cell));
  const titles = position === 1 ? `row ${rows[0].line}` : `rows ${rows[0].line} to ${above?.line}`;
  return {
    delimiter,
    decimal: settings.decimal ?? (hasCommas ? "," : "."),
    header: hasHeader ? top.cells.slice(0, length) : top.cells.map(() => ""),
    width: hasHeader ? top.extent : length,
    firstLine: hasHeader ? lastHeaderLine + 1 : top.line,
    charactersPerRow: rows.reduce((sum, { cells }) => sum + cells.join(",").length + 1, 0) / rows.length,
    remarks:
      position > 0 ? [`left out ${titles}, above the table: ${showText(rows[0].cells.find(Boolean) ?? "")}`] : [],
  };
}

/** A name for each column, all distinct. */
export function namesOf(header: readonly string[]): { names: string[]; remarks: string[] } {
  const given = header.map((cell, position) => cell.normalize().replace(/\s+/g, " ") || `column${position + 1}`);
  const keys = given.map(columnKey);
  const times = new Map<string, number>();
  for (const key of keys) times.set(key, (times.get(key) ?? 0) + 1);
  const [taken, copies, remarks] = [new Set(keys), new Map<string, number>(), [] as string[]];
  const names = given.map((name, position) => {
    if (times.get(keys[position]) === 1) return name;
    let copy = (copies.get(keys[position]) ?? 0) + 1;
    while (taken.has(columnKey(`${name}_${copy}`))) copy++;
    copies.set(keys[position], copy);
    taken.add(columnKey(`${name}_${copy}`));
    remarks.push(`column ${position + 1} is called \`${name}_${copy}\`, because another is also \`${name}\``);
    return `${name}_${copy}`;
  });
  return { names, remarks };
}
