// Making a value fit the type that its place asks for, or saying why it does not.
import type { Code } from "../../base/diagnostic.ts";
import { isStoredOnly } from "../../base/dtype.ts";
import { and, compare } from "../../dims/proposition.ts";
import { showDim } from "../../dims/show.ts";
import { keyOfAxes } from "../../shapes/axes.ts";
import type { ShapeFault } from "../../shapes/fault.ts";
import { adviceOnIndices, adviceOnShape } from "../advice.ts";
import { block, type Checked, coerce, evaluate, invalidAt, isInvalid, nothingAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import { aboutElements, constantOf, exactly } from "../values/integers.ts";
import { liesWithin } from "../values/ranges.ts";
import { knownOf } from "../values/refinements.ts";
import { convertElements } from "./conversion.ts";
import { isArithmetic, isDType, isFloatElement, promoteElements, rangeOfElement, sameElement } from "./elements.ts";
import { unknownAxes } from "./holes.ts";
import { canBe, constantOfLiteral, wholeNumber } from "./literals.ts";
import { opened, pack, repackItems } from "./run-time-sizes.ts";
import { describe, quote, showElement, showType } from "./show.ts";
import { isSpelledAlike, mismatchOf, refinementFault, shapeFault } from "./subtyping.ts";
import { type Element, nothing, type TensorType, type Type, tensor } from "./type.ts";

/** The place that a value goes to. */
export interface Role {
  /** As in "argument `x` of `f`". */
  readonly what: string;
  readonly notes?: () => readonly string[];
  /** Numbers are promoted to the place's type, as they are for the library's functions. */
  readonly promotes?: boolean;
  /** The value is evaluated and thrown away. */
  readonly discards?: boolean;
  /** For a refinement that is not proved, in place of E1401. */
  readonly unproved?: Code;
}

/** What is expected of an expression. With no role the type is only a hint, and may have holes. */
export interface Goal {
  readonly type: Type;
  readonly role?: Role;
}

export const discarded: Goal = { type: nothing, role: { what: "a statement", discards: true } };

/** A goal's type, without the sizes that the value is to decide. */
export const wantedBy = (goal: Goal | undefined): Type | undefined =>
  goal?.type.kind === "sized" ? goal.type.inner : goal?.type;

export const elementHint = (goal: Goal | undefined): Element | undefined => {
  const type = wantedBy(goal);
  return type?.kind === "tensor" ? type.element : undefined;
};

export const hintOf = (element: Element | undefined): Goal | undefined =>
  element && { type: tensor(element, unknownAxes) };

const sharedMask = "help: to pick the same rows of several tensors, subscript each with one `filter(arange(N), keep)`";

export function refuse(scope: Scope, value: Checked, target: Type, role: Role, fault: ShapeFault): never {
  const [expected, found] = [describe(target), describe(value.type)];
  const twins =
    expected === found && fault.code === "E1301"
      ? ["note: these are different sizes, though they are written alike", ...(found.includes("?") ? [sharedMask] : [])]
      : [];
  const message = fault.message || `${role.what}: expected ${expected}, found ${found}`;
  const code = fault.code === "E1401" ? (role.unproved ?? fault.code) : fault.code;
  scope.reportFault(
    { ...fault, code, message, notes: [...fault.notes, ...twins, ...(role.notes?.() ?? [])] },
    value.span,
  );
  return abandon();
}

/** Gives an expression of exactly the target type. */
export function fitTo(scope: Scope, value: Checked, target: Type, role: Role): Checked {
  if (value.type === target || value.type.kind === "never" || isInvalid(value)) return value;
  if (role.discards) return block([evaluate(value)], nothingAt(value.span));
  if (target.kind === "invalid") return invalidAt(value.span);
  if (value.kind === "block") return block(value.statements, fitTo(scope, value.result, target, role), value.span);
  if (target.kind === "sized" && isSpelledAlike(value.type, target) && !mismatchOf(scope, value.type, target))
    return value;
  if (value.type.kind === "sized") return fitTo(scope, opened(scope, value), target, role);
  if (target.kind === "sized") return pack(scope, value, target, role);
  if (value.type.kind === "tensor" && target.kind === "tensor")
    return fitTensor(scope, value, value.type, target, role);
  if (value.kind === "aggregate" && value.type.kind === "tuple" && target.kind === "tuple") {
    if (value.items.length === target.items.length) {
      const items = value.items.map((item, i) =>
        fitTo(scope, item, target.items[i], { ...role, what: `item ${i} of ${role.what}` }),
      );
      return { ...value, items, type: target };
    }
  }
  const fault = mismatchOf(scope, value.type, target);
  if (fault) return repackItems(scope, value, target, role) ?? refuse(scope, value, target, role, fault);
  return isSpelledAlike(value.type, target) && value.kind === "lambda" ? value : retyped(value, target);
}

/** Fits a value to a firm goal. Under a hint, or none, it only gives the value's own sizes names. */
export const reach = (scope: Scope, value: Checked, goal: Goal | undefined): Checked =>
  goal?.role ? fitTo(scope, value, goal.type, goal.role) : opened(scope, value);

/** The same data under a type that it is proved to have. */
function retyped(value: Checked, type: Type): Checked {
  const known = knownOf(value);
  const isAlike = isSpelledAlike(value.type, type) && value.kind !== "lambda";
  return isAlike ? { ...value, type, known, untyped: false } : { ...coerce(value, type), known };
}

function fitTensor(scope: Scope, value: Checked, type: TensorType, target: TensorType, role: Role): Checked {
  const complain = (fault: ShapeFault): never => refuse(scope, value, target, role, fault);
  const isAlike = keyOfAxes(type.shape) === keyOfAxes(target.shape);
  const differences = isAlike ? undefined : shapeFault(scope, type.shape, target.shape);
  if (differences) {
    const advice = [...adviceOnIndices(type, target), ...adviceOnShape(type.shape, target.shape)];
    complain({ ...differences, notes: [...differences.notes, ...advice] });
  }
  let result = fitElements(scope, value, type, target.element, role, complain);
  if (target.refinement) {
    if (target.shape.length === 0 && rangeOfElement(target.element)) result = exactly(scope, result);
    const fault = refinementFault(scope, result, target.refinement, role.what);
    if (fault) complain(fault);
  }
  return retyped(result, target);
}

function fitLiteral(scope: Scope, value: Checked, element: Element, complain: (fault: ShapeFault) => never): void {
  const { whole } = value.literal ?? {};
  const [written, wanted] = [quote(value.span), showElement(element)];
  if (whole && element.kind === "dtype" && rangeOfElement(element)) {
    complain({ code: "E1303", message: `\`${written}\` does not fit in ${wanted}`, notes: [] });
  }
  if (whole && element.kind === "index") fitIndex(scope, value, element, complain);
  const bound = isArithmetic(element) ? "Float" : "Num";
  const notes =
    element.kind === "variable"
      ? [`help: a number can be a \`${wanted}\` if it is declared \`${wanted}: ${bound}\``]
      : [];
  complain({ code: "E1102", message: "", notes });
}

function fitIndex(
  scope: Scope,
  value: Checked,
  element: Element & { kind: "index" },
  complain: (fault: ShapeFault) => never,
): Checked {
  const { bound } = element;
  const about = aboutElements(scope, value, (each) => and(compare(each, ">=", 0), compare(each, "<", bound)));
  if (about.within.facts.proves(about.claim)) return about.value;
  const cast = `help: \`as ${showElement(element)}\` checks it at run time`;
  const isTensor = value.type.kind === "tensor" && value.type.shape.length > 0;
  const from = value.type.kind === "tensor" ? value.type.element : undefined;
  if (from?.kind === "index" && !value.untyped) {
    const fault = mismatchOf(scope, tensor(from, []), tensor(element, []));
    return fault ? complain({ ...fault, notes: [...fault.notes, cast] }) : value;
  }
  if (isTensor && !knownOf(value)) complain({ code: "E1102", message: "", notes: [cast] });
  const message = `\`${quote(value.span)}\` is not proved to lie in 0..${showDim(bound)}, as ${showElement(element)} needs`;
  return complain({ code: "E1401", message, notes: [cast] });
}

function waysToConvert(value: Checked, to: Element): string {
  const [made, wanted] = [value.kind === "intrinsic" ? value.name : undefined, showElement(to)];
  if (made === "zeros" || made === "ones") return `pass \`dtype=${wanted}\` to \`${made}\``;
  const isQuotient =
    made === "divide" && isFloatElement(to) && value.type.kind === "tensor" && rangeOfElement(value.type.element);
  return isQuotient
    ? `integers divide to an integer, so convert an operand first, with \`as ${wanted}\``
    : `\`as ${wanted}\` converts it`;
}

function fitElements(
  scope: Scope,
  value: Checked,
  { element: from, shape }: TensorType,
  to: Element,
  role: Role,
  complain: (fault: ShapeFault) => never,
): Checked {
  if (sameElement(from, to)) return value;
  const isScalar = shape.length === 0;
  const { literal } = value;
  if (
    literal &&
    (value.untyped || (isScalar && isFloatElement(from) && isFloatElement(to) && value.kind === "local"))
  ) {
    if (canBe(scope, literal, to)) return constantOfLiteral(literal, to, shape, value.span);
    fitLiteral(scope, value, to, complain);
  }
  const number = value.kind === "size" ? constantOf(value) : undefined;
  if (number !== undefined && canBe(scope, wholeNumber(BigInt(number)), to)) {
    return constantOfLiteral(wholeNumber(BigInt(number)), to, shape, value.span);
  }
  const [fromRange, toRange] = [rangeOfElement(from), rangeOfElement(to)];
  if (fromRange && to.kind === "index") return convertElements(scope, fitIndex(scope, value, to, complain), to);

  const promoted = promoteElements(from, to);
  const isWider = promoted !== undefined && sameElement(promoted, to);
  const isStored = from.kind === "dtype" && isStoredOnly(from.dtype) && isDType(to, "f32");
  const isIndex = from.kind === "index" && isDType(to, "i64");
  const isPromoted = role.promotes && (isWider || (isScalar && isFloatElement(from) && isFloatElement(to)));
  if (isStored || isIndex || isPromoted) return convertElements(scope, value, to);
  if (isScalar && fromRange && toRange) {
    const exact = exactly(scope, value);
    if (isWider || liesWithin(scope, exact.integer, toRange)) return convertElements(scope, exact, to);
  }
  const cast = isArithmetic(to) && isArithmetic(from) ? [`help: ${waysToConvert(value, to)}`] : [];
  return complain({ code: "E1102", message: "", label: `this is ${showType(value.type)}`, notes: cast });
}
