// exp and the functions built on it. None has a branch, and all are written in line.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { coefficients } from "./coefficients.ts";
import { type Extended, exactSum } from "./exact.ts";
import { bitsOf, clamp, type Format, formatOf, polynomial, roundingShift, withSignOf } from "./float.ts";

/** Below this, `exp` is lost beside 1 in either format. */
const negligible = -40;

const overflowing = ({ bias }: Format): number => (bias + 1.25) * Math.LN2;

/**
 * Far enough below the subnormals that both factors of `scale` are 0. The -inf of a masked softmax then gives its 0
 * with no underflow, which some processors take a hundred cycles over.
 */
const vanishing = ({ bias }: Format): number => -2 * bias * Math.LN2;

/** The whole number nearest to `x / ln 2`, as a float, and as an integer whose low bits hold it plus `offset`. */
function nearestPower(code: Code, x: Expression, offset: number) {
  const shift = roundingShift(formatOf(x)) + offset;
  const shifted = code.let(e.multiplyAdd(x, Math.LOG2E, shift), "shifted");
  return { whole: code.let(e.subtract(shifted, shift), "whole"), bits: code.let(bitsOf(shifted), "bits") };
}

/** `x - whole * ln 2`, where the first product is exact. */
function reduce(code: Code, x: Expression, whole: Expression): Expression {
  const [high, low] = coefficients[formatOf(x).float].ln2;
  return code.let(e.multiplyAdd(whole, -low, e.multiplyAdd(whole, -high, x)), "reduced");
}

/** Multiplies by a power of two that is offset by twice the bias. Two factors reach the subnormals and infinity. */
function scale(code: Code, x: Expression, bits: Expression): Expression {
  const { float, fractionBits } = formatOf(x);
  const first = code.let(e.shiftLeft(e.shiftRightUnsigned(bits, 1), fractionBits), "first");
  const second = e.subtract(e.shiftLeft(bits, fractionBits), first);
  return e.multiply(e.multiply(x, e.reinterpret(first, float)), e.reinterpret(second, float));
}

function expOfClamped(code: Code, clamped: Expression): Expression {
  const x = code.let(clamped, "x");
  const { float, bias } = formatOf(x);
  const { whole, bits } = nearestPower(code, x, 2 * bias);
  const rest = reduce(code, x, whole);
  if (code.target.fusedMultiplyAdd) return scale(code, polynomial(code, rest, [1, ...coefficients[float].exp]), bits);
  // With a rounding after each product, the two leading terms must be added last and as they are.
  const curve = polynomial(code, rest, coefficients[float].expm1);
  return scale(code, e.add(e.multiplyAdd(e.multiply(rest, rest), curve, rest), 1), bits);
}

export function exp(code: Code, x: Expression): Expression {
  const format = formatOf(x);
  return expOfClamped(code, clamp(x, vanishing(format), overflowing(format)));
}

/** Off by well under half an ulp before its last rounding, so a result that its format can hold comes out exactly. */
export function expOfExtended(code: Code, { high, low }: Extended): Expression {
  const format = formatOf(high);
  const { ln2, expm1 } = coefficients[format.float];
  const x = code.let(clamp(high, vanishing(format), overflowing(format)), "x");
  const { whole, bits } = nearestPower(code, x, 2 * format.bias);
  const rest = e.multiplyAdd(whole, -ln2[1], e.select(e.equal(x, high), low, 0));
  const reduced = exactSum(code, e.multiplyAdd(whole, -ln2[0], x), rest);
  const linear = exactSum(code, e.constant(x.type, 1), reduced.high);
  const small = e.multiplyAdd(reduced.low, linear.high, linear.low);
  const curved = e.multiplyAdd(e.multiply(reduced.high, reduced.high), polynomial(code, reduced.high, expm1), small);
  return scale(code, e.add(linear.high, curved), bits);
}

export function sigmoid(code: Code, x: Expression): Expression {
  const decay = code.let(expOfClamped(code, e.max(vanishing(formatOf(x)), e.negate(e.abs(x)))), "decay");
  return e.divide(e.select(e.less(x, 0), decay, 1), e.add(decay, 1));
}

/** `(2^n * exp(reduced) - 1) * unit`, where `bits` are the biased exponent of `2^n * unit`. */
function rebuildLessOne(code: Code, reduced: Expression, bits: Expression, unit: number): Expression {
  const { float, fractionBits } = formatOf(reduced);
  const curve = polynomial(code, reduced, coefficients[float].expm1);
  const factor = code.let(e.reinterpret(e.shiftLeft(bits, fractionBits), float), "factor");
  return e.multiplyAdd(factor, e.multiplyAdd(e.multiply(reduced, reduced), curve, reduced), e.subtract(factor, unit));
}

export function expm1(code: Code, x: Expression): Expression {
  const format = formatOf(x);
  const clamped = code.let(clamp(x, negligible, overflowing(format)), "x");
  // Half of the result is computed, because the power of two can overflow where the result does not.
  const { whole, bits } = nearestPower(code, clamped, format.bias - 1);
  const half = rebuildLessOne(code, reduce(code, clamped, whole), bits, 0.5);
  return e.select(e.less(e.abs(x), 2 ** -60), x, e.multiply(half, 2));
}

/** `expm1` for a function that flattens out as `x` grows, and so forgives a reduction in one step. */
function expm1OfModest(code: Code, modest: Expression): Expression {
  const x = code.let(modest, "x");
  const { whole, bits } = nearestPower(code, x, formatOf(x).bias);
  return rebuildLessOne(code, code.let(e.multiplyAdd(whole, -Math.LN2, x), "reduced"), bits, 1);
}

export function tanh(code: Code, x: Expression): Expression {
  const growth = code.let(expm1OfModest(code, e.min(-negligible, e.abs(e.add(x, x)))), "growth");
  return withSignOf(x, e.divide(growth, e.add(growth, 2)));
}

/** `erf(x) = -expm1(log(erfc(x)))`, and that logarithm is smooth enough for one polynomial. */
export function erf(code: Code, x: Expression): Expression {
  const { erfLimit, logErfc } = coefficients[formatOf(x).float];
  const magnitude = code.let(e.min(erfLimit, e.abs(x)), "magnitude");
  return withSignOf(x, e.abs(expm1OfModest(code, e.multiply(magnitude, polynomial(code, magnitude, logErfc)))));
}
