// Expressions that build a value from parts: lists, tensor literals, ranges, tuples and records.

import { counted } from "../../base/counted.ts";
import type { Span } from "../../base/source.ts";
import { listNames } from "../../base/spelling.ts";
import { add, asConstant, of, subtract } from "../../dims/dim.ts";
import { compare } from "../../dims/proposition.ts";
import { showDim } from "../../dims/show.ts";
import { type Axes, isFixed, keyOfAxes, productOf, rankOf, showAxes } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import { argumentOf, checkUntaken } from "../calls/arguments.ts";
import { callFunction } from "../calls/index.ts";
import { asData, readType, typeUse } from "../declarations/annotations.ts";
import { readInteger, readShape } from "../declarations/sizes.ts";
import type { Signature, Slot, TypeDeclaration } from "../items.ts";
import { pathOfType, resolve, suggest } from "../names.ts";
import { block, type Checked, intrinsic, invalidAt, isInvalid, sizeAt, temporary, tupleOf } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Statement } from "../tree.ts";
import { asTensor, convertElements, copiedElement, isTensor } from "../types/conversion.ts";
import { isFloatElement } from "../types/elements.ts";
import { elementHint, fitTo, type Goal, hintOf, wantedBy } from "../types/fit.ts";
import { hasHoles } from "../types/holes.ts";
import { untyped } from "../types/literals.ts";
import { describe, quote } from "../types/show.ts";
import { fieldsOf } from "../types/substitute.ts";
import { shapeFault } from "../types/subtyping.ts";
import { type Element, plain, type RecordType, tensor } from "../types/type.ts";
import { provedExact } from "../values/integers.ts";
import { between, knownAmong } from "../values/refinements.ts";
import { check } from "./index.ts";

/** A shape as the tensor of its sizes. */
export function shapeValue(axes: Axes, span: Span): Checked {
  const rank = rankOf(axes);
  const type = tensor(plain("i64"), [rank]);
  if (isFixed(axes)) return { kind: "collection", items: axes.map((size) => sizeAt(size, span)), type, span, axes };
  // Its rank is known when the program is elaborated, and so the tensor is made there.
  return { ...intrinsic("shape_of", type, [intrinsic("zeros", tensor(plain("bool"), axes), [], span)], span), axes };
}

function valid(items: readonly Checked[]): readonly Checked[] {
  return items.some(isInvalid) ? abandon() : items;
}

/** Tensors of one shape, along a new first axis. */
function stackItems(scope: Scope, items: readonly Checked[], span: Span, hint: Element | undefined): Checked {
  const tensors = items.map((item) => asTensor(scope, item, "a list that starts with a number"));
  const inner = tensors[0]?.type.shape ?? [];
  for (const { type, span: place } of tensors) {
    const fault = keyOfAxes(type.shape) === keyOfAxes(inner) ? undefined : shapeFault(scope, type.shape, inner);
    const message = `the items of a list must have one shape, and these are ${showAxes(inner)} and ${showAxes(type.shape)}`;
    if (fault)
      scope.fail("E1303", place, message, {
        label: fault.label,
        notes: ["help: rows of different lengths go in a `List<f32[?]>`"],
      });
  }
  const shape = [of(items.length), ...inner];
  const literals = tensors.flatMap((item) => (item.untyped && item.literal ? [item.literal] : []));
  if (literals.length === items.length) {
    const whole =
      items.length > 0 || hint
        ? literals.every((each) => each.whole) && literals.flatMap((each) => each.whole ?? [])
        : false;
    return untyped(scope, { real: literals.flatMap(({ real }) => real), whole: whole || undefined }, shape, span, hint);
  }
  const element = copiedElement(scope, tensors, "a list", span);
  const parts = tensors.map((item) =>
    fitTo(scope, convertElements(scope, item, element), tensor(element, inner), { what: "an item" }),
  );
  // So a list of positions can be a subscript: `corners[[0, N - 1]]`.
  const exact = parts.map((part) => (part.integer && provedExact(scope, { ...part, integer: part.integer })) ?? part);
  const known = isFloatElement(element) ? undefined : knownAmong(exact, element);
  return { kind: "collection", items: parts, type: tensor(element, shape), span, known };
}

/** Checks each item so that it may satisfy a firm goal by itself: `[i, j]` as indices, `[x, 0.0]` as refined. */
function itemGoal(goal: Goal | undefined): Goal | undefined {
  const type = wantedBy(goal);
  if (type?.kind === "invalid") return goal;
  if (type?.kind !== "array" && type?.kind !== "list") return hintOf(elementHint(goal));
  const isFirm = goal?.type === type && !hasHoles(type.element);
  return { type: type.element, role: isFirm ? { what: "an item of this list" } : undefined };
}

export function checkList(scope: Scope, syntax: ast.ListLiteral, goal: Goal | undefined): Checked {
  const { elements, span } = syntax;
  if (elements.some((element) => element.kind === "spread") && goal?.type.kind !== "invalid") {
    const prelude: Statement[] = [];
    return block(prelude, shapeValue(readShape({ scope, prelude }, syntax), span));
  }
  const each = itemGoal(goal);
  const items = valid(elements.map((element) => check(scope, element, each)));
  const wanted = wantedBy(goal);
  if (wanted?.kind !== "array" && wanted?.kind !== "list" && (items.length === 0 || isTensor(items[0]))) {
    const value = stackItems(scope, items, span, elementHint(goal));
    const sizes =
      value.kind === "collection"
        ? items.flatMap(({ kind, integer }) => (integer && (kind === "size" || kind === "constant") ? [integer] : []))
        : [];
    return sizes.length === items.length && sizes.every((size) => scope.proves(size, ">=", 0))
      ? { ...value, axes: sizes }
      : value;
  }
  const element = each?.role ? each.type : items[0]?.type;
  if (!element) return scope.fail("E1305", span, "cannot tell the type of this empty list's items");
  const parts = items.map((item, position) =>
    fitTo(scope, item, asData(scope, element, span), { what: `item ${position} of this list` }),
  );
  if (wanted?.kind !== "list")
    return { kind: "collection", items: parts, type: { kind: "array", element, length: of(items.length) }, span };
  const type = { kind: "list", element } as const;
  return parts.reduce((list, item) => intrinsic("list_push", type, [list, item], span), {
    kind: "collection",
    items: [],
    type,
    span,
  });
}

/** In an unannotated `let`, the first element of a list decides its element type. */
export function checkFirstElement(scope: Scope, syntax: ast.Expression, value: Checked): void {
  let first = syntax;
  while (first.kind === "list" && first.elements.length > 0) [first] = first.elements;
  if (
    first === syntax ||
    first.kind !== "integer" ||
    !value.untyped ||
    !isTensor(value) ||
    !isFloatElement(value.type.element)
  )
    return;
  scope.report("E1102", value.span, "this list starts with an integer, so it cannot hold floats", {
    notes: [`help: write its first element as \`${quote(first.span)}.0\``],
  });
}

export function checkTensorLiteral(scope: Scope, syntax: ast.TensorLiteral): Checked {
  const { span } = syntax;
  const type = readType({ scope }, syntax.type);
  if (type.kind !== "tensor") return abandon();
  const items = valid(syntax.elements.map((element) => check(scope, element, hintOf(type.element))));
  const given = asTensor(scope, stackItems(scope, items, span, type.element), "a tensor literal");
  const isFlat = given.type.shape.length === 1;
  if (shapeFault(scope, given.type.shape, isFlat ? [productOf(type.shape)] : type.shape)) {
    const found = isFlat ? counted(items.length, "element") : `the shape ${showAxes(given.type.shape)}`;
    const label = `${showAxes(type.shape)} holds ${showDim(productOf(type.shape))}`;
    scope.fail("E1303", span, `this literal of ${describe(type)} has ${found}`, { label });
  }
  const flat = fitTo(scope, given, { ...type, shape: given.type.shape }, { what: "this literal" });
  return flat.kind === "constant" && isFixed(type.shape) && type.shape.every((size) => asConstant(size) !== undefined)
    ? { ...flat, type }
    : intrinsic("reshape", type, [flat], span);
}

const longestRange = 2 ** 20;

export function checkRange(scope: Scope, syntax: ast.Range): Checked {
  const { span } = syntax;
  if (!syntax.start || !syntax.end) return scope.fail("E1304", span, "a range needs both of its bounds here");
  const prelude: Statement[] = [];
  const [start, last] = [syntax.start, syntax.end].map((bound) => readInteger({ scope, prelude }, bound));
  const end = add(last, Number(syntax.inclusive));
  const length = subtract(end, start);
  const known = asConstant(length);
  const isLiteral = [syntax.start, syntax.end].every(
    (bound) => (bound.kind === "unary" ? bound.operand : bound).kind === "integer",
  );
  if (known !== undefined && (known < 0 || (isLiteral && (known === 0 || known > longestRange)))) {
    const problem =
      known < 0 ? "is reversed" : known === 0 ? "is empty" : `has ${known} elements, and the limit is ${longestRange}`;
    scope.fail("E1304", span, `the range \`${quote(span)}\` ${problem}`, {
      notes: known > 0 ? ["help: `arange` has no limit"] : [],
    });
  }
  scope.insist(compare(start, "<=", end), span, () => ({
    code: "E1314",
    message: `the range \`${quote(span)}\` may be reversed`,
  }));
  const [low, high] = [scope.facts.bounds(start).low, scope.facts.bounds(end).high];
  const fits = low >= -(2 ** 31) && high <= 2 ** 31;
  if (!fits && isLiteral) scope.fail("E1304", span, `the range \`${quote(span)}\` does not fit in i32`);
  const range = intrinsic("range", tensor(plain("i32"), [length]), [sizeAt(start, span)], span);
  return block(prelude, { ...range, known: fits ? between(start, subtract(end, 1)) : undefined });
}

export function checkTuple(scope: Scope, { elements, span }: ast.TupleLiteral, goal: Goal | undefined): Checked {
  const wanted = wantedBy(goal);
  const types = wanted?.kind === "tuple" && wanted.items.length === elements.length ? wanted.items : undefined;
  const goalOf = (position: number): Goal | undefined => {
    if (!types) return wanted?.kind === "invalid" ? goal : undefined;
    const role =
      goal?.role && goal.type === wanted ? { ...goal.role, what: `item ${position} of ${goal.role.what}` } : undefined;
    return { type: types[position], role };
  };
  return tupleOf(valid(elements.map((element, position) => check(scope, element, goalOf(position)))), span);
}

/** A record is built as if by a function that takes its fields, so that its generics are inferred in the same way. */
function constructorOf(scope: Scope, { name, generics, requirements }: TypeDeclaration, type: RecordType): Signature {
  const { span } = type.declaration;
  const parameters = fieldsOf(type).map((field) => ({
    binding: temporary(field.type, span, field.name),
    optional: false,
  }));
  const slots = parameters.map((parameter): Slot => ({ kind: "value", name: parameter.binding.name, parameter }));
  return {
    name,
    span,
    inLibrary: false,
    attributes: new Set(),
    generics,
    parameters,
    result: type,
    requirements,
    slots,
    declared: generics,
    bounds: [],
    hasReceiver: false,
    borrowed: new Set(),
    scope,
    hasBody: false,
    isConstructor: true,
  };
}

export function resolveRecord(scope: Scope, syntax: ast.NamedType): { declaration: TypeDeclaration; type: RecordType } {
  const entry = resolve(scope, pathOfType(syntax), typeUse);
  const name = syntax.name.text;
  const own =
    entry.kind === "generic" && entry.value.kind === "type"
      ? { name, generics: [], requirements: [], type: entry.value.type }
      : undefined;
  const declaration = entry.kind === "type" ? (entry.declaration() ?? abandon()) : own;
  if (declaration?.type.kind !== "record") return scope.fail("E1102", syntax.span, `\`${name}\` is not a record`);
  return { declaration, type: declaration.type };
}

export function checkRecord(scope: Scope, syntax: ast.RecordLiteral, goal: Goal | undefined): Checked {
  const { span } = syntax;
  const given = syntax.fields.map(({ name, value }) => argumentOf(scope, value, name.text));
  const built = scope.attempt(span, () => {
    const { declaration, type } = resolveRecord(scope, syntax.type);
    const names = type.declaration.fields.map(({ name }) => name);
    for (const { name } of syntax.fields) scope.session.observer?.selected(scope, name, type);
    for (const { name, value } of syntax.fields) {
      if (names.includes(name.text)) continue;
      // In the short form the name is also that of a variable, which a correction would lose.
      const written = value.span.start === name.span.start ? { text: name.text } : name;
      const details = suggest(written, names, `note: its fields are ${listNames(names)}`);
      scope.fail("E1101", name.span, `\`${declaration.name}\` has no field \`${name.text}\``, details);
    }
    const missing = names.filter((name) => !given.some((field) => field.name === name));
    if (missing.length > 0) scope.fail("E1103", span, `this \`${declaration.name}\` lacks ${listNames(missing)}`);
    const signature = constructorOf(scope, declaration, type);
    return callFunction(scope, { signature }, { span, generics: syntax.type.arguments, arguments: given, goal });
  });
  checkUntaken(given);
  return built ?? invalidAt(span);
}
