// The rows under a table that are not data: notes and totals.
import { isWord, quantityOf, showText } from "./cells.ts";
import type { ColumnBuilder } from "./column.ts";
import type { Row } from "./rows.ts";
import { type Column, TableError } from "./table.ts";

/** How many rows are held back from the columns until the file has ended. */
export const maxFooterRows = 8;

const totalWord =
  /^((grand |sub-?)?tota(ls?|le|al|ux)|sum(me|ma|a)?|gesamt(summe|ergebnis)?|итого|[合总總][計计])\s*:?$/i;
const meanWord = /^(average|avg|mean)\s*:?$/i;

const labelOf = (row: Row): string => row.cells().find(Boolean) ?? "";

export interface Footer {
  readonly length: number;
  /** The rows that call themselves totals. */
  readonly totals: readonly Row[];
}

/** `last` are the last rows of the file, and `columns` hold all before them. */
export function footerOf(last: readonly Row[], columns: readonly ColumnBuilder[], width: number): Footer {
  const isTotal = (row: Row) => {
    const cells = row.cells();
    const position = cells.findIndex(isWord);
    if (position < 0 || position >= columns.length || columns[position].has(cells[position])) return false;
    if (last.some((other) => other !== row && other.cell(position) === cells[position])) return false;
    // "Average" is also a fair category, in a row that is whole.
    return totalWord.test(cells[position]) || (meanWord.test(cells[position]) && cells.slice(0, width).includes(""));
  };
  const isNote = (row: Row) => width > 1 && row.cells().filter(Boolean).length === 1 && isWord(labelOf(row));
  let start = last.length;
  while (start > 1 && (isNote(last[start - 1]) || isTotal(last[start - 1]))) start--;
  // A word with a full row of empty cells, straight under the data, may be a row whose other values are missing.
  const standsApart = (row: Row) => isTotal(row) || row.followsGap || (row.count === 1 && /\s/.test(labelOf(row)));
  while (start < last.length && !standsApart(last[start])) start++;
  return { length: last.length - start, totals: last.slice(start).filter((row) => isTotal(row) && !isNote(row)) };
}

export const footerRemark = (row: Row): string =>
  `left out row ${row.line}, under the table: ${showText(labelOf(row))}`;

function sumOf(values: Float64Array): { sum: number; count: number; nonzero: number } {
  let [sum, count, nonzero] = [0, 0, 0];
  for (let row = 0; row < values.length; row++) {
    if (Number.isNaN(values[row])) continue;
    sum += values[row];
    count++;
    if (values[row] !== 0) nonzero++;
  }
  return { sum, count, nonzero };
}

const isNear = (a: number, b: number, tolerance: number): boolean => Math.abs(a - b) <= tolerance * Math.abs(b);

const footerRemedies = (length: number) =>
  [
    ["to leave it out", `footer=${length}`],
    ["if it is data", "footer=0"],
  ] as const;

/** A row that calls itself a total is left out only if some column bears that out. */
export function checkTotals({ length, totals }: Footer, columns: readonly Column[]): void {
  for (const row of totals) {
    const addsUp = columns.some((column, position) => {
      if (column.kind !== "number") return false;
      const { sum, count } = sumOf(column.values);
      const readings = [quantityOf(row.cell(position), "."), quantityOf(row.cell(position), ",")];
      return readings.some((cell) => cell && (isNear(cell.value, sum, 1e-3) || isNear(cell.value, sum / count, 1e-2)));
    });
    if (addsUp) continue;
    const label = showText(row.cells().find(isWord) ?? "");
    throw new TableError(
      `row ${row.line} says ${label}, but is not the sum of the rows above it`,
      footerRemedies(length),
    );
  }
}

/** A last row of sums that nothing calls a total. */
export function checkLastRow(columns: readonly Column[], lines: Uint32Array, footer: number): void {
  const last = lines.length - 1;
  const filled = columns.flatMap((column) => (column.kind === "number" && column.values[last] ? [column] : []));
  const sums = filled.filter(({ values }) => {
    const { sum, nonzero } = sumOf(values.subarray(0, last));
    return nonzero >= 5 && isNear(values[last], sum, 1e-6);
  });
  const hasGaps = columns.some((column) =>
    column.kind === "text" ? column.codes[last] < 0 : column.kind === "number" && Number.isNaN(column.values[last]),
  );
  // One column may add up by chance.
  if (sums.length < (hasGaps ? 1 : 2) || sums.length <= filled.length / 2) return;
  const message = `row ${lines[last]} looks like a row of totals: column \`${sums[0].name}\` holds the sum of the cells above`;
  throw new TableError(message, footerRemedies(footer + 1));
}
