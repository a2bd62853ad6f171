// How large an integer expression can get, in exact arithmetic. This is what proves that a value has not wrapped:
// the prover's own numbers stop at 2^53, well short of the range of `i64`.
import { type Atom, asConstant, type Dim, type DimName, linearIn, subtract, unlessOverflow } from "../../dims/dim.ts";
import type { Proposition } from "../../dims/proposition.ts";
import type { Scope } from "../scope.ts";

export type Range = readonly [low: bigint, high: bigint];

export const sizeRange: Range = [0n, 2n ** 53n];

/** How many facts in a row may be followed, as from `i < j` to `j < N`. */
const mostSteps = 3;

const ascending = (a: bigint, b: bigint): number => Number(a > b) - Number(a < b);
const least = (...values: bigint[]): bigint => values.sort(ascending)[0];
const greatest = (...values: bigint[]): bigint => values.sort(ascending)[values.length - 1];

/** The dimensions that a fact says are not negative. */
function gapsOf(claim: Proposition): Dim[] {
  if (claim.kind !== "compare" || claim.relation === "!=") return [];
  const { left, relation, right } = claim;
  const gaps = [
    ...(relation[0] === ">" ? [] : [subtract(right, left)]),
    ...(relation[0] === "<" ? [] : [subtract(left, right)]),
  ];
  return relation.length === 1 ? gaps.map((gap) => subtract(gap, 1)) : gaps;
}

function rangeOfVariable(scope: Scope, name: DimName, path: readonly DimName[]): Range {
  const variable = scope.session.integers.get(name);
  if (!variable) return sizeRange;
  let [low, high] = variable.range;
  if (path.length >= mostSteps || path.includes(name)) return [low, high];
  for (const gap of scope.factsAbout(name).flatMap((claim) => unlessOverflow(() => gapsOf(claim), []))) {
    const line = linearIn(gap, name);
    const slope = line && asConstant(line.slope);
    if (!slope) continue;
    const limit = -rangeOf(scope, line.offset, [...path, name])[1] / BigInt(slope);
    if (slope > 0) low = greatest(low, limit);
    else high = least(high, limit);
  }
  return [low, high];
}

/** Every divisor has been proved positive. */
function rangeOfAtom(scope: Scope, atom: Atom, path: readonly DimName[]): Range {
  if (atom.kind === "variable") return rangeOfVariable(scope, atom.key, path);
  const [left, right] = [rangeOf(scope, atom.left, path), rangeOf(scope, atom.right, path)];
  switch (atom.kind) {
    case "div":
      return [least(0n, left[0]), greatest(0n, left[1] / greatest(1n, right[0]))];
    case "mod":
      return [0n, greatest(0n, right[1] - 1n)];
    case "min":
      return [least(left[0], right[0]), least(left[1], right[1])];
    case "max":
      return [greatest(left[0], right[0]), greatest(left[1], right[1])];
  }
}

export function rangeOf(scope: Scope, { terms }: Dim, path: readonly DimName[] = []): Range {
  let [low, high] = [0n, 0n];
  for (const { coefficient, factors } of terms) {
    let term: Range = [BigInt(coefficient), BigInt(coefficient)];
    for (const factor of factors) {
      const corners = rangeOfAtom(scope, factor, path).flatMap((end) => [end * term[0], end * term[1]]);
      term = [least(...corners), greatest(...corners)];
    }
    [low, high] = [low + term[0], high + term[1]];
  }
  return [low, high];
}

/** Whether a value is proved to lie within a range. */
export function liesWithin(scope: Scope, value: Dim, [least, most]: Range): boolean {
  const [low, high] = rangeOf(scope, value);
  if (low >= least && high <= most) return true;
  const limit = 2 ** 50;
  const isAbove = low >= least || scope.proves(value, ">=", Math.max(Number(least), -limit));
  return isAbove && (high <= most || scope.proves(value, "<=", Math.min(Number(most), limit)));
}
