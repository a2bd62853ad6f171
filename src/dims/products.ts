// Non-linear reasoning: the product of two things that are at least 0 is at least 0.
import { type Atom, type Dim, fromTerms, monomialKey, multiply, subtract, unlessOverflow } from "./dim.ts";
import { type Budget, project } from "./linear.ts";

const maxMonomials = 96;

const monomial = (factors: readonly Atom[]): Dim => fromTerms([{ coefficient: 1, factors }]);

/** Every non-linear monomial in the dimensions, and every monomial that divides one. */
export function monomialsOf(dims: readonly Dim[]): Map<string, readonly Atom[]> {
  const found = new Map<string, readonly Atom[]>();
  const visit = (factors: readonly Atom[]): void => {
    const key = monomialKey(factors);
    if (factors.length === 0 || found.has(key) || found.size >= maxMonomials) return;
    found.set(key, factors);
    for (let position = 0; position < factors.length; position++) visit(factors.toSpliced(position, 1));
  };
  for (const { terms } of dims) for (const { factors } of terms) if (factors.length > 1) visit(factors);
  return found;
}

/** How many monomials of `a * b` are not known, counting no further than one past the limit. */
function novelty(a: Dim, b: Dim, known: ReadonlyMap<string, unknown>, limit: number): number {
  let count = 0;
  for (const x of a.terms) {
    for (const y of b.terms) {
      if (x.factors.length === 0 || y.factors.length === 0) continue;
      const keys = [...x.factors, ...y.factors].map((factor) => factor.key);
      if (!known.has(keys.sort().join("*")) && ++count > limit) return count;
    }
  }
  return count;
}

/**
 * Consequences of the dimensions all being at least 0, which say something about their non-linear monomials.
 * Each brings in at most `novel` monomials that did not occur before.
 */
export function productsOf(nonNegative: readonly Dim[], novel: number, budget: Budget): Dim[] {
  const known = monomialsOf(nonNegative);
  const multipliers = new Map<string, Dim>();
  const lows = new Map<string, number>();
  for (const [key, factors] of known) {
    if (factors.length > 1) continue;
    const { low, high } = project(nonNegative, factors[0], budget);
    lows.set(key, low);
    if (Number.isFinite(high)) multipliers.set(`${key}<`, subtract(high, monomial(factors)));
  }
  for (const [key, factors] of known) {
    const bounds = factors.map((factor) => lows.get(factor.key) ?? -Infinity);
    const low = bounds.reduce((a, b) => a * b);
    const isBound = Number.isSafeInteger(low) && (factors.length === 1 || bounds.every((bound) => bound >= 0));
    if (isBound) multipliers.set(key, subtract(monomial(factors), low));
  }
  const found = [...multipliers.values()];
  const sources = [...new Map([...found, ...nonNegative].map((dim) => [dim.key, dim])).values()];
  for (const [position, a] of sources.entries()) {
    budget.steps -= sources.length >> 2;
    if (budget.steps < 0) break;
    for (const b of sources.slice(position)) {
      const count = novelty(a, b, known, novel);
      if (count > novel || (count > 0 && position >= multipliers.size)) continue;
      found.push(...unlessOverflow(() => [multiply(a, b)], []));
    }
  }
  return found;
}
