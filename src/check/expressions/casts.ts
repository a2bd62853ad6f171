// `as`, and the checks at run time that establish what the checker cannot prove.
import type { Span } from "../../base/source.ts";
import { type Atom, asConstant, type Dim, fromAtom, linearIn, mentions, subtract } from "../../dims/dim.ts";
import { and, compare, type Proposition } from "../../dims/proposition.ts";
import type * as ast from "../../syntax/ast.ts";
import { readType } from "../declarations/annotations.ts";
import { type IntrinsicName, relationNames } from "../intrinsic-names.ts";
import {
  access,
  block,
  type Checked,
  evaluate,
  hold,
  intrinsic,
  isInvalid,
  knowledgeOf,
  nothingAt,
  sizeAt,
  textAt,
  truthAt,
} from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Statement } from "../tree.ts";
import { asTensor, convertElements, isTensor, type Tensor } from "../types/conversion.ts";
import { isArithmetic, isFloatElement, rangeOfElement, sameElement, widened } from "../types/elements.ts";
import { fitTo } from "../types/fit.ts";
import { canBe, constantOfLiteral, defaultElement } from "../types/literals.ts";
import { opened } from "../types/run-time-sizes.ts";
import { describe, showElement, showRefinement } from "../types/show.ts";
import { hasRefinement, partsOf } from "../types/substitute.ts";
import { refinementFault } from "../types/subtyping.ts";
import {
  type Element,
  type Interval,
  indexBelow,
  plain,
  type Refinement,
  scalar,
  selfName,
  type TensorType,
  tensor,
} from "../types/type.ts";
import { aboutElements, exactly, mention } from "../values/integers.ts";
import { claimsOf } from "../values/refinements.ts";
import { check, fieldOf } from "./index.ts";
import { countedLoop } from "./loops.ts";

/** Integers as `index<bound>`, checked at run time unless they are proved to be. */
export function toIndex(scope: Scope, value: Tensor, bound: Dim, span: Span): Checked {
  const wide = convertElements(scope, value, plain("i64"));
  const about = aboutElements(scope, wide, (each) => and(compare(each, ">=", 0), compare(each, "<", bound)));
  if (about.within.facts.proves(about.claim)) return convertElements(scope, about.value, indexBelow(bound));
  const type = tensor(indexBelow(mention(scope, bound)), value.type.shape);
  const checked = intrinsic("to_index", type, [about.value], span);
  if (type.shape.length > 0) return checked;
  scope.assume(about.claim);
  return { ...checked, integer: about.element, exact: true };
}

/** Builds the test of a refinement, for every element of one tensor at once. */
class Test {
  constructor(
    private readonly x: Tensor,
    private readonly span: Span,
  ) {}

  private apply(name: IntrinsicName, element: Element, ...operands: readonly Checked[]): Checked {
    const isWhole = operands.some(({ type }) => type.kind === "tensor" && type.shape.length > 0);
    return intrinsic(name, tensor(element, isWhole ? this.x.type.shape : []), operands, this.span);
  }

  private join(kind: "and" | "or", parts: readonly Checked[]): Checked {
    return parts.reduce((a, b) => this.apply(kind, plain("bool"), a, b), truthAt(kind === "and", this.span));
  }

  private atom(atom: Atom): Checked {
    if (atom.kind === "variable") return atom.key === selfName ? this.x : sizeAt(fromAtom(atom), this.span);
    const wide = plain("i64");
    const [a, b] = [this.dim(atom.left), this.dim(atom.right)];
    if (atom.kind === "min" || atom.kind === "max")
      return this.apply(atom.kind === "min" ? "minimum" : "maximum", wide, a, b);
    // Dimensions round down, and integers towards zero.
    const rest = this.apply("remainder", wide, this.apply("add", wide, this.apply("remainder", wide, a, b), b), b);
    return atom.kind === "mod" ? rest : this.apply("divide", wide, this.apply("subtract", wide, a, rest), b);
  }

  private dim(dim: Dim): Checked {
    if (!mentions(dim, selfName)) return sizeAt(dim, this.span);
    const wide = plain("i64");
    const terms = dim.terms.map(({ coefficient, factors }) =>
      factors.reduce(
        (product, factor) => this.apply("multiply", wide, product, this.atom(factor)),
        sizeAt(coefficient, this.span),
      ),
    );
    return terms.reduce((a, b) => this.apply("add", wide, a, b));
  }

  claim(claim: Proposition): Checked {
    if (claim.kind !== "compare")
      return this.join(
        claim.kind,
        claim.parts.map((part) => this.claim(part)),
      );
    // With `self` alone on its side, no value of it can make the test wrap.
    const line = linearIn(subtract(claim.left, claim.right), selfName);
    const slope = line && asConstant(line.slope);
    const sides =
      line && slope === 1
        ? [this.x, this.dim(subtract(0, line.offset))]
        : line && slope === -1
          ? [this.dim(line.offset), this.x]
          : undefined;
    if (sides) return this.apply(relationNames[claim.relation], plain("bool"), ...sides);
    const degree = Math.max(
      1,
      ...[claim.left, claim.right].flatMap(({ terms }) => terms.map(({ factors }) => factors.length)),
    );
    const limit = 2 ** Math.floor(46 / degree);
    const isSmall = [
      this.apply("less_equal", plain("bool"), this.x, sizeAt(limit, this.span)),
      this.apply("greater_equal", plain("bool"), this.x, sizeAt(-limit, this.span)),
    ];
    return this.join("and", [
      ...isSmall,
      this.apply(relationNames[claim.relation], plain("bool"), this.dim(claim.left), this.dim(claim.right)),
    ]);
  }

  intervals(intervals: readonly Interval[]): Checked {
    const { x } = this;
    const against = (name: IntrinsicName, bound: number) =>
      this.apply(name, plain("bool"), x, constantOfLiteral({ real: [bound] }, x.type.element, [], this.span));
    const within = intervals.map(({ low, high, lowIncluded, highIncluded }) =>
      this.join("and", [
        against(lowIncluded ? "greater_equal" : "greater", low),
        against(highIncluded ? "less_equal" : "less", high),
      ]),
    );
    return this.join("or", [this.apply("not_equal", plain("bool"), x, x), ...within]);
  }
}

/** The tensor under a refinement, which is checked at run time. `argument` names it, if it is part of an entry's. */
function refine(scope: Scope, value: Tensor, refinement: Refinement, span: Span, argument = ""): Checked {
  const steps: Statement[] = [];
  const x = asTensor(scope, hold(steps, value), "a refinement");
  const { element, shape } = x.type;
  // A `Num` generic has the refinement of a float, and may turn out to be either.
  const tested = isFloatElement(element) ? widened(element) : plain(refinement.kind === "float" ? "f64" : "i64");
  const test = new Test(convertElements(scope, x, tested), span);
  const passes = refinement.kind === "float" ? test.intervals(refinement.intervals) : test.claim(refinement.claim);
  const ok = intrinsic("broadcast_to", tensor(plain("bool"), shape), [passes], span);
  const type: TensorType = { kind: "tensor", element, shape, refinement };
  const texts = [showRefinement(refinement), argument].map((text) => textAt(text, span));
  const checked = intrinsic("refine", type, [x, ok, ...texts], span);
  if (x.integer && x.exact) scope.assume(...claimsOf(type, x.integer));
  return block(steps, { ...knowledgeOf(x), ...checked });
}

/** Statements that check every refinement in a value's type, for a value that came from outside the program. */
export function guardsOf(scope: Scope, whole: Checked, argument?: string): Statement[] {
  const { span } = whole;
  if (!hasRefinement(whole.type)) return [];
  const steps: Statement[] = [];
  const value = hold(steps, opened(scope, whole));
  const { type } = value;
  if (isTensor(value) && value.type.refinement) {
    return [...steps, evaluate(refine(scope.child(), value, value.type.refinement, span, argument))];
  }
  if (type.kind !== "array" && type.kind !== "list") {
    return [...steps, ...partsOf(type).flatMap((_, position) => guardsOf(scope, fieldOf(value, position), argument))];
  }
  const end =
    type.kind === "array" ? sizeAt(type.length, span) : intrinsic("list_length", scalar("i64"), [value], span);
  const each = (index: Checked) =>
    block(guardsOf(scope.child(), access(value, { kind: "item", index }, type.element), argument), nothingAt(span));
  return [...steps, countedLoop(end, span, each)];
}

function castElements(scope: Scope, value: Tensor, to: Element, span: Span): Checked {
  const { element: from, shape } = value.type;
  const literal = value.untyped ? value.literal : undefined;
  if (literal) {
    // A quotient of whole numbers is rounded first, as it would be with no cast.
    const numbers = literal.whole ? { whole: literal.whole, real: literal.whole.map(Number) } : literal;
    if (canBe(scope, numbers, to)) return { ...constantOfLiteral(numbers, to, shape, span), literal: undefined };
    const exact = constantOfLiteral(numbers, numbers.whole ? defaultElement(numbers) : plain("f64"), shape, span);
    return castElements(scope, asTensor(scope, exact, "`as`"), to, span);
  }
  if (sameElement(from, to)) return value;
  if (!isArithmetic(to)) {
    const notes = [`help: declare it as \`${showElement(to)}: Num\``];
    scope.fail("E1106", span, `cannot convert to \`${showElement(to)}\`, which may be any element type`, { notes });
  }
  return to.kind === "index" ? toIndex(scope, value, to.bound, span) : convertElements(scope, value, to);
}

export function checkCast(scope: Scope, { operand, type: written, span }: ast.Cast): Checked {
  const value = check(scope, operand);
  const target = readType({ scope }, written);
  if (isInvalid(value)) abandon();
  if (target.kind !== "tensor") {
    scope.fail("E1102", written.span, `\`as\` converts elements, and ${describe(target)} is not an element type`);
  }
  const { element, refinement, shape } = target;
  let result: Checked = { ...castElements(scope, asTensor(scope, value, "`as`"), element, span), span, untyped: false };
  if (shape.length > 0) result = fitTo(scope, result, tensor(element, shape), { what: "the operand of `as`" });
  if (!refinement) return result;
  if (result.type.kind === "tensor" && result.type.shape.length === 0 && rangeOfElement(element))
    result = exactly(scope, result);
  const converted = asTensor(scope, result, "`as`");
  const isProved = !refinementFault(scope, converted, refinement, "");
  return isProved
    ? { ...converted, type: { ...converted.type, refinement } }
    : refine(scope, converted, refinement, span);
}
