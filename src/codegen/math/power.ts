// Powers of floats, with the special cases of C's `pow`, and of integers.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { exactProduct } from "./exact.ts";
import { exp, expOfExtended } from "./exponential.ts";
import { clamp, inDouble, isEmulated, routineName, withSignOf } from "./float.ts";
import { extendedLog, log, withLimitsOfLog } from "./logarithm.ts";

/** The power of a base that has no sign. */
type Magnitude = (code: Code, base: Expression, exponent: Expression) => Expression;

/** `exp` magnifies the logarithm's error by up to 2^7 in the range of `f32`, which has 29 bits to spare. */
const singleMagnitude: Magnitude = (code, base, exponent) => exp(code, code.let(e.multiply(exponent, log(code, base))));

const extendedMagnitude: Magnitude = (code, base, exponent) => {
  const logarithm = extendedLog(code, base);
  const product = exactProduct(code, exponent, code.let(withLimitsOfLog(base, logarithm.high), "logarithm"));
  return expOfExtended(code, { high: product.high, low: e.multiplyAdd(exponent, logarithm.low, product.low) });
};

/** Small enough to compile where `f64` is emulated. Small whole exponents go by squaring, to keep exact powers exact. */
const compactMagnitude: Magnitude = (code, base, exponent) => {
  const whole = code.let(e.convert(clamp(exponent, -64, 64), "i32"), "whole");
  const result = code.variable(e.constant(base.type, 1), "result");
  code.if(
    e.equal(e.convert(whole, "f64"), exponent),
    () => {
      const factor = code.let(e.select(e.less(whole, 0), e.divide(1, base), base), "factor");
      code.set(result, bySquaring(code, result, factor, e.max(whole, e.negate(whole))));
    },
    () => code.set(result, singleMagnitude(code, base, exponent)),
  );
  return result;
};

function floatPower(code: Code, base: Expression, exponent: Expression, magnitudeOf: Magnitude): Expression {
  // Every larger exponent acts alike, and a finite one gives 1 for a base of -1, where infinity would give NaN.
  const bounded = code.let(clamp(exponent, -(2 ** 80), 2 ** 80), "bounded");
  const magnitude = code.let(magnitudeOf(code, code.let(e.abs(base)), bounded), "magnitude");
  const isWhole = code.let(e.equal(e.round(bounded), bounded), "isWhole");
  const half = code.let(e.multiply(bounded, 0.5), "half");
  const signed = e.select(e.and(isWhole, e.notEqual(e.round(half), half)), withSignOf(base, magnitude), magnitude);
  const isComplex = e.and(e.not(isWhole), e.and(e.less(-Infinity, base), e.less(base, 0)));
  return e.select(e.or(e.equal(exponent, 0), e.equal(base, 1)), 1, e.select(isComplex, Number.NaN, signed));
}

/** `start * base ** exponent`, for an integer exponent that is not negative. */
function bySquaring(code: Code, start: Expression, base: Expression, exponent: Expression): Expression {
  const result = code.variable(start, "result");
  const remaining = code.variable(exponent, "remaining");
  const square = code.variable(base, "square");
  code.loop(() => {
    code.breakIf(e.not(e.any(e.notEqual(remaining, 0))));
    code.set(result, e.select(e.equal(e.and(remaining, 1), 0), result, e.multiply(result, square)));
    code.set(square, e.multiply(square, square));
    code.set(remaining, e.shiftRightUnsigned(remaining, 1));
  });
  return result;
}

function integerPower(code: Code, base: Expression, exponent: Expression): Expression {
  const isReciprocal = code.let(e.less(exponent, 0), "isReciprocal");
  const isUnit = e.or(e.equal(base, 1), e.equal(base, -1));
  const start = e.select(e.and(isReciprocal, e.not(isUnit)), e.constant(base.type, 0), 1);
  return bySquaring(code, start, base, e.select(isReciprocal, e.and(exponent, 1), exponent));
}

export function power(code: Code, base: Expression, exponent: Expression): Expression {
  const { type } = base;
  const call = (name: string, x: Expression, y: Expression, write: Magnitude) =>
    code.routine(routineName(name, x.type), { x, y }, (given) => write(code, given.x, given.y));
  if (!e.isFloatType(type)) return call("power", base, exponent, integerPower);
  if (type.scalar === "f64" || code.target.hasShaderFloats) {
    const magnitude = isEmulated(code, base) ? compactMagnitude : extendedMagnitude;
    return call("power", base, exponent, (_, x, y) => floatPower(code, x, y, magnitude));
  }
  return inDouble(code, [base, exponent], (wideBase, wideExponent) =>
    call("single_power", wideBase, wideExponent, (_, x, y) => floatPower(code, x, y, singleMagnitude)),
  );
}
