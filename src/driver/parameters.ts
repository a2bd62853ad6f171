// Arguments that arrive as text, as `--param name=value` gives them.
import { UsageError } from "./errors.ts";

export type TextParameters = ReadonlyMap<string, string>;

const words = new Map<string, number | boolean>([
  ["true", true],
  ["false", false],
  ["inf", Number.POSITIVE_INFINITY],
  ["-inf", Number.NEGATIVE_INFINITY],
  ["nan", Number.NaN],
]);

/** Whether the value fits its parameter is checked on entry. */
export function parseArgument(name: string, written: string, isText: boolean): unknown {
  if (isText) return written;
  const digits = written.replaceAll("_", "");
  if (/^-?\d+$/.test(digits) && !Number.isSafeInteger(Number(digits))) return BigInt(digits);
  const value = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(digits) ? Number(digits) : words.get(written);
  if (value === undefined) throw new UsageError(`\`--param ${name}=${written}\`: that is not a number or a boolean`);
  return value;
}

/** The parameters that are not among `argumentNames`, which name sizes. */
export function parseSizes(parameters: TextParameters, argumentNames: readonly string[]): Record<string, number> {
  const sizes = [...parameters].filter(([name]) => !argumentNames.includes(name));
  const wrong = sizes.find(([, written]) => !/^\d{1,15}$/.test(written));
  if (wrong) throw new UsageError(`\`--param ${wrong.join("=")}\`: a size is a whole number`);
  return Object.fromEntries(sizes.map(([name, written]) => [name, Number(written)]));
}
