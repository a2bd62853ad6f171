// Rules for the functions that make tensors, and for the elementwise ones whose arguments broadcast.
import { type Dim, max, min } from "../../dims/dim.ts";
import { compare } from "../../dims/proposition.ts";
import { productOf, rankOf } from "../../shapes/axes.ts";
import { takeSyntax } from "../calls/arguments.ts";
import { readElement, typeSyntaxOf } from "../declarations/annotations.ts";
import { applyOperator, together } from "../expressions/operators.ts";
import { type Checked, sizeAt } from "../nodes.ts";
import {
  aligned,
  broadcastShape,
  commonElement,
  convertElements,
  copiedElement,
  type Tensor,
} from "../types/conversion.ts";
import { isArithmetic, isDType, isFloatElement, isIntegerScalar } from "../types/elements.ts";
import { elementHint, fitTo, hintOf } from "../types/fit.ts";
import { untyped, wholeNumber } from "../types/literals.ts";
import { describe, showElement } from "../types/show.ts";
import { type Element, type Ends, plain, type Refinement, self, tensor } from "../types/type.ts";
import { withInteger } from "../values/arithmetic.ts";
import { exactly } from "../values/integers.ts";
import {
  between,
  closed,
  eachEndOf,
  floatsAmong,
  floatsIn,
  floatsOf,
  hull,
  knownAmong,
  knownOf,
} from "../values/refinements.ts";
import type { Call, Rule, Rules } from "./rule.ts";

function dtypeOf(call: Call): Element | undefined {
  if (!call.has("dtype")) return undefined;
  const argument = call.argument("dtype");
  const syntax = takeSyntax(argument);
  const written = syntax && typeSyntaxOf(syntax);
  return readElement(
    { scope: call.scope },
    written ?? call.scope.fail("E1102", argument.span, "`dtype` takes an element type, such as f64"),
  );
}

const filled = (name: "zeros" | "ones", fill: bigint): Rule => ({
  parameters: ["shape?", "dtype?"],
  check(call) {
    const { scope, span } = call;
    const [shape, element = plain("f32")] = [call.shape(), dtypeOf(call)];
    if (!isArithmetic(element)) {
      scope.fail("E1106", span, `${call.user} needs numbers, and \`${showElement(element)}\` may be any element type`);
    }
    if (element.kind === "index")
      fitTo(scope, untyped(scope, wholeNumber(fill), [], span), tensor(element, []), {
        what: `the fill of ${call.user}`,
      });
    const known = isFloatElement(element) ? floatsAmong([Number(fill)]) : between(Number(fill), Number(fill));
    return { ...call.node(name, tensor(element, shape)), known };
  },
});

/** What each function takes, of its value so far and each further operand. */
const steps = { minimum: ["min"], maximum: ["max"], clamp: ["max", "min"] } as const;

function selected(call: Call, name: keyof typeof steps, operands: readonly Tensor[]): Checked {
  const choose = <T>(ways: Record<"min" | "max", (a: T, b: T) => T>, [first, ...others]: readonly T[]): T =>
    others.reduce((chosen, other, position) => ways[steps[name][position]](chosen, other), first);
  const { scope, span } = call;
  const element = commonElement(scope, operands, call.user, span);
  const { shape, values } = together(scope, operands, element, span);
  const type = tensor(element, shape);
  if (isIntegerScalar(type)) {
    const known = values.map((value) => exactly(scope, value));
    return withInteger(
      scope,
      call.node(name, type, ...known),
      known,
      () =>
        choose(
          { min, max },
          known.map(({ integer }) => integer),
        ),
      true,
    );
  }
  const node = call.node(name, type, ...values);
  if (!isFloatElement(element)) return { ...node, known: selectedIntegers(call, name, values) };
  const hulls = values.map((value) => hull(floatsOf(value)));
  const [low, high] = [0, 1].map((end) =>
    choose(
      Math,
      hulls.map((each) => each[end]),
    ),
  );
  return { ...node, known: floatsIn(closed(low, high)) };
}

/** Each selection rises with its operands, so that their ends give its own. An end that is not known is infinite. */
function selectedIntegers(
  { scope }: Call,
  name: keyof typeof steps,
  values: readonly Tensor[],
): Refinement | undefined {
  const [first, ...others] = values.map((value) =>
    eachEndOf(isIntegerScalar(value.type) ? exactly(scope, value) : value),
  );
  const [low, high] = others.reduce(
    ([low, high], [a, b], position): Partial<Ends> =>
      steps[name][position] === "min"
        ? [low && a && min(low, a), high && b ? min(high, b) : (high ?? b)]
        : [low && a ? max(low, a) : (low ?? a), high && b && max(high, b)],
    first,
  );
  if (low && high) return between(low, high);
  const claim = low ? compare(self, ">=", low) : high && compare(self, "<=", high);
  return claim && { kind: "integer", claim };
}

const extreme = (name: "minimum" | "maximum"): Rule => ({
  parameters: ["a", "b"],
  check: (call) => selected(call, name, [call.tensor("a"), call.tensor("b")]),
});

/** A function of the grammar of dimensions, called as a value. */
const ofSizes = (parameters: readonly string[], compute: (call: Call) => Dim): Rule => ({
  parameters,
  check: (call) => sizeAt(compute(call), call.span),
});

export const elementwiseRules: Rules = {
  zeros: filled("zeros", 0n),
  ones: filled("ones", 1n),
  full: {
    parameters: ["shape?", "value", "dtype?"],
    check(call) {
      const [shape, element] = [call.shape(), dtypeOf(call)];
      const value = element
        ? call.fitted("value", tensor(element, []))
        : call.value("value", hintOf(elementHint(call.goal)));
      if (value.type.kind !== "tensor" || value.type.shape.length > 0) {
        return call.scope.fail("E1102", value.span, `\`full\` fills with one number, found ${describe(value.type)}`);
      }
      const { integer, exact } = value;
      return {
        ...call.node("full", tensor(value.type.element, shape), value),
        known: integer && exact ? between(integer, integer) : knownOf(value),
      };
    },
  },
  pow: {
    parameters: ["a", "b"],
    check: (call) => applyOperator(call.scope, "**", call.tensor("a"), call.tensor("b"), call.span),
  },
  minimum: extreme("minimum"),
  maximum: extreme("maximum"),
  clamp: {
    parameters: ["x", "low", "high"],
    check: (call) =>
      selected(
        call,
        "clamp",
        ["x", "low", "high"].map((name) => call.tensor(name)),
      ),
  },
  select: {
    parameters: ["condition", "a", "b"],
    check(call) {
      const { scope, span } = call;
      const [condition, ...choices] = ["condition", "a", "b"].map((name) => call.tensor(name));
      if (!isDType(condition.type.element, "bool")) {
        scope.fail(
          "E1102",
          condition.span,
          `the condition of \`select\` must be bool, found ${describe(condition.type)}`,
        );
      }
      const element = copiedElement(scope, choices, call.user, span);
      const shape = broadcastShape(scope, [condition, ...choices], span);
      const values = choices.map((choice) => convertElements(scope, choice, element));
      const node = call.node(
        "select",
        tensor(element, shape),
        ...[condition, ...values].map((value) => aligned(scope, value, shape)),
      );
      return { ...node, known: knownAmong(values, element) };
    },
  },
  Min: ofSizes(["a", "b"], (call) => min(call.integer("a"), call.integer("b"))),
  Max: ofSizes(["a", "b"], (call) => max(call.integer("a"), call.integer("b"))),
  product: ofSizes(["shape"], (call) => productOf(call.shape())),
  rank: ofSizes(["shape"], (call) => rankOf(call.shape())),
};
