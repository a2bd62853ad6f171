// Lays out list and tensor literals. Numbers that stand in rows are brought into columns.
import type { Expression } from "../ast.ts";
import { printExpression } from "./expressions.ts";
import type { Layout } from "./layout.ts";
import { list } from "./lists.ts";
import type { ProgramReader } from "./program-reader.ts";

/** Leaves room for a few levels of indentation. */
const widestAlignedRow = 100;

const isNumber = (node: Expression): boolean =>
  node.kind === "integer" || node.kind === "float" || (node.kind === "unary" && isNumber(node.operand));

const isList = (node: Expression) => node.kind === "list";

function linesOf(text: string, elements: readonly Expression[]): Expression[][] {
  const lines: Expression[][] = [];
  for (const [position, element] of elements.entries()) {
    const startsLine = position === 0 || text.slice(elements[position - 1].span.end, element.span.start).includes("\n");
    if (startsLine) lines.push([element]);
    else lines[lines.length - 1].push(element);
  }
  return lines;
}

function align(reader: ProgramReader, lines: readonly (readonly Expression[])[]): void {
  const rows = lines.map((line) => (line.length === 1 && line[0].kind === "list" ? line[0].elements : line));
  const columns = rows[0].length;
  if (columns < 2 || !rows.every((row) => row.length === columns && row.every(isNumber))) return;
  const widthOf = ({ span }: Expression) => reader.text.slice(span.start, span.end).replace(/\s/g, "").length;
  const widths = rows[0].map((_, column) => rows.reduce((most, row) => Math.max(most, widthOf(row[column])), 0));
  if (widths.reduce((total, width) => total + width + ", ".length, 0) > widestAlignedRow) return;
  for (const row of rows) {
    for (const [column, cell] of row.entries()) reader.padding.set(cell, widths[column] - widthOf(cell));
  }
}

export function printElements(reader: ProgramReader, elements: readonly Expression[], padded: boolean): Layout {
  const lines = linesOf(reader.text, elements);
  const [fills, stacks] = [elements.every(isNumber), elements.every(isList)];
  const isRectangular = lines.every((line) => line.length === lines[0].length) && lines[0]?.length > 1;
  const isMatrix = lines.length > 1 && (stacks || isRectangular);
  if (isMatrix) align(reader, lines);
  const print = (element: Expression) => [
    " ".repeat(reader.padding.get(element) ?? 0),
    printExpression(reader, element),
  ];
  return list(reader, elements, print, { padded, fills, stacks, keepsRows: isMatrix || padded });
}
