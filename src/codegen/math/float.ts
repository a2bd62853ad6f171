// The two float formats, and the small steps that the elementary functions share.
import { invariant } from "../../base/invariant.ts";
import { indices } from "../../base/lists.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Type } from "../loop/ir.ts";

const formats = {
  f32: { float: "f32", integer: "i32", width: 32, fractionBits: 23, bias: 127 },
  f64: { float: "f64", integer: "i64", width: 64, fractionBits: 52, bias: 1023 },
} as const;

export type Format = (typeof formats)[keyof typeof formats];

export function formatOf({ type }: Expression): Format {
  invariant(type.scalar === "f32" || type.scalar === "f64", `${type.scalar} is not a float`);
  return formats[type.scalar];
}

export const bitsOf = (x: Expression): Expression => e.reinterpret(x, formatOf(x).integer);

/** Adding this rounds a small float to a whole number, and leaves that number in the sum's lowest bits. */
export const roundingShift = ({ fractionBits }: Format): number => 1.5 * 2 ** fractionBits;

/** The sign bit of `x` on a magnitude that has none. */
export function withSignOf(x: Expression, magnitude: Expression): Expression {
  const { float, integer, width } = formatOf(x);
  const sign = e.and(bitsOf(x), e.constant(e.typeOf(integer), 1n << BigInt(width - 1)));
  return e.reinterpret(e.or(bitsOf(magnitude), sign), float);
}

/** Keeps a NaN. */
export const clamp = (x: Expression, least: number, most: number): Expression => e.max(least, e.min(most, x));

/** A shader's `f64` is emulated, and the driver takes long to compile each operation on it that is written out. */
export const isEmulated = (code: Code, x: Expression): boolean =>
  code.target.hasShaderFloats === true && x.type.scalar === "f64";

/** A routine may not refer to a module's constants, so a table is a chain of choices. Past its end it gives 0. */
export function lookUp(code: Code, type: Type, table: readonly number[], position: Expression): Expression {
  const entry = code.variable(e.constant(type, 0), "entry");
  for (const [at, value] of table.entries()) code.set(entry, e.select(e.equal(position, at), value, entry));
  return entry;
}

/** Estrin's scheme: neighbouring terms pair up, and the pairs are a polynomial in `x²`. */
function inPairs(code: Code, x: Expression, terms: readonly Expression[]): Expression {
  if (terms.length <= 3) return terms.reduceRight((sum, term) => e.multiplyAdd(sum, x, term));
  const pairs = Array.from({ length: Math.ceil(terms.length / 2) }, (_, at) => terms.slice(2 * at, 2 * at + 2));
  const sums = pairs.map((pair) => inPairs(code, x, pair));
  return inPairs(code, code.let(e.multiply(x, x), "square"), sums);
}

/**
 * The constant term comes first, and is added last, where it rounds only once. Horner's rule throughout would make one
 * long chain, on which a processor waits. `x` is a local.
 */
export function polynomial(code: Code, x: Expression, coefficients: readonly number[]): Expression {
  if (isEmulated(code, x)) {
    const sum = code.variable(e.constant(x.type, 0), "sum");
    code.for(0, coefficients.length, 1, (turn) =>
      code.set(sum, e.multiplyAdd(sum, x, lookUp(code, x.type, coefficients.toReversed(), turn))),
    );
    return sum;
  }
  const [first, ...rest] = coefficients.map((coefficient) => e.constant(x.type, coefficient));
  return e.multiplyAdd(inPairs(code, x, rest), x, first);
}

/** A routine's name must spell the type that it was written for. */
export const routineName = (name: string, { scalar, lanes }: Type): string => `${name}_${scalar}x${lanes}`;

/** Computes a function of `f32` in `f64`, half a register at a time if the operands fill a whole one. */
export function inDouble(
  code: Code,
  operands: readonly Expression[],
  compute: (...operands: Expression[]) => Expression,
): Expression {
  const widened = (parts: readonly Expression[]) =>
    code.let(e.convert(compute(...parts.map((part) => code.let(e.convert(part, "f64")))), "f32"));
  const { lanes } = operands[0].type;
  if (lanes <= code.lanes("f64")) return widened(operands);
  const picks = indices(lanes);
  const half = (chosen: readonly number[]) => widened(operands.map((x) => e.shuffle(x, x, chosen)));
  return e.shuffle(half(picks.slice(0, lanes / 2)), half(picks.slice(lanes / 2)), picks);
}
