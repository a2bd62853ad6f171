// Rules for printing, loading, and the checks that a program asks for at run time.

import { counted } from "../../base/counted.ts";
import { piecesOfPattern } from "../../base/pieces.ts";
import type { Span } from "../../base/source.ts";
import { type Dim, max, variable } from "../../dims/dim.ts";
import { always, isNatural, type Proposition, variablesIn } from "../../dims/proposition.ts";
import { showName } from "../../dims/show.ts";
import { isDim } from "../../shapes/axes.ts";
import type * as ast from "../../syntax/ast.ts";
import { isLinear } from "../analyses/linearity.ts";
import { takeSyntax } from "../calls/arguments.ts";
import { asData } from "../declarations/annotations.ts";
import { conjunctsIn, readClaim } from "../declarations/sizes.ts";
import { checkCondition } from "../expressions/branches.ts";
import { guardsOf, toIndex } from "../expressions/casts.ts";
import { shortCircuit } from "../expressions/operators.ts";
import { relationNames } from "../intrinsic-names.ts";
import {
  block,
  type Checked,
  evaluate,
  hold,
  intrinsic,
  isInvalid,
  nothingAt,
  sizeAt,
  textAt,
  truthAt,
} from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Requirement, Statement } from "../tree.ts";
import { isTensor } from "../types/conversion.ts";
import { rangeOfElement, sameElement } from "../types/elements.ts";
import { elementHint, hintOf } from "../types/fit.ts";
import { Inference } from "../types/inference.ts";
import { describe, quote } from "../types/show.ts";
import { hasRefinement, innerOf, isRagged, partsOf, unrefined } from "../types/substitute.ts";
import { mismatchOf } from "../types/subtyping.ts";
import { nothing, scalar, type Type, text } from "../types/type.ts";
import { settingsOfCall } from "./load.ts";
import type { Call, Rule, Rules } from "./rule.ts";

function shown(call: Call): Checked[] {
  const values = call.rest.map((argument) => argument.check());
  if (values.some(isInvalid)) abandon();
  for (const { type, span } of values) asData(call.scope, type, span);
  return values;
}

const writing = (name: "print" | "write"): Rule => ({
  parameters: ["..."],
  check: (call) => call.node(name, nothing, ...shown(call)),
});

function testOf(claim: Proposition, span: Span): Checked {
  if (claim.kind === "compare")
    return intrinsic(
      relationNames[claim.relation],
      scalar("bool"),
      [sizeAt(claim.left, span), sizeAt(claim.right, span)],
      span,
    );
  const [first = truthAt(claim.kind === "and", span), ...others] = claim.parts.map((part) => testOf(part, span));
  return others.reduce((a, b) => shortCircuit(claim.kind === "and" ? "&&" : "||", a, b, undefined, span), first);
}

/** One part of the condition of `require`. A comparison of integers is exact, as it is in a `where` clause. */
function requirePart(scope: Scope, syntax: ast.Expression, steps: Statement[]): void {
  const { span } = syntax;
  const read = (within: Scope, prelude: Statement[]): Requirement[] => {
    const assumed: Requirement[] = [];
    const claim = readClaim({ scope: within, prelude, assumed, allowsMutable: true }, syntax);
    return [...assumed, { claim, text: quote(span) }];
  };
  const exact = scope.session.trial(() => read(scope.child(), [])).value;
  // A dimension divides natural numbers only, and an integer that may be negative is divided as any other value.
  const dividesValue = exact?.slice(0, -1).some(({ claim }) => ![...variablesIn(claim)].every(isNatural));
  if (!exact || dividesValue) {
    const condition = checkCondition(scope, syntax);
    steps.push(evaluate(intrinsic("require", nothing, [condition, textAt(quote(span), span)], span)));
    scope.assume(condition.whenTrue ?? always);
    return;
  }
  for (const { claim, text: written } of read(scope, steps)) {
    const sizes = [...variablesIn(claim)].flatMap((name) => [
      textAt(showName(name), span),
      sizeAt(variable(name), span),
    ]);
    steps.push(evaluate(intrinsic("require", nothing, [testOf(claim, span), textAt(written, span), ...sizes], span)));
    scope.assume(claim);
  }
}

/** Whether two types differ in nothing but sizes and refinements, so that comparing the sizes at run time settles it. */
function differInSizes(scope: Scope, actual: Type, wanted: Type): boolean {
  if (actual.kind === "tensor" && wanted.kind === "tensor") {
    const [a, b] = [actual.element, wanted.element];
    const isKept =
      sameElement(a, b) || (a.kind === "index" && b.kind === "index" && scope.proves(a.bound, "<=", b.bound));
    const areAlike = actual.shape.every(
      (axis, i) => wanted.shape[i] && (isDim(axis) ? isDim(wanted.shape[i]) : axis.key === wanted.shape[i].key),
    );
    return isKept && areAlike && actual.shape.length === wanted.shape.length;
  }
  if (actual.kind === "record" && wanted.kind === "record" && actual.declaration !== wanted.declaration) return false;
  if (isRagged(actual) || actual.kind === "variable" || actual.kind === "function")
    return !mismatchOf(scope, actual, unrefined(wanted));
  const [parts, others] = [partsOf(actual), partsOf(wanted)];
  return (
    actual.kind === wanted.kind &&
    parts.length === others.length &&
    parts.every((part, i) => differInSizes(scope, part, others[i]))
  );
}

/** The value, with its refinements checked at run time. */
function guarded(scope: Scope, value: Checked): Checked {
  if (!hasRefinement(value.type)) return value;
  const steps: Statement[] = [];
  const held = hold(steps, value);
  return block([...steps, ...guardsOf(scope, held)], held);
}

function expected(call: Call, value: Checked, wanted: Type): Checked {
  const { scope, span } = call;
  const { type } = value;
  const element = wanted.kind === "tensor" ? wanted.element : undefined;
  const isIndexed = isTensor(value) && element?.kind === "index" && rangeOfElement(value.type.element);
  const operand = isIndexed ? toIndex(scope, value, element.bound, span) : value;
  if (!differInSizes(scope, operand.type, wanted)) {
    const isRank = type.kind === "tensor" && wanted.kind === "tensor" && type.shape.length !== wanted.shape.length;
    const notes = ["note: `expect` checks sizes and bounds; ranks and element types are known already"];
    scope.fail(isRank ? "E1301" : "E1102", span, `${describe(type)} can never be ${describe(wanted)}`, { notes });
  }
  return guarded(scope, call.node("expect", wanted, operand));
}

export const effectRules: Rules = {
  print: writing("print"),
  write: writing("write"),
  format: {
    parameters: ["pattern", "..."],
    check(call) {
      const { scope, span } = call;
      const pattern = call.text("pattern");
      const values = shown(call);
      const marks = piecesOfPattern(pattern)?.filter((piece) => typeof piece !== "string");
      if (!marks) {
        const notes = ["note: `{}` shows a value, `{:.3}` shows it with three decimals, and `{{` and `}}` are braces"];
        return scope.fail(
          "E1303",
          call.argument("pattern").span,
          "this pattern has a brace that `format` cannot read",
          {
            notes,
          },
        );
      }
      if (marks.length !== values.length) {
        scope.fail(
          "E1103",
          span,
          `the pattern has places for ${counted(marks.length, "value")}, and is given ${values.length}`,
        );
      }
      return call.node("format", text, textAt(pattern, span), ...values);
    },
  },
  load: {
    parameters: ["path", "...named"],
    takesType: true,
    check(call) {
      const { scope, span } = call;
      const path = call.fitted("path", text);
      const type = asData(scope, call.type('let x: f32[?N, 4] = load("x.npy");'), span);
      if (isLinear(type)) scope.fail("E1402", span, `the linear ${describe(type)} cannot be loaded`);
      const settings = settingsOfCall(call);
      return guarded(scope, call.node("load", type, path, settings ? textAt(settings, span) : undefined));
    },
  },
  require: {
    parameters: ["condition", "..."],
    check(call) {
      const { scope, span, rest } = call;
      // The condition is still taken as known, so that this is the only error.
      if (rest.length > 0) {
        scope.report("E1103", rest[0].span, "`require` takes a condition and no message", {
          notes: ["note: when it fails, it shows the condition and the sizes in it"],
        });
      }
      const argument = call.argument("condition");
      const syntax = takeSyntax(argument);
      if (!syntax)
        return call.node(
          "require",
          nothing,
          call.fitted("condition", scalar("bool")),
          textAt(quote(argument.span), span),
        );
      const steps: Statement[] = [];
      for (const part of conjunctsIn(syntax)) requirePart(scope, part, steps);
      return block(steps, nothingAt(span));
    },
  },
  expect: {
    parameters: ["v"],
    takesType: true,
    check(call) {
      const { scope, span } = call;
      const wanted = call.type("expect<f32[N, 4]>(v)");
      const value = call.value("v", hintOf(elementHint({ type: wanted })));
      if (wanted.kind !== "sized") return expected(call, value, wanted);
      const inference = new Inference(
        wanted.sizes.map((name) => ({ kind: "dim", name })),
        { isPositive: (size) => scope.proves(size, ">=", 1) },
      );
      inference.match(wanted.inner, value.type);
      inference.settle();
      const sizes = wanted.sizes.map((name): Dim => {
        const found = inference.solution.get(name);
        return found?.kind === "dim"
          ? max(found.dim, 0)
          : scope.fail("E1301", span, `${describe(value.type)} can never be ${describe(wanted)}`);
      });
      const known = sizes.map((size) => scope.simplify(size));
      return { kind: "pack", value: expected(call, value, innerOf(wanted, known)), sizes: known, type: wanted, span };
    },
  },
};
