// Checked expressions, with what the checker knows of their values, and the builders of common nodes.
import type { Span } from "../base/source.ts";
import { type Dim, type DimLike, of } from "../dims/dim.ts";
import type { Proposition } from "../dims/proposition.ts";
import type { Axes } from "../shapes/axes.ts";
import type { IntrinsicName } from "./intrinsic-names.ts";
import type { Binding, Expression, Statement, Step } from "./tree.ts";
import {
  type Element,
  invalid,
  nothing,
  type Refinement,
  scalar,
  type Type,
  tensor,
  text,
  tuple,
} from "./types/type.ts";

/** Numbers as they were written. `1 / 2` reads as 0 among integers and as 0.5 among floats. */
export interface Literal {
  readonly real: readonly number[];
  readonly whole?: readonly bigint[];
}

export interface Knowledge {
  /** An integer scalar equals this, unless it has wrapped. */
  readonly integer?: Dim;
  /** It has not wrapped. */
  readonly exact?: boolean;
  readonly literal?: Literal;
  /** A bare number, or a list of them, that still takes the type that its context needs. */
  readonly untyped?: boolean;
  /** Holds for every element, though the type does not say so. */
  readonly known?: Refinement;
  /** What follows from a `bool` scalar being true, or false. */
  readonly whenTrue?: Proposition;
  readonly whenFalse?: Proposition;
  /** The value is this shape, as `x.shape` is. */
  readonly axes?: Axes;
  /** Written `&x`. */
  readonly borrowed?: boolean;
  /** Two expressions with one place have one value. */
  readonly place?: string;
}

export type Checked = Expression & Knowledge;

export function knowledgeOf(value: Checked): Knowledge {
  const { integer, exact, literal, known, whenTrue, whenFalse, axes, place } = value;
  return { integer, exact, literal, known, whenTrue, whenFalse, axes, place };
}

export const invalidAt = (span: Span): Checked => ({ kind: "placeholder", type: invalid, span });

export const isInvalid = (value: Checked): boolean => value.type.kind === "invalid";

export const nothingAt = (span: Span): Checked => ({ kind: "aggregate", items: [], type: nothing, span });

export const textAt = (value: string, span: Span): Checked => ({ kind: "text", value, type: text, span });

export const truthAt = (truth: boolean, span: Span): Checked => ({
  kind: "constant",
  values: [truth ? 1n : 0n],
  type: scalar("bool"),
  span,
});

/** The caller has made sure that each variable of the dimension is defined. */
export function sizeAt(size: DimLike, span: Span): Checked {
  const value = of(size);
  return { kind: "size", value, type: scalar("i64"), span, integer: value, exact: true };
}

export const tupleOf = (items: readonly Expression[], span: Span): Checked => ({
  kind: "aggregate",
  items,
  type: tuple(...items.map((item) => item.type)),
  span,
});

export const read = (binding: Binding, span: Span): Checked => ({ kind: "local", binding, type: binding.type, span });

export const access = (value: Expression, step: Step, type: Type, span = value.span): Checked => ({
  kind: "access",
  value,
  step,
  type,
  span,
});

export const intrinsic = (
  name: IntrinsicName,
  type: Type,
  operands: readonly (Expression | undefined)[],
  span: Span,
): Checked => ({ kind: "intrinsic", name, operands, type, span });

export const coerce = (value: Checked, type: Type): Checked => ({
  ...knowledgeOf(value),
  kind: "coerce",
  value,
  type,
  span: value.span,
});

/** Converts the elements of a tensor of this shape. Nothing is known about the result. */
export const convert = (value: Expression, element: Element, shape: Axes): Checked => ({
  kind: "convert",
  value,
  type: tensor(element, shape),
  span: value.span,
});

export const evaluate = (value: Expression): Statement => ({ kind: "evaluate", value });

export function block(statements: readonly Statement[], result: Checked, span = result.span): Checked {
  if (statements.length === 0) return result;
  return { ...knowledgeOf(result), kind: "block", statements, result, type: result.type, span };
}

/** Whether it can be dropped or evaluated twice: it has no effect, cannot stop the program, and defines no size. */
export function isPure(value: Expression): boolean {
  switch (value.kind) {
    case "constant":
    case "text":
    case "size":
    case "local":
      return true;
    case "convert":
    case "coerce":
      return isPure(value.value);
    case "aggregate":
    case "collection":
      return value.items.every(isPure);
    case "access":
      return isPure(value.value) && indicesOf(value.step).every(isPure);
    case "intrinsic":
      return pureOperations.has(value.name) && value.operands.every((operand) => operand && isPure(operand));
    default:
      return false;
  }
}

const pureOperations = new Set<IntrinsicName>(["add", "subtract", "multiply", "negate", "zeros", "shape_of"]);

export function indicesOf(step: Step): Expression[] {
  if (step.kind === "field") return [];
  if (step.kind === "item") return [step.index];
  return step.subscripts.flatMap((subscript) => (subscript.kind === "at" ? [subscript.index] : []));
}

export const temporary = (type: Type, span: Span, name = "value"): Binding => ({ name, span, type, mutable: false });

/** Evaluates a value once, among the statements, and gives an expression that reads it. */
export function hold(statements: Statement[], value: Checked): Checked {
  const isFixed =
    value.kind === "constant" || value.kind === "size" || (value.kind === "local" && !value.binding.mutable);
  if (isFixed) return value;
  const binding = temporary(value.type, value.span);
  statements.push({ kind: "let", binding, value });
  return { ...knowledgeOf(value), ...read(binding, value.span) };
}

/** Keeps the effects of a value that is not needed itself. */
export function drop(statements: Statement[], value: Expression): void {
  if (!isPure(value)) statements.push(evaluate(value));
}
