// Decides from a column's cells whether it holds numbers or text, and with which decimal mark, or that it is unclear.
import { type Decimal, otherDecimal, quantityOf, showText } from "./cells.ts";
import type { ColumnBuilder, Reading } from "./column.ts";
import { showCell, TableError, type TableSettings, type Witness } from "./table.ts";

export type Verdict = Reading | TableError;

export interface Evidence {
  readonly rowCount: number;
  readonly firstRow: number;
  readonly delimiter: string;
  readonly settings: TableSettings;
  /** The decimal mark that all the columns which show one agree on. */
  readonly shownDecimal: Decimal | undefined;
  readonly expectsDecimalComma: boolean;
}

/** A few, as "36 months" and "60 months", are fair categories. */
const maxMeasuredLabels = 8;

const holds = ({ name }: ColumnBuilder, { line, cell }: Witness): string =>
  `${showCell(line, name)} holds ${showText(cell)}`;

const asText = ({ name }: ColumnBuilder) => ["if the column is text", `text=[${JSON.stringify(name)}]`] as const;

export function shownDecimal(columns: readonly ColumnBuilder[]): Decimal | undefined {
  const shown = new Set<Decimal>();
  for (const column of columns) {
    const { reading, proof, contrary } = column;
    if (reading === "text" || column.strayWords().length > 0) continue;
    if (proof) shown.add(reading);
    if (contrary) shown.add(otherDecimal(reading));
  }
  return shown.size === 1 ? [...shown][0] : undefined;
}

/** Cells such as "34.5 mm" are measurements, and would make poor categories. */
function withUnit(column: ColumnBuilder, words: readonly Witness[]): TableError | undefined {
  const unitOf = ({ cell }: Witness) => /^[-+]?\d[\d.,]*\s*(\D{1,8})$/.exec(cell)?.[1];
  const unit = words.length > maxMeasuredLabels ? unitOf(words[0]) : undefined;
  if (unit === undefined || !words.every((word) => unitOf(word) === unit)) return undefined;
  const message = `${holds(column, words[0])}: for numbers, take the unit ${showText(unit)} out of the column's cells`;
  return new TableError(message, [asText(column)]);
}

function strayWord(column: ColumnBuilder, mustBeNumbers: boolean, evidence: Evidence): Verdict | undefined {
  const { rowCount, firstRow, settings } = evidence;
  const [words, numberCount] = [column.strayWords(), column.numberCount(rowCount)];
  if (words.length === 0) return undefined;
  const wordCount = words.reduce((sum, { count }) => sum + count, 0);
  if (!mustBeNumbers && numberCount < wordCount && !column.hasMoreDistinctNumbersThan(words.length, rowCount))
    return withUnit(column, words) ?? "text";
  const [first] = words;
  const others =
    numberCount > 0 ? `, but ${numberCount} of its ${rowCount} cells are numbers` : ", which is not a number";
  const na = [...(settings.na ?? ["NA", "?"]), ...words.slice(0, 4).map(({ cell }) => cell)];
  return new TableError(holds(column, first) + others, [
    ...(first.line === firstRow
      ? ([
          ["if that row is not data", `skip=[${first.line}]`],
          ["if it names the columns", `header=${first.line}`],
        ] as const)
      : []),
    ["if it marks a missing value", `na=[${na.map(showText).join(", ")}]`],
    ...(mustBeNumbers ? [] : [asText(column)]),
  ]);
}

function mixedUnits(column: ColumnBuilder, { rowCount }: Evidence): TableError | undefined {
  const [first, second] = column.units.values();
  if (second)
    return new TableError(`${holds(column, second)}, but row ${first.line} holds ${showText(first.cell)}`, [
      asText(column),
    ]);
  if (!column.units.has("%") || column.unitCount === column.numberCount(rowCount)) return undefined;
  return new TableError(`${holds(column, first)}, but other numbers there have no percent sign`, [asText(column)]);
}

function decimalOf(column: ColumnBuilder, reading: Decimal, evidence: Evidence): Verdict {
  const { settings, delimiter, shownDecimal, expectsDecimalComma } = evidence;
  const { proof, contrary, doubt } = column;
  if (contrary && settings.decimal) {
    return new TableError(`${holds(column, contrary)}, which is no number when "${reading}" is the decimal mark`, [
      ["if the mark is the other one", `decimal="${otherDecimal(reading)}"`],
      asText(column),
    ]);
  }
  if (contrary && proof) {
    const [earlier, later] = contrary.line < proof.line ? [contrary, proof] : [proof, contrary];
    const message = `${holds(column, later)}, but row ${earlier.line} holds ${showText(earlier.cell)}, with another decimal mark`;
    return new TableError(message, [asText(column)]);
  }
  if (contrary) return otherDecimal(reading);
  if (proof || !doubt || settings.decimal) return reading;
  if (shownDecimal) return shownDecimal;
  // Programs that group thousands with points part their cells with semicolons or tabs.
  if (doubt.cell.includes(".") && !";\t".includes(delimiter) && !expectsDecimalComma) return ".";
  const as = (decimal: Decimal) => quantityOf(doubt.cell, decimal)?.value;
  return new TableError(`${holds(column, doubt)}, which may be ${as(".")} or ${as(",")}`, [
    [`for ${as(".")}`, 'decimal="."'],
    [`for ${as(",")}`, 'decimal=","'],
  ]);
}

export function verdictOn(column: ColumnBuilder, mustBeNumbers: boolean, evidence: Evidence): Verdict {
  const { reading } = column;
  if (reading === "text") return reading;
  return (
    strayWord(column, mustBeNumbers, evidence) ?? mixedUnits(column, evidence) ?? decimalOf(column, reading, evidence)
  );
}
