// Gathers the cells of one column, with the evidence of what they are.
import { type Decimal, isMissingNumber, isUsualMissing, otherDecimal, quantityOf } from "./cells.ts";
import type { Row } from "./rows.ts";
import { missingCode, type NumberColumn, type TextColumn, type Witness } from "./table.ts";

/** How to read a column: as text, or with numbers that have this decimal mark. */
export type Reading = "text" | Decimal;

interface Word extends Witness {
  count: number;
}

const [plus, minus, zero, nine, letterE] = [43, 45, 48, 57, 101];

/** All exact. A whole number below 2 ** 53 over one of these is rounded once, and so correctly. */
const powersOfTen = Array.from({ length: 16 }, (_, exponent) => Number(`1e${exponent}`));

/** A slice would keep the whole piece of the file alive. */
const detached = (cell: string): string => [cell.slice(0, 1), cell.slice(1)].join("");

const witness = (line: number, cell: string): Witness => ({ line, cell: detached(cell) });

export class ColumnBuilder {
  /** The system commits no page of these until it is written, so the one that a column does not need costs nothing. */
  private values: Float64Array;
  /** 0 for a number, and otherwise one more than a position in `words`. */
  private codes: Int32Array;
  private readonly words: Word[] = [];
  private readonly codeOf = new Map<string, number>();
  private readonly mark: number;
  /** The first number that needs this decimal mark, the first that needs the other, and the first that fits both. */
  proof: Witness | undefined;
  contrary: Witness | undefined;
  doubt: Witness | undefined;
  private code: Witness | undefined;
  /** The first number with each currency or percent sign. */
  readonly units = new Map<string, Witness>();
  unitCount = 0;

  constructor(
    readonly name: string,
    readonly reading: Reading,
    capacity: number,
    private readonly na: readonly string[] | undefined,
  ) {
    this.values = new Float64Array(capacity);
    this.codes = new Int32Array(capacity);
    this.mark = reading.charCodeAt(0);
  }

  grow(capacity: number): void {
    const { values, codes } = this;
    [this.values, this.codes] = [new Float64Array(capacity), new Int32Array(capacity)];
    if (this.numberCount(codes.length) > 0) this.values.set(values);
    if (this.words.length > 0) this.codes.set(codes);
  }

  add(index: number, row: Row, position: number): void {
    if (this.reading !== "text" && position < row.count && this.addPlainNumber(index, row, position)) return;
    const cell = row.cell(position);
    let code = this.codeOf.get(cell);
    if (code === undefined) {
      if (this.reading !== "text" && this.addNumber(index, row.line, cell, this.reading)) return;
      const word = { line: row.line, cell: detached(cell), count: 0 };
      code = this.words.push(word);
      this.codeOf.set(word.cell, code);
    }
    this.words[code - 1].count++;
    this.codes[index] = code;
  }

  /** Digits with a sign, a decimal mark and an exponent, as nearly all cells are. */
  private addPlainNumber(index: number, { text, starts, ends, line }: Row, position: number): boolean {
    const start = starts[position];
    const end = ends[position];
    const isNegative = text.charCodeAt(start) === minus;
    const first = isNegative ? start + 1 : start;
    let whole = 0;
    let markAt = -1;
    let at = first;
    for (; at < end; at++) {
      const code = text.charCodeAt(at);
      if (code >= zero && code <= nine) whole = whole * 10 + (code - zero);
      else if (code === this.mark && markAt < 0) markAt = at;
      else break;
    }
    const digits = at - first - (markAt < 0 ? 0 : 1);
    if (digits <= 0) return false;
    const decimals = markAt < 0 ? 0 : at - markAt - 1;
    if (at === end && digits < powersOfTen.length) {
      this.values[index] = (isNegative ? -whole : whole) / powersOfTen[decimals];
    } else {
      const last = text.charCodeAt(end - 1);
      if (at < end && ((text.charCodeAt(at) | 32) !== letterE || last === plus || last === minus)) return false;
      const cell = text.slice(start, end);
      const value = Number(this.reading === "." ? cell : cell.replace(",", "."));
      if (Number.isNaN(value)) return false;
      this.values[index] = value;
    }
    if (markAt < 0) {
      const isCode = digits >= powersOfTen.length || (digits > 1 && text.charCodeAt(first) === zero);
      if (isCode && at === end && !isNegative) this.code ??= witness(line, text.slice(start, end));
      return true;
    }
    if (this.proof) return true;
    const mayBeThousands =
      decimals === 3 && at === end && markAt > first && digits <= 6 && text.charCodeAt(first) !== zero;
    if (mayBeThousands) this.doubt ??= witness(line, text.slice(start, end));
    else this.proof = witness(line, text.slice(start, end));
    return true;
  }

  private addNumber(index: number, line: number, cell: string, decimal: Decimal): boolean {
    if (this.na?.includes(cell)) return false;
    const own = quantityOf(cell, decimal);
    const other = own && this.proof ? own : quantityOf(cell, otherDecimal(decimal));
    const quantity = own ?? other;
    if (!quantity) return false;
    if (!own) this.contrary ??= witness(line, cell);
    else if (!other) this.proof ??= witness(line, cell);
    else if (own.value !== other.value) this.doubt ??= witness(line, cell);
    if (quantity.unit) {
      if (!this.units.has(quantity.unit)) this.units.set(quantity.unit, witness(line, cell));
      this.unitCount++;
    }
    this.values[index] = quantity.value;
    return true;
  }

  has(cell: string): boolean {
    return this.codeOf.has(cell);
  }

  private isMissing(cell: string): boolean {
    return this.na ? cell === "" || this.na.includes(cell) : isUsualMissing(cell);
  }

  /** The cells that are neither numbers nor, among numbers, missing. */
  strayWords(): readonly Readonly<Word>[] {
    return this.words.filter(({ cell }) => !this.isMissing(cell) && (this.na || !isMissingNumber(cell)));
  }

  isEmpty(rowCount: number): boolean {
    return this.numberCount(rowCount) === 0 && this.words.every(({ cell }) => cell === "");
  }

  numberCount(rowCount: number): number {
    return this.words.reduce((rest, { count }) => rest - count, rowCount);
  }

  hasMoreDistinctNumbersThan(limit: number, rowCount: number): boolean {
    const seen = new Set<number>();
    for (let row = 0; row < rowCount && seen.size <= limit; row++)
      if (this.codes[row] === 0) seen.add(this.values[row]);
    return seen.size > limit;
  }

  numbers(rowCount: number): NumberColumn {
    const { name, codes, reading } = this;
    const values = this.values.subarray(0, rowCount);
    if (this.words.length > 0) for (let row = 0; row < rowCount; row++) if (codes[row] > 0) values[row] = Number.NaN;
    for (const word of this.na ?? []) {
      const code = quantityOf(word, reading === "," ? "," : ".")?.value;
      if (code !== undefined)
        for (let row = 0; row < rowCount; row++) if (values[row] === code) values[row] = Number.NaN;
    }
    const percent = this.units.get("%");
    const hasDecimalComma = reading === "," && (this.proof ?? this.doubt) !== undefined;
    return {
      kind: "number",
      name,
      values,
      ...(this.code && { code: this.code }),
      ...(percent && { percent }),
      ...(hasDecimalComma && { hasDecimalComma }),
    };
  }

  /** Only for a column in which no cell was taken as a number, and only once. */
  text(rowCount: number): TextColumn {
    const labels = new Map<string, number>();
    const renumbered = this.words.map(({ cell }) => {
      if (this.isMissing(cell)) return missingCode;
      const label = /[^ -~]/.test(cell) ? cell.normalize().replace(/\r\n?/g, "\n").replace(/\xa0/g, " ") : cell;
      const code = labels.get(label) ?? labels.size;
      labels.set(label, code);
      return code;
    });
    const codes = this.codes.subarray(0, rowCount);
    for (let row = 0; row < rowCount; row++) codes[row] = renumbered[codes[row] - 1];
    const missingWord = this.words.find(({ cell }) => cell !== "" && this.isMissing(cell))?.cell;
    return { kind: "text", name: this.name, codes, labels: [...labels.keys()], ...(missingWord && { missingWord }) };
  }
}
