// Looks for cells that a network cannot take as they are. Training and prediction both ask.
import { counted } from "../../base/counted.ts";
import { closestName } from "../../base/spelling.ts";
import { showNames } from "../../data/source.ts";
import { type ClearColumn, missingCode, showCell, type Table, type TextColumn } from "../../data/table/table.ts";
import { isMissing, noCategory, placesAmong } from "./encoding.ts";

export interface Gaps {
  /** The rows that have a cell in every column. */
  readonly complete: Uint32Array;
  /** Says where the first missing cell is, and how many rows have one. */
  readonly description: string | undefined;
  readonly firstColumn: ClearColumn | undefined;
}

export function gapsIn(table: Table, columns: readonly ClearColumn[], rows: Uint32Array): Gaps {
  const hasGap = new Uint8Array(table.rowCount);
  for (const column of columns) {
    for (let row = 0; row < hasGap.length; row++) if (isMissing(column, row)) hasGap[row] = 1;
  }
  const first = rows.find((row) => hasGap[row] === 1);
  const firstColumn = first === undefined ? undefined : columns.find((column) => isMissing(column, first));
  if (first === undefined || !firstColumn) return { complete: rows, description: undefined, firstColumn };
  const complete = rows.filter((row) => !hasGap[row]);
  const others = rows.length - complete.length - 1;
  const more = others > 0 ? `, and ${counted(others, "more row has", "more rows have")} missing values` : "";
  return {
    complete,
    description: `${showCell(table.lines[first], firstColumn.name)}: the value is missing${more}`,
    firstColumn,
  };
}

const largestFloat = 3.4e38;

/** Describes the first number that 32 bits cannot hold. */
export function overflowIn(table: Table, columns: readonly ClearColumn[], rows: Uint32Array): string | undefined {
  for (const column of columns) {
    if (column.kind !== "number") continue;
    const { values, name } = column;
    for (const row of rows) {
      if (Math.abs(values[row]) > largestFloat) {
        return `${showCell(table.lines[row], name)}: ${values[row]} is too large for a model to compute with`;
      }
    }
  }
  return undefined;
}

/** Describes the words of these rows that are no category: a message, then its notes. */
export function strangersIn(
  table: Table,
  { name, codes, labels }: TextColumn,
  categories: readonly string[],
  rows: Uint32Array,
): [message: string, ...notes: string[]] | undefined {
  const places = placesAmong(categories, labels);
  const strange = rows.filter((row) => codes[row] !== missingCode && places[codes[row]] === noCategory);
  if (strange.length === 0) return undefined;
  const word = labels[codes[strange[0]]];
  const more = strange.length > 1 ? `; ${counted(strange.length, "row")} in all have such a word` : "";
  const near = closestName(word, categories);
  return [
    `${showCell(table.lines[strange[0]], name)}: no training row has ${JSON.stringify(word)}${more}`,
    `note: such a cell counts as none of ${showNames(categories, 8)}`,
    ...(near ? [`help: did you mean ${JSON.stringify(near)}?`] : []),
  ];
}
