// The remainder of floats, as C's `fmod`: exact, with the sign of the dividend.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { routineName, withSignOf } from "./float.ts";

/** Long division in base two. Each subtraction is of numbers within a factor of two, and so is exact. */
export function remainder(code: Code, dividend: Expression, divisor: Expression): Expression {
  return code.routine(routineName("remainder", dividend.type), { x: dividend, y: divisor }, ({ x, y }) => {
    const unit = code.let(e.abs(y), "unit");
    const isDefined = e.and(e.less(0, unit), e.less(e.abs(x), Infinity));
    const rest = code.variable(e.select(isDefined, e.abs(x), Number.NaN), "rest");
    const step = code.variable(unit, "step");
    code.loop(() => {
      const doubled = code.let(e.add(step, step), "doubled");
      const fits = code.let(e.lessEqual(doubled, rest), "fits");
      code.breakIf(e.not(e.any(fits)));
      code.set(step, e.select(fits, doubled, step));
    });
    code.loop(() => {
      code.breakIf(e.not(e.any(e.lessEqual(unit, rest))));
      code.set(rest, e.select(e.lessEqual(step, rest), e.subtract(rest, step), rest));
      code.set(step, e.max(e.multiply(step, 0.5), unit));
    });
    return withSignOf(x, rest);
  });
}
