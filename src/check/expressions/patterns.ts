// Binding names to a value, or to its parts.

import { counted } from "../../base/counted.ts";
import { indices } from "../../base/lists.ts";
import { asConstant, of } from "../../dims/dim.ts";
import { compare, implies } from "../../dims/proposition.ts";
import { isDim, productOf } from "../../shapes/axes.ts";
import { differ } from "../../shapes/rules.ts";
import type * as ast from "../../syntax/ast.ts";
import { isLinear, mayBeLinear, takeApart } from "../analyses/linearity.ts";
import { asData } from "../declarations/annotations.ts";
import type { Local } from "../items.ts";
import {
  type Checked,
  drop,
  evaluate,
  hold,
  isInvalid,
  isPure,
  type Knowledge,
  knowledgeOf,
  sizeAt,
} from "../nodes.ts";
import type { Scope } from "../scope.ts";
import type { Binding, Statement } from "../tree.ts";
import { convertElements, isTensor } from "../types/conversion.ts";
import { isIntegerScalar } from "../types/elements.ts";
import { opened } from "../types/run-time-sizes.ts";
import { describe } from "../types/show.ts";
import { fieldsOf, namesIn, partsOf } from "../types/substitute.ts";
import type { RecordType } from "../types/type.ts";
import { dtypeOf, type Type } from "../types/type.ts";
import {
  boundedBySize,
  equate,
  followed,
  integerOf,
  isNamed,
  isSizeArithmetic,
  provedExact,
} from "../values/integers.ts";
import { resolveRecord } from "./collections.ts";
import { fieldOf, positionOfField, readLocal } from "./index.ts";
import { itemOf, subscripted } from "./subscripts.ts";

function hasOpenSize(type: Type): boolean {
  if (type.kind === "tensor") return type.shape.some((axis) => !isDim(axis) || asConstant(axis) === undefined);
  if (type.kind === "array" && asConstant(type.length) === undefined) return true;
  return type.kind === "record" && namesIn(type).size === 0 ? false : partsOf(type).some(hasOpenSize);
}

export function declareLocal(scope: Scope, binding: Binding, knowledge: Knowledge, tentative?: ast.Pattern): Local {
  const { session, frame } = scope;
  const local: Local = { kind: "local", id: session.next(), binding, knowledge, frame, tentative };
  scope.names.set(binding.name, local);
  const { type } = binding;
  if (type.kind === "tensor" && type.element.kind === "index" && type.shape.length > 0) {
    const [isHeld, isPositive] = [compare(productOf(type.shape), ">=", 1), compare(type.element.bound, ">=", 1)];
    // The implication is kept to a plain vector, since every disjunction slows every proof.
    if (scope.facts.proves(isHeld)) scope.assume(isPositive);
    else if (type.shape.length === 1) scope.assume(implies(isHeld, isPositive));
  }
  if (scope.inLibrary) return local;
  session.bindings.set(binding.span, binding);
  session.observer?.named(binding.span, local);
  if (!session.config.enablePolymorphism && !frame.isPolymorphic && hasOpenSize(binding.type)) {
    frame.isPolymorphic = true;
    scope.report(
      "E1305",
      binding.span,
      `\`${binding.name}\` is ${describe(binding.type)}, and polymorphism is turned off`,
      {
        label: "every size must be a number",
      },
    );
  }
  return local;
}

/** What an immutable integer is known to be: the value that it is given if that can be named, or else itself. */
function integerKnowledge(scope: Scope, binding: Binding, value: Checked): Knowledge {
  const known =
    value.integer || (value.place && scope.session.places.has(value.place)) ? followed(scope, value) : undefined;
  const exact = known && provedExact(scope, known);
  if (exact && isNamed(scope, exact.integer)) return { integer: exact.integer, exact: true };
  const isWide = binding.type.kind === "tensor" && dtypeOf(binding.type.element) === "i64";
  if (known && !exact && isWide && isSizeArithmetic(scope, known.integer)) return { integer: known.integer };
  const integer = integerOf(scope, binding, value.known);
  const bounded = exact ?? (known && isWide ? boundedBySize(scope, known) : undefined);
  const same = bounded ?? (value.place ? followed(scope, value) : undefined);
  if (same?.exact) equate(scope, integer, same.integer);
  return { integer, exact: true };
}

/** Tells the facts what a `let mut` holds now. */
export function noteValue(scope: Scope, local: Local, value: Checked): void {
  if (!isIntegerScalar(local.binding.type) || !value.integer) return;
  const exact = provedExact(scope, { ...value, integer: value.integer });
  if (exact) equate(scope, followed(scope, readLocal(scope, local, local.binding.span)).integer, exact.integer);
}

/** A `let mut` with no annotation takes no refinement from its first value. */
function loosened(type: Type): Type {
  if (type.kind === "tuple") return { ...type, items: type.items.map(loosened) };
  if (type.kind === "array") return { ...type, element: loosened(type.element) };
  return type.kind === "tensor" ? { ...type, refinement: undefined } : type;
}

function bindName(
  scope: Scope,
  pattern: ast.Pattern & { kind: "binding" },
  given: Checked,
  steps: Statement[],
  isAnnotated: boolean,
): void {
  const { name, mutable } = pattern;
  if (!mutable) {
    const binding: Binding = { name: name.text, span: name.span, type: given.type, mutable };
    const integer = isIntegerScalar(given.type) ? { exact: false, ...integerKnowledge(scope, binding, given) } : {};
    steps.push({ kind: "let", binding, value: given });
    declareLocal(scope, binding, { ...knowledgeOf(given), ...(isAnnotated && { literal: undefined }), ...integer });
    return;
  }
  const isTentative =
    !isAnnotated &&
    isTensor(given) &&
    given.type.shape.length === 0 &&
    (given.untyped || given.type.element.kind === "index");
  const wider = isTentative ? scope.session.widened.get(pattern) : undefined;
  const value = wider ? convertElements(scope, given, wider) : given;
  const type = asData(scope, isAnnotated ? value.type : loosened(value.type), name.span);
  const binding: Binding = { name: name.text, span: name.span, type, mutable };
  steps.push({ kind: "let", binding, value });
  noteValue(scope, declareLocal(scope, binding, {}, isTentative ? pattern : undefined), value);
}

function subpatterns(pattern: ast.Pattern): readonly ast.Pattern[] {
  if (pattern.kind === "record") return pattern.fields.map((field) => field.pattern);
  return pattern.kind === "tuple" || pattern.kind === "list" ? pattern.elements : [];
}

export const namesBoundBy = (pattern: ast.Pattern): ast.Name[] =>
  pattern.kind === "binding" ? [pattern.name] : subpatterns(pattern).flatMap(namesBoundBy);

/** The parts of a value, one for each of a pattern's own. */
const namesEachField = ({ fields }: Extract<ast.Pattern, { kind: "record" }>, type: RecordType): boolean =>
  fields.length === fieldsOf(type).length && new Set(fields.map(({ name }) => name.text)).size === fields.length;

function adviceOnPattern({ type, axes }: Checked, length: number): string[] {
  if (axes?.length === length) return ["help: a shape is taken apart with square brackets: `let [b, t] = x.shape;`"];
  const holdsTuples = type.kind === "array" && type.element.kind === "tuple" && type.element.items.length === length;
  return holdsTuples ? ["help: it is an array of tuples; `map(…, |item| item.0)` collects the first of each"] : [];
}

function partsFor(scope: Scope, pattern: ast.Pattern, whole: Checked, steps: Statement[]): readonly Checked[] {
  const { type } = whole;
  const { span } = pattern;
  const { length } = subpatterns(pattern);
  const isSpelledOut =
    (whole.kind === "aggregate" && pattern.kind === "tuple" && type.kind === "tuple") ||
    (whole.kind === "collection" && pattern.kind === "list");
  if (isSpelledOut && whole.items.length === length) {
    if (isPure(whole)) return whole.items;
    if (whole.items.every(({ type }) => type.kind === "tensor" && !isLinear(type)))
      return whole.items.map((item) => hold(steps, item));
  }
  const leavesNothing = pattern.kind !== "record" || (type.kind === "record" && namesEachField(pattern, type));
  const value = isLinear(type) || (mayBeLinear(type) && leavesNothing) ? takeApart(steps, whole) : hold(steps, whole);
  if (pattern.kind === "record") {
    const { declaration } = resolveRecord(scope, pattern.type).type;
    if (type.kind !== "record" || type.declaration !== declaration) {
      return scope.fail(
        "E1102",
        span,
        `this pattern takes a \`${declaration.name}\` apart, and the value is ${describe(type)}`,
      );
    }
    const positions = pattern.fields.map(({ name }) => positionOfField(scope, value, name));
    for (const [position, field] of fieldsOf(type).entries()) {
      if (!isLinear(field.type) || positions.filter((each) => each === position).length === 1) continue;
      scope.report("E1402", span, `\`${field.name}\` is linear, so this pattern must take it exactly once`);
    }
    return positions.map((position) => fieldOf(value, position));
  }
  const positions = indices(length);
  if (pattern.kind === "tuple" && type.kind === "tuple" && type.items.length === length) {
    return positions.map((position) => fieldOf(value, position));
  }
  const size =
    pattern.kind !== "list"
      ? undefined
      : type.kind === "array"
        ? type.length
        : type.kind === "tensor"
          ? type.shape[0]
          : undefined;
  const message = `this pattern has ${counted(length, "item")}, and the value is ${describe(type)}`;
  if (!size || !isDim(size)) return scope.fail("E1102", span, message, { notes: adviceOnPattern(whole, length) });
  scope.insist(compare(size, "==", length), span, () => ({ code: "E1301", message, label: differ(size, of(length)) }));
  return positions.map((position) => {
    const index = sizeAt(position, span);
    return isTensor(value)
      ? subscripted(scope, value, 1, span, () => ({ kind: "at", index }))
      : itemOf(value, index, span);
  });
}

/** Declares a pattern's names in the scope, and adds the statements that give them their values. */
export function bindPattern(
  scope: Scope,
  pattern: ast.Pattern,
  given: Checked,
  steps: Statement[],
  isAnnotated = false,
): void {
  const isBound = scope.attempt(pattern.span, () => {
    const value = opened(scope, given);
    if (isInvalid(value) || value.type.kind === "never") {
      drop(steps, value);
      return false;
    }
    if (pattern.kind === "binding") bindName(scope, pattern, value, steps, isAnnotated);
    else if (pattern.kind === "wildcard") steps.push(evaluate(value));
    else {
      const parts = partsFor(scope, pattern, value, steps);
      for (const [position, part] of subpatterns(pattern).entries())
        bindPattern(scope, part, parts[position], steps, isAnnotated);
    }
    return true;
  });
  if (!isBound) for (const name of namesBoundBy(pattern)) scope.declare(name, { kind: "broken" });
}
