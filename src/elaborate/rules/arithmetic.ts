// Rules for operators and elementwise functions.
import { computeTypeOf, isFloat } from "../../base/dtype.ts";
import { asConstant, type Dim, product, subtract } from "../../dims/dim.ts";
import type { Proposition, Relation } from "../../dims/proposition.ts";
import { freshSize, range } from "../../ir/builder.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { checkEach } from "../checks.ts";
import type { Emitter } from "../emitter.ts";
import type { Rule } from "./use.ts";

/** The IR does no arithmetic in `bool`. */
export const asNumber = (b: Emitter, x: Value): Value => (dtypeOf(x) === "bool" ? b.convert(x, "i32") : x);

export const unary =
  (name: Elementwise): Rule =>
  (use, b) =>
    b.map(name, name === "not" ? use.tensor("x") : asNumber(b, use.tensor("x")));

export const binary =
  (name: Elementwise): Rule =>
  (use, b) =>
    b.map(name, use.tensor("a"), use.tensor("b"));

function calculate(b: Emitter, name: Elementwise, left: Value, right: Value): Value {
  const [x, y] = [asNumber(b, left), asNumber(b, right)];
  if ((name === "divide" || name === "remainder") && !isFloat(dtypeOf(y))) {
    // An empty tensor is divided by nothing, as in `arange(N) % N` when N is 0.
    const empties = shapeOf(x)
      .filter((size) => !asConstant(size))
      .map((size) => b.map("equal", b.size(size), 0));
    const ok = empties.reduce((either, isEmpty) => b.map("maximum", either, isEmpty), b.map("notEqual", y, 0));
    checkEach(b, ok, y, () => ["integer division by zero"]);
  }
  return b.map(name, x, y);
}

export const arithmetic =
  (name: Elementwise): Rule =>
  (use, b) =>
    calculate(b, name, use.tensor("a"), use.tensor("b"));

const comparisons: Record<Relation, (b: Emitter, x: Value, y: Value) => Value> = {
  "==": (b, x, y) => b.map("equal", x, y),
  "!=": (b, x, y) => b.map("notEqual", x, y),
  "<": (b, x, y) => b.map("less", x, y),
  "<=": (b, x, y) => b.map("lessEqual", x, y),
  ">": (b, x, y) => b.map("less", y, x),
  ">=": (b, x, y) => b.map("lessEqual", y, x),
};

export const comparison =
  (relation: Relation): Rule =>
  (use, b) =>
    comparisons[relation](b, use.tensor("a"), use.tensor("b"));

/** A statement about dimensions, as a `bool` scalar. */
export function truthOf(b: Emitter, claim: Proposition): Value {
  if (claim.kind === "compare") return comparisons[claim.relation](b, b.size(claim.left), b.size(claim.right));
  const join = claim.kind === "and" ? "minimum" : "maximum";
  const neutral = b.scalar("bool", Number(claim.kind === "and"));
  return claim.parts.reduce((truth, part) => b.map(join, truth, truthOf(b, part)), neutral);
}

/** `-/(x)` and `//(x)`, which must keep their order. */
export const leftFold =
  (name: "subtract" | "divide"): Rule =>
  (use, b) => {
    const x = asNumber(b, use.tensor("x"));
    const count = product(shapeOf(x));
    const flat = b.reshape(x, [count]);
    const others = b.slice(flat, [range(1, subtract(count, 1))]);
    const step = (k: Dim, [x]: Value[]): Value[] => [calculate(b, name, x, b.row(others, k))];
    // Integers wrap, so their differences come out the same in any order.
    return b.for(0, subtract(count, 1), [b.row(flat, 0)], step, freshSize("i"), isFloat(dtypeOf(x)));
  };

const maxMultipliedExponent = 8;

function multiplied(b: Emitter, x: Value, exponent: number): Value {
  if (exponent === 1) return x;
  const half = multiplied(b, x, exponent >> 1);
  const square = b.map("multiply", half, half);
  return exponent % 2 === 1 ? b.map("multiply", square, x) : square;
}

/** Small constant exponents become products and roots, which are far cheaper than `exp` of `log`. */
export const power: Rule = (use, b) => {
  const [base, exponent] = [asNumber(b, use.tensor("a")), asNumber(b, use.tensor("b"))];
  const known = b.knownNumber(exponent) ?? Number.NaN;
  const isSmall = Number.isInteger(known) && Math.abs(known) <= maxMultipliedExponent;
  if (isSmall && known > 0) return multiplied(b, base, known);
  if (isFloat(dtypeOf(base))) {
    if (known === -1 || known === -2) return multiplied(b, b.map("divide", 1, base), -known);
    if (Math.abs(known) === 0.5) return b.map(known > 0 ? "sqrt" : "rsqrt", base);
  }
  return b.map("power", base, exponent);
};

/** Unlike `maximum` and `minimum`, this gives `x` the whole derivative where it lies on a bound, and NaN none. */
export const clamp: Rule = (use, b) => {
  const [x, low, high] = [use.tensor("x"), use.tensor("low"), use.tensor("high")];
  const limited = b.map("minimum", b.map("maximum", x, low), high);
  if (!isFloat(dtypeOf(x))) return limited;
  const less = (left: Value, right: Value): Value => b.map("less", left, right);
  // These say where the derivative goes. Each is equal to `limited`, except for `high` when another operand is NaN.
  const sources = [
    [low, b.map("and", less(x, low), less(low, high))],
    [high, b.map("or", less(high, x), less(high, low))],
    [x, b.map("and", b.map("lessEqual", low, x), b.map("lessEqual", x, high))],
  ];
  const varying = sources.filter(([source]) => b.knownNumber(source) === undefined);
  const fixed = b.stopGradient(limited);
  const chosen = varying.reduce((rest, [source, isChosen]) => b.map("select", isChosen, source, rest), fixed);
  if (b.knownNumber(high) !== undefined) return chosen;
  return b.map(
    "add",
    chosen,
    b.map("select", b.map("equal", limited, limited), b.scalar(computeTypeOf(dtypeOf(x)), -0), Number.NaN),
  );
};
