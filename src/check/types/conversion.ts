// Converting elements: the promotion and broadcasting of operands, which the checked tree makes explicit.
import type { Span } from "../../base/source.ts";
import { one } from "../../dims/dim.ts";
import { and } from "../../dims/proposition.ts";
import { type Axes, isDim, keyOfAxes, showAxes } from "../../shapes/axes.ts";
import { broadcast } from "../../shapes/rules.ts";
import { isAccidentalBroadcast } from "../../shapes/warnings.ts";
import { adviceOnBroadcast } from "../advice.ts";
import { type Checked, coerce, convert, isInvalid } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import { exactly, provedExact } from "../values/integers.ts";
import { between, claimsOf, endsOf, knownOf } from "../values/refinements.ts";
import {
  isArithmetic,
  isDType,
  isFloatElement,
  promoteElements,
  rangeOfElement,
  sameElement,
  widened,
} from "./elements.ts";
import { canBe, constantOfLiteral, defaultElement } from "./literals.ts";
import { describe, showElement } from "./show.ts";
import { dtypeOf, type Element, self, type TensorType, tensor } from "./type.ts";

export type Tensor = Checked & { readonly type: TensorType };

export const isTensor = (value: Checked): value is Tensor => value.type.kind === "tensor";

/** The value, which `user` needs to be a tensor. */
export function asTensor(scope: Scope, value: Checked, user: string): Tensor {
  if (isTensor(value)) return value;
  if (isInvalid(value)) abandon();
  const notes =
    value.type.kind === "variable" ? [`note: \`${describe(value.type)}\` is a generic that stands for any type`] : [];
  return scope.fail("E1102", value.span, `${user} needs a tensor or a number, found ${describe(value.type)}`, {
    notes,
  });
}

/** The tensor with other elements, keeping what is still known of them. To an index, the caller has proved them. */
export function convertElements(scope: Scope, value: Checked, to: Element): Tensor {
  const operand = asTensor(scope, value, "a conversion");
  const { element: from, shape } = operand.type;
  const type = tensor(to, shape);
  if (sameElement(from, to)) return operand;
  if (operand.untyped && operand.literal && canBe(scope, operand.literal, to)) {
    return { ...constantOfLiteral(operand.literal, to, shape, operand.span), type };
  }
  const [fromRange, toRange] = [rangeOfElement(from), rangeOfElement(to)];
  if (!fromRange || !toRange) {
    const isWidening = isFloatElement(from) && (isDType(to, "f64") || sameElement(widened(from), to));
    const known = isWidening ? knownOf(operand) : isDType(from, "bool") && toRange ? between(0, 1) : undefined;
    return { ...convert(operand, to, shape), type, known };
  }
  const isKept = (fromRange[0] >= toRange[0] && fromRange[1] <= toRange[1]) || to.kind === "index";
  const isFree = dtypeOf(from) === dtypeOf(to);
  if (shape.length > 0) {
    const claims = isKept ? claimsOf(operand.type, self, operand.known) : [];
    const known =
      claims.length > 0 ? ({ kind: "integer", claim: and(...claims), ends: endsOf(operand) } as const) : undefined;
    return { ...(isFree ? coerce(operand, type) : convert(operand, to, shape)), type, known };
  }
  const exact = exactly(scope, operand);
  const node = isFree ? coerce(exact, type) : convert(exact, to, shape);
  const result = { ...node, type, integer: exact.integer, exact: isKept };
  return { ...(provedExact(scope, result) ?? result), type };
}

/** The element type that operands are computed in. A bare number takes that of the others, if it can. */
export function commonElement(scope: Scope, operands: readonly Tensor[], user: string, span: Span): Element {
  const join = (a: Element, b: Element): Element => {
    const promoted = promoteElements(a, b);
    if (promoted) return promoted;
    const open = [a, b].find((element) => !isArithmetic(element));
    if (open) {
      const notes = [`help: declare it as \`${showElement(open)}: Num\` or \`${showElement(open)}: Float\``];
      scope.fail("E1106", span, `${user} needs numbers, and \`${showElement(open)}\` may be any element type`, {
        notes,
      });
    }
    const message = `${user} cannot mix ${showElement(a)} and ${showElement(b)}`;
    return scope.fail("E1102", span, message, { notes: ["help: convert one of them with `as`"] });
  };
  const typed = operands.filter((operand) => !operand.untyped).map((operand) => operand.type.element);
  const elements = typed.length > 0 ? typed : operands.map((operand) => operand.type.element);
  let element = elements.reduce(join, elements[0]);
  for (const { untyped, literal } of operands) {
    if (untyped && literal && !canBe(scope, literal, element)) element = join(element, defaultElement(literal));
  }
  return element;
}

/** The element type of a tensor that copies its elements from these: an index stays an index. */
export function copiedElement(scope: Scope, operands: readonly Tensor[], user: string, span: Span): Element {
  const typed = operands.filter((operand) => !operand.untyped);
  const holds = (wide: Element) => (operand: Tensor) => {
    const { element } = operand.type;
    if (operand.untyped && operand.literal) return canBe(scope, operand.literal, wide);
    if (element.kind === "index" && wide.kind === "index") return scope.proves(element.bound, "<=", wide.bound);
    return sameElement(element, wide);
  };
  const candidates = (typed.length > 0 ? typed : operands).map((operand) => operand.type.element);
  const distinct = candidates.filter(
    (element, position) => position === 0 || !sameElement(element, candidates[position - 1]),
  );
  return distinct.find((element) => operands.every(holds(element))) ?? commonElement(scope, operands, user, span);
}

/** The operand with each axis that is only proved to be 1, and that broadcasts, written as 1. */
export function aligned(scope: Scope, operand: Tensor, result: Axes, skipped = 0): Tensor {
  const { shape } = operand.type;
  const written = shape.map((axis, position) => {
    const wanted = position < shape.length - skipped ? result.at(position - shape.length) : undefined;
    const differs = isDim(axis) && wanted && isDim(wanted) && axis.key !== "1" && !scope.facts.equal(axis, wanted);
    return differs ? one : axis;
  });
  if (keyOfAxes(written) === keyOfAxes(shape)) return operand;
  const type = { ...operand.type, shape: written };
  return { ...coerce(operand, type), type };
}

export function broadcastShape(scope: Scope, operands: readonly Tensor[], span: Span): Axes {
  return operands
    .map((operand) => operand.type.shape)
    .reduce((a, b) => {
      const outcome = broadcast(scope, a, b);
      if (!outcome.ok)
        scope.reportFault(
          { ...outcome.fault, notes: [...outcome.fault.notes, ...adviceOnBroadcast(scope, a, b)] },
          span,
        );
      const shape = outcome.ok ? outcome.value : abandon();
      if (a.length !== b.length && isAccidentalBroadcast(scope.facts, a, b)) {
        scope.report("W2001", span, `${showAxes(a)} and ${showAxes(b)} broadcast to ${showAxes(shape)}`, {
          label: "every element meets every other",
          notes: [
            "help: to pair the elements, give both the same shape with `squeeze` or `unsqueeze`",
            "help: if all pairs are meant, give both the same rank, or write `@allow(W2001)`",
          ],
        });
      }
      return shape;
    });
}
