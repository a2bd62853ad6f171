// Reading source text as dimensions, shapes and claims about them. Arithmetic here is exact, and never wraps.
import type { Span } from "../../base/source.ts";
import {
  add,
  asConstant,
  type Dim,
  type DimName,
  divide,
  max,
  min,
  modulo,
  multiply,
  of,
  subtract,
} from "../../dims/dim.ts";
import {
  always,
  and,
  compare,
  never,
  not,
  or,
  type Proposition,
  type Relation,
  showProposition,
  variablesIn,
} from "../../dims/proposition.ts";
import { showDim, spelled } from "../../dims/show.ts";
import { type Axes, isFixed, positionOf, productOf, rankOf, showAxes, sizeAt, without } from "../../shapes/axes.ts";
import type { Complaint } from "../../shapes/fault.ts";
import type * as ast from "../../syntax/ast.ts";
import { check } from "../expressions/index.ts";
import type { Entry } from "../items.ts";
import { find, functionUse, pathOf, resolve, type Use, valueUse } from "../names.ts";
import { type Checked, drop, isInvalid, isPure } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Requirement, Statement } from "../tree.ts";
import { isIntegerScalar } from "../types/elements.ts";
import { describe, quote } from "../types/show.ts";
import { namesInSize } from "../types/substitute.ts";
import { selfName } from "../types/type.ts";
import { truncated } from "../values/arithmetic.ts";
import { dimensionOf, exactly, isNamed } from "../values/integers.ts";
import { expandStage } from "./staging.ts";

export interface Reader {
  readonly scope: Scope;
  /** Takes what makes the sizes well formed, in place of a proof: someone else has to establish it. */
  readonly assumed?: Requirement[];
  /** After an error, what could not be proved is taken as given, so that nothing else reports it. */
  readonly forgiving?: boolean;
  /** Takes what has to run before the sizes have values. Without one, the text must be made of names alone. */
  readonly prelude?: Statement[];
  /** A size is only used on the spot, so that it can come from a `let mut`. */
  readonly allowsMutable?: boolean;
  /** Makes the size that `?` or `?N` stands for. */
  readonly unknown?: (name: ast.Name | undefined) => Dim;
  /** The sizes that `unknown` has made. The value that decides them makes them well formed. */
  readonly bound?: ReadonlySet<DimName>;
  /** Within the element type of a list, where a name that is not declared means `?`. */
  readonly ragged?: boolean;
  /** It makes no difference here which way a division rounds. */
  readonly floors?: boolean;
  /** While a `@stage` function is expanded: the outermost use, and the steps that are left to it. */
  readonly staging?: { readonly span: Span; readonly depth: number; readonly fuel: { steps: number } };
}

export const sizeUse: Use = {
  noun: "size",
  suits: (entry) =>
    entry.kind === "local" ||
    entry.kind === "const" ||
    (entry.kind === "generic" && (entry.value.kind === "dim" || entry.value.kind === "axes")),
};

/** Something that has to hold for a type or a size to make sense. */
export function oblige(reader: Reader, claim: Proposition, where: Span, complaint: () => Complaint): void {
  const { scope, assumed, bound } = reader;
  if (bound && [...variablesIn(claim)].some((name) => bound.has(name))) return;
  if (scope.facts.proves(claim)) return;
  const isPossible = () => !scope.facts.proves(not(claim));
  if (assumed && isPossible()) assumed.push({ claim, text: showProposition(claim) });
  else if (scope.demand(claim, reader.staging?.span ?? where, complaint)) return;
  else if (!reader.forgiving || !isPossible()) abandon();
  scope.assume(claim);
}

export function obligeNatural(reader: Reader, size: Dim, span: Span): Dim {
  oblige(reader, compare(size, ">=", 0), span, () => ({
    code: "E1314",
    message: `the size ${showDim(size)} ${reader.scope.proves(size, "<", 0) ? "is" : "may be"} negative`,
    label: "a dimension is a natural number",
    notes: size.key === "-1" ? ["help: write the size out; it is checked, and never guessed"] : [],
  }));
  return size;
}

/** An axis decides a rank or a loop order, so it may depend only on what the function's callers can settle. */
export function asAxis(scope: Scope, axis: Dim, span: Span): Dim {
  const { owner } = scope.frame;
  const names = [...namesInSize(axis)];
  if (!names.every((name) => owner?.sizes.has(name)))
    scope.fail("E1302", span, `an axis must be known at compile time, and \`${quote(span)}\` is not`);
  for (const name of names) owner?.axisSizes.add(name);
  return axis;
}

function obligeAxis(reader: Reader, shape: Axes, axis: Dim, span: Span): void {
  if (positionOf(shape, axis) !== undefined) return;
  const rank = rankOf(shape);
  const message = `axis ${showDim(axis)} ${isFixed(shape) ? "is" : "may be"} out of range for ${showAxes(shape)}`;
  const label = `the rank is ${showDim(rank)}`;
  // In dead code any claim is proved, but a size that does not exist cannot be compiled.
  if (isFixed(shape) && asConstant(axis) !== undefined) reader.scope.fail("E1302", span, message, { label });
  const isWithin = and(compare(axis, "<", rank), compare(subtract(0, axis), "<=", rank));
  oblige(reader, isWithin, span, () => ({ code: "E1302", message, label }));
}

function readDivision(reader: Reader, syntax: ast.Binary, left: Dim, right: Dim): Dim {
  const { span } = syntax;
  oblige(reader, compare(right, ">=", 1), span, () => ({
    code: "E1314",
    message: `the divisor ${showDim(right)} in \`${quote(span)}\` must be at least 1`,
  }));
  const floored = (dividend: Dim) => (syntax.operator === "/" ? divide : modulo)(dividend, right);
  // In a refinement `self` is a value, which may be negative, and is divided as values are.
  if (namesInSize(left).has(selfName) && !reader.floors && !reader.scope.proves(left, ">=", 0))
    return spelled(truncated(left, floored), quote(span));
  oblige(reader, compare(left, ">=", 0), span, () => ({
    code: "E1314",
    message: `${showDim(left)} in \`${quote(span)}\` must not be negative`,
    label: "a dimension divides natural numbers only",
  }));
  return floored(left);
}

/** A checked integer as a dimension. */
export function sizeOfValue(reader: Reader, value: Checked): Dim {
  const { scope, prelude } = reader;
  if (isInvalid(value)) abandon();
  if (!isIntegerScalar(value.type)) {
    scope.fail(
      "E1102",
      value.span,
      `a size must be an integer, and \`${quote(value.span)}\` is ${describe(value.type)}`,
    );
  }
  if (value.kind === "local" && value.binding.mutable && !reader.allowsMutable) {
    const { name } = value.binding;
    scope.fail("E1102", value.span, `\`${name}\` can change, so it cannot stand in a shape`, {
      notes: [`help: give its present value a name first: \`let size = ${name};\``],
    });
  }
  if (prelude) return dimensionOf(scope, value, prelude);
  const exact = exactly(scope, value);
  if (!isPure(exact) || !isNamed(scope, exact.integer)) {
    const notes = ["help: give it a name with `let` first, or make the function a `@stage fn`"];
    scope.fail("E1102", value.span, `\`${quote(value.span)}\` is computed at run time, so it cannot stand in a type`, {
      notes,
    });
  }
  return dimensionOf(scope, exact, []);
}

const entryOf = (scope: Scope, syntax: ast.Expression, use: Use): Entry | undefined => {
  const path = pathOf(scope, syntax);
  return path && find(scope, path, use);
};

function readName(reader: Reader, syntax: ast.Reference): Dim {
  const { scope } = reader;
  const found = entryOf(scope, syntax, sizeUse);
  if (reader.ragged && reader.unknown && !(found && sizeUse.suits(found))) return reader.unknown(syntax);
  const entry = resolve(scope, { name: syntax.text, span: syntax.span }, sizeUse);
  if (entry.kind === "generic" && entry.value.kind === "dim") return entry.value.dim;
  if (entry.kind === "local" || entry.kind === "const") return sizeOfValue(reader, check(scope, syntax));
  const isShape = entry.kind === "generic" && entry.value.kind === "axes";
  const notes = isShape ? [`help: \`..${syntax.text}\` spreads its axes`] : [];
  return scope.fail("E1102", syntax.span, `\`${syntax.text}\` is ${isShape ? "a shape, " : ""}not a size`, { notes });
}

/** The `@stage` function that an expression calls, with the call's arguments. */
function stageCall(scope: Scope, syntax: ast.Expression) {
  if (syntax.kind !== "call" && syntax.kind !== "methodCall") return undefined;
  const { span } = syntax;
  const callee: ast.Expression =
    syntax.kind === "call"
      ? syntax.callee
      : { kind: "field", target: syntax.receiver, name: syntax.name, span: syntax.name.span };
  const entry = entryOf(scope, callee, functionUse);
  return entry?.kind === "stage" ? { stage: entry, arguments: syntax.arguments, span } : undefined;
}

/** The functions of the grammar of dimensions, with the number of their arguments. */
const sizeFunctions: ReadonlyMap<string, number> = new Map([
  ["Min", 2],
  ["Max", 2],
  ["product", 1],
  ["rank", 1],
]);

function readCall(reader: Reader, syntax: ast.Call): Dim | undefined {
  const { scope } = reader;
  const name = syntax.callee.kind === "name" ? syntax.callee.text : "";
  const isShadowed = scope.lookUp(name, functionUse.suits)?.kind === "function";
  if (sizeFunctions.get(name) !== syntax.arguments.length || (isShadowed && reader.prelude)) return undefined;
  const [first, second] = syntax.arguments.map((argument) => argument.value);
  if (second) return (name === "Min" ? min : max)(readInteger(reader, first), readInteger(reader, second));
  return (name === "product" ? productOf : rankOf)(readShape(reader, first));
}

/** Whether an expression is written as a shape, as opposed to a tensor of integers. */
export function isShapeSyntax(scope: Scope, syntax: ast.Expression): boolean {
  if (syntax.kind === "methodCall" && syntax.name.text === "without") return isShapeSyntax(scope, syntax.receiver);
  if (syntax.kind === "field" && syntax.name.text === "shape") return false;
  const entry = entryOf(scope, syntax, valueUse);
  if (entry?.kind === "generic") return entry.value.kind === "axes";
  return returnsShape(stageCall(scope, syntax)?.stage.syntax.result);
}

export const returnsShape = (type: ast.Type | undefined): boolean =>
  type?.kind === "named" && type.name.text === "Shape";

export function readAxisOf(reader: Reader, shape: Axes, axis: Dim, span: Span): Dim {
  obligeAxis(reader, shape, axis, span);
  return sizeAt(shape, axis);
}

/** An integer, which may be negative. */
export function readInteger(reader: Reader, syntax: ast.Expression): Dim {
  const { scope } = reader;
  const staged = stageCall(scope, syntax);
  if (staged) {
    const value = expandStage(reader, staged.stage, staged.arguments, syntax.span);
    return value.kind === "dim"
      ? value.dim
      : scope.fail("E1102", syntax.span, `\`${quote(syntax.span)}\` is a shape, not a size`);
  }
  switch (syntax.kind) {
    case "integer":
      return of(Number(syntax.value));
    case "name":
      return readName(reader, syntax);
    case "runtimeSize":
      if (reader.unknown) return reader.unknown(syntax.name);
      return scope.fail(
        "E1102",
        syntax.span,
        "`?` stands only in the type of a `let`, a parameter, a result or a field",
      );
    case "unary":
      if (syntax.operator === "-") return subtract(0, readInteger(reader, syntax.operand));
      break;
    case "binary": {
      const { operator } = syntax;
      if (!["+", "-", "*", "/", "%"].includes(operator)) break;
      const [left, right] = [readInteger(reader, syntax.left), readInteger(reader, syntax.right)];
      if (operator === "/" || operator === "%") return readDivision(reader, syntax, left, right);
      return (operator === "+" ? add : operator === "-" ? subtract : multiply)(left, right);
    }
    case "call": {
      const size = readCall(reader, syntax);
      if (size) return size;
      break;
    }
    case "subscript":
      if (syntax.indices.length !== 1 || !isShapeSyntax(scope, syntax.target)) break;
      return readAxisOf(reader, readShape(reader, syntax.target), readInteger(reader, syntax.indices[0]), syntax.span);
  }
  return sizeOfValue(reader, check(scope, syntax));
}

/** A whole dimension: a natural number. */
export function readSize(reader: Reader, syntax: ast.Expression): Dim {
  const size = readInteger(reader, syntax);
  // Within a `@stage` function the text is in terms of its own parameters, which mean nothing at its use.
  const isFormula = syntax.kind === "binary" && asConstant(size) === undefined && !reader.staging;
  return obligeNatural(reader, isFormula ? spelled(size, quote(syntax.span)) : size, syntax.span);
}

/** A checked value as a shape: `x.shape`, or a constant list. */
export function shapeOfValue(reader: Reader, value: Checked): Axes {
  if (isInvalid(value)) abandon();
  if (value.axes && (reader.prelude || isPure(value))) {
    if (reader.prelude) drop(reader.prelude, value);
    return value.axes;
  }
  const sizes = value.type.kind === "tensor" && value.type.shape.length === 1 ? value.literal?.whole : undefined;
  if (sizes) return sizes.map((size) => obligeNatural(reader, of(Number(size)), value.span));
  const notes = isIntegerScalar(value.type)
    ? [
        `help: write all the sizes in one list: \`[${quote(value.span)}, …]\`, or for one axis \`[${quote(value.span)}]\``,
      ]
    : [];
  return reader.scope.fail(
    "E1102",
    value.span,
    `expected a shape, such as \`[B, 10]\`, found ${describe(value.type)}`,
    { notes },
  );
}

export function readShape(reader: Reader, syntax: ast.Expression): Axes {
  const { scope } = reader;
  if (syntax.kind === "list") {
    return syntax.elements.flatMap((element): Axes => {
      if (element.kind !== "spread") return [readSize(reader, element)];
      return readShape(
        reader,
        element.operand ?? scope.fail("E1102", element.span, "`..` needs a name here, as in `..B`"),
      );
    });
  }
  if (syntax.kind === "spread" && syntax.operand) return readShape(reader, syntax.operand);
  if (syntax.kind === "methodCall" && syntax.name.text === "without" && syntax.arguments.length === 1) {
    const [shape, axis] = [readShape(reader, syntax.receiver), readInteger(reader, syntax.arguments[0].value)];
    obligeAxis(reader, shape, axis, syntax.span);
    return without(
      shape,
      reader.scope.frame.owner && !reader.staging ? asAxis(scope, axis, syntax.arguments[0].span) : axis,
    );
  }
  const staged = stageCall(scope, syntax);
  const entry = entryOf(scope, syntax, sizeUse);
  const value = staged
    ? expandStage(reader, staged.stage, staged.arguments, syntax.span)
    : entry?.kind === "generic" && entry.value;
  return value && value.kind === "axes" ? value.axes : shapeOfValue(reader, check(scope, syntax));
}

const relations: ReadonlySet<string> = new Set<Relation>(["==", "!=", "<", "<=", ">", ">="]);

export const isRelation = (operator: string): operator is Relation => relations.has(operator);

export function readClaim(reader: Reader, syntax: ast.Expression): Proposition {
  if (syntax.kind === "invalid") abandon();
  if (syntax.kind === "boolean") return syntax.value ? always : never;
  if (syntax.kind === "unary" && syntax.operator === "!") return not(readClaim(reader, syntax.operand));
  if (syntax.kind === "binary") {
    const { operator, left, right } = syntax;
    if (operator === "&&" || operator === "||") {
      return (operator === "&&" ? and : or)(readClaim(reader, left), readClaim(reader, right));
    }
    if (isRelation(operator)) {
      const isRemainder = left.kind === "binary" && left.operator === "%" && left.left.kind === "name";
      const floors = isRemainder && ["==", "!="].includes(operator) && right.kind === "integer" && right.value === 0n;
      return compare(readInteger({ ...reader, floors }, left), operator, readInteger(reader, right));
    }
  }
  return reader.scope.fail("E1102", syntax.span, `expected a comparison of integers, found \`${quote(syntax.span)}\``);
}

/** The parts of a condition that `&&` joins. */
export const conjunctsIn = (syntax: ast.Expression): ast.Expression[] =>
  syntax.kind === "binary" && syntax.operator === "&&"
    ? [...conjunctsIn(syntax.left), ...conjunctsIn(syntax.right)]
    : [syntax];
