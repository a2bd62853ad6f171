// Bare numbers, and tensors of them, which take the element type that their context needs.
import { isFloat } from "../../base/dtype.ts";
import type { Span } from "../../base/source.ts";
import { of } from "../../dims/dim.ts";
import type { Axes } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import type { Checked, Literal } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { floatsAmong, integersAmong, rounded } from "../values/refinements.ts";
import { isArithmetic, isFloatElement, rangeOfElement } from "./elements.ts";
import { isHole } from "./holes.ts";
import { type Element, plain, tensor } from "./type.ts";

function isWithin(whole: readonly bigint[], element: Element): boolean {
  const range = rangeOfElement(element);
  return range !== undefined && whole.every((value) => value >= range[0] && value <= range[1]);
}

export function defaultElement({ whole }: Literal): Element {
  if (!whole) return plain("f32");
  return [plain("i32"), plain("i64")].find((element) => isWithin(whole, element)) ?? plain("f64");
}

/** Whether the numbers can be of this element type. */
export function canBe(scope: Scope, { whole }: Literal, element: Element): boolean {
  if (isFloatElement(element)) return true;
  if (!whole) return false;
  if (element.kind === "variable") return isArithmetic(element);
  if (element.kind === "dtype") return isWithin(whole, element);
  const greatest = whole.reduce((most, value) => Math.max(most, Number(value)), -1);
  const isSize = Number.isSafeInteger(greatest) && whole.every((value) => value >= 0n);
  return isSize && (whole.length === 0 || scope.proves(greatest, "<", element.bound));
}

/** The numbers as a constant of an element type that they can be. */
export function constantOfLiteral(literal: Literal, element: Element, shape: Axes, span: Span): Checked {
  const { real, whole } = literal;
  const type = tensor(element, shape);
  if (!whole || isFloatElement(element)) {
    const isNarrow = element.kind === "dtype" && isFloat(element.dtype) && !["f32", "f64"].includes(element.dtype);
    const known = isNarrow ? undefined : floatsAmong(real.map((value) => rounded(value, element)));
    return { kind: "constant", values: real, type, span, literal, known };
  }
  const constant: Checked = { kind: "constant", values: whole, type, span, literal };
  if (element.kind === "variable") return constant;
  if (shape.length > 0) return { ...constant, known: integersAmong(whole) };
  return Number.isSafeInteger(Number(whole[0]))
    ? { ...constant, integer: of(Number(whole[0])), exact: true }
    : constant;
}

/** Numbers that no context has typed yet. They lean to the hinted element, if they can be of it. */
export function untyped(scope: Scope, literal: Literal, shape: Axes, span: Span, hint?: Element): Checked {
  const wanted = hint && isHole(hint) ? (isFloatElement(hint) ? plain("f32") : undefined) : hint;
  const element = wanted && canBe(scope, literal, wanted) ? wanted : defaultElement(literal);
  return { ...constantOfLiteral(literal, element, shape, span), untyped: true };
}

export const wholeNumber = (value: bigint): Literal => ({ whole: [value], real: [Number(value)] });

export const negated = ({ real, whole }: Literal): Literal => ({
  real: real.map((value) => (whole ? 0 - value : -value)),
  whole: whole?.map((value) => -value),
});

interface Folding {
  real(a: number, b: number): number;
  whole(a: bigint, b: bigint): bigint | undefined;
}

/** A negative exponent gives the reciprocal, rounded toward zero. Past the range of floats nothing is computed. */
function wholePower(base: bigint, exponent: bigint): bigint | undefined {
  const real = Number(base) ** Number(exponent);
  if (!Number.isFinite(real)) return undefined;
  if (base >= -1n && base <= 1n) return exponent === 0n ? 1n : base ** (exponent % 2n === 0n ? 2n : 1n);
  return exponent < 0n ? 0n : base ** exponent;
}

const foldings: Record<ast.ArithmeticOperator, Folding> = {
  "+": { real: (a, b) => a + b, whole: (a, b) => a + b },
  "-": { real: (a, b) => a - b, whole: (a, b) => a - b },
  "*": { real: (a, b) => a * b, whole: (a, b) => a * b },
  "/": { real: (a, b) => a / b, whole: (a, b) => (b === 0n ? undefined : a / b) },
  "%": { real: (a, b) => a % b, whole: (a, b) => (b === 0n ? undefined : a % b) },
  "**": { real: (a, b) => (a === 1 ? 1 : a ** b), whole: wholePower },
};

/** Arithmetic on two bare scalars, unless it would wrap or stop the program, which is left to run time. */
export function folded(operator: ast.ArithmeticOperator, a: Literal, b: Literal): Literal | undefined {
  const real = [foldings[operator].real(a.real[0], b.real[0])];
  if (!a.whole || !b.whole) return { real };
  const whole = foldings[operator].whole(a.whole[0], b.whole[0]);
  if (whole === undefined) return undefined;
  const widest = defaultElement({ real, whole: [...a.whole, ...b.whole] });
  // A power is a way to write a large number: `10 ** 20` is the same as its digits, which only a float can hold.
  const isLarge = operator === "**" || isFloatElement(widest);
  const fits = isLarge || isWithin([whole], operator === "+" || operator === "-" ? widest : plain("i64"));
  return fits ? { real, whole: [whole] } : undefined;
}
