// Sums and products of floats with their rounding errors, for the steps that need twice the precision.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { bitsOf, formatOf } from "./float.ts";

/** Stands for `high + low`, where `low` is much the smaller. */
export interface Extended {
  readonly high: Expression;
  readonly low: Expression;
}

/** Knuth's two-sum. */
export function exactSum(code: Code, left: Expression, right: Expression): Extended {
  const [a, b] = [code.let(left), code.let(right)];
  const high = code.let(e.add(a, b), "high");
  const fromB = code.let(e.subtract(high, a));
  const low = code.let(e.add(e.subtract(a, e.subtract(high, fromB)), e.subtract(b, fromB)), "low");
  return { high, low };
}

/** Parts with half of the significant bits each. Masking, unlike Veltkamp's split, cannot overflow. */
export function split(code: Code, x: Expression): Extended {
  const { float, fractionBits } = formatOf(x);
  const high = code.let(e.reinterpret(e.and(bitsOf(x), -(2 ** Math.ceil((fractionBits + 1) / 2))), float), "high");
  return { high, low: code.let(e.subtract(x, high), "low") };
}

/** Dekker's product, right to almost twice the precision, where there is no fused multiply-add. Both operands are locals. */
export function exactProduct(code: Code, a: Expression, b: Expression): Extended {
  const high = code.let(e.multiply(a, b), "high");
  if (code.target.fusedMultiplyAdd) return { high, low: code.let(e.multiplyAdd(a, b, e.negate(high)), "low") };
  const [x, y] = [split(code, a), split(code, b)];
  let low = e.negate(high);
  for (const left of [x.high, x.low]) for (const right of [y.high, y.low]) low = e.multiplyAdd(left, right, low);
  return { high, low: code.let(low, "low") };
}
