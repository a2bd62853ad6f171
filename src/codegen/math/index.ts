// Quoin's own elementary functions, written once in the loop IR for every lane count and both float widths.
import type { Code } from "../loop/code.ts";
import type { Expression } from "../loop/ir.ts";
import { erf, exp, expm1, sigmoid, tanh } from "./exponential.ts";
import { log, log1p } from "./logarithm.ts";
import { power } from "./power.ts";
import { randomBits } from "./random.ts";
import { remainder } from "./remainder.ts";
import { cos, sin, tan } from "./trigonometric.ts";

export { narrow, widen } from "./half.ts";

/** The operands are locals or constants of one type, which is also the result's. Statements may be written to `code`. */
export type MathFunction = (code: Code, ...operands: Expression[]) => Expression;

/** All take floats, except that `power` also takes `i32` and `i64`, and `randomBits` takes only `i32`. */
export const mathFunctions = {
  exp,
  expm1,
  log,
  log1p,
  sin,
  cos,
  tan,
  tanh,
  erf,
  sigmoid,
  power,
  remainder,
  randomBits,
} as const satisfies Record<string, MathFunction>;
