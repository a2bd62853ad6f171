// Evaluates dimensions at run time.

import type { Atom, Dim, DimName, DimOperator } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { isLoop, varies } from "../kernel/formula.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Scalar } from "../loop/ir.ts";

/** Gives a variable's value, as an `i64` or a `size`. */
export type SizeLookup = (name: DimName) => Expression;

/** Gives a dimension that is the same throughout a kernel, where the host has worked it out. */
export type FixedSize = (dim: Dim, scalar: Scalar) => Expression;

function divideDown(code: Code, dividend: Expression, divisor: Expression): Expression {
  const power = Math.log2(e.known(divisor) ?? 3);
  if (Number.isInteger(power)) return e.shiftRight(dividend, power);
  // A size may be evaluated before the check that its divisor is not zero, when nothing is done with it.
  const safe = code.let(e.max(divisor, 1), "divisor");
  const isRoundedUp = e.less(e.remainder(dividend, safe), 0);
  return e.subtract(e.divide(dividend, safe), e.convert(isRoundedUp, dividend.type.scalar));
}

const operators: Record<DimOperator, (code: Code, a: Expression, b: Expression) => Expression> = {
  div: divideDown,
  mod: (code, a, b) => e.subtract(a, e.multiply(divideDown(code, a, b), b)),
  min: (_, a, b) => e.min(a, b),
  max: (_, a, b) => e.max(a, b),
};

function evaluateAtom(code: Code, atom: Atom, lookup: SizeLookup, given?: FixedSize): Expression {
  if (atom.kind === "variable") return lookup(atom.key);
  // Sums and products may wrap in a narrow `size` and still give the right offset. A quotient may not.
  const isNarrow = !code.target.dividesWide && [...dims.variablesOf(dims.fromAtom(atom))].some(isLoop);
  const scalar = isNarrow ? "size" : "i64";
  const [a, b] = [atom.left, atom.right].map((side) =>
    code.let(evaluateDim(code, side, scalar, lookup, given), "side"),
  );
  return operators[atom.kind](code, a, b);
}

export function evaluateDim(code: Code, dim: Dim, scalar: Scalar, lookup: SizeLookup, given?: FixedSize): Expression {
  const type = e.typeOf(scalar);
  const fixed = dims.asConstant(dim);
  if (fixed !== undefined && scalar !== "size") return e.constant(type, fixed);
  const factorOf = (atom: Atom) =>
    given && !varies(atom) ? given(dims.fromAtom(atom), scalar) : evaluateAtom(code, atom, lookup, given);
  // Terms without loops go first, so that their sum can be hoisted.
  const terms = dim.terms.toSorted((a, b) => loopCount(a) - loopCount(b));
  return terms.reduce(
    (total, { coefficient, factors }) => {
      const wrapped =
        scalar === "size" && code.target.pointerBytes === 4 ? Math.abs(coefficient) | 0 : Math.abs(coefficient);
      const term = factors.reduceRight(
        (product, atom) => e.multiply(product, e.convert(factorOf(atom), scalar)),
        e.constant(type, wrapped),
      );
      return (coefficient < 0 ? e.subtract : e.add)(total, term);
    },
    e.constant(type, 0),
  );
}

const loopCount = ({ factors }: dims.Term): number => factors.filter(({ key }) => isLoop(key)).length;
