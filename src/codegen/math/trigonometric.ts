// sin, cos and tan, after taking whole quarter turns out of the angle. That takes `f64`, unless the angle is a modest
// `f32` and the target has a fused multiply-add; a shader does it in integers.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { coefficients, halfPiParts, twoOverPiDigits } from "./coefficients.ts";
import { exactSum, split } from "./exact.ts";
import { bitsOf, clamp, formatOf, inDouble, lookUp, polynomial, roundingShift, routineName } from "./float.ts";

/** Below this, the count of quarter turns times each of `halfPiParts` is exact. */
const largeAngle = 2 ** 20;
const digitBits = 24;

const digitOfTwoOverPi = (code: Code, position: Expression): Expression =>
  code.routine("digit_of_two_over_pi", { position }, (given) =>
    lookUp(code, e.typeOf("f64"), twoOverPiDigits, given.position),
  );

/**
 * Payne and Hanek's reduction, in floats: each half of `x` times each digit of 2/π is exact, and whole turns are dropped
 * from each product before it is added. All lanes walk all the digits, so none needs a lookup of its own.
 */
function reduceLarge(code: Code, x: Expression) {
  const zero = e.constant(x.type, 0);
  const [quarters, high, low] = ["quarters", "high", "low"].map((name) => code.variable(zero, name));
  const halves = Object.values(split(code, x)).map((half) => code.variable(half, "half"));
  code.for(0, twoOverPiDigits.length, 1, (position) => {
    const digit = digitOfTwoOverPi(code, position);
    for (const half of halves) {
      code.set(half, e.multiply(half, 2 ** -digitBits));
      const product = code.let(e.multiply(half, digit), "product");
      const sum = exactSum(code, high, e.multiplyAdd(e.round(e.multiply(product, 0.25)), -4, product));
      const whole = code.let(e.round(sum.high), "whole");
      const rest = exactSum(code, e.subtract(sum.high, whole), e.add(low, sum.low));
      code.set(quarters, e.add(quarters, whole));
      code.set(high, rest.high);
      code.set(low, rest.low);
    }
  });
  return { quarters, angle: e.multiplyAdd(high, Math.PI / 2, e.multiply(low, Math.PI / 2)) };
}

/** An angle as a count of quarter turns, in the low bits of an integer, and the sine and cosine of what is left. */
interface Reduced {
  readonly quarters: Expression;
  readonly sine: Expression;
  readonly cosine: Expression;
}

const lowBitsOf = (whole: Expression): Expression => bitsOf(e.add(whole, roundingShift(formatOf(whole))));

function reduce(code: Code, x: Expression, precision: "f32" | "f64"): Reduced {
  const quarters = code.variable(e.round(e.multiply(x, 2 / Math.PI)), "quarters");
  const angle = code.variable(
    halfPiParts.reduce((rest, part) => e.multiplyAdd(quarters, -part, rest), x),
    "angle",
  );
  const isLarge = code.let(e.lessEqual(largeAngle, e.abs(x)), "isLarge");
  code.if(e.any(isLarge), () => {
    const large = reduceLarge(code, x);
    code.set(quarters, e.select(isLarge, large.quarters, quarters));
    code.set(angle, e.select(isLarge, large.angle, angle));
  });
  return ofRest(code, x, lowBitsOf(quarters), angle, precision);
}

/** Three `f32` parts of π/2 leave the rest of an angle below this all but exact. */
const modestAngle = 2 ** 13;

const singleHalfPi = ((): number[] => {
  const first = Math.fround(halfPiParts[0]);
  const rest = halfPiParts.slice(1).reduce((total, part) => total + part, halfPiParts[0] - first);
  return [first, Math.fround(rest), rest - Math.fround(rest)];
})();

function reduceModest(code: Code, x: Expression): Reduced {
  const quarters = code.let(e.round(e.multiply(x, 2 / Math.PI)), "quarters");
  const angle = singleHalfPi.reduce((rest, part) => e.multiplyAdd(quarters, -part, rest), x);
  return ofRest(code, x, lowBitsOf(quarters), code.let(angle, "angle"), "f32");
}

/**
 * Payne and Hanek's reduction of a scalar, in an `i64` that counts quarter turns with 62 fraction bits, so that whole
 * turns overflow. Only a few digits of 2/π reach those bits.
 */
function reduceInIntegers(code: Code, x: Expression): Reduced {
  const { float, integer, fractionBits, bias } = formatOf(x);
  const [wide, word] = [e.typeOf("i64"), e.typeOf("i32")];
  const bits = code.let(e.convert(bitsOf(e.abs(x)), "i64"), "bits");
  const exponent = code.let(e.subtract(e.convert(e.shiftRight(bits, fractionBits), "i32"), bias + fractionBits));
  const significand = code.let(e.or(e.and(bits, 2 ** fractionBits - 1), 2 ** fractionBits), "significand");
  // The product of one part and a digit must fit.
  const [partBits, parts, digits] =
    float === "f64" ? [27, [0, 1], twoOverPiDigits] : [24, [0], twoOverPiDigits.slice(0, 10)];
  const first = code.let(e.divide(e.max(e.subtract(exponent, 2), 0), digitBits), "first");
  const turned = code.variable(e.constant(wide, 0), "turned");
  code.for(first, e.add(first, 4 + parts.length), 1, (position) => {
    const digit = e.convert(lookUp(code, word, digits, position), "i64");
    for (const part of parts) {
      const product = code.let(e.multiply(e.and(e.shiftRight(significand, part * partBits), 2 ** partBits - 1), digit));
      const by = code.let(
        e.subtract(e.add(exponent, 62 + part * partBits - digitBits), e.multiply(position, digitBits)),
      );
      const moved = e.shiftRight(e.shiftLeft(product, clamp(by, 0, 63)), clamp(e.negate(by), 0, 63));
      code.set(turned, e.add(turned, e.select(e.less(by, 64), moved, 0)));
    }
  });
  code.set(turned, e.select(e.less(x, 0), e.negate(turned), turned));
  const rest = e.multiply(e.convert(e.shiftLeft(turned, 2), float), (Math.PI / 2) * 2 ** -64);
  const isSmall = code.let(e.less(e.abs(x), Math.PI / 4), "isSmall");
  const angle = e.select(isSmall, x, e.select(e.less(e.abs(x), Infinity), rest, Number.NaN));
  const quarters = e.select(isSmall, 0, e.convert(e.shiftRight(e.add(turned, 2 ** 61), 62), integer));
  return ofRest(code, x, quarters, code.let(angle, "angle"), float);
}

function ofRest(code: Code, x: Expression, quarters: Expression, angle: Expression, precision: "f32" | "f64"): Reduced {
  const { sin, cos } = coefficients[precision];
  const square = code.let(e.multiply(angle, angle), "square");
  const sine = e.multiplyAdd(e.multiply(angle, square), polynomial(code, square, sin), angle);
  return {
    quarters: code.let(quarters, "quarters"),
    sine: code.let(e.select(e.equal(x, 0), x, sine), "sine"),
    cosine: code.let(polynomial(code, square, [1, ...cos]), "cosine"),
  };
}

const isEven = (quarters: Expression): Expression => e.equal(e.and(quarters, 1), 0);

function sineOf({ quarters, sine, cosine }: Reduced): Expression {
  const { float } = formatOf(sine);
  const sign = e.shiftLeft(e.and(quarters, 2), float === "f64" ? 62 : 30);
  return e.reinterpret(e.xor(bitsOf(e.select(isEven(quarters), sine, cosine)), sign), float);
}

const circular =
  (name: string, finish: (reduced: Reduced) => Expression) =>
  (code: Code, angle: Expression): Expression => {
    if (code.target.hasShaderFloats) {
      return code.routine(routineName(name, angle.type), { x: angle }, ({ x }) => finish(reduceInIntegers(code, x)));
    }
    const precision = formatOf(angle).float;
    const call = (x: Expression) =>
      code.routine(routineName(precision === "f32" ? `single_${name}` : name, x.type), { x }, (given) =>
        finish(reduce(code, given.x, precision)),
      );
    if (precision === "f64") return call(angle);
    if (!code.target.fusedMultiplyAdd) return inDouble(code, [angle], call);
    const result = code.variable(finish(reduceModest(code, angle)), name);
    const isLarge = code.let(e.lessEqual(modestAngle, e.abs(angle)), "isLarge");
    code.if(e.any(isLarge), () => code.set(result, e.select(isLarge, inDouble(code, [angle], call), result)));
    return result;
  };

export const sin = circular("sin", sineOf);

export const cos = circular("cos", (reduced) => sineOf({ ...reduced, quarters: e.add(reduced.quarters, 1) }));

export const tan = circular("tan", ({ quarters, sine, cosine }) =>
  e.divide(e.select(isEven(quarters), sine, e.negate(cosine)), e.select(isEven(quarters), cosine, sine)),
);
