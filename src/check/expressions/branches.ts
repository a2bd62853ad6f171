// `if` and `match`: what each branch knows, and the type and the facts that hold once they have met again.
import { limits } from "../../base/limits.ts";
import type { Span } from "../../base/source.ts";
import { always, and, compare, not, or, variablesIn } from "../../dims/proposition.ts";
import type * as ast from "../../syntax/ast.ts";
import { asData } from "../declarations/annotations.ts";
import { block, type Checked, hold, invalidAt, isInvalid, nothingAt, truthAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import type { Statement } from "../tree.ts";
import { asTensor, copiedElement, isTensor } from "../types/conversion.ts";
import { isFloatElement, isIntegerScalar, isTruth, sameElement } from "../types/elements.ts";
import { discarded, fitTo, type Goal } from "../types/fit.ts";
import { untyped, wholeNumber } from "../types/literals.ts";
import { outside } from "../types/run-time-sizes.ts";
import { describe } from "../types/show.ts";
import { isNothing, never, type Type, tensor } from "../types/type.ts";
import { casesIn, exactly, followed, noteCases, provedExact, unknownInteger } from "../values/integers.ts";
import { claimsOf, floatsIn, floatsOf, union } from "../values/refinements.ts";
import { check, checkValid } from "./index.ts";
import { applyOperator, shortCircuit } from "./operators.ts";
import { bindPattern } from "./patterns.ts";
import { checkBlock } from "./statements.ts";

export function checkCondition(scope: Scope, syntax: ast.Expression): Checked {
  const value = check(scope, syntax);
  if (isTruth(value.type) || isInvalid(value)) return value;
  const isMany = isTensor(value) && value.type.shape.length > 0;
  const help = isMany
    ? "`any` and `all` reduce a tensor to one, and `select` chooses element by element"
    : "compare it with something, as in `x != 0`";
  scope.report("E1102", value.span, `a condition must be one bool, found ${describe(value.type)}`, {
    notes: [`help: ${help}`],
  });
  return invalidAt(value.span);
}

interface Branch {
  readonly scope: Scope;
  readonly value: Checked;
}

const resultOf = (value: Checked): Checked => (value.kind === "block" ? resultOf(value.result) : value);

/** The types that the branches might share, likeliest first. */
function candidatesFor(scope: Scope, branches: readonly Branch[], span: Span): Type[] {
  const types = branches.map(({ scope: inner, value }) => outside(value.type, inner));
  const sized = types.filter((type) => type.kind === "sized").sort((a, b) => b.sizes.length - a.sizes.length);
  if (sized.length > 0) return sized;
  if (!types.every((type) => type.kind === "tensor")) return types;
  const results = branches.map(({ value }, position) => ({ ...resultOf(value), type: types[position] }));
  const typed = results.filter((result) => !result.untyped).map(({ type }) => type.element);
  const isMixed =
    typed.some((element) => !sameElement(element, typed[0])) &&
    !results.every(({ type }) => isIntegerScalar(type)) &&
    typed.some(({ kind }) => kind !== "index");
  const element = isMixed ? typed[0] : copiedElement(scope, results, "an `if`", span);
  return types.map(({ shape }) => tensor(element, shape));
}

function joined(scope: Scope, branches: readonly Branch[], span: Span): { type: Type; values: Checked[] } {
  const role = { what: "this branch", notes: () => ["note: the branches must have one type, shape included"] };
  const fitAll = (type: Type) => ({
    type,
    values: branches.map((branch) => fitTo(branch.scope, branch.value, asData(scope, type, span), role)),
  });
  const [first, ...others] = candidatesFor(scope, branches, span);
  for (const type of others.length > 0 ? [first, ...others] : []) {
    const { value } = scope.session.trial(() => fitAll(type));
    if (value) return value;
  }
  return fitAll(first);
}

const mostCases = 3;

/** What is known of the value, whichever branch gave it. */
function withKnowledge(scope: Scope, node: Checked, branches: readonly Branch[]): Checked {
  const { type, span } = node;
  if (type.kind === "tensor" && isFloatElement(type.element)) {
    return { ...node, known: floatsIn(...branches.map(({ value }) => floatsOf(value)).reduce(union)) };
  }
  if (!isIntegerScalar(type) || !branches.every(({ value }) => value.integer || value.place || value.known))
    return node;
  const integer = unknownInteger(scope, type, span);
  const cases = branches.map(({ scope: inner, value }) => {
    const known = followed(inner, value);
    const same = provedExact(inner, known) ? [compare(integer, "==", known.integer)] : [];
    return and(...inner.learned, ...same);
  });
  const depth = casesIn(scope, variablesIn(or(...cases))) + 1;
  if (depth > mostCases) return node;
  noteCases(scope, integer, depth);
  scope.assume(or(...cases), ...(type.kind === "tensor" ? claimsOf(type, integer) : []));
  return { ...node, integer, exact: true };
}

type Arm = (scope: Scope) => Checked;

/** With `isChain`, the second arm is another test, and what it learns holds afterwards if the first arm jumps away. */
function branch(
  scope: Scope,
  condition: Checked,
  arms: readonly [Arm, Arm],
  goal: Goal | undefined,
  span: Span,
  isChain: boolean,
): Checked {
  const claims = [condition.whenTrue ?? always, condition.whenFalse ?? always];
  const all = arms.map((arm, position): Branch => {
    const inner = scope.child();
    inner.assume(claims[position]);
    return { scope: inner, value: arm(inner) };
  });
  const live = all.filter(({ value }) => value.type.kind !== "never");
  for (const { scope: inner } of live) scope.rejoin(inner);
  if (live.length === 1)
    scope.assume(...(live[0] === all[1] && isChain ? all[1].scope.learned : [claims[all.indexOf(live[0])]]));
  if (live.some(({ value }) => isInvalid(value))) return invalidAt(span);
  const isSettled = goal?.role || live.length === 0;
  const { type, values } = isSettled
    ? { type: live[0]?.value.type ?? never, values: live.map(({ value }) => value) }
    : joined(scope, live, span);
  const [consequent, alternative] = all.map((each) => values[live.indexOf(each)] ?? each.value);
  const node: Checked = { kind: "if", condition, consequent, alternative, type: asData(scope, type, span), span };
  return withKnowledge(
    scope,
    node,
    live.map(({ scope: inner }, position) => ({ scope: inner, value: values[position] })),
  );
}

export function checkIf(
  scope: Scope,
  { condition, consequent, alternative, span }: ast.If,
  goal: Goal | undefined,
): Checked {
  const test = checkCondition(scope, condition);
  if (!alternative) {
    const arms = [(inner: Scope) => checkBlock(inner, consequent, discarded), () => nothingAt(span)] as const;
    const value = branch(scope, test, arms, discarded, span, false);
    if (!goal?.role || isNothing(goal.type) || goal.type.kind === "invalid" || isInvalid(value)) return value;
    const notes = ["help: add an `else`"];
    return scope.fail(
      "E1102",
      span,
      `${goal.role.what}: expected ${describe(goal.type)}, and an \`if\` with no \`else\` gives nothing`,
      { notes },
    );
  }
  const otherwise: Arm = (inner) =>
    alternative.kind === "if" ? check(inner, alternative, goal) : checkBlock(inner, alternative, goal);
  return branch(
    scope,
    test,
    [(inner) => checkBlock(inner, consequent, goal), otherwise],
    goal,
    span,
    alternative.kind === "if",
  );
}

function testOf(scope: Scope, subject: Checked, pattern: ast.IntegerLiteral | ast.BooleanLiteral): Checked {
  const { span } = pattern;
  if ((pattern.kind === "boolean") !== isTruth(subject.type)) {
    scope.fail("E1102", span, `this pattern cannot match ${describe(subject.type)}`);
  }
  const value =
    pattern.kind === "boolean" ? truthAt(pattern.value, span) : untyped(scope, wholeNumber(pattern.value), [], span);
  const test = applyOperator(scope, "==", asTensor(scope, subject, "`match`"), asTensor(scope, value, "`match`"), span);
  if (pattern.kind === "integer") return test;
  const [whenTrue, whenFalse] = pattern.value
    ? [subject.whenTrue, subject.whenFalse]
    : [subject.whenFalse, subject.whenTrue];
  return { ...test, whenTrue, whenFalse };
}

export function checkMatch(scope: Scope, syntax: ast.Match, goal: Goal | undefined): Checked {
  const { span } = syntax;
  if (syntax.arms.length > limits.matchArms)
    scope.fail("E1002", span, `a \`match\` may have at most ${limits.matchArms} arms`);
  const steps: Statement[] = [];
  const value = checkValid(scope, syntax.subject);
  if (!isIntegerScalar(value.type) && !isTruth(value.type)) {
    scope.fail("E1102", value.span, `\`match\` takes an integer or a bool, found ${describe(value.type)}`);
  }
  const subject = hold(steps, isTruth(value.type) ? value : { ...exactly(scope, value), untyped: false });
  const truths = new Set<boolean>();
  const from = (outer: Scope, position: number): Checked => {
    const arm = syntax.arms[position];
    if (!arm)
      return outer.fail("E1102", span, "this `match` does not cover every value", {
        notes: ["help: end it with `_ => …`"],
      });
    const body: Arm = (inner) => {
      const bindings: Statement[] = [];
      for (const pattern of arm.patterns)
        if (pattern.kind === "binding") bindPattern(inner, pattern, subject, bindings);
      return block(bindings, check(inner, arm.body, goal));
    };
    const literals = arm.patterns.filter((pattern) => pattern.kind === "integer" || pattern.kind === "boolean");
    const tests = literals.map((pattern) => testOf(outer, subject, pattern));
    for (const pattern of literals) if (pattern.kind === "boolean") truths.add(pattern.value);
    const test =
      tests.length < arm.patterns.length
        ? undefined
        : tests.reduce((a, b) => shortCircuit("||", a, b, undefined, span));
    const isLast = position === syntax.arms.length - 1;
    if (test && !(isLast && (truths.size === 2 || (test.whenFalse && outer.facts.proves(not(test.whenFalse)))))) {
      return branch(
        outer,
        test,
        [body, (inner) => inner.attempt(span, () => from(inner, position + 1)) ?? invalidAt(span)],
        goal,
        span,
        false,
      );
    }
    for (const unreachable of syntax.arms.slice(position + 1))
      check(outer.child(), unreachable.body, goal && { type: goal.type });
    const inner = outer.child();
    const result = body(inner);
    outer.rejoin(inner);
    for (const size of inner.defined) outer.defined.add(size);
    return result;
  };
  return block(steps, from(scope, 0));
}
