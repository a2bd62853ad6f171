// Logarithms, with no branch, written in line.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { atanhTail, coefficients } from "./coefficients.ts";
import { type Extended, exactProduct, exactSum } from "./exact.ts";
import { bitsOf, formatOf, polynomial } from "./float.ts";

/** A positive, finite `x` as `2^exponent * (1 + fraction)`, with `1 + fraction` between about √½ and √2. */
function decompose(code: Code, x: Expression) {
  const { float, integer, fractionBits, bias } = formatOf(x);
  const unit = 2 ** fractionBits;
  const atExponent = (value: number) => e.constant(e.typeOf(integer), value * unit);
  const isSubnormal = code.let(e.less(x, 2 ** (1 - bias)), "isSubnormal");
  // How far √½ lies below 1, in units of the exponent field. Adding it makes that field step at √2.
  const step = 75 / 128;
  const bits = code.let(
    e.add(bitsOf(e.multiply(x, e.select(isSubnormal, e.constant(x.type, unit), 1))), atExponent(step)),
  );
  // As the low bits of the float `unit`, the field needs no conversion, which most processors lack for `i64` vectors.
  const field = e.reinterpret(e.or(e.shiftRightUnsigned(bits, fractionBits), atExponent(bias + fractionBits)), float);
  const excess = e.select(isSubnormal, e.constant(x.type, unit + bias + fractionBits), unit + bias);
  const mantissa = e.reinterpret(e.add(e.and(bits, unit - 1), atExponent(bias - step)), float);
  return {
    exponent: code.let(e.subtract(field, excess), "exponent"),
    fraction: code.let(e.subtract(mantissa, 1), "fraction"),
  };
}

function logOfOrdinary(code: Code, x: Expression): Expression {
  const { exponent, fraction } = decompose(code, x);
  const curve = polynomial(code, fraction, coefficients[formatOf(x).float].log1p);
  return e.multiplyAdd(exponent, Math.LN2, e.multiplyAdd(e.multiply(fraction, fraction), curve, fraction));
}

/** `ordinary` where `x` is positive and finite, and the logarithm of `x` elsewhere. */
export function withLimitsOfLog(x: Expression, ordinary: Expression): Expression {
  const notPositive = e.select(e.equal(x, 0), e.constant(x.type, -Infinity), Number.NaN);
  return e.select(e.less(0, x), e.select(e.less(x, Infinity), ordinary, x), notPositive);
}

export const log = (code: Code, x: Expression): Expression => withLimitsOfLog(x, logOfOrdinary(code, x));

export function log1p(code: Code, x: Expression): Expression {
  const sum = code.let(e.add(x, 1), "sum");
  const lost = e.subtract(x, e.subtract(sum, 1));
  return e.select(e.equal(x, 0), x, withLimitsOfLog(sum, e.add(logOfOrdinary(code, sum), e.divide(lost, sum))));
}

/** The logarithm of a positive, finite float with about 11 more bits, from `log(1 + f) = 2 atanh(f / (2 + f))`. */
export function extendedLog(code: Code, x: Expression): Extended {
  const { exponent, fraction } = decompose(code, x);
  const divisor = exactSum(code, e.constant(x.type, 2), fraction);
  const ratio = code.let(e.divide(fraction, divisor.high), "ratio");
  const back = exactProduct(code, ratio, divisor.high);
  const residue = e.subtract(e.subtract(fraction, back.high), e.multiplyAdd(ratio, divisor.low, back.low));
  const square = exactProduct(code, ratio, ratio);
  // The slope of atanh, `1 / (1 - ratio²)`, carries the division's error into the sum.
  const correction = e.divide(residue, e.multiply(divisor.high, e.subtract(1, square.high)));

  const cube = exactProduct(code, square.high, ratio);
  const cubeLow = e.multiplyAdd(square.low, ratio, cube.low);
  const third = exactProduct(code, cube.high, e.constant(x.type, 1 / 3));
  // `1 / 3` rounds down by one part in 2^54, or up by one in 2^25.
  const { float } = formatOf(x);
  const thirdError = float === "f64" ? 2 ** -54 : -(2 ** -25);
  const thirdLow = e.multiplyAdd(cubeLow, 1 / 3, e.multiplyAdd(third.high, thirdError, third.low));
  const tail = e.multiply(e.multiply(cube.high, square.high), polynomial(code, square.high, atanhTail));

  const [ln2High, ln2Low] = coefficients[float].ln2;
  const series = exactSum(code, ratio, third.high);
  const seriesLow = e.add(tail, e.add(series.low, e.add(correction, thirdLow)));
  const total = exactSum(code, e.multiply(exponent, ln2High), e.multiply(series.high, 2));
  return exactSum(code, total.high, e.multiplyAdd(seriesLow, 2, e.multiplyAdd(exponent, ln2Low, total.low)));
}
