// What is known of a tensor's elements: claims for integers, sets of intervals for floats.
import { add, type Dim, type DimLike, max, mentions, min, of, subtract, zero } from "../../dims/dim.ts";
import { and, compare, conjunctsOf, or, type Proposition, type Relation } from "../../dims/proposition.ts";
import type { Checked } from "../nodes.ts";
import { isDType, isFloatElement } from "../types/elements.ts";
import { sizesAs, substituteClaim } from "../types/substitute.ts";
import {
  type Element,
  type Ends,
  type Interval,
  type Refinement,
  self,
  selfName,
  type TensorType,
} from "../types/type.ts";

export const claimAt = (claim: Proposition, element: Dim): Proposition =>
  substituteClaim(claim, sizesAs([selfName], [element]));

/** Of the elements that are never negative, the number that they lie below. */
const boundOf = (element: Element): Dim | undefined =>
  element.kind === "index" ? element.bound : isDType(element, "u8") ? of(256) : undefined;

/** What an integer tensor's type, and anything else that is known of it, say about one of its elements. */
export function claimsOf(type: TensorType, element: Dim, known?: Refinement): Proposition[] {
  const claims = [type.refinement, known].flatMap((refinement) =>
    refinement?.kind === "integer" ? [claimAt(refinement.claim, element)] : [],
  );
  const bound = boundOf(type.element);
  return bound ? [compare(element, ">=", 0), compare(element, "<", bound), ...claims] : claims;
}

export const between = (low: DimLike, high: DimLike): Refinement => ({
  kind: "integer",
  claim: and(compare(self, ">=", low), compare(self, "<=", high)),
  ends: [of(low), of(high)],
});

/** The least and the greatest value that the elements of an integer tensor can have, if that is known. */
export function endsOf({ type, known, integer, exact }: Checked): Ends | undefined {
  if (integer && exact) return [integer, integer];
  if (known?.kind === "integer" && known.ends) return known.ends;
  const bound = type.kind === "tensor" ? boundOf(type.element) : undefined;
  return bound && [zero, subtract(bound, 1)];
}

/** What is known of each end by itself, as of a `Nat[N]`, which has only the lower. */
export function eachEndOf(value: Checked): Partial<Ends> {
  const ends = endsOf(value);
  if (ends || value.type.kind !== "tensor") return ends ?? [];
  const limits = claimsOf(value.type, self, value.known)
    .flatMap(conjunctsOf)
    .flatMap((claim) => (claim.kind === "compare" && claim.left.key === self.key ? [claim] : []))
    .filter(({ right }) => !mentions(right, selfName));
  const [low, high] = [">", "<"].map((side) => limits.find(({ relation }) => relation[0] === side));
  return [
    low && add(low.right, Number(low.relation === ">")),
    high && subtract(high.right, Number(high.relation === "<")),
  ];
}

/** Ends that hold of the elements modulo wrapping, which sums, differences and products preserve. */
export function endsUnlessWrapped(value: Checked): Ends | undefined {
  if (value.integer) return [value.integer, value.integer];
  return endsOf(value) ?? (value.known?.kind === "integer" ? value.known.endsUnlessWrapped : undefined);
}

export const closed = (low: number, high: number): Interval => ({ low, high, lowIncluded: true, highIncluded: true });

export const floatsIn = (...intervals: readonly Interval[]): Refinement => ({ kind: "float", intervals });

export const allFloats: readonly Interval[] = [closed(-Infinity, Infinity)];

export const hull = (intervals: readonly Interval[]): [number, number] => [
  intervals[0]?.low ?? 0,
  intervals.at(-1)?.high ?? 0,
];

const isEmpty = ({ low, high, lowIncluded, highIncluded }: Interval): boolean =>
  low > high || (low === high && !(lowIncluded && highIncluded));

export function complement(intervals: readonly Interval[]): Interval[] {
  const gaps: Interval[] = [];
  let [low, lowIncluded] = [-Infinity, true];
  for (const next of intervals) {
    gaps.push({ low, lowIncluded, high: next.low, highIncluded: !next.lowIncluded });
    [low, lowIncluded] = [next.high, !next.highIncluded];
  }
  return [...gaps, { low, lowIncluded, high: Infinity, highIncluded: true }].filter((gap) => !isEmpty(gap));
}

export function intersection(first: readonly Interval[], second: readonly Interval[]): Interval[] {
  const overlap = (a: Interval, b: Interval): Interval => {
    const [low, high] = [Math.max(a.low, b.low), Math.min(a.high, b.high)];
    return {
      low,
      high,
      lowIncluded: [a, b].every((part) => part.low < low || part.lowIncluded),
      highIncluded: [a, b].every((part) => part.high > high || part.highIncluded),
    };
  };
  return first.flatMap((a) => second.map((b) => overlap(a, b))).filter((part) => !isEmpty(part));
}

export const union = (a: readonly Interval[], b: readonly Interval[]): Interval[] =>
  complement(intersection(complement(a), complement(b)));

export const isSubset = (a: readonly Interval[], b: readonly Interval[]): boolean =>
  intersection(a, complement(b)).length === 0;

/** The floats that stand in a relation to a number. */
export function floatsThatAre(relation: Relation, bound: number): Interval[] {
  const [atMost, atLeast, only] = [[closed(-Infinity, bound)], [closed(bound, Infinity)], [closed(bound, bound)]];
  const sets = { "<=": atMost, ">=": atLeast, "==": only, ">": complement(atMost), "<": complement(atLeast) };
  return relation === "!=" ? complement(only) : sets[relation];
}

/** A number as a float element holds it. A generic may be `f32` or `f64`, and is taken at its word. */
export const rounded = (value: number, element: Element): number =>
  element.kind === "dtype" && element.dtype !== "f64" ? Math.fround(value) : value;

/** More distinct values than this are known only by the least and the greatest. */
const mostValues = 8;

function distinct(values: readonly number[]): [low: number, high: number][] {
  const sorted = [...new Set(values)].sort((a, b) => a - b);
  if (sorted.length <= mostValues) return sorted.map((value) => [value, value]);
  const signs = [
    sorted.filter((value) => value < 0),
    sorted.filter((value) => value === 0),
    sorted.filter((value) => value > 0),
  ];
  return signs.flatMap((part): [number, number][] => (part.length > 0 ? [[part[0], part[part.length - 1]]] : []));
}

export const floatsAmong = (values: readonly number[]): Refinement =>
  floatsIn(...distinct(values.filter((value) => !Number.isNaN(value))).map(([low, high]) => closed(low, high)));

export function integersAmong(values: readonly bigint[]): Refinement | undefined {
  const numbers = values.map(Number);
  if (numbers.length === 0 || !numbers.every(Number.isSafeInteger)) return undefined;
  const parts = distinct(numbers);
  const hull = [compare(self, ">=", parts[0][0]), compare(self, "<=", parts[parts.length - 1][1])];
  const each = parts.map(([low, high]) =>
    low === high ? compare(self, "==", low) : and(compare(self, ">=", low), compare(self, "<=", high)),
  );
  return { kind: "integer", claim: and(...hull, or(...each)), ends: [of(parts[0][0]), of(parts[parts.length - 1][1])] };
}

/** The floats that a tensor's elements may be, NaN aside. */
export function floatsOf({ type, known }: Pick<Checked, "type" | "known">): readonly Interval[] {
  const declared = type.kind === "tensor" ? type.refinement : undefined;
  const [first, second] = [declared, known].map((part) => (part?.kind === "float" ? part.intervals : allFloats));
  return intersection(first, second);
}

/** What still holds of a tensor's elements once they have been copied elsewhere. */
export const knownOf = ({ type, known }: Checked): Refinement | undefined =>
  (type.kind === "tensor" ? type.refinement : undefined) ?? known;

/** What holds of elements that are each copied from one of these tensors. */
export function knownAmong(values: readonly Checked[], element: Element): Refinement | undefined {
  if (isFloatElement(element)) return floatsIn(...values.map(floatsOf).reduce(union, []));
  const ends = values.map(endsOf);
  if (!ends.every((each) => each !== undefined) || ends.length > mostValues) return undefined;
  return between(
    ends.map(([low]) => low).reduce((a, b) => min(a, b)),
    ends.map(([, high]) => high).reduce((a, b) => max(a, b)),
  );
}
