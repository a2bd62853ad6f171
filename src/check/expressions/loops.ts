// `for` and `while`. Every `for` becomes a loop that counts.
import type { Span } from "../../base/source.ts";
import { add, type Dim, divide, min, multiply, subtract, variable, zero } from "../../dims/dim.ts";
import { always, compare } from "../../dims/proposition.ts";
import { attempt } from "../../shapes/fault.ts";
import { axisSize, insistPositive } from "../../shapes/rules.ts";
import type * as ast from "../../syntax/ast.ts";
import { mayBeLinear, takeApart } from "../analyses/linearity.ts";
import { exitOf } from "../analyses/walk.ts";
import { type Argument, argumentOf, argumentsOf, matchArguments, sizeOfArgument } from "../calls/arguments.ts";
import { find, functionUse, isPrefix } from "../names.ts";
import {
  block,
  type Checked,
  convert,
  evaluate,
  hold,
  intrinsic,
  invalidAt,
  isInvalid,
  isPure,
  read,
  sizeAt,
  temporary,
  textAt,
  truthAt,
} from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import { namesAssignedIn } from "../syntax-scan.ts";
import type { Binding, Statement } from "../tree.ts";
import { asTensor, commonElement, convertElements, isTensor } from "../types/conversion.ts";
import { isDType, isIntegerScalar } from "../types/elements.ts";
import { discarded } from "../types/fit.ts";
import { describe } from "../types/show.ts";
import { indexBelow, never, plain, scalar, tensor } from "../types/type.ts";
import {
  exactly,
  followed,
  integerOf,
  isNamed,
  isSizeArithmetic,
  isStatic,
  type Known,
  mention,
  provedExact,
} from "../values/integers.ts";
import { rangeOf } from "../values/ranges.ts";
import { checkCondition } from "./branches.ts";
import { check, checkValid } from "./index.ts";
import { bindPattern, declareLocal } from "./patterns.ts";
import { checkBlock } from "./statements.ts";
import { itemOf, lengthOfList, subscripted } from "./subscripts.ts";

export function countedLoop(end: Checked, span: Span, body: (counter: Checked) => Checked): Statement {
  const binding = temporary(scalar("i64"), span, "index");
  return { kind: "for", binding, start: sizeAt(0, span), end, body: body(read(binding, span)), span };
}

/** Runs `checkBody` in a scope where nothing is known of the variables that the loop assigns to. */
function inLoop<T>(scope: Scope, syntax: ast.For | ast.While, checkBody: (inner: Scope) => T): T {
  const assigned = [...namesAssignedIn(syntax)].flatMap((name) => {
    const entry = scope.lookUp(name);
    return entry?.kind === "local" && entry.binding.mutable ? [entry] : [];
  });
  for (const local of assigned) scope.forget(local);
  const result = checkBody(scope.child({ inLoop: true }));
  for (const local of assigned) scope.forget(local);
  return result;
}

export function checkWhile(scope: Scope, syntax: ast.While, steps: Statement[]): void {
  inLoop(scope, syntax, (inner) => {
    const condition = checkCondition(inner, syntax.condition);
    inner.assume(condition.whenTrue ?? always);
    const { span } = syntax;
    const body = checkBlock(inner.child(), syntax.body, discarded);
    steps.push({ kind: "while", condition, body, span });
    const isEndless = syntax.condition.kind === "boolean" && syntax.condition.value && !exitOf(body);
    // Only a `return` leaves it, so that nothing need follow.
    if (isEndless)
      steps.push(evaluate(intrinsic("require", never, [truthAt(false, span), textAt("false", span)], span)));
  });
}

/** What a `for` counts through, and the item that it makes of each count. */
interface Source {
  readonly start: Known;
  readonly end: Checked;
  /** The counter is below this. */
  readonly limit: Dim;
  /** Absent if the item is the counter itself. */
  item?(inner: Scope, counter: Known): Checked;
}

function rangeSource(scope: Scope, syntax: ast.Range): Source {
  const { span } = syntax;
  if (!syntax.start || !syntax.end) return scope.fail("E1304", span, "a `for` needs both bounds of its range");
  const bounds = [check(scope, syntax.start), check(scope, syntax.end)].map((bound) => {
    if (isIntegerScalar(bound.type) || isInvalid(bound)) return asTensor(scope, bound, "a range");
    return scope.fail("E1102", bound.span, `the bounds of a range must be integers, found ${describe(bound.type)}`);
  });
  const element = bounds.every((bound) => bound.untyped) ? plain("i64") : commonElement(scope, bounds, "a range", span);
  const start = exactly(scope, convertElements(scope, bounds[0], plain("i64")));
  const wide = followed(scope, convertElements(scope, bounds[1], plain("i64")));
  // An end that can wrap only upwards gets smaller by it, and so the counter stays below what was meant.
  const last =
    provedExact(scope, wide) ?? (rangeOf(scope, wide.integer)[0] >= -(2n ** 63n) ? wide : exactly(scope, wide));
  const limit = add(last.integer, Number(syntax.inclusive));
  const isSize = isPure(last) && isStatic(scope, limit);
  const end = isSize
    ? sizeAt(limit, span)
    : syntax.inclusive
      ? intrinsic("add", scalar("i64"), [last, sizeAt(1, span)], span)
      : last;
  return {
    start,
    end,
    limit,
    item: isDType(element, "i64")
      ? undefined
      : (_, counter) => ({ ...convert(counter, element, []), integer: counter.integer, exact: true }),
  };
}

const upTo = (limit: Dim, span: Span, item: Source["item"]): Source => ({
  start: { ...sizeAt(0, span), integer: zero },
  end: sizeAt(limit, span),
  limit,
  item,
});

/** The arguments of `batches`, if the source is a call of the library's. */
function batchesCall(scope: Scope, syntax: ast.Expression) {
  if (syntax.kind !== "call" && syntax.kind !== "methodCall") return undefined;
  const callee = syntax.kind === "call" ? syntax.callee : syntax.name;
  const receiver = syntax.kind === "methodCall" ? syntax.receiver : undefined;
  const qualifier = receiver && isPrefix(scope, receiver) ? receiver : undefined;
  const entry =
    "text" in callee &&
    callee.text === "batches" &&
    find(scope, { qualifier, name: callee.text, span: callee.span }, functionUse);
  if (entry !== scope.session.library.own.get("batches")) return undefined;
  return [...(receiver && !qualifier ? [argumentOf(scope, receiver)] : []), ...argumentsOf(scope, syntax.arguments)];
}

function batchesSource(scope: Scope, given: readonly Argument[], span: Span, steps: Statement[]): Source {
  const wanted = ["x", "B"].map((name) => ({ name, optional: false }));
  const { named } = matchArguments(scope, "batches", wanted, given, span);
  const x = asTensor(scope, hold(steps, named.get("x")?.check() ?? abandon()), "`batches`");
  const size = sizeOfArgument({ scope, prelude: steps, allowsMutable: true }, named.get("B") ?? abandon());
  const rows = scope.accept(axisSize(scope, x.type.shape, 0), span);
  scope.accept(
    attempt(() => insistPositive(scope, size, "the size of a batch")),
    span,
  );
  return upTo(divide(add(rows, size, -1), size), span, (inner, counter) => {
    const start = multiply(mention(inner, counter.integer), size);
    const exact = min(size, subtract(rows, start));
    const binding: Binding = { ...temporary(scalar("i64"), span, "length"), size: inner.session.fresh("?") };
    const length = variable(binding.size ?? abandon());
    inner.defined.add(length.key);
    inner.assume(compare(length, ">=", 1), compare(length, "<=", size), compare(length, "<=", rows));
    const part = subscripted(inner, x, 1, span, () => ({ kind: "slice", start, length }));
    return block([{ kind: "let", binding, value: sizeAt(exact, span) }], part);
  });
}

function sourceOf(scope: Scope, syntax: ast.Expression, steps: Statement[]): Source {
  const { span } = syntax;
  if (syntax.kind === "range") return rangeSource(scope, syntax);
  const batches = batchesCall(scope, syntax);
  if (batches) return batchesSource(scope, batches, span, steps);
  const given = checkValid(scope, syntax);
  const whole = !isTensor(given) && mayBeLinear(given.type) ? takeApart(steps, given) : hold(steps, given);
  const { type } = whole;
  if (isTensor(whole) && whole.type.shape.length > 0) {
    const rows = scope.accept(axisSize(scope, whole.type.shape, 0), span);
    return upTo(rows, span, (inner, index) => subscripted(inner, whole, 1, span, () => ({ kind: "at", index })));
  }
  if (type.kind === "array") return upTo(type.length, span, (_, index) => itemOf(whole, index, span));
  if (type.kind === "list") {
    const end = followed(scope, lengthOfList(whole, span));
    return { ...upTo(end.integer, span, (_, index) => itemOf(whole, index, span)), end };
  }
  const notes = isIntegerScalar(type) ? ["help: to count, write a range: `0..n`"] : [];
  return scope.fail("E1102", span, `\`for\` goes over a range, a tensor, an array or a list, found ${describe(type)}`, {
    notes,
  });
}

export function checkFor(scope: Scope, syntax: ast.For, steps: Statement[]): void {
  const { pattern, span } = syntax;
  const source = scope.attempt(syntax.source.span, () => sourceOf(scope, syntax.source, steps));
  inLoop(scope, syntax, (inner) => {
    const first: Statement[] = [];
    if (!source) {
      bindPattern(inner, pattern, invalidAt(span), first);
      checkBlock(inner, syntax.body, discarded);
      return;
    }
    const { start, end, limit, item } = source;
    const isNatural = scope.proves(start.integer, ">=", 0);
    const isIndex = isNatural && isNamed(scope, limit) && isSizeArithmetic(scope, limit);
    const named = pattern.kind === "binding" && !pattern.mutable && !item ? pattern.name : undefined;
    const type = isIndex ? tensor(indexBelow(mention(scope, limit)), []) : scalar("i64");
    const binding = temporary(
      type,
      named?.span ?? span,
      named?.text ?? (pattern.kind === "binding" ? pattern.name.text : "position"),
    );
    const integer = integerOf(inner, binding);
    inner.assume(compare(integer, ">=", start.integer), compare(integer, "<", limit));
    const counter = { ...read(binding, pattern.span), integer, exact: true };
    if (named) declareLocal(inner, binding, { integer, exact: true });
    else
      bindPattern(
        inner,
        pattern,
        (item && inner.attempt(span, () => item(inner, counter))) ?? (item ? invalidAt(span) : counter),
        first,
      );
    steps.push({
      kind: "for",
      binding,
      start,
      end,
      body: block(first, checkBlock(inner, syntax.body, discarded)),
      span,
    });
  });
}
