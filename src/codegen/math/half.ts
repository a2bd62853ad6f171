// Conversions between `f32` and the bits of the two 16-bit formats, which lie in the low half of an `i32`.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { bitsOf } from "./float.ts";

export type Half = "f16" | "bf16";

/** How many more fraction bits `f32` has than `f16`. */
const extraBits = 13;
/** The difference of the two biases, in the exponent field of `f32`. */
const rebias = (127 - 15) << 23;
const infinity = { f16: 0x7c00, f32: 0x7f800000 };

export function widen(code: Code, halfBits: Expression, kind: Half): Expression {
  if (kind === "bf16") return e.reinterpret(e.shiftLeft(halfBits, 16), "f32");
  const bits = code.let(halfBits, "bits");
  const magnitude = code.let(e.and(bits, 0x7fff), "magnitude");
  const moved = code.let(e.shiftLeft(magnitude, extraBits), "moved");
  const subnormal = bitsOf(e.multiply(e.convert(magnitude, "f32"), 2 ** -24));
  const finite = e.select(e.less(magnitude, 0x400), subnormal, e.add(moved, rebias));
  const unsigned = e.select(e.less(magnitude, infinity.f16), finite, e.or(moved, infinity.f32));
  return e.reinterpret(e.or(unsigned, e.shiftLeft(e.and(bits, 0x8000), 16)), "f32");
}

/** Drops low bits, rounding halves to even. A carry steps the exponent, as it should. */
function roundOff(bits: Expression, count: number): Expression {
  const isOdd = e.and(e.shiftRightUnsigned(bits, count), 1);
  return e.shiftRightUnsigned(e.add(e.add(bits, 2 ** (count - 1) - 1), isOdd), count);
}

export function narrow(code: Code, single: Expression, kind: Half): Expression {
  const x = code.let(single, "x");
  const bits = code.let(bitsOf(x), "bits");
  const isNumber = e.equal(x, x);
  if (kind === "bf16") return e.select(isNumber, roundOff(bits, 16), 0x7fc0);
  const magnitude = code.let(e.abs(x), "magnitude");
  // The last place of 0.5 is worth 2^-24, the spacing of the subnormals, so the addition does the rounding.
  const subnormal = e.and(bitsOf(e.add(magnitude, 0.5)), 0xffff);
  const normal = e.min(roundOff(code.let(e.subtract(bitsOf(magnitude), rebias)), extraBits), infinity.f16);
  const unsigned = e.select(e.less(magnitude, 2 ** -14), subnormal, normal);
  return e.select(isNumber, e.or(unsigned, e.and(e.shiftRightUnsigned(bits, 16), 0x8000)), 0x7e00);
}
