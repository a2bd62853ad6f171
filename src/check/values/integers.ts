// Following the values of integer scalars, so that subscripts can be proved and sizes computed from them.
//
// A value is followed as a polynomial that it equals unless it has wrapped. Sums and products keep that true with no
// proof. Only where the value itself matters (a comparison, a division, a widening) is it proved not to have wrapped.
import { present } from "../../base/invariant.ts";
import type { Span } from "../../base/source.ts";
import { asConstant, asVariable, type Dim, type DimName, variable, variablesOf } from "../../dims/dim.ts";
import { Facts } from "../../dims/facts.ts";
import { compare, integerName, type Proposition, variablesIn } from "../../dims/proposition.ts";
import { isDim } from "../../shapes/axes.ts";
import { type Checked, drop, isPure, sizeAt, temporary } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import type { Binding, Statement } from "../tree.ts";
import { rangeOfElement } from "../types/elements.ts";
import { quote } from "../types/show.ts";
import { dtypeOf, type Refinement, self, type TensorType, type Type } from "../types/type.ts";
import { liesWithin, type Range, sizeRange } from "./ranges.ts";
import { claimsOf } from "./refinements.ts";

export interface IntegerVariable {
  readonly range: Range;
  /** The immutable binding that holds it, which learns its `size` when a dimension first mentions it. */
  readonly holder?: { size?: DimName };
  /** It is bounded by a dimension. */
  readonly isIndex: boolean;
  /** It stands for arithmetic that could not be followed, because it may have wrapped. */
  mayHaveWrapped?: boolean;
  /** How many `if`s in a row its facts go through. Each doubles the work of a proof. */
  cases?: number;
}

export type Known = Checked & { readonly integer: Dim };

function asInteger(type: Type): { type: TensorType; range: Range } {
  const range = type.kind === "tensor" ? rangeOfElement(type.element) : undefined;
  return present(type.kind === "tensor" && range ? { type, range } : undefined, "integer type");
}

function newVariable(scope: Scope, shown: string, type: Type, holder?: Binding): DimName {
  const { type: integer, range } = asInteger(type);
  const isIndex = integer.element.kind === "index";
  const claims = claimsOf(integer, self);
  const isNatural = isIndex || (claims.length > 0 && Facts.none.assume(...claims).proves(compare(self, ">=", 0)));
  const fresh = scope.session.fresh(shown.replaceAll("#", ""));
  const name = isNatural ? fresh : integerName(fresh);
  scope.session.integers.set(name, {
    range: isIndex ? sizeRange : [isNatural ? 0n : range[0], range[1]],
    holder,
    isIndex,
  });
  return name;
}

/** A variable for a value that the checker cannot follow, which knows what the value's type says. */
export function unknownInteger(scope: Scope, type: Type, span: Span, shown = quote(span)): Dim {
  const isCompound = / /.test(shown.replace(/[([].*[)\]]/, ""));
  return variable(newVariable(scope, isCompound ? `(${shown})` : shown, type));
}

/** The variable that stands for an immutable binding. */
export function integerOf(scope: Scope, binding: Binding, known?: Refinement): Dim {
  const value = variable(newVariable(scope, binding.name, binding.type, binding));
  scope.defined.add(value.key);
  scope.assume(...claimsOf(asInteger(binding.type).type, value, known));
  return value;
}

export const casesIn = (scope: Scope, names: Iterable<DimName>): number =>
  Math.max(0, ...Array.from(names, (name) => scope.session.integers.get(name)?.cases ?? 0));

export function noteCases(scope: Scope, value: Dim, cases: number): void {
  present(scope.session.integers.get(value.key), "variable").cases = cases;
}

/** Makes it known that a variable equals a value. */
export function equate(scope: Scope, own: Dim, value: Dim): void {
  noteCases(scope, own, casesIn(scope, variablesOf(value)));
  scope.assume(compare(own, "==", value));
}

const hasInteger = (value: Checked): value is Known => value.integer !== undefined;

/** An integer scalar, with a polynomial that it equals unless it has wrapped. */
export function followed(scope: Scope, value: Checked, shown?: string): Known {
  if (hasInteger(value)) return value;
  const { places } = scope.session;
  const earlier = value.place && places.get(value.place);
  const integer = earlier ? variable(earlier) : unknownInteger(scope, value.type, value.span, shown);
  if (value.place) places.set(value.place, integer.key);
  scope.assume(...claimsOf(asInteger(value.type).type, integer, value.known));
  return { ...value, integer, exact: true };
}

/** Whether only true dimensions occur in it. */
export const isStatic = (scope: Scope, dim: Dim): boolean =>
  [...variablesOf(dim)].every((name) => !scope.session.integers.has(name));

/** Whether each of its variables is a dimension or an immutable binding. */
export const isNamed = (scope: Scope, dim: Dim): boolean =>
  [...variablesOf(dim)].every((name) => {
    const integer = scope.session.integers.get(name);
    return !integer || integer.holder !== undefined;
  });

/** A larger factor marks a hash or a generator of random numbers, which is meant to wrap. */
const largestStride = 2 ** 16;

const hasSmallStrides = ({ terms }: Dim): boolean => terms.every((term) => Math.abs(term.coefficient) <= largestStride);

/** Whether it is arithmetic on sizes and positions, which is exact: an overflow stops the program. */
export function isSizeArithmetic(scope: Scope, dim: Dim): boolean {
  const isPosition = (name: DimName) => {
    const integer = scope.session.integers.get(name);
    return !integer || (integer.holder !== undefined && (integer.isIndex || integer.holder.size !== undefined));
  };
  return [...variablesOf(dim)].every(isPosition) && hasSmallStrides(dim);
}

/** Makes the bindings that a dimension mentions define their sizes. */
export function mention(scope: Scope, dim: Dim): Dim {
  for (const name of variablesOf(dim)) {
    const holder = scope.session.integers.get(name)?.holder;
    if (holder) holder.size = name;
  }
  return dim;
}

/** The value as exact, if it is proved not to have wrapped. */
export function provedExact(scope: Scope, value: Known): Known | undefined {
  if (value.exact) return value;
  return liesWithin(scope, value.integer, asInteger(value.type).range) ? { ...value, exact: true } : undefined;
}

/** How many facts are searched for a dimension that bounds a value. */
const factsSearched = 8;

/** The value as exact, if it lies between 0 and a dimension, as the places of a butterfly whose stride doubles do. */
export function boundedBySize(scope: Scope, value: Known): Known | undefined {
  const { integer } = value;
  if (!hasSmallStrides(integer) || !scope.proves(integer, ">=", 0)) return undefined;
  const nearby = scope.facts.about(variablesOf(integer), factsSearched).flatMap((fact) => [...variablesIn(fact)]);
  const sizes = [...new Set(nearby)].filter((name) => !scope.session.integers.has(name));
  return sizes.some((name) => scope.proves(integer, "<=", variable(name))) ? { ...value, exact: true } : undefined;
}

/** An integer scalar, with a polynomial that it equals. */
export function exactly(scope: Scope, operand: Checked): Known {
  const value = followed(scope, operand);
  const proved = provedExact(scope, value);
  if (proved) return proved;
  const { integer, span, type } = value;
  if (dtypeOf(asInteger(type).type.element) === "i64" && isPure(value) && isSizeArithmetic(scope, integer)) {
    return { ...sizeAt(mention(scope, integer), span), type, integer };
  }
  const unknown = followed(scope, { ...value, integer: undefined, exact: undefined });
  present(scope.session.integers.get(unknown.integer.key), "variable").mayHaveWrapped = true;
  return unknown;
}

/** An integer scalar as a dimension. What has to run first, for its effects or to define a size, joins the prelude. */
export function dimensionOf(scope: Scope, operand: Checked, prelude: Statement[]): Dim {
  const value = exactly(scope, operand);
  const sole = asVariable(value.integer);
  if (isNamed(scope, value.integer) || (sole && scope.isDefined(sole))) {
    drop(prelude, value);
    return mention(scope, value.integer);
  }
  const size = sole ?? unknownInteger(scope, value.type, value.span).key;
  scope.assume(compare(variable(size), "==", value.integer));
  scope.defined.add(size);
  prelude.push({ kind: "let", binding: { ...temporary(value.type, value.span, "size"), size }, value });
  return variable(size);
}

/** The value of an integer scalar that is known at compile time. */
export const constantOf = (value: Checked): number | undefined =>
  value.integer && value.exact ? asConstant(value.integer) : undefined;

/** A claim about an integer scalar or about every element of an integer tensor, with the scope to prove it in. */
export function aboutElements(
  scope: Scope,
  value: Checked,
  claim: (element: Dim) => Proposition,
): { within: Scope; element: Dim; claim: Proposition; value: Checked } {
  const { type } = asInteger(value.type);
  if (type.shape.length === 0) {
    const exact = exactly(scope, value);
    return { within: scope, element: exact.integer, claim: claim(exact.integer), value: exact };
  }
  const within = scope.child();
  const element = variable(newVariable(within, "element", type));
  within.assume(
    ...claimsOf(type, element, value.known),
    ...type.shape.filter(isDim).map((size) => compare(size, ">=", 1)),
  );
  return { within, element, claim: claim(element), value };
}
