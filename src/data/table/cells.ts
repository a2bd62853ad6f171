// What one cell says: a number in any of the ways that spreadsheets write them, a missing value, or a word.

export type Decimal = "." | ",";

export const otherDecimal = (decimal: Decimal): Decimal => (decimal === "." ? "," : ".");

/** Missing in any column. */
export const isUsualMissing = (cell: string): boolean => /^(|\?|\.|#?n\/a|na|<na>|-?nan|null|\\n)$/i.test(cell);

/** Missing among numbers, but a fair category among words. */
export const isMissingNumber = (cell: string): boolean => /^(none|nil|n\.a\.|[-–—]{1,3})$/i.test(cell);

export interface Quantity {
  readonly value: number;
  /** A currency sign, "%" or "". */
  readonly unit: string;
}

function magnitudePattern(decimal: Decimal): RegExp {
  const mark = `[${otherDecimal(decimal)} '’]`;
  // The second way of grouping is the Indian one: 12,34,567.
  const whole = `\\d*|[1-9]\\d{0,2}(?:${mark}\\d{3})+|[1-9]\\d?(?:,\\d{2})+,\\d{3}`;
  return new RegExp(`^(?=[${decimal}]?\\d)(${whole})(?:[${decimal}](\\d*))?(e[-+]?\\d+)?$`, "i");
}

const magnitudes = { ".": magnitudePattern("."), ",": magnitudePattern(",") };

/** Brackets and a trailing minus are how accounts show a negative number. */
const dressed = /^(\(?)([-+]?) ?(\p{Sc}?) ?([-+]?)([\d.,](?:.*[\d.])?|inf|infinity|∞) ?([\p{Sc}%]?)(\)?)(-?)$/iu;

export function quantityOf(cell: string, decimal: Decimal): Quantity | undefined {
  const plain = /^[ -~]*$/.test(cell) ? cell : cell.replace(/[０-９．，－\s]/g, (wide) => wide.normalize("NFKC"));
  const match = dressed.exec(plain.replace(/[−–]/g, "-"));
  if (!match) return undefined;
  const [, open, outerSign, prefix, innerSign, digits, suffix, close, lastSign] = match;
  const sign = open + outerSign + innerSign + lastSign;
  if (open.length !== close.length || sign.length > 1 || (prefix && suffix)) return undefined;
  const parts = magnitudes[decimal].exec(digits);
  if (!parts && /\d|\./.test(digits)) return undefined;
  const exponent = Number(parts?.[3]?.slice(1) ?? 0) - (suffix === "%" ? 2 : 0);
  const magnitude = parts ? Number(`0${parts[1].replace(/\D/g, "")}.${parts[2] ?? ""}e${exponent}`) : Infinity;
  return { value: sign === "" || sign === "+" ? magnitude : -magnitude, unit: prefix + suffix };
}

export const isNumber = (cell: string): boolean => (quantityOf(cell, ".") ?? quantityOf(cell, ",")) !== undefined;

export const isWord = (cell: string): boolean => !isUsualMissing(cell) && !isNumber(cell);

export const showText = (cell: string): string => JSON.stringify(cell.length > 40 ? `${cell.slice(0, 37)}...` : cell);
