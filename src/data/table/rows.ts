// Cuts text into rows and cells. csv-parse reads whatever has quotes to undo; a line that has none is only sliced,
// which makes no strings and is many times quicker.

import { type CsvError, type Options, parse } from "#csv-parse";
import { limits } from "../../base/limits.ts";
import { DataError } from "../source.ts";

const [tab, lineFeed, carriageReturn, space, quote, noBreakSpace] = [9, 10, 13, 32, 34, 160];

/** How much text csv-parse gets at first, and at most while it looks for a closing quote. */
const [firstWindow, lastWindow] = [2 ** 9, limits.rowBytes];

const isSpace = (code: number): boolean => code <= space || code === noBreakSpace;

/** Known by its code and not by its class, so that csv-parse need not be loaded until a row needs it. */
const isCsvError = (error: unknown): error is CsvError => error instanceof Error && "code" in error && "lines" in error;

/** Trimmed cells, as ranges of a text. The scanner fills the same few rows again and again. */
export class Row {
  line = 0;
  /** Whether an empty row lies just above. */
  followsGap = false;
  text = "";
  count = 0;
  /** One more than the position of the last cell that is not empty. */
  extent = 0;
  readonly starts: number[] = [];
  readonly ends: number[] = [];

  reset(text: string): void {
    this.text = text;
    this.count = 0;
    this.extent = 0;
  }

  push(from: number, to: number): void {
    if (this.count === limits.columns) {
      throw new DataError(`row ${this.line} has more than ${limits.columns} cells, which is the limit`, [], "E1002");
    }
    let [start, end] = [from, to];
    while (start < end && isSpace(this.text.charCodeAt(end - 1))) end--;
    while (start < end && isSpace(this.text.charCodeAt(start))) start++;
    this.starts[this.count] = start;
    this.ends[this.count++] = end;
    if (start < end) this.extent = this.count;
  }

  cell(position: number): string {
    return position < this.count ? this.text.slice(this.starts[position], this.ends[position]) : "";
  }

  cells(): string[] {
    return Array.from({ length: this.count }, (_, position) => this.cell(position));
  }
}

export class RowScanner {
  private text = "";
  private at = 0;
  private line = 1;
  /** Rows that csv-parse has read ahead, the next one last. */
  private parsed: string[][] = [];
  private readonly lineBreak = /\r\n?|\n/g;

  constructor(
    private readonly pieces: Iterator<string, void>,
    private readonly delimiter: string,
  ) {}

  /** Fills in the next row that is not empty. False at the end. */
  next(row: Row): boolean {
    for (row.followsGap = false; this.at < this.text.length || this.extend(); row.followsGap = true) {
      row.line = this.line;
      if (this.parsed.length > 0 || !this.slice(row)) this.takeParsed(row);
      if (row.extent > 0) return true;
    }
    return false;
  }

  private extend(): boolean {
    const piece = this.pieces.next();
    if (piece.done) return false;
    this.text = this.text.slice(this.at) + piece.value;
    this.at = 0;
    return true;
  }

  /** False if a quoted cell of this line holds a quote or a line break. */
  private slice(row: Row): boolean {
    const { text } = this;
    const delimiter = this.delimiter.charCodeAt(0);
    row.reset(text);
    for (let at = this.at; ; at++) {
      let code = text.charCodeAt(at);
      while (code === space || (code === tab && delimiter !== tab)) code = text.charCodeAt(++at);
      const start = at;
      if (code === quote) {
        do code = text.charCodeAt(++at);
        while (code !== quote && code !== lineFeed && code !== carriageReturn);
        if (code !== quote) return false;
        row.push(start + 1, at);
        do code = text.charCodeAt(++at);
        while (code === space && delimiter !== space);
        if (code !== delimiter && code !== lineFeed && code !== carriageReturn) return false;
      } else {
        while (code !== delimiter && code !== lineFeed && code !== carriageReturn) code = text.charCodeAt(++at);
        row.push(start, at);
      }
      if (code === delimiter) continue;
      this.at = at + (code === carriageReturn && text.charCodeAt(at + 1) === lineFeed ? 2 : 1);
      this.line++;
      return true;
    }
  }

  private takeParsed(row: Row): void {
    if (this.parsed.length === 0) this.parsed = this.parseAhead().reverse();
    const cells = this.parsed.pop() ?? [];
    row.reset(cells.join(""));
    let [start, lines] = [0, 1];
    for (const cell of cells) {
      if (cell !== "" || this.delimiter !== " ") row.push(start, start + cell.length);
      start += cell.length;
      lines += cell.match(this.lineBreak)?.length ?? 0;
    }
    this.line += lines;
    for (; lines > 0; lines--) this.at = this.endOfLine(this.at);
  }

  private endOfLine(from: number): number {
    this.lineBreak.lastIndex = from;
    return this.lineBreak.test(this.text) ? this.lineBreak.lastIndex : this.text.length;
  }

  /** The rows up to `end`, or up to a fault. */
  private parseTo(end: number, options: Options): { rows: string[][]; fault?: CsvError } {
    const rows: string[][] = [];
    try {
      parse(this.text.slice(this.at, end), {
        ...options,
        delimiter: this.delimiter,
        record_delimiter: ["\r\n", "\n", "\r"],
        relax_column_count: true,
        on_record: (cells) => void rows.push(cells),
      });
      return { rows };
    } catch (error) {
      if (isCsvError(error)) return { rows, fault: error };
      throw error;
    }
  }

  /** At least one row. */
  private parseAhead(): string[][] {
    for (let window = firstWindow; ; window *= 4) {
      while (this.text.length - this.at < window && this.extend());
      const end = this.endOfLine(this.at + window - 1);
      const { rows, fault } = this.parseTo(end, { trim: true });
      if (rows.length > 0) return rows;
      const mayCloseLater = fault?.code === "CSV_QUOTE_NOT_CLOSED" && window < lastWindow;
      if (mayCloseLater && (end < this.text.length || this.extend())) continue;
      // As in `"Big" Bob`, quotes that enclose nothing are text. Within one line that can swallow no row.
      const line = this.parseTo(this.endOfLine(this.at), { relax_quotes: true });
      if (line.rows.length > 0) return line.rows;
      throw new DataError(
        `row ${this.line}, cell ${Number(line.fault?.index ?? 0) + 1} opens a quote that is not closed`,
        ['help: close it, or write a quote that is part of the text twice, inside quotes: `"5"" nail"`'],
      );
    }
  }
}
