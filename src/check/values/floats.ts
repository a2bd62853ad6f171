// What arithmetic and comparisons tell about floats, for refinements to be proved from. NaN is left aside throughout.
import { type Dim, variable } from "../../dims/dim.ts";
import { compare, type Relation } from "../../dims/proposition.ts";
import type { Checked } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { isFloatElement } from "../types/elements.ts";
import type { Interval } from "../types/type.ts";
import { closed, complement, floatsIn, floatsOf, floatsThatAre, hull, intersection } from "./refinements.ts";

export interface FloatTest {
  /** Positive where the comparison came out true. */
  readonly outcome: Dim;
  readonly passing: readonly Interval[];
}

export const holdsFloats = ({ type }: Checked): boolean => type.kind === "tensor" && isFloatElement(type.element);

/** An end that every float type holds exactly stays an end however the result is rounded, also by a fused operation. */
function safeEnd(end: number, outwards: number): number {
  if (Math.fround(end) === end) return end;
  return end * outwards < 0 ? 0 : outwards;
}

function safeEnds(ends: readonly number[]): [number, number] {
  return [safeEnd(Math.min(...ends), -Infinity), safeEnd(Math.max(...ends), Infinity)];
}

function resultsOf(operator: string, a: Checked, b: Checked): readonly number[] {
  const [[aLow, aHigh], [bLow, bHigh]] = [a, b].map((operand) => safeEnds(hull(floatsOf(operand))));
  const corners = (combine: (x: number, y: number) => number) =>
    [aLow, aHigh].flatMap((x) => [bLow, bHigh].map((y) => combine(x, y)));
  const isSquare = operator === "*" ? a.place && a.place === b.place : operator === "**" && bLow === 2 && bHigh === 2;
  if (isSquare && aLow < 0) return [0, Infinity];
  if (isSquare) return [aLow * aLow, aHigh * aHigh];
  if (operator === "+") return [aLow + bLow, aHigh + bHigh];
  if (operator === "-") return [aLow - bHigh, aHigh - bLow];
  // Zero times infinity is NaN, and zero times anything else is zero.
  if (operator === "*") return corners((x, y) => x * y || 0);
  return operator === "/" && aLow >= 0 && bLow > 0 ? [0, aHigh / bLow] : [];
}

/** An arithmetic operation on floats, with the range of its elements. */
export function followFloats(operator: string, a: Checked, b: Checked, node: Checked): Checked {
  const ends = resultsOf(operator, a, b);
  return ends.length === 0 ? node : { ...node, known: floatsIn(closed(...safeEnds(ends))) };
}

const mirrored: Record<Relation, Relation> = { "<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!=" };

/** A comparison of a float variable with a number. Its outcome is a variable, so that facts carry it as any other. */
export function followFloatTest(scope: Scope, relation: Relation, a: Checked, b: Checked, node: Checked): Checked {
  const [subject, number, test] = a.kind === "local" ? [a, b, relation] : [b, a, mirrored[relation]];
  const [low, high] = hull(floatsOf(number));
  const isNumber = number.kind === "constant" && !number.values.some(Number.isNaN) && low === high;
  const isScalar = node.type.kind === "tensor" && node.type.shape.length === 0;
  if (subject.kind !== "local" || !subject.place || !isNumber || !isScalar) return node;
  const outcome = variable(scope.session.fresh("outcome"));
  const { floatTests } = scope.session;
  const earlier = floatTests.get(subject.place) ?? [];
  floatTests.set(subject.place, [...earlier.slice(-7), { outcome, passing: floatsThatAre(test, low) }]);
  return { ...node, whenTrue: compare(outcome, ">=", 1), whenFalse: compare(outcome, "<=", 0) };
}

/** A variable, with what the comparisons that lead here say of it. */
export function withFloatTests(scope: Scope, value: Checked): Checked {
  const tests = value.place ? scope.session.floatTests.get(value.place) : undefined;
  if (!tests) return value;
  const sets = tests.flatMap(({ outcome, passing }) =>
    scope.proves(outcome, ">=", 1) ? [passing] : scope.proves(outcome, "<=", 0) ? [complement(passing)] : [],
  );
  return { ...value, known: floatsIn(...sets.reduce(intersection, [...floatsOf(value)])) };
}
