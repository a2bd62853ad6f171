// Random expressions over a few variables, with a plain evaluator that knows nothing of the normal form.
import fc from "fast-check";
import * as dim from "../../src/dims/dim.ts";
import { compare, integerName, type Relation } from "../../src/dims/proposition.ts";

const names = ["A", "B", "C", integerName("i")];

const operators = {
  "+": [dim.add, (a: number, b: number) => a + b],
  "-": [dim.subtract, (a: number, b: number) => a - b],
  "*": [dim.multiply, (a: number, b: number) => a * b],
  "/": [dim.divide, (a: number, b: number) => (b === 0 ? Number.NaN : Math.floor(a / b))],
  "%": [dim.modulo, (a: number, b: number) => a - b * Math.floor(a / b)],
  min: [dim.min, Math.min],
  max: [dim.max, Math.max],
} as const;

type Operator = keyof typeof operators;
export type Expression = number | string | readonly [Expression, Operator, Expression];
export type Claim = readonly [Expression, Relation, Expression];
export type Values = Readonly<Record<string, number>>;

export function expressions(depth: number): fc.Arbitrary<Expression> {
  const leaf = fc.oneof(fc.integer({ min: 0, max: 6 }), fc.constantFrom(...names), fc.constantFrom("A", "B"));
  if (depth === 0) return leaf;
  const inner = expressions(depth - 1);
  const node = fc.tuple(inner, fc.constantFrom<Operator>("+", "-", "*", "*", "/", "/", "%", "min", "max"), inner);
  return fc.oneof(leaf, node, node);
}

export const claims = (depth: number): fc.Arbitrary<Claim> =>
  fc.tuple(expressions(depth), fc.constantFrom<Relation>("==", "!=", "<", "<=", ">", ">="), expressions(depth - 1));

export function toDim(expression: Expression): dim.Dim {
  if (typeof expression === "number") return dim.constant(expression);
  if (typeof expression === "string") return dim.variable(expression);
  return operators[expression[1]][0](toDim(expression[0]), toDim(expression[2]));
}

export const toProposition = ([left, relation, right]: Claim) => compare(toDim(left), relation, toDim(right));

/** NaN after a division by zero. */
export function plainValue(expression: Expression, values: Values): number {
  if (typeof expression === "number") return expression;
  if (typeof expression === "string") return values[expression];
  return operators[expression[1]][1](plainValue(expression[0], values), plainValue(expression[2], values)) + 0;
}

/** Undefined after a division by zero. */
export function plainTruth([left, relation, right]: Claim, values: Values): boolean | undefined {
  const [a, b] = [plainValue(left, values), plainValue(right, values)];
  if (Number.isNaN(a + b)) return undefined;
  return { "==": a === b, "!=": a !== b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b }[relation];
}

export const grid: readonly Values[] = [0, 1, 2, 3, 4, 7, 12].flatMap((A) =>
  [0, 1, 2, 3, 6].flatMap((B) =>
    [0, 1, 2, 5].flatMap((C) => [-7, -2, -1, 0, 1, 3].map((i) => ({ A, B, C, [names[3]]: i }))),
  ),
);
