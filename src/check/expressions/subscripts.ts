// Subscripts, slices and gathers, whose bounds are proved and never checked.

import { counted } from "../../base/counted.ts";
import type { Span } from "../../base/source.ts";
import { add, asConstant, type Dim, of, subtract, zero } from "../../dims/dim.ts";
import { and, compare, type Proposition } from "../../dims/proposition.ts";
import { showDim, spelled } from "../../dims/show.ts";
import { type Axes, isFixed, keyOfAxes, showAxes } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import { readAxisOf, readInteger, sizeOfValue } from "../declarations/sizes.ts";
import { adviceOnSubscripts } from "../habits.ts";
import { access, block, type Checked, drop, intrinsic, invalidAt, isInvalid, isPure, sizeAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Statement, Subscript } from "../tree.ts";
import { aligned, asTensor, broadcastShape, convertElements, type Tensor } from "../types/conversion.ts";
import { isDType, isIntegerScalar, rangeOfElement } from "../types/elements.ts";
import { describe, quote } from "../types/show.ts";
import { dtypeOf, invalid, plain, scalar, tensor } from "../types/type.ts";
import { aboutElements, constantOf, followed } from "../values/integers.ts";
import { between, endsUnlessWrapped } from "../values/refinements.ts";
import { check, checkValid } from "./index.ts";
import { applyBinary } from "./operators.ts";

/** A negative literal counts from the end. */
const fromEnd = (syntax: ast.Expression): number | undefined =>
  syntax.kind === "unary" && syntax.operator === "-" && syntax.operand.kind === "integer" && syntax.operand.value > 0n
    ? -Number(syntax.operand.value)
    : undefined;

function adviceOnNegation(syntax: ast.Expression | undefined, size: Dim): string[] {
  if (syntax?.kind !== "unary" || fromEnd(syntax)) return [];
  return [
    `help: only a negative literal counts from the end; write \`${showDim(size)} - ${quote(syntax.operand.span)}\``,
  ];
}

export function asIntegers(scope: Scope, value: Checked): Tensor {
  const index = asTensor(scope, value, "a subscript");
  if (rangeOfElement(index.type.element)) return index;
  const help = isDType(index.type.element, "bool")
    ? "`filter(x, keep)` picks rows, and `select(keep, a, b)` elements"
    : "convert it with `as Int`";
  return scope.fail("E1102", value.span, `a subscript must be an integer, found ${describe(value.type)}`, {
    notes: [`help: ${help}`],
  });
}

/** The index as `i64`, once each of its elements is proved to lie below the size. */
export function provedBelow(scope: Scope, value: Checked, size: Dim, within: string): Tensor {
  const index = asIntegers(scope, value);
  const { element, shape } = index.type;
  const isWithin = (each: Dim) => and(compare(each, ">=", 0), compare(each, "<", size));
  const complaint = () => {
    const isCertain = constantOf(index) !== undefined && scope.facts.proves(compare(index.integer ?? 0, ">=", size));
    const message = `\`${quote(value.span)}\` ${isCertain ? "is" : "may be"} out of bounds for ${within}`;
    const found = element.kind === "index" && shape.length > 0 ? `it is ${describe(index.type)}, and ` : "";
    return {
      code: "E1315",
      message,
      label: `${found}it must lie in 0..${showDim(size)}`,
      checkedForm: ".at(…)",
    } as const;
  };
  if (shape.length === 0) {
    const known = followed(scope, index);
    // A 64-bit value that would be in bounds had it not wrapped has not wrapped.
    const isExact = dtypeOf(element) === "i64" && scope.facts.proves(isWithin(known.integer));
    const about = aboutElements(scope, isExact ? { ...known, exact: true } : known, isWithin);
    if (!scope.facts.proves(about.claim)) {
      scope.insist(isWithin(known.integer), value.span, complaint);
      scope.insist(about.claim, value.span, () => ({ ...complaint(), notes: ["note: its arithmetic may wrap"] }));
    }
    return convertElements(scope, about.value, plain("i64"));
  }
  const about = aboutElements(scope, index, isWithin);
  const isProved = (claim: Proposition) => about.within.facts.proves(claim);
  // As with a scalar, elements that would be in bounds had they not wrapped have not wrapped.
  const ends = endsUnlessWrapped(index);
  if (!isProved(about.claim) && !(ends && isProved(and(compare(ends[0], ">=", 0), compare(ends[1], "<", size))))) {
    if (element.kind === "index") scope.insist(compare(element.bound, "<=", size), value.span, complaint);
    const notes = [`help: \`as index<${showDim(size)}>\` checks its elements at run time`];
    scope.fail("E1315", value.span, complaint().message, { label: complaint().label, notes });
  }
  return convertElements(scope, index, plain("i64"));
}

function checkIndex(scope: Scope, syntax: ast.Expression, size: Dim, within: string): Tensor {
  const back = fromEnd(syntax);
  return provedBelow(scope, back ? sizeAt(add(size, back), syntax.span) : checkValid(scope, syntax), size, within);
}

function checkSlice(scope: Scope, syntax: ast.Range, size: Dim, within: string, prelude: Statement[]): Subscript {
  const bound = (written: ast.Expression) => {
    const back = fromEnd(written);
    return back ? add(size, back) : readInteger({ scope, prelude, allowsMutable: true }, written);
  };
  const start = syntax.start ? bound(syntax.start) : zero;
  const end = syntax.end ? add(bound(syntax.end), Number(syntax.inclusive)) : size;
  const shownEnd =
    syntax.end?.kind === "binary" && !syntax.inclusive && asConstant(end) === undefined
      ? spelled(end, quote(syntax.end.span))
      : end;
  const parts = [
    { claim: compare(start, ">=", 0), label: `its start ${showDim(start)} must not be negative` },
    { claim: compare(shownEnd, "<=", size), label: `its end ${showDim(shownEnd)} must be at most ${showDim(size)}` },
    { claim: compare(start, "<=", end), label: `its start ${showDim(start)} must be at most its end ${showDim(end)}` },
  ];
  for (const { claim, label } of parts) {
    const message = () => `the slice \`${quote(syntax.span)}\` may be out of bounds for ${within}`;
    const notes = [syntax.start, syntax.end].flatMap((bound) => adviceOnNegation(bound, size));
    scope.insist(claim, syntax.span, () => ({ code: "E1315", message: message(), label, notes }));
  }
  return { kind: "slice", start, length: scope.simplify(subtract(end, start)) };
}

/** Reads a tensor through subscripts, each of which `subscriptAt` makes from the size of its axis. */
export function subscripted(
  scope: Scope,
  target: Tensor,
  amount: number,
  span: Span,
  subscriptAt: (position: number, size: Dim, within: string) => Subscript,
  notes: readonly string[] = [],
): Checked {
  const { shape } = target.type;
  const sizes: Axes = shape.slice(0, amount);
  if (sizes.length < amount || !isFixed(sizes)) {
    const label = isFixed(shape) ? `its rank is ${shape.length}` : "the axes that these stand for are not known";
    scope.fail("E1302", span, `${describe(target.type)} cannot take ${counted(amount, "subscript")}`, { label, notes });
  }
  const made = sizes.map((size, position) => {
    const within = shape.length > 1 ? `axis ${position} of ${showAxes(shape)}` : showAxes(shape);
    return scope.attempt(span, () => subscriptAt(position, size, within));
  });
  const given = made.map((subscript) => subscript ?? abandon());
  const indexOf = (subscript: Subscript) =>
    subscript.kind === "at" ? asTensor(scope, subscript.index, "a subscript") : undefined;
  const gathers = given.flatMap((subscript, position) => (indexOf(subscript)?.type.shape.length ? [position] : []));
  if (gathers.length > 1 && gathers[gathers.length - 1] - gathers[0] >= gathers.length) {
    scope.fail("E1102", span, "subscripts that are tensors must stand side by side");
  }
  const picked: Axes =
    gathers.length === 0
      ? []
      : broadcastShape(
          scope,
          gathers.flatMap((position) => indexOf(given[position]) ?? []),
          span,
        );
  const subscripts = given.map((subscript, position): Subscript => {
    const index = gathers.includes(position) && indexOf(subscript);
    if (!index || keyOfAxes(index.type.shape) === keyOfAxes(picked)) return subscript;
    return {
      kind: "at",
      index: intrinsic("broadcast_to", tensor(plain("i64"), picked), [aligned(scope, index, picked)], span),
    };
  });
  const kept = subscripts.flatMap(
    (subscript, position): Axes =>
      subscript.kind === "slice" ? [subscript.length] : position === gathers[0] ? picked : [],
  );
  const type = { ...target.type, shape: [...kept, ...shape.slice(amount)], linear: undefined };
  const keys = given.map((subscript) => indexOf(subscript)?.integer?.key);
  const place = target.place && keys.every((key) => key) ? `${target.place}[${keys}]` : undefined;
  return { ...access(target, { kind: "subscripts", subscripts }, type, span), known: target.known, place };
}

/** An item of an array or a list, at an index that is within bounds. */
export function itemOf(target: Checked, index: Checked, span: Span): Checked {
  const { type } = target;
  if (type.kind !== "array" && type.kind !== "list") return abandon();
  const place = target.place && index.integer && `${target.place}[${index.integer.key}]`;
  return { ...access(target, { kind: "item", index }, type.element, span), place };
}

/** The number of a list's items, which is the same for as long as the list is. */
export const lengthOfList = (list: Checked, span: Span): Checked => ({
  ...intrinsic("list_length", scalar("i64"), [list], span),
  known: between(0, 2 ** 52),
  place: list.place && `${list.place}.length`,
});

/** `x.shape[i]`, as a dimension. */
function sizeOfAxis(scope: Scope, shape: Checked, axes: Axes, syntax: ast.Expression, span: Span): Checked {
  const prelude: Statement[] = [];
  drop(prelude, shape);
  const back = fromEnd(syntax);
  const axis = back ? sizeAt(back, syntax.span) : checkValid(scope, syntax);
  if (isFixed(axes) && constantOf(axis) === undefined) {
    const index = provedBelow(scope, axis, of(axes.length), `the ${axes.length} axes of ${showAxes(axes)}`);
    const size = access(
      shape,
      { kind: "subscripts", subscripts: [{ kind: "at", index }] },
      tensor(plain("i64"), index.type.shape),
      span,
    );
    return { ...size, known: between(0, 2 ** 52) };
  }
  const reader = { scope, prelude, allowsMutable: true };
  return block(prelude, sizeAt(readAxisOf(reader, axes, sizeOfValue(reader, axis), span), span));
}

export function checkSubscript(scope: Scope, { target: written, indices, span }: ast.Subscript): Checked {
  const target = check(scope, written);
  const { type } = target;
  const [first] = indices;
  const isSingle = indices.length === 1 && first.kind !== "range";
  if (isInvalid(target)) {
    const parts = indices.flatMap((index) =>
      index.kind === "range" ? [index.start ?? [], index.end ?? []].flat() : [index],
    );
    for (const part of parts) check(scope, part, { type: invalid });
    return invalidAt(span);
  }
  if (target.axes && isSingle) return sizeOfAxis(scope, target, target.axes, first, span);
  if (type.kind === "array" && isSingle) {
    const index = checkIndex(scope, first, type.length, describe(type));
    if (isIntegerScalar(index.type)) return itemOf(target, index, span);
  }
  if (type.kind === "list" && isSingle) {
    const length = followed(scope, lengthOfList(target, written.span), `len(${quote(written.span)})`);
    const given = checkValid(scope, first);
    const place = fromEnd(first) && isPure(target) ? applyBinary(scope, "+", length, given, first.span) : given;
    const index = provedBelow(scope, place, length.integer, `the list \`${quote(written.span)}\``);
    if (isIntegerScalar(index.type)) return itemOf(target, index, span);
  }
  if (type.kind !== "tensor") {
    const hint =
      type.kind === "tuple"
        ? "a tuple's items are `.0`, `.1` and so on"
        : type.kind === "array" || type.kind === "list"
          ? "it takes one integer"
          : undefined;
    scope.fail("E1102", span, `${describe(type)} cannot take this subscript`, { label: hint });
  }
  const prelude: Statement[] = [];
  const value = subscripted(
    scope,
    asTensor(scope, target, "a subscript"),
    indices.length,
    span,
    (position, size, within) => {
      const syntax = indices[position];
      return syntax.kind === "range"
        ? checkSlice(scope, syntax, size, within, prelude)
        : { kind: "at", index: checkIndex(scope, syntax, size, within) };
    },
    adviceOnSubscripts(indices),
  );
  return block(prelude, value);
}
