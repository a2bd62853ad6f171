// Operators: plain, dotted, logical and prefix, and those that a type gets from a protocol.
import type { Span } from "../../base/source.ts";
import { always, and, compare, or } from "../../dims/proposition.ts";
import { productOf, showAxes } from "../../shapes/axes.ts";
import { matmul } from "../../shapes/rules.ts";
import type * as ast from "../../syntax/ast.ts";
import { passing } from "../calls/arguments.ts";
import { callFunction } from "../calls/index.ts";
import { chooseMethod, methodsOf } from "../calls/protocols.ts";
import { isRelation } from "../declarations/sizes.ts";
import { type IntrinsicName, relationNames } from "../intrinsic-names.ts";
import { type Checked, intrinsic, isInvalid, truthAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import {
  aligned,
  asTensor,
  broadcastShape,
  commonElement,
  convertElements,
  isTensor,
  type Tensor,
} from "../types/conversion.ts";
import { isDType, isTruth, sameElement, widened } from "../types/elements.ts";
import { elementHint, type Goal, hintOf } from "../types/fit.ts";
import { folded, negated, untyped } from "../types/literals.ts";
import { describe, showElement } from "../types/show.ts";
import { shapeFault } from "../types/subtyping.ts";
import { type Element, plain, scalar, tensor } from "../types/type.ts";
import { asSumOfIndices, followArithmetic, followComparison, followNegation } from "../values/arithmetic.ts";
import { check, checkValid } from "./index.ts";

type Operator = ast.ArithmeticOperator | ast.ComparisonOperator;

const operations: Record<Operator, IntrinsicName> = {
  "+": "add",
  "-": "subtract",
  "*": "multiply",
  "/": "divide",
  "%": "remainder",
  "**": "pow",
  ...relationNames,
};

const undotted: Record<ast.DottedOperator, ast.ArithmeticOperator> = {
  ".+": "+",
  ".-": "-",
  ".*": "*",
  "./": "/",
  ".%": "%",
};

const isDotted = (operator: string): operator is ast.DottedOperator => operator in undotted;

const protocolNames: Partial<Record<string, string>> = {
  "+": "Add",
  "-": "Sub",
  "*": "Mul",
  "/": "Div",
  "@": "Matmul",
};

/** An operator on a value that is no tensor is a method of the library's protocol for it. */
function callOperator(
  scope: Scope,
  symbol: string,
  operands: readonly Checked[],
  span: Span,
  goal: Goal | undefined,
): Checked {
  const name = operands.length === 1 ? (symbol === "-" ? "Neg" : undefined) : protocolNames[symbol];
  const entry = name && scope.session.library.own.get(name);
  const protocol = entry && entry.kind === "protocol" ? entry.protocol() : undefined;
  const methods = protocol ? methodsOf(scope, operands[0].type, protocol.name.toLowerCase(), protocol) : [];
  if (methods.length > 0) {
    const site = { span, generics: [], arguments: operands.map((operand) => passing(scope, operand)), goal };
    return callFunction(scope, chooseMethod(scope, methods, operands), site);
  }
  const types = operands.map(({ type }) => describe(type));
  const message = `\`${symbol}\` does not work on ${types.join(" and ")}`;
  if (name && operands.some(({ type }) => type.kind === "record" || type.kind === "variable")) {
    const help =
      operands[0].type.kind === "variable"
        ? `declare it as \`${types[0]}: Num\``
        : `write \`implement ${name}<…> for ${types[0]} { … }\``;
    scope.fail("E1106", span, message, {
      label: `${types[0]} does not implement \`${name}\``,
      notes: [`help: ${help}`],
    });
  }
  return scope.fail("E1102", span, message, {
    notes: types.includes("str") ? ['help: `format("{}{}", a, b)` joins texts'] : [],
  });
}

/** An element that arithmetic can be done in. */
export function numeric(scope: Scope, element: Element, user: string, span: Span): Element {
  if (!isDType(element, "bool")) return element;
  return scope.fail("E1102", span, `${user} needs numbers, found bool`, {
    notes: ["help: convert it first, with `as f32` or `as i32`"],
  });
}

/** Tensors that are computed on together: in one element type, and aligned to one shape. */
export function together(scope: Scope, operands: readonly Tensor[], element: Element, span: Span) {
  const shape = broadcastShape(scope, operands, span);
  return { shape, values: operands.map((operand) => aligned(scope, convertElements(scope, operand, element), shape)) };
}

/** A plain operator on two tensors. */
export function applyOperator(
  scope: Scope,
  operator: Operator,
  left: Tensor,
  right: Tensor,
  span: Span,
  hint?: Element,
): Checked {
  const user = `\`${operator}\``;
  const areScalars = left.type.shape.length + right.type.shape.length === 0;
  if (!isRelation(operator) && areScalars && left.untyped && right.untyped && left.literal && right.literal) {
    const literal = folded(operator, left.literal, right.literal);
    if (literal) return untyped(scope, literal, [], span, hint);
  }
  const isOrdered =
    isRelation(operator) && left.type.element.kind === "variable" && sameElement(left.type.element, right.type.element);
  const element = isOrdered ? left.type.element : commonElement(scope, [left, right], user, span);
  const { shape, values } = together(scope, [left, right], element, span);
  if (isRelation(operator)) {
    const type = tensor(plain("bool"), shape);
    return followComparison(scope, operator, values[0], values[1], (a, b) =>
      intrinsic(operations[operator], type, [a, b], span),
    );
  }
  if (isDType(element, "bool") && (operator === "+" || operator === "*")) {
    return intrinsic(operator === "+" ? "or" : "and", tensor(element, shape), values, span);
  }
  const type = tensor(numeric(scope, element, user, span), shape);
  const result = followArithmetic(scope, operator, values[0], values[1], (a, b) =>
    intrinsic(operations[operator], type, [a, b], span),
  );
  return operator === "+" ? asSumOfIndices(scope, result, left, right) : result;
}

export function applyMatmul(scope: Scope, left: Checked, right: Checked, span: Span, goal?: Goal): Checked {
  if (!isTensor(left) || !isTensor(right)) return callOperator(scope, "@", [left, right], span, goal);
  const element = numeric(scope, commonElement(scope, [left, right], "`@`", span), "`@`", span);
  const shape = scope.accept(matmul(scope, left.type.shape, right.type.shape), span, right.span);
  const areMatrices = left.type.shape.length > 1 && right.type.shape.length > 1;
  const values = [left, right].map((operand) => {
    const converted = convertElements(scope, operand, element);
    return areMatrices ? aligned(scope, converted, shape, 2) : converted;
  });
  return intrinsic("matmul", tensor(element, shape), values, span);
}

/** Holds the operands of a dotted operator to one shape and one element type. */
function insistStrict(scope: Scope, { operator, span }: ast.Binary, left: Tensor, right: Tensor): void {
  const plainly = `help: \`${operator.slice(1)}\` broadcasts and promotes`;
  const fault = shapeFault(scope, left.type.shape, right.type.shape);
  if (fault) {
    const message =
      fault.message ||
      `\`${operator}\` needs one shape, and these are ${showAxes(left.type.shape)} and ${showAxes(right.type.shape)}`;
    scope.reportFault({ ...fault, message, notes: [...fault.notes, plainly] }, span);
    abandon();
  }
  const element = commonElement(scope, [left, right], `\`${operator}\``, span);
  if ([left, right].every((operand) => operand.untyped || sameElement(widened(operand.type.element), element))) return;
  const [a, b] = [left, right].map(({ type }) => showElement(type.element));
  scope.fail("E1102", span, `\`${operator}\` needs one element type, and these are ${a} and ${b}`, {
    notes: [plainly],
  });
}

function asTruths(scope: Scope, value: Checked, user: string): Tensor {
  const truths = asTensor(scope, value, user);
  if (isDType(truths.type.element, "bool")) return truths;
  const notes = ["help: compare it with something, as in `x != 0`"];
  return scope.fail("E1102", value.span, `${user} needs bool, found ${describe(value.type)}`, { notes });
}

/** `left && right` or `left || right` on scalars, where `right` was checked in `inner`. */
export function shortCircuit(
  operator: "&&" | "||",
  left: Checked,
  right: Checked,
  inner: Scope | undefined,
  span: Span,
): Checked {
  const isAnd = operator === "&&";
  const [consequent, alternative] = isAnd ? [right, truthAt(false, span)] : [truthAt(true, span), right];
  const [through, around] = isAnd ? (["whenTrue", "whenFalse"] as const) : (["whenFalse", "whenTrue"] as const);
  const reached = [left[through] ?? always, ...(inner?.learned ?? [])];
  const claims = {
    [through]: and(...reached, right[through] ?? always),
    [around]: or(left[around] ?? always, right[around] ?? always),
  };
  return { kind: "if", condition: left, consequent, alternative, type: scalar("bool"), span, ...claims };
}

function checkLogical(scope: Scope, syntax: ast.Binary, operator: "&&" | "||"): Checked {
  const { span } = syntax;
  const user = `\`${operator}\``;
  const left = check(scope, syntax.left);
  if (isTruth(left.type)) {
    const inner = scope.child();
    inner.assume((operator === "&&" ? left.whenTrue : left.whenFalse) ?? always);
    const { value: right, diagnostics } = scope.session.trial(() => check(inner, syntax.right));
    // Beside a tensor there is no short circuit, and so the right side cannot rely on the left.
    if (!right || !isTensor(right) || right.type.shape.length === 0) {
      for (const diagnostic of diagnostics) scope.session.report(diagnostic);
      scope.rejoin(inner);
      const isJump = right?.type.kind === "never";
      return shortCircuit(operator, left, isJump ? right : asTruths(scope, right ?? abandon(), user), inner, span);
    }
  }
  const right = check(scope, syntax.right);
  const { shape, values } = together(
    scope,
    [asTruths(scope, left, user), asTruths(scope, right, user)],
    plain("bool"),
    span,
  );
  return intrinsic(operator === "&&" ? "and" : "or", tensor(plain("bool"), shape), values, span);
}

/** Numbers among the operands lean to the element type of the result. */
function operandHint(goal: Goal | undefined): Element | undefined {
  const element = elementHint(goal);
  return element && widened(element);
}

export function applyBinary(
  scope: Scope,
  operator: Operator,
  left: Checked,
  right: Checked,
  span: Span,
  goal?: Goal,
): Checked {
  if (isInvalid(left) || isInvalid(right)) abandon();
  if (isTensor(left) && isTensor(right)) return applyOperator(scope, operator, left, right, span, operandHint(goal));
  if (left.type.kind !== "text" || right.type.kind !== "text" || (operator !== "==" && operator !== "!=")) {
    return callOperator(scope, operator, [left, right], span, goal);
  }
  const same = intrinsic("same_text", scalar("bool"), [left, right], span);
  return operator === "==" ? same : intrinsic("not", same.type, [same], span);
}

export function checkBinary(scope: Scope, syntax: ast.Binary, goal: Goal | undefined): Checked {
  const { operator, span } = syntax;
  if (operator === "&&" || operator === "||") return checkLogical(scope, syntax, operator);
  const hint = isRelation(operator) ? undefined : hintOf(operandHint(goal));
  const [left, right] = [check(scope, syntax.left, hint), check(scope, syntax.right, hint)];
  if (isInvalid(left) || isInvalid(right)) abandon();
  if (operator === "@") return applyMatmul(scope, left, right, span, goal);
  if (!isDotted(operator)) return applyBinary(scope, operator, left, right, span, goal);
  insistStrict(scope, syntax, asTensor(scope, left, `\`${operator}\``), asTensor(scope, right, `\`${operator}\``));
  return applyBinary(scope, undotted[operator], left, right, span, goal);
}

export function checkUnary(scope: Scope, { operator, operand, span }: ast.Unary, goal: Goal | undefined): Checked {
  const value = checkValid(scope, operand, hintOf(operandHint(goal)));
  if (operator === "!") {
    const { type } = asTruths(scope, value, "`!`");
    return {
      ...intrinsic("not", tensor(type.element, type.shape), [value], span),
      whenTrue: value.whenFalse,
      whenFalse: value.whenTrue,
    };
  }
  if (!isTensor(value)) return callOperator(scope, operator, [value], span, goal);
  const { shape } = value.type;
  if (value.untyped && value.literal) return untyped(scope, negated(value.literal), shape, span, operandHint(goal));
  const element = numeric(scope, commonElement(scope, [value], "`-`", span), "`-`", span);
  const converted = convertElements(scope, value, element);
  return followNegation(scope, intrinsic("negate", tensor(element, shape), [converted], span), converted);
}

const folds = { "+": "sum", "*": "prod", "-": "fold_subtract", "/": "fold_divide" } as const;

export function checkReduction(
  scope: Scope,
  { operator, operand, span }: ast.Reduction,
  goal: Goal | undefined,
): Checked {
  const user = `\`${operator}/\``;
  const value = asTensor(scope, check(scope, operand, hintOf(operandHint(goal))), user);
  const common = commonElement(scope, [value], user, span);
  const element = isDType(common, "bool") ? plain("i32") : common;
  const x = convertElements(scope, value, element);
  if (operator === "+" || operator === "*")
    return intrinsic(folds[operator], tensor(element, []), [x, undefined], span);
  scope.insist(compare(productOf(x.type.shape), ">=", 1), span, () => ({
    code: "E1314",
    message: `${user} needs at least one element, and ${showAxes(x.type.shape)} may have none`,
  }));
  return intrinsic(folds[operator], tensor(element, []), [x], span);
}
