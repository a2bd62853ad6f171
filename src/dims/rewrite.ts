// Uses equalities by substitution, so that the normal form does the work: `D % H == 0` turns `D` into `H * q`.
import {
  add,
  asConstant,
  atomsOf,
  type Dim,
  type DimName,
  fromAtom,
  gcd,
  linearIn,
  multiply,
  substitute,
  subtract,
  variable,
  variablesOf,
} from "./dim.ts";
import { rangeOf } from "./interval.ts";
import { compare, comparisonsOf, integerName, isNatural, mapDims, type Proposition } from "./proposition.ts";

interface Solution {
  readonly name: DimName;
  readonly value: Dim;
}

const maxRewrites = 32;
const maxResidues = 8;
const maxCongruence = 2 ** 20;

/** Solves `gap == 0` for a variable whose coefficient is 1 or -1. */
function solve(gap: Dim, candidates: Iterable<DimName>): Solution | undefined {
  for (const name of candidates) {
    const line = linearIn(gap, name);
    const slope = line && asConstant(line.slope);
    if (line && (slope === 1 || slope === -1)) return { name, value: multiply(line.offset, -slope) };
  }
  return undefined;
}

/** Solves `(slope * x + offset) % divisor == remainder` in numbers, by trying each residue of `x`. */
function solveCongruence(dividend: Dim, divisor: Dim, remainder: Dim, fresh: DimName): Solution | undefined {
  const [name] = variablesOf(dividend);
  const line = name === undefined ? undefined : linearIn(subtract(dividend, remainder), name);
  const [slope, offset, size] = line ? [line.slope, line.offset, divisor].map(asConstant) : [];
  if (!slope || offset === undefined || !size || Math.abs(slope * size) + Math.abs(offset) > maxCongruence)
    return undefined;
  const period = Math.abs(size) / gcd(slope, size);
  for (let residue = 0; residue < period; residue++) {
    if ((slope * residue + offset) % size !== 0) continue;
    return { name, value: add(multiply(variable(isNatural(name) ? fresh : integerName(fresh)), period), residue) };
  }
  return undefined;
}

/** Solves `a % b == c` as `a == b * q + c`. */
function solveRemainder(gap: Dim, fresh: DimName): Solution | undefined {
  for (const { coefficient, factors } of gap.terms) {
    const [atom] = factors;
    if (factors.length !== 1 || atom.kind !== "mod" || Math.abs(coefficient) !== 1) continue;
    const remainder = subtract(fromAtom(atom), multiply(gap, coefficient));
    const isCount = rangeOf(atom.left).low >= 0 && rangeOf(atom.right).low >= 0;
    const quotient = variable(isCount ? fresh : integerName(fresh));
    const equation = subtract(atom.left, add(multiply(atom.right, quotient), remainder));
    const solution =
      solve(equation, variablesOf(atom.left)) ?? solveCongruence(atom.left, atom.right, remainder, fresh);
    if (solution) return solution;
  }
  return undefined;
}

function nextSolution(claims: readonly Proposition[], fresh: DimName): Solution | undefined {
  const gaps = claims.flatMap((claim) =>
    claim.kind === "compare" && claim.relation === "==" ? [subtract(claim.left, claim.right)] : [],
  );
  for (const attempt of [(gap: Dim) => solve(gap, variablesOf(gap)), (gap: Dim) => solveRemainder(gap, fresh)]) {
    for (const gap of gaps) {
      const solution = attempt(gap);
      if (solution) return solution;
    }
  }
  return undefined;
}

function apply({ name, value }: Solution, claims: readonly Proposition[]): Proposition[] {
  const replace = (dim: Dim) => substitute(dim, (other) => (other === name ? value : undefined));
  return [...claims.map((claim) => mapDims(claim, replace)), ...(isNatural(name) ? [compare(value, ">=", 0)] : [])];
}

/** Claims with fewer equalities, which can all hold if the given ones can. */
export function rewriteEqualities(given: readonly Proposition[]): readonly Proposition[] {
  let claims = given;
  for (let round = 0; round < maxRewrites; round++) {
    const solution = nextSolution(claims, `q#quotient${round}`);
    if (!solution) break;
    claims = apply(solution, claims);
  }
  return claims;
}

/** The claims for each residue of a variable, where a product is divided by a small number, as in `N * (N + 1) / 2`. */
export function byResidue(claims: readonly Proposition[]): Proposition[][] | undefined {
  for (const atom of claims
    .flatMap(comparisonsOf)
    .flatMap(({ left, right }) => [...atomsOf(left), ...atomsOf(right)])) {
    if (atom.kind !== "div" && atom.kind !== "mod") continue;
    const period = asConstant(atom.right) ?? 0;
    const [name, ...others] = variablesOf(atom.left);
    if (period < 2 || period > maxResidues || others.length > 0 || !name || linearIn(atom.left, name)) continue;
    // The variable's name now stands for its quotient, which is natural if it was.
    const multiple = multiply(variable(name), period);
    return Array.from({ length: period }, (_, residue) => apply({ name, value: add(multiple, residue) }, claims));
  }
  return undefined;
}
