// Writes CSV that a spreadsheet opens safely: no text becomes a formula, and numbers stay numbers.
import { shortestDigits } from "../elements.ts";

type Cell = string | number | bigint;

const rowsPerPiece = 4096;

function showText(text: string): string {
  const isFormula = /^(\s*[-=+@＝＋－＠]|[\t\r])/.test(text) && !/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text);
  const safe = isFormula ? `'${text}` : text;
  // Where semicolons or tabs part cells, an unquoted one would start a cell of its own.
  return /[",;\t\r\n]|^\s|\s$/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function showNumber(value: number, isSingle: boolean): string {
  if (Number.isNaN(value)) return "";
  // "-inf" would be a formula.
  if (!Number.isFinite(value)) return value > 0 ? "1e999" : "-1e999";
  return isSingle ? shortestDigits(value, "f32") : `${value}`;
}

/** The file, in pieces. The columns have one length. NaN is an empty cell, unless the whole row would then be empty. */
export function writeCsv(
  names: readonly string[] | undefined,
  columns: readonly ArrayLike<Cell>[],
  delimiter = ",",
): Uint8Array[] {
  const encoder = new TextEncoder();
  const pieces = names ? [encoder.encode(`${names.map(showText).join(delimiter)}\n`)] : [];
  const rowCount = columns[0]?.length ?? 0;
  for (let start = 0; start < rowCount; start += rowsPerPiece) {
    let text = "";
    for (let row = start; row < Math.min(start + rowsPerPiece, rowCount); row++) {
      const cells = columns.map((column) => {
        const cell = column[row];
        if (typeof cell === "number") return showNumber(cell, column instanceof Float32Array);
        return typeof cell === "string" ? showText(cell) : `${cell}`;
      });
      text += `${(cells.some(Boolean) ? cells : cells.map(() => "NA")).join(delimiter)}\n`;
    }
    pieces.push(encoder.encode(text));
  }
  return pieces;
}
