// Assigning to a variable, or to a part of one.

import { counted } from "../../base/counted.ts";
import type { Span } from "../../base/source.ts";
import type * as ast from "../../syntax/ast.ts";
import { mayBeLinear, takeApart } from "../analyses/linearity.ts";
import { type Argument, argumentOf, passing } from "../calls/arguments.ts";
import type { Local } from "../items.ts";
import { pathOf, resolve, valueUse } from "../names.ts";
import { type Checked, evaluate, hold, intrinsic, isInvalid } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import { holdsCall, namesAssignedIn } from "../syntax-scan.ts";
import type { Expression, Statement, Step } from "../tree.ts";
import { convertElements } from "../types/conversion.ts";
import {
  isFloatElement,
  isIntegerElement,
  isIntegerScalar,
  promoteElements,
  rangeOfElement,
  sameElement,
  widened,
} from "../types/elements.ts";
import { fitTo, hintOf, type Role } from "../types/fit.ts";
import { unknownType } from "../types/holes.ts";
import { defaultElement } from "../types/literals.ts";
import { dependsOn, opened } from "../types/run-time-sizes.ts";
import { describe, quote } from "../types/show.ts";
import { invalid, isScalar, type Type, tuple } from "../types/type.ts";
import { check, fieldOf } from "./index.ts";
import { applyBinary } from "./operators.ts";
import { noteValue } from "./patterns.ts";

export interface Place {
  readonly local: Local;
  readonly path: readonly Step[];
  /** Reads the place again, with no effect. */
  readonly current: Checked;
}

function settled(step: Step, steps: Statement[]): Step {
  const fixed = (index: Expression) => hold(steps, index);
  if (step.kind === "item") return { kind: "item", index: fixed(step.index) };
  if (step.kind === "field") return step;
  return {
    ...step,
    subscripts: step.subscripts.map((each) => (each.kind === "at" ? { ...each, index: fixed(each.index) } : each)),
  };
}

function walk(scope: Scope, value: Checked, span: Span, steps: Statement[]): Place {
  if (value.kind === "block") {
    steps.push(...value.statements);
    return walk(scope, value.result, span, steps);
  }
  if (value.kind === "access") {
    const outer = walk(scope, value.value, span, steps);
    const step = settled(value.step, steps);
    return { local: outer.local, path: [...outer.path, step], current: { ...value, value: outer.current, step } };
  }
  const local = value.kind === "local" ? scope.lookUp(value.binding.name) : undefined;
  if (local?.kind !== "local" || value.kind !== "local" || local.binding !== value.binding) {
    const notes =
      value.kind === "open" ? ["help: its size is its own: copy it into a `let mut`, and assign that back whole"] : [];
    return scope.fail("E1104", span, `cannot assign to \`${quote(span)}\``, {
      label: "it is not a `let mut`, nor a part of one",
      notes,
    });
  }
  const { name, mutable } = local.binding;
  if (!mutable) {
    const notes = [
      `help: declare it with \`let mut ${name}\`, or make a copy that can change: \`let mut ${name} = ${name};\``,
    ];
    scope.fail("E1104", span, `cannot assign to \`${name}\`, which is immutable`, { notes });
  }
  if (local.frame !== scope.frame) {
    scope.fail("E1104", span, `a lambda cannot assign to \`${name}\`, which is declared outside it`, {
      notes: ["help: use a `for` loop, or `fold`"],
    });
  }
  return { local, path: [], current: value };
}

/** The place that an expression reads. What its subscripts need is computed among the steps. */
export function placeOf(scope: Scope, value: Checked, steps: Statement[]): Place {
  if (isInvalid(value)) abandon();
  return walk(scope, value.kind === "open" ? value.value : value, value.span, steps);
}

/** `let mut total = 0;` takes the wider type of what is added to it, and an index gives way to any integer. */
function widen(scope: Scope, { local, path }: Place, value: Checked): void {
  const { tentative, binding } = local;
  if (!tentative || path.length > 0 || !isScalar(binding.type) || !isScalar(value.type)) return;
  const [held, given] = [
    binding.type.element,
    value.untyped && value.literal ? defaultElement(value.literal) : value.type.element,
  ];
  const areAlike = isFloatElement(held) ? isFloatElement(given) : isIntegerElement(given) || given.kind === "variable";
  const wider = areAlike
    ? (promoteElements(held, given) ?? (given.kind === "variable" ? given : undefined))
    : undefined;
  if (!wider || sameElement(wider, held)) return;
  scope.session.widened.set(tentative, wider);
  scope.session.widenings++;
}

export function store(scope: Scope, place: Place, value: Checked, span: Span, steps: Statement[]): void {
  const { local, path } = place;
  steps.push({ kind: "assign", binding: local.binding, path, value, span });
  scope.forget(local);
  if (path.length === 0) noteValue(scope, local, value);
}

function fitted(scope: Scope, place: Place, value: Checked, role: Role): Checked {
  const { type } = place.current;
  // A number fills a slice.
  if (
    type.kind === "tensor" &&
    type.shape.length > 0 &&
    isScalar(value.type) &&
    place.path.at(-1)?.kind === "subscripts"
  ) {
    return intrinsic("broadcast_to", type, [fitTo(scope, value, { ...type, shape: [] }, role)], value.span);
  }
  const { value: result, diagnostics } = scope.session.trial(() => fitTo(scope, value, type, role));
  if (!result) widen(scope, place, value);
  const wantsPoint =
    place.local.tentative && isIntegerScalar(type) && isScalar(value.type) && isFloatElement(value.type.element);
  const notes = [
    `help: \`${place.local.binding.name}\` starts as an integer; to hold floats, start it as one, such as \`0.0\``,
  ];
  for (const diagnostic of diagnostics) scope.session.report(wantsPoint ? { ...diagnostic, notes } : diagnostic);
  return result ?? abandon();
}

/** `total += i`, where the sum is wider than `total` but `i` is proved to fit. */
function narrowed(scope: Scope, type: Type, operand: Checked): Checked {
  if (
    type.kind !== "tensor" ||
    !isIntegerScalar(operand.type) ||
    type.element.kind !== "dtype" ||
    !rangeOfElement(type.element)
  )
    return operand;
  return (
    scope.session.trial(() => fitTo(scope, operand, { kind: "tensor", element: type.element, shape: [] }, { what: "" }))
      .value ?? operand
  );
}

/** `half += x` is computed in `f32`, and is rounded to the width that `half` is kept at. */
function asStored(scope: Scope, type: Type, result: Checked): Checked {
  const isWidened =
    type.kind === "tensor" && result.type.kind === "tensor" && sameElement(widened(type.element), result.type.element);
  return isWidened && isFloatElement(type.element) ? convertElements(scope, result, type.element) : result;
}

/** `(a, b) = (b, a);` reads the whole right side, and then assigns each part. */
function assignParts(scope: Scope, targets: readonly ast.Expression[], source: Argument, steps: Statement[]): void {
  const typeOf = (target: ast.Expression) => scope.session.trial(() => check(scope.child(), target)).value?.type;
  const hints = targets.map(typeOf).map((type) => (type && type.kind !== "invalid" ? type : unknownType));
  const given = source.check({ type: tuple(...hints) });
  if (isInvalid(given)) abandon();
  if (given.type.kind !== "tuple" || given.type.items.length !== targets.length) {
    scope.fail("E1102", given.span, `cannot assign ${describe(given.type)} to ${counted(targets.length, "place")}`);
  }
  const fieldsOf = (whole: Checked) => targets.map((_, position) => fieldOf(whole, position));
  const parts =
    given.kind === "aggregate"
      ? given.items.map((item) => hold(steps, item))
      : fieldsOf(mayBeLinear(given.type) ? takeApart(steps, given) : hold(steps, given));
  for (const [position, target] of targets.entries()) {
    assign(scope, { target, span: target.span }, passing(scope, parts[position]), steps);
  }
}

function assign(
  scope: Scope,
  { target, operator, span }: Pick<ast.Assignment, "target" | "operator" | "span">,
  source: Argument,
  steps: Statement[],
): void {
  if (target.kind === "tuple" && !operator) {
    assignParts(scope, target.elements, source, steps);
    return;
  }
  if (target.kind === "name" && target.text === "_" && !operator) {
    steps.push(evaluate(source.check()));
    return;
  }
  const path = pathOf(scope, target);
  const entry = path && scope.lookUp(path.name);
  const isItem =
    entry !== undefined &&
    entry.kind !== "local" &&
    entry.kind !== "broken" &&
    scope.namespace.variables?.has(path?.name ?? "") !== true;
  const place = scope.attempt(target.span, () => {
    if (isItem)
      scope.fail("E1104", target.span, `cannot assign to \`${quote(target.span)}\``, {
        label: "it is not a `let mut`",
      });
    if (path && !entry && !operator)
      resolve(scope, path, valueUse, `help: to make a variable, write \`let ${path.name} = …\``);
    return placeOf(scope, check(scope, target), steps);
  });
  if (!place) {
    source.check({ type: invalid });
    return;
  }
  const { type } = place.current;
  const notes = () => (place.path.length === 0 ? ["note: a `let mut` keeps its type, shape included"] : []);
  const role = { what: `the value assigned to \`${quote(target.span)}\``, notes };
  const isLoose = place.local.tentative !== undefined || place.path.at(-1)?.kind === "subscripts";
  const assigned = scope.attempt(span, () => {
    if (!operator) return fitted(scope, place, source.check({ type, role: isLoose ? undefined : role }), role);
    const before = scope.versionOf(place.local);
    const given = source.check(hintOf(type.kind === "tensor" ? type.element : undefined));
    // The right side is read first, and may itself have assigned to the variable.
    const isChanged = scope.versionOf(place.local) !== before;
    const operand = narrowed(scope, type, isChanged ? hold(steps, given) : given);
    const current = opened(scope, isChanged ? { ...place.current, place: undefined } : place.current);
    return fitted(scope, place, asStored(scope, type, applyBinary(scope, operator, current, operand, span)), role);
  });
  if (assigned) store(scope, place, assigned, span, steps);
  else scope.forget(place.local);
}

export function checkAssignment(scope: Scope, syntax: ast.Assignment, steps: Statement[]): void {
  const { target, value } = syntax;
  const source = argumentOf(scope, value);
  // The right side is read first. Unless that can be seen, the place is checked first, to tell it what is expected.
  if (target.kind === "name" || target.kind === "tuple" || !(holdsCall(target) || namesAssignedIn(value).size > 0)) {
    assign(scope, syntax, source, steps);
    return;
  }
  const inner = scope.child();
  const type = scope.session.trial(() => check(inner, target)).value?.type;
  const given = source.check(type && !dependsOn(type, inner) && !syntax.operator ? { type } : undefined);
  assign(scope, syntax, passing(scope, hold(steps, given)), steps);
}
