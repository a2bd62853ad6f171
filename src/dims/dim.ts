// Dimensions: integer polynomials over variables and opaque `/`, `%`, `Min` and `Max` terms, in a normal form.
// They are plain data, so they survive JSON. Equal keys mean equal values; the converse needs the prover.
import { limits } from "../base/limits.ts";

/** A variable's name. What follows a `#` keeps bindings apart and is never shown. */
export type DimName = string;

/** `div` rounds down and `mod` follows it, for negative operands too. */
export type DimOperator = "div" | "mod" | "min" | "max";

export type Atom =
  | { readonly kind: "variable"; readonly key: DimName }
  | { readonly kind: DimOperator; readonly key: string; readonly left: Dim; readonly right: Dim };

export interface Term {
  readonly coefficient: number;
  /** Sorted by key, and repeated for powers. Empty in the constant term. */
  readonly factors: readonly Atom[];
}

export interface Dim {
  /** Sorted, with the constant term last. Empty for zero. */
  readonly terms: readonly Term[];
  readonly key: string;
}

export type Shape = readonly Dim[];

/** Wherever a dimension is taken, a plain number will do. */
export type DimLike = Dim | number;

/** A coefficient passed 2^53, or a dimension has grown past a limit. */
export class DimOverflow extends Error {}

export function unlessOverflow<T>(attempt: () => T, otherwise: T): T {
  try {
    return attempt();
  } catch (error) {
    if (error instanceof DimOverflow) return otherwise;
    throw error;
  }
}

const byKey = (a: { key: string }, b: { key: string }): number => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0);

// Made once: the search for an example overflows often, and a stack trace costs more than the search.
const tooLarge = new DimOverflow("a dimension must be a whole number below 2^53");

function exact(value: number): number {
  if (!Number.isSafeInteger(value)) throw tooLarge;
  return value;
}

export const monomialKey = (factors: readonly Atom[]): string =>
  factors.length < 2 ? (factors[0]?.key ?? "") : factors.map((factor) => factor.key).join("*");

const spell = (coefficient: number, key: string): string =>
  key === "" ? `${coefficient}` : coefficient === 1 ? key : `${coefficient}*${key}`;

export function fromTerms(given: readonly Term[]): Dim {
  if (given.length === 1 && exact(given[0].coefficient) !== 0) {
    return { terms: given, key: spell(given[0].coefficient, monomialKey(given[0].factors)) };
  }
  const sorted = given.map((term) => ({ key: monomialKey(term.factors), term }));
  sorted.sort((a, b) => b.term.factors.length - a.term.factors.length || byKey(a, b));
  const terms: Term[] = [];
  let spelled = "";
  for (let next = 0; next < sorted.length; ) {
    const { key, term } = sorted[next];
    let coefficient = 0;
    while (sorted[next]?.key === key) coefficient = exact(coefficient + exact(sorted[next++].term.coefficient));
    if (coefficient === 0) continue;
    terms.push(coefficient === term.coefficient ? term : { coefficient, factors: term.factors });
    spelled += (spelled && "+") + spell(coefficient, key);
  }
  return { terms, key: spelled || "0" };
}

export function constant(value: number): Dim {
  return { terms: exact(value) === 0 ? [] : [{ coefficient: value, factors: [] }], key: `${value + 0}` };
}

export const zero = constant(0);
export const one = constant(1);

export const of = (value: DimLike): Dim => (typeof value === "number" ? constant(value) : value);

export const fromAtom = (atom: Atom): Dim => ({ terms: [{ coefficient: 1, factors: [atom] }], key: atom.key });

export const variable = (name: DimName): Dim => fromAtom({ kind: "variable", key: name });

export const equal = (a: DimLike, b: DimLike): boolean => of(a).key === of(b).key;

export const sameShape = (a: Shape, b: Shape): boolean =>
  a.length === b.length && a.every((size, axis) => size.key === b[axis].key);

export function asConstant({ terms }: Dim): number | undefined {
  if (terms.length === 0) return 0;
  return terms.length === 1 && terms[0].factors.length === 0 ? terms[0].coefficient : undefined;
}

export function asAtom({ terms }: Dim): Atom | undefined {
  const isBare = terms.length === 1 && terms[0].coefficient === 1 && terms[0].factors.length === 1;
  return isBare ? terms[0].factors[0] : undefined;
}

export function asVariable(dim: Dim): DimName | undefined {
  const atom = asAtom(dim);
  return atom?.kind === "variable" ? atom.key : undefined;
}

export function add(...parts: readonly DimLike[]): Dim {
  const terms: Term[] = [];
  let only: Dim | undefined;
  for (const part of parts) {
    const dim = of(part);
    if (dim.terms.length > 0) only = terms.length === 0 ? dim : undefined;
    for (const term of dim.terms) terms.push(term);
  }
  // A copy, since a dimension's written form goes by its identity.
  return only ? { terms: only.terms, key: only.key } : fromTerms(terms);
}

const scaled = (terms: readonly Term[], by: number): Term[] =>
  terms.map(({ coefficient, factors }) => ({ coefficient: coefficient * by, factors }));

export const subtract = (a: DimLike, b: DimLike): Dim => fromTerms(of(a).terms.concat(scaled(of(b).terms, -1)));

export function multiply(a: DimLike, b: DimLike): Dim {
  const left = of(a);
  const right = of(b);
  if (left.key === "1") return right;
  if (right.key === "1") return left;
  const factor = asConstant(right);
  if (factor !== undefined) return fromTerms(scaled(left.terms, factor));
  const leftFactor = asConstant(left);
  if (leftFactor !== undefined) return fromTerms(scaled(right.terms, leftFactor));
  if (left.terms.length * right.terms.length > limits.dimensionTerms)
    throw new DimOverflow(`a dimension has more than ${limits.dimensionTerms} terms`);
  // The term with the most factors comes first.
  if (left.terms[0].factors.length + right.terms[0].factors.length > limits.dimensionFactors)
    throw new DimOverflow(`a dimension multiplies more than ${limits.dimensionFactors} factors`);
  return fromTerms(
    left.terms.flatMap((x) =>
      right.terms.map((y) => ({
        coefficient: x.coefficient * y.coefficient,
        factors: [...x.factors, ...y.factors].sort(byKey),
      })),
    ),
  );
}

export const product = (shape: readonly DimLike[]): Dim => shape.reduce<Dim>(multiply, one);

function divideTerm(term: Term, divisor: Term): Term | undefined {
  if (term.coefficient % divisor.coefficient !== 0) return undefined;
  const factors = [...term.factors];
  for (const { key } of divisor.factors) {
    const position = factors.findIndex((factor) => factor.key === key);
    if (position < 0) return undefined;
    factors.splice(position, 1);
  }
  return { coefficient: term.coefficient / divisor.coefficient, factors };
}

/** Polynomial long division: `dividend = quotient * divisor + rest`, with whole coefficients throughout. */
export function divideTerms(dividend: Dim, divisor: Dim): { quotient: Dim; rest: Dim } {
  let [quotient, rest] = [zero, dividend];
  const [lead] = divisor.terms;
  while (lead) {
    const step = fromTerms(rest.terms.flatMap((term) => divideTerm(term, lead) ?? []));
    if (step.terms.length === 0) break;
    quotient = add(quotient, step);
    rest = subtract(rest, multiply(step, divisor));
  }
  return { quotient, rest };
}

/** The quotient, when the polynomials divide with nothing left over. */
export function divideExactly(dividend: Dim, divisor: Dim): Dim | undefined {
  if (divisor.terms.length === 0) return undefined;
  const { quotient, rest } = divideTerms(dividend, divisor);
  return rest.terms.length === 0 ? quotient : undefined;
}

function opaque(kind: DimOperator, left: Dim, right: Dim): Dim {
  const key = `${kind}(${left.key},${right.key})`;
  if (key.length <= limits.dimensionCharacters) return fromAtom({ kind, key, left, right });
  throw new DimOverflow(`a dimension takes more than ${limits.dimensionCharacters} characters to write out`);
}

export const gcd = (a: number, b: number): number => (b === 0 ? Math.abs(a) : gcd(b, a % b));

export const constantTerm = ({ terms }: Dim): number =>
  terms.find((term) => term.factors.length === 0)?.coefficient ?? 0;

/** Moves whole multiples of the divisor out of a dividend. What stays has its constant term in `0..divisor`. */
function takeMultiples(dividend: Dim, divisor: Dim): { quotient: Dim; rest: Dim } {
  const parts = divideTerms(dividend, divisor);
  if (divisor.terms.length > 1 && parts.rest.terms.length >= dividend.terms.length) {
    return { quotient: zero, rest: dividend };
  }
  const size = asConstant(divisor);
  if (!size) return parts;
  const carry = arithmetic.div(constantTerm(parts.rest), size);
  return { quotient: add(parts.quotient, carry), rest: subtract(parts.rest, carry * size) };
}

/** Rounds down. The caller has proved that the divisor is not zero. */
export function divide(a: DimLike, b: DimLike): Dim {
  const [dividend, divisor] = [of(a), of(b)];
  const { quotient, rest } = takeMultiples(dividend, divisor);
  const size = asConstant(divisor);
  if (rest.terms.length === 0) return quotient;
  if (size === undefined || size <= 0) return add(quotient, opaque("div", rest, divisor));
  const offset = constantTerm(rest);
  const varying = subtract(rest, offset);
  if (varying.terms.length === 0) return quotient;
  const common = varying.terms.reduce((most, term) => gcd(most, term.coefficient), size);
  if (common > 1) {
    const reduced = add(divideTerms(varying, constant(common)).quotient, Math.floor(offset / common));
    return add(quotient, divide(reduced, size / common));
  }
  const inner = asAtom(varying);
  if (inner?.kind === "div" && (asConstant(inner.right) ?? 0) > 0) {
    return add(quotient, divide(add(inner.left, multiply(inner.right, offset)), multiply(inner.right, size)));
  }
  return add(quotient, opaque("div", rest, divisor));
}

/** An inner remainder by a multiple of the divisor changes nothing: `(i % N + 1) % N` is `(i + 1) % N`. */
function withoutInnerRemainders(dividend: Dim, divisor: Dim): Dim {
  const unwrap = (term: Term): readonly Term[] => {
    const [atom] = term.factors;
    const isIdle = term.factors.length === 1 && atom.kind === "mod" && divideExactly(atom.right, divisor);
    return isIdle ? multiply(atom.left, term.coefficient).terms : [term];
  };
  return fromTerms(dividend.terms.flatMap(unwrap));
}

export function modulo(a: DimLike, b: DimLike): Dim {
  const divisor = of(b);
  const { rest } = takeMultiples(withoutInnerRemainders(of(a), divisor), divisor);
  const isSettled = rest.terms.length === 0 || (asConstant(rest) !== undefined && asConstant(divisor));
  return isSettled ? rest : opaque("mod", rest, divisor);
}

function extreme(kind: "min" | "max", a: DimLike, b: DimLike): Dim {
  const [left, right] = [of(a), of(b)].sort(byKey);
  const gap = asConstant(subtract(left, right));
  if (gap === undefined) return opaque(kind, left, right);
  return gap <= 0 === (kind === "min") ? left : right;
}

export const min = (a: DimLike, b: DimLike): Dim => extreme("min", a, b);
export const max = (a: DimLike, b: DimLike): Dim => extreme("max", a, b);

export const operators: Record<DimOperator, (a: Dim, b: Dim) => Dim> = { div: divide, mod: modulo, min, max };

const arithmetic: Record<DimOperator, (a: number, b: number) => number> = {
  div: (a, b) => (b === 0 ? 0 : (a - arithmetic.mod(a, b)) / b),
  mod: (a, b) => (b === 0 ? a : (a % b) + (a % b !== 0 && a < 0 !== b < 0 ? b : 0)),
  min: Math.min,
  max: Math.max,
};

/** Replaces the variables for which `lookup` gives a dimension, and brings the result back to normal form. */
export function substitute(dim: Dim, lookup: (name: DimName) => Dim | undefined): Dim {
  let replaced: Map<Atom, Dim> | undefined;
  for (const { factors } of dim.terms) {
    for (const atom of factors) {
      const next = substituteAtom(atom, lookup);
      if (next) replaced = (replaced ?? new Map()).set(atom, next);
    }
  }
  if (!replaced) return dim;
  const replace = (atom: Atom): Dim => replaced.get(atom) ?? fromAtom(atom);
  return add(...dim.terms.map(({ coefficient, factors }) => product([coefficient, ...factors.map(replace)])));
}

function substituteAtom(atom: Atom, lookup: (name: DimName) => Dim | undefined): Dim | undefined {
  if (atom.kind === "variable") return lookup(atom.key);
  const left = substitute(atom.left, lookup);
  const right = substitute(atom.right, lookup);
  return left === atom.left && right === atom.right ? undefined : operators[atom.kind](left, right);
}

/** The value under an assignment of every variable. Throws `DimOverflow` rather than round. */
export function evaluate(dim: Dim, lookup: (name: DimName) => number): number {
  let total = 0;
  for (const { coefficient, factors } of dim.terms) {
    let value = coefficient;
    for (const atom of factors) {
      value *=
        atom.kind === "variable"
          ? lookup(atom.key)
          : arithmetic[atom.kind](evaluate(atom.left, lookup), evaluate(atom.right, lookup));
    }
    total = exact(total + exact(value));
  }
  return total;
}

export function variablesOf(dim: Dim, found = new Set<DimName>()): Set<DimName> {
  for (const { factors } of dim.terms) {
    for (const atom of factors) {
      if (atom.kind === "variable") found.add(atom.key);
      else variablesOf(atom.right, variablesOf(atom.left, found));
    }
  }
  return found;
}

export const mentions = (dim: Dim, name: DimName): boolean => variablesOf(dim).has(name);

/** Writes `dim` as `slope * name + offset`, where neither part mentions the name; undefined if it is not linear in it. */
export function linearIn(dim: Dim, name: DimName): { slope: Dim; offset: Dim } | undefined {
  const { quotient: slope, rest: offset } = divideTerms(dim, variable(name));
  return mentions(slope, name) || mentions(offset, name) ? undefined : { slope, offset };
}

/** Every atom, outer ones first. */
export const atomsOf = ({ terms }: Dim): Atom[] =>
  terms.flatMap(({ factors }) =>
    factors.flatMap((atom) =>
      atom.kind === "variable" ? [atom] : [atom, ...atomsOf(atom.left), ...atomsOf(atom.right)],
    ),
  );

export const divisorsOf = (dim: Dim): Dim[] =>
  atomsOf(dim).flatMap((atom) => (atom.kind === "div" || atom.kind === "mod" ? [atom.right] : []));
