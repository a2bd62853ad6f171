// What arithmetic and comparisons tell about integers: the value of a scalar, the bound of an index.
import { add, asConstant, type Dim, divide, modulo, multiply, subtract, unlessOverflow } from "../dims/dim.ts";
import { and, compare, not, or, type Relation } from "../dims/proposition.ts";
import type { Tensor } from "./conversion.ts";
import { isDType, isIntegerScalar } from "./elements.ts";
import {
  exactly,
  followed,
  isNamed,
  isSizeArithmetic,
  isStatic,
  type Known,
  mention,
  provedExact,
  unknownInteger,
} from "./integers.ts";
import { type Checked, coerce, isPure, sizeAt } from "./nodes.ts";
import type { Scope } from "./scope.ts";
import { indexBelow, tensor } from "./types.ts";

/** Builds the operation's node from its operands. */
type Build = (left: Checked, right: Checked) => Checked;

/** A polynomial beyond these bounds is not worth following. */
const isSmall = ({ terms, key }: Dim): boolean =>
  terms.length <= 32 && key.length <= 4000 && terms.every(({ factors }) => factors.length <= 8);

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
  const result = unknownInteger(scope, node.type, node.span);
  const mirrored = subtract(0, floored(subtract(0, a)));
  scope.assume(
    or(
      and(compare(a, ">=", 0), compare(result, "==", floored(a))),
      and(compare(a, "<", 0), compare(result, "==", mirrored)),
    ),
  );
  if (operator === "%") scope.assume(compare(result, "<", b), compare(subtract(0, result), "<", b));
  return { ...node, integer: result, exact: true };
}

/** An arithmetic operation on operands of one type, with its value if they are integer scalars. */
export function followArithmetic(scope: Scope, operator: string, a: Checked, b: Checked, build: Build): Checked {
  if (!isIntegerScalar(a.type) || !isIntegerScalar(b.type)) return build(a, b);
  if (operator === "/" || operator === "%") {
    const [left, right] = [exactly(scope, a), exactly(scope, b)];
    return followDivision(scope, operator, left, right, build(left, right));
  }
  const combine = operator === "+" ? add : operator === "-" ? subtract : operator === "*" ? multiply : undefined;
  if (!combine) return build(a, b);
  const [left, right] = [followed(scope, a), followed(scope, b)];
  return withInteger(scope, build(left, right), [left, right], () => combine(left.integer, right.integer));
}

export function followComparison(scope: Scope, relation: Relation, a: Checked, b: Checked, build: Build): Checked {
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
