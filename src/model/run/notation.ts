// How the training table wrote its numbers and laid out its columns. New rows that differ in that could be misread.
import { counted } from "../../base/counted.ts";
import { showText } from "../../data/table/cells.ts";
import { type ClearColumn, showCell, type Table } from "../../data/table/table.ts";

export interface Notation {
  readonly columns: number;
  /** The features that were written with a percent sign. */
  readonly percentages: readonly string[];
  readonly hasDecimalComma: boolean;
}

export const notationOf = (table: Table, features: readonly ClearColumn[]): Notation => ({
  columns: table.columns.length,
  percentages: features.flatMap((column) => (column.kind === "number" && column.percent ? column.name : [])),
  hasDecimalComma: features.some((column) => column.kind === "number" && column.hasDecimalComma),
});

export type Warning = readonly [message: string, ...notes: string[]];

/** `name` is the feature's in training. */
export function onPercentSigns(
  { percentages }: Notation,
  name: string,
  { lines }: Table,
  column: ClearColumn,
): Warning[] {
  if (column.kind !== "number" || percentages.includes(name) === (column.percent !== undefined)) return [];
  const note = "note: 45% is read as 0.45, and 45 as 45";
  if (column.percent) {
    const { line, cell } = column.percent;
    return [[`${showCell(line, name)} holds ${showText(cell)}, but in training it had no percent signs`, note]];
  }
  const row = column.values.findIndex((value) => !Number.isNaN(value));
  return row < 0 ? [] : [[`${showCell(lines[row], name)} has no percent sign, but in training it had`, note]];
}

/** Columns with no header are known by their places, which move if a target before them is left out. */
export function onPlaces(
  { columns }: Notation,
  table: Table,
  features: readonly string[],
  targets: readonly string[],
): Warning[] {
  const placeOf = (name: string) => Number(/^column(\d+)$/.exec(name)?.[1]);
  const first = Math.min(...targets.map(placeOf));
  if (table.columns.length >= columns || !features.some((name) => placeOf(name) > first)) return [];
  return [
    [
      `it has ${counted(table.columns.length, "column")} with no names, and the training table had ${columns}`,
      `note: each is taken by its place, so \`column${first}\` must be there too, even if its cells are 0`,
    ],
  ];
}
