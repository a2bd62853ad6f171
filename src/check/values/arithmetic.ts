// What arithmetic and comparisons tell about integers: the value of a scalar, the bound of an index.
import {
  add,
  asConstant,
  type Dim,
  divide,
  max,
  modulo,
  multiply,
  of,
  one,
  subtract,
  unlessOverflow,
  zero,
} from "../../dims/dim.ts";
import { always, compare, not, type Relation } from "../../dims/proposition.ts";
import { type Checked, coerce, isPure, sizeAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import type { Tensor } from "../types/conversion.ts";
import { isDType, isIntegerScalar, rangeOfElement } from "../types/elements.ts";
import { type Ends, indexBelow, tensor } from "../types/type.ts";
import { followFloats, followFloatTest, holdsFloats } from "./floats.ts";
import {
  exactly,
  followed,
  isNamed,
  isSizeArithmetic,
  isStatic,
  type Known,
  mention,
  provedExact,
} from "./integers.ts";
import { liesWithin } from "./ranges.ts";
import { between, eachEndOf, endsOf, endsUnlessWrapped } from "./refinements.ts";

/** Builds the operation's node from its operands. */
type Build = (left: Checked, right: Checked) => Checked;

/** A polynomial beyond these bounds is not worth following. */
const isSmall = ({ terms, key }: Dim): boolean =>
  terms.length <= 32 && key.length <= 4000 && terms.every(({ factors }) => factors.length <= 8);

/** Powers up to this, such as dilations, are exact as floats. */
const largestPower = 2 ** 40;

/** It needs no cases to be told apart, so that two more cost the prover little. */
const isSimple = ({ terms }: Dim): boolean =>
  terms.every(({ factors }) => factors.every(({ kind }) => kind === "variable"));

/** The node with its value. Arithmetic on dimensions alone becomes one dimension. */
export function withInteger(
  scope: Scope,
  node: Checked,
  operands: readonly Known[],
  compute: () => Dim,
  exact = false,
): Checked {
  const integer = unlessOverflow(compute, undefined);
  if (!integer || !isSmall(integer)) return node;
  const isWide = node.type.kind === "tensor" && isDType(node.type.element, "i64");
  const areSizes = operands.every((operand) => operand.exact && isPure(operand) && isStatic(scope, operand.integer));
  if (isWide && areSizes && (asConstant(integer) !== undefined || isSizeArithmetic(scope, integer)))
    return sizeAt(integer, node.span);
  const value = { ...node, integer, exact };
  return asConstant(integer) === undefined ? value : (provedExact(scope, value) ?? node);
}

/** Division truncates, and so works on the part of the dividend on either side of zero, one of which is zero. */
export const truncated = (dividend: Dim, floored: (part: Dim) => Dim): Dim =>
  subtract(floored(max(dividend, 0)), floored(max(subtract(0, dividend), 0)));

function followDivision(scope: Scope, operator: "/" | "%", left: Known, right: Known, node: Checked): Checked {
  const [a, b] = [left.integer, right.integer];
  if (!scope.proves(b, ">=", 0) || b.key === "0") return node;
  const isSafe = scope.proves(b, ">=", 1);
  // A zero divisor stops the program, so whatever runs later knows that there was none.
  if (!isSafe) scope.assume(compare(b, ">=", 1));
  const floored = (dividend: Dim) => (operator === "/" ? divide : modulo)(dividend, b);
  if (scope.proves(a, ">=", 0)) {
    return isSafe
      ? withInteger(scope, node, [left, right], () => floored(a), true)
      : { ...node, integer: floored(a), exact: true };
  }
  const integer = unlessOverflow(() => truncated(a, floored), undefined);
  if (integer && isSimple(a)) return { ...node, integer, exact: true };
  return operator === "%" ? { ...node, known: between(subtract(1, b), subtract(b, 1)) } : node;
}

function combineEnds(scope: Scope, operator: string, a: Ends | undefined, b: Ends | undefined): Ends | undefined {
  if (!a || !b) return undefined;
  if (operator === "+") return [add(a[0], b[0]), add(a[1], b[1])];
  if (operator === "-") return [subtract(a[0], b[1]), subtract(a[1], b[0])];
  if (!scope.proves(a[0], ">=", 0) || !scope.proves(b[0], ">=", 0)) return undefined;
  if (operator === "*") return [multiply(a[0], b[0]), multiply(a[1], b[1])];
  if (operator === "/") return [zero, divide(a[1], scope.proves(b[0], ">=", 1) ? b[0] : max(b[0], 1))];
  const [base, exponent] = [a[1], b[1]].map((end) => scope.facts.bounds(end).high);
  const greatest = Math.max(base, 1) ** Math.max(exponent, 0);
  const isFollowed = operator === "**" && greatest <= largestPower;
  return isFollowed ? [scope.proves(a[0], ">=", 1) ? one : zero, of(greatest)] : undefined;
}

/** A remainder has the sign of its dividend, which is at least `least`. */
function remainderEnds(scope: Scope, least: Dim | undefined, divisor: Ends | undefined): Ends | undefined {
  if (!divisor || !scope.proves(divisor[0], ">=", 0)) return undefined;
  return [least && scope.proves(least, ">=", 0) ? zero : subtract(1, divisor[1]), subtract(divisor[1], 1)];
}

/** An integer node whose elements lie between these ends, unless they have wrapped. */
export function withEnds(scope: Scope, node: Checked, compute: () => Ends | undefined): Checked {
  if (node.type.kind !== "tensor") return node;
  const range = rangeOfElement(node.type.element);
  const ends = range && unlessOverflow(compute, undefined);
  if (!range || !ends?.every(isSmall)) return node;
  if (ends.every((end) => liesWithin(scope, end, range))) return { ...node, known: between(...ends) };
  const isWide = isDType(node.type.element, "i64");
  return isWide ? { ...node, known: { kind: "integer", claim: always, endsUnlessWrapped: ends } } : node;
}

/** An operation on integer tensors, with the range of its elements. */
function followElements(scope: Scope, operator: string, a: Checked, b: Checked, node: Checked): Checked {
  const exactEnds = (operand: Checked) =>
    endsOf(operand.integer ? (provedExact(scope, { ...operand, integer: operand.integer }) ?? operand) : operand);
  const ends = ["+", "-", "*"].includes(operator) ? endsUnlessWrapped : exactEnds;
  return withEnds(scope, node, () =>
    operator === "%"
      ? remainderEnds(scope, (ends(a) ?? eachEndOf(a))[0], ends(b))
      : combineEnds(scope, operator, ends(a), ends(b)),
  );
}

/** `-` of integers. */
export function followNegation(scope: Scope, node: Checked, operand: Checked): Checked {
  if (!isIntegerScalar(node.type)) return followElements(scope, "-", sizeAt(0, node.span), operand, node);
  const known = followed(scope, operand);
  return withInteger(scope, node, [known], () => subtract(0, known.integer));
}

/** `abs` of integers, which wraps at the least value of their type. */
export function followMagnitude(scope: Scope, node: Checked, operand: Checked | undefined): Checked {
  const known =
    operand?.integer && isIntegerScalar(node.type) && provedExact(scope, { ...operand, integer: operand.integer });
  if (known) return withInteger(scope, node, [known], () => max(known.integer, subtract(0, known.integer)));
  const ends = operand && endsOf(operand);
  return withEnds(scope, node, () => ends && [zero, max(ends[1], subtract(0, ends[0]))]);
}

/** An arithmetic operation on operands of one type, with what follows about it if they are integers. */
export function followArithmetic(scope: Scope, operator: string, a: Checked, b: Checked, build: Build): Checked {
  if (holdsFloats(a)) return followFloats(operator, a, b, build(a, b));
  if (!isIntegerScalar(a.type) || !isIntegerScalar(b.type)) return followElements(scope, operator, a, b, build(a, b));
  if (operator === "/" || operator === "%") {
    const [left, right] = [exactly(scope, a), exactly(scope, b)];
    return followDivision(scope, operator, left, right, build(left, right));
  }
  const combine = operator === "+" ? add : operator === "-" ? subtract : operator === "*" ? multiply : undefined;
  if (!combine) return followElements(scope, operator, a, b, build(a, b));
  const [left, right] = [followed(scope, a), followed(scope, b)];
  return withInteger(scope, build(left, right), [left, right], () => combine(left.integer, right.integer));
}

export function followComparison(scope: Scope, relation: Relation, a: Checked, b: Checked, build: Build): Checked {
  if (holdsFloats(a)) return followFloatTest(scope, relation, a, b, build(a, b));
  if (!isIntegerScalar(a.type) || !isIntegerScalar(b.type)) return build(a, b);
  const [left, right] = [exactly(scope, a), exactly(scope, b)];
  const claim = compare(left.integer, relation, right.integer);
  return { ...build(left, right), whenTrue: claim, whenFalse: not(claim) };
}

/** How far beyond an index's own values a sum with this operand can reach, if it is an index or a dimension. */
function reachOf(scope: Scope, operand: Tensor, isScalarSum: boolean): Dim | undefined {
  const { element, shape } = operand.type;
  const isSize = shape.length === 0 && operand.integer && provedExact(scope, { ...operand, integer: operand.integer });
  // A scalar's value is followed anyway, so its type need not make dimensions of loop variables.
  const isUsable = (dim: Dim) => (isScalarSum ? isStatic : isNamed)(scope, dim) && scope.proves(dim, ">=", 0);
  if (element.kind === "index") return subtract(element.bound, 1);
  return isSize && isUsable(isSize.integer) ? mention(scope, isSize.integer) : undefined;
}

/** `index<A> + index<B>` is `index<A + B - 1>`, and `index<A> + c` is `index<A + c>`. */
export function asSumOfIndices(scope: Scope, sum: Checked, left: Tensor, right: Tensor): Checked {
  if (
    sum.type.kind !== "tensor" ||
    ![left, right].some(({ type, untyped }) => type.element.kind === "index" && !untyped)
  )
    return sum;
  const { shape } = sum.type;
  const [a, b] = [left, right].map((operand) => reachOf(scope, operand, shape.length === 0));
  if (!a || !b) return sum;
  const typed = coerce(sum, tensor(indexBelow(add(a, b, 1)), shape));
  return sum.integer ? { ...typed, exact: true } : typed;
}
