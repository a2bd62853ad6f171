// Finds the `where` clause that would make a claim hold.
import {
  add,
  asAtom,
  asConstant,
  atomsOf,
  constantTerm,
  type Dim,
  type DimName,
  fromTerms,
  gcd,
  linearIn,
  modulo,
  multiply,
  substitute,
  subtract,
  unlessOverflow,
} from "./dim.ts";
import type { Facts } from "./facts.ts";
import {
  and,
  type Comparison,
  compare,
  conjunctsOf,
  keyOf,
  mapDims,
  not,
  type Proposition,
  variablesIn,
} from "./proposition.ts";

const factsConsulted = 16;
const maxCandidates = 24;

/** For an inequality, what it says is at least 0. For `==` and `!=`, what it compares with 0. */
function gapOf({ left, relation, right }: Comparison): Dim {
  const gap = relation[0] === "<" ? subtract(right, left) : subtract(left, right);
  return relation.length === 1 ? subtract(gap, 1) : gap;
}

/** `gap >= 0` as a person would write it: `N >= 3`, `T <= 512`, `used + T <= Capacity`. */
function atLeastZero(gap: Dim): Comparison {
  const offset = constantTerm(gap);
  const varying = gap.terms.filter((term) => term.factors.length > 0);
  const common = varying.reduce((most, term) => gcd(most, term.coefficient), 0) || 1;
  const side = (sign: number) =>
    fromTerms(
      varying
        .filter((term) => term.coefficient * sign > 0)
        .map(({ coefficient, factors }) => ({ coefficient: (coefficient * sign) / common, factors })),
    );
  const [greater, lesser, slack] = [side(1), side(-1), Math.floor(offset / common)];
  if (lesser.terms.length === 0) {
    const atom = asAtom(greater);
    if (atom?.kind === "div") return atLeastZero(add(atom.left, multiply(atom.right, slack)));
    return compare(greater, ">=", 0 - slack);
  }
  if (slack === -1 && greater.terms.length > 0) return compare(lesser, "<", greater);
  return slack >= 0 ? compare(lesser, "<=", add(greater, slack)) : compare(subtract(lesser, slack), "<=", greater);
}

function tidy(claim: Proposition): Proposition {
  if (claim.kind !== "compare" || claim.relation === "==") return claim;
  if (claim.relation !== "!=") return atLeastZero(gapOf(claim));
  return claim.right.terms.length === 0 ? compare(claim.left, ">=", 1) : claim;
}

/** That the divisions in an equation leave no remainder. */
function divisibilities(claim: Proposition): Proposition[] {
  if (claim.kind !== "compare" || claim.relation !== "==") return [];
  const divisions = atomsOf(gapOf(claim)).flatMap((atom) => (atom.kind === "div" ? [atom] : []));
  const exact = divisions.map(({ left, right }) => {
    const size = asConstant(right);
    const offset = size ? constantTerm(left) : 0;
    return compare(modulo(subtract(left, offset), right), "==", size ? (size - offset) % size : 0);
  });
  const even = divisions.map(({ left, right }) => compare(modulo(subtract(left, constantTerm(left)), right), "==", 0));
  const distinct = [...new Map(exact.map((clause) => [keyOf(clause), clause])).values()];
  return [...distinct, ...even, ...(distinct.length > 1 ? [and(...distinct)] : [])];
}

/** The claim with a variable, such as a loop's, moved to each end of the range that the facts give it. */
function atExtremes(facts: Facts, claim: Proposition, name: DimName): Proposition[] {
  const ends = facts.about([name], factsConsulted).flatMap((fact) => {
    const line = fact.kind === "compare" ? linearIn(gapOf(fact), name) : undefined;
    const slope = line && asConstant(line.slope);
    return line && (slope === 1 || slope === -1) ? [multiply(line.offset, -slope)] : [];
  });
  return [...ends, fromTerms([])].map((end) =>
    mapDims(claim, (dim) => substitute(dim, (other) => (other === name ? end : undefined))),
  );
}

function mendOne(facts: Facts, claim: Proposition, isAllowed: (name: DimName) => boolean): Proposition | undefined {
  const candidates = [...divisibilities(claim), claim];
  for (let position = 0; position < Math.min(candidates.length, maxCandidates); position++) {
    const clause = tidy(candidates[position]);
    const foreign = [...variablesIn(clause)].find((name) => !isAllowed(name));
    if (foreign !== undefined) candidates.push(...atExtremes(facts, clause, foreign));
    else if (!facts.proves(not(clause)) && facts.assume(clause).proves(claim)) return clause;
  }
  return undefined;
}

export function mend(facts: Facts, claim: Proposition, isAllowed: (name: DimName) => boolean): Proposition | undefined {
  const clauses: Proposition[] = [];
  for (const part of conjunctsOf(claim)) {
    const known = facts.assume(...clauses);
    if (known.proves(part)) continue;
    const clause = unlessOverflow(() => mendOne(known, part, isAllowed), undefined);
    if (!clause) return undefined;
    clauses.push(clause);
  }
  return clauses.length > 0 ? and(...clauses) : undefined;
}
