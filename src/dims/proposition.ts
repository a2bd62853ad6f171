// Statements about dimensions: comparisons joined by "and" and "or". Negation is pushed inwards as they are built.
import { type Dim, type DimLike, type DimName, evaluate, of, variablesOf } from "./dim.ts";
import { showDim } from "./show.ts";

export type Relation = "==" | "!=" | "<" | "<=" | ">" | ">=";

export interface Comparison {
  readonly kind: "compare";
  readonly left: Dim;
  readonly relation: Relation;
  readonly right: Dim;
}

export type Proposition = Comparison | { readonly kind: "and" | "or"; readonly parts: readonly Proposition[] };

const integerMark = "#±";

/** A variable is a natural number, unless its name comes from here: then it is any integer. */
export const integerName = (name: DimName): DimName => name + integerMark;

export const isNatural = (name: DimName): boolean => !name.endsWith(integerMark);

export const compare = (left: DimLike, relation: Relation, right: DimLike): Comparison => ({
  kind: "compare",
  left: of(left),
  relation,
  right: of(right),
});

function join(kind: "and" | "or", parts: readonly Proposition[]): Proposition {
  const flat = parts.flatMap((part) => (part.kind === kind ? part.parts : [part]));
  return flat.length === 1 ? flat[0] : { kind, parts: flat };
}

export const and = (...parts: readonly Proposition[]): Proposition => join("and", parts);
export const or = (...parts: readonly Proposition[]): Proposition => join("or", parts);

export const always = and();
export const never = or();

const opposites: Record<Relation, Relation> = { "==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<" };

export function not(claim: Proposition): Proposition {
  if (claim.kind === "compare") return { ...claim, relation: opposites[claim.relation] };
  return join(claim.kind === "and" ? "or" : "and", claim.parts.map(not));
}

export const implies = (premise: Proposition, conclusion: Proposition): Proposition => or(not(premise), conclusion);

/** Whether each relation holds, given `left - right`. */
export const relationHolds: Record<Relation, (gap: number) => boolean> = {
  "==": (gap) => gap === 0,
  "!=": (gap) => gap !== 0,
  "<": (gap) => gap < 0,
  "<=": (gap) => gap <= 0,
  ">": (gap) => gap > 0,
  ">=": (gap) => gap >= 0,
};

export function holds(claim: Proposition, lookup: (name: DimName) => number): boolean {
  if (claim.kind === "compare") {
    return relationHolds[claim.relation](evaluate(claim.left, lookup) - evaluate(claim.right, lookup));
  }
  return claim.parts[claim.kind === "and" ? "every" : "some"]((part) => holds(part, lookup));
}

/** Equal keys mean the same claim. */
export const keyOf = (claim: Proposition): string =>
  claim.kind === "compare"
    ? claim.left.key + claim.relation + claim.right.key
    : `${claim.kind}(${claim.parts.map(keyOf).join(";")})`;

export function mapDims(claim: Proposition, change: (dim: Dim) => Dim): Proposition {
  if (claim.kind === "compare") return compare(change(claim.left), claim.relation, change(claim.right));
  return { kind: claim.kind, parts: claim.parts.map((part) => mapDims(part, change)) };
}

export const comparisonsOf = (claim: Proposition): Comparison[] =>
  claim.kind === "compare" ? [claim] : claim.parts.flatMap(comparisonsOf);

export const conjunctsOf = (claim: Proposition): readonly Proposition[] =>
  claim.kind === "and" ? claim.parts.flatMap(conjunctsOf) : [claim];

export function variablesIn(claim: Proposition): Set<DimName> {
  const found = new Set<DimName>();
  for (const { left, right } of comparisonsOf(claim)) variablesOf(right, variablesOf(left, found));
  return found;
}

export function showProposition(claim: Proposition): string {
  if (claim.kind === "compare") return `${showDim(claim.left)} ${claim.relation} ${showDim(claim.right)}`;
  if (claim.parts.length === 0) return `${claim.kind === "and"}`;
  const shown = claim.parts.map((part) => (part.kind === "or" ? `(${showProposition(part)})` : showProposition(part)));
  return shown.join(claim.kind === "and" ? " && " : " || ");
}
