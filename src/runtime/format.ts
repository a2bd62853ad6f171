// Values as `print` and `format` show them.
import type { Layout } from "../abi/layout.ts";
import { type DType, type HostTensor, isFloat, isStoredOnly, listedCount } from "../base/dtype.ts";
import { decodeHalf } from "../base/half.ts";
import { limits, showBytes } from "../base/limits.ts";
import { shortestDigits } from "../data/elements.ts";
import { RuntimeError } from "./error.ts";
import { isList, isTensor, type Value } from "./value.ts";

const maxShown = 1000;
/** How many entries stay at each end of an elided axis. */
const edge = 3;
/** JavaScript rounds to no more decimals than this. */
const maxDecimals = 100;

/** As C and Python round: an exact tie goes to the even digit, where `toFixed` would go up. */
function fixed(magnitude: number, decimals: number): string {
  if (magnitude >= 2 ** 53) return withZeros(BigInt(magnitude), decimals);
  const kept = Math.min(decimals, maxDecimals - 1);
  const isTie = (magnitude * 2 ** (kept + 1)) % 2 === 1;
  const down = isTie ? magnitude.toFixed(kept + 1).replace(/\.?5$/, "") : "";
  return (/[02468]$/.test(down) ? down : magnitude.toFixed(kept)) + "0".repeat(decimals - kept);
}

const withZeros = (whole: number | bigint, decimals = 0): string =>
  decimals > 0 ? `${whole}.${"0".repeat(decimals)}` : `${whole}`;

function showElement(element: number | bigint, dtype: DType, precision: number | undefined): string {
  if (dtype === "bool") return element ? "true" : "false";
  if (!isFloat(dtype)) return withZeros(element, precision);
  const value = isStoredOnly(dtype) ? decodeHalf(dtype, Number(element)) : Number(element);
  if (Number.isNaN(value)) return "nan";
  const [sign, magnitude] = [value < 0 || Object.is(value, -0) ? "-" : "", Math.abs(value)];
  if (magnitude === Infinity) return `${sign}inf`;
  return sign + (precision === undefined ? shortestDigits(magnitude, dtype) : fixed(magnitude, precision));
}

function showItems(count: number, isElided: boolean, show: (position: number) => string): string {
  const from = (start: number, length: number) => Array.from({ length }, (_, offset) => show(start + offset));
  const items = isElided && count > 2 * edge ? [...from(0, edge), "...", ...from(count - edge, edge)] : from(0, count);
  return items.join(", ");
}

export function showTensor({ dtype, shape, data }: HostTensor, precision?: number): string {
  const isElided = listedCount(shape) > maxShown;
  const show = (axis: number, offset: number): string =>
    axis === shape.length
      ? showElement(data[offset], dtype, precision)
      : `[${showItems(shape[axis], isElided, (position) => show(axis + 1, offset * shape[axis] + position))}]`;
  return show(0, 0);
}

/** Counts the parts of one text as they are made, because a small value can hold one long part many times. */
export class TextBudget {
  private left = limits.textBytes;

  constructor(private readonly place?: RuntimeError["place"]) {}

  spend(part: string): string {
    this.reserve(part.length);
    return part;
  }

  reserve(length: number): void {
    this.left -= length;
    if (this.left >= 0) return;
    const message = `this text is longer than ${showBytes(limits.textBytes)}, which is the limit`;
    throw new RuntimeError(message, this.place, { code: "E1002" });
  }
}

/** The layout, if there is one, names the records and tells tuples from arrays. Text is quoted only inside another value. */
export function showValue(value: Value, layout?: Layout, precision?: number, budget = new TextBudget()): string {
  if (layout?.kind === "sized") return showValue(value, layout.inner, precision, budget);
  if (typeof value === "string") return budget.spend(value);
  if (isTensor(value)) return budget.spend(showTensor(value, precision));
  const showPart = (part: Value, inner: Layout | undefined) =>
    typeof part === "string" ? budget.spend(JSON.stringify(part)) : showValue(part, inner, precision, budget);
  if (isList(value)) {
    if (layout?.kind === "tuple") return `(${value.map((item, at) => showPart(item, layout.items[at])).join(", ")})`;
    const element = layout?.kind === "array" ? layout.element : undefined;
    return `[${showItems(value.length, value.length > maxShown, (position) => showPart(value[position], element))}]`;
  }
  const record = layout?.kind === "record" ? layout : undefined;
  const fields = Object.entries(value).map(
    ([name, field]) => `${name}: ${showPart(field, record?.fields.find((other) => other.name === name)?.layout)}`,
  );
  return `${record ? `${record.name} ` : ""}{ ${fields.join(", ")} }`;
}
