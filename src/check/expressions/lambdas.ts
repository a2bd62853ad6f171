// Function values. Whatever is passed as one, a lambda or the name of a generic function, is checked at that place
// with the types that it will be called with, and becomes a lambda whose types are all settled.

import { counted } from "../../base/counted.ts";
import { isError } from "../../base/diagnostic.ts";
import type { Span } from "../../base/source.ts";
import type * as ast from "../../syntax/ast.ts";
import { type Callable, type Given, matchArguments, passing } from "../calls/arguments.ts";
import { callableOf } from "../calls/callees.ts";
import { readType } from "../declarations/annotations.ts";
import { pathOf } from "../names.ts";
import { block, type Checked, invalidAt, isInvalid, knowledgeOf, read, temporary } from "../nodes.ts";
import { type Frame, Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import { namesMentionedIn } from "../syntax-scan.ts";
import type { Statement } from "../tree.ts";
import { fitTo, type Goal, reach } from "../types/fit.ts";
import { hasHoles } from "../types/holes.ts";
import { opened, outside } from "../types/run-time-sizes.ts";
import { quote } from "../types/show.ts";
import { invalid, type Type } from "../types/type.ts";
import { check, readLocal } from "./index.ts";
import { bindPattern, declareLocal } from "./patterns.ts";

/** A lambda whose body `checkBody` makes from its parameters. Its result is sized if it depends on its own sizes. */
export function lambdaFrom(
  scope: Scope,
  given: readonly Given[],
  span: Span,
  checkBody: (inner: Scope, parameters: readonly Checked[]) => Checked,
  { result, home }: { result?: Goal; home?: Scope } = {},
): Checked {
  const { owner, bounds } = scope.frame;
  const frame: Frame = { owner, bounds, result };
  const inner = scope.child({ frame, home });
  const parameters = given.map(({ type }) => temporary(type, span, "argument"));
  const values = given.map((each, position) => ({ ...each, ...read(parameters[position], span), untyped: false }));
  const value = checkBody(inner, values);
  if (isInvalid(value)) abandon();
  const goal = frame.result?.role ? frame.result : undefined;
  const type = goal?.type ?? outside(value.type, inner);
  const body = fitTo(inner, value, type, goal?.role ?? { what: "the result of this lambda" });
  return {
    kind: "lambda",
    parameters,
    result: type,
    body,
    type: { kind: "function", parameters: given.map((each) => each.type), result: type },
    span,
  };
}

/** The callable as a function of these parameters. */
export function specialize(
  scope: Scope,
  callable: Callable,
  given: readonly Given[],
  span: Span,
  result?: Goal,
): Checked {
  if (callable.specialize) return callable.specialize(scope, given, result);
  const call = (inner: Scope, values: readonly Checked[]) => {
    const site = {
      span,
      generics: [],
      arguments: values.map((value) => passing(inner, opened(inner, value))),
      goal: result,
    };
    return reach(inner, callable.call(inner, site), result);
  };
  return lambdaFrom(scope, given, span, call, { result });
}

export const resultOf = (lambda: Checked): Type => (lambda.type.kind === "function" ? lambda.type.result : abandon());

export function functionValue(scope: Scope, callable: Callable, span: Span, goal: Goal | undefined): Checked {
  const wanted = goal?.type;
  if (wanted?.kind === "invalid") {
    callable.probe?.(scope);
    return abandon();
  }
  const expected = wanted?.kind === "function" ? wanted : undefined;
  const types = expected && !expected.parameters.some(hasHoles) ? expected.parameters : callable.parameters?.();
  if (!types && wanted && !expected && !hasHoles(wanted)) {
    scope.fail(
      "E1102",
      span,
      `${goal?.role?.what ?? "this argument"}: expected a value, and \`${quote(span)}\` is a function`,
    );
  }
  if (!types) {
    const notes = ["help: call it, pass it to a function, or give its parameters types, as in `|x: f32| …`"];
    return scope.fail("E1305", span, `cannot tell what the function \`${quote(span)}\` will be called with`, { notes });
  }
  const role = expected && !hasHoles(expected.result) ? { what: `the result of \`${quote(span)}\`` } : undefined;
  return specialize(
    scope,
    callable,
    types.map((type) => ({ type })),
    span,
    expected && { type: expected.result, role },
  );
}

/** A lambda of the source, which sees the names of `home`. */
export function lambdaCallable(home: Scope, syntax: ast.Lambda): Callable {
  const { parameters, body, span } = syntax;
  const declared = (scope: Scope) =>
    parameters.map(({ type }) => type && readType({ scope: scope.child({ home }) }, type));
  const callable: Callable & Required<Pick<Callable, "specialize">> = {
    specialize(scope, given, result) {
      if (given.length !== parameters.length) {
        scope.fail(
          "E1103",
          span,
          `this lambda takes ${counted(parameters.length, "parameter")}, and will be given ${given.length}`,
        );
      }
      const types = declared(scope);
      const checkBody = (inner: Scope, values: readonly Checked[]) => {
        const steps: Statement[] = [];
        for (const [position, { pattern, span: place }] of parameters.entries()) {
          const [type, value] = [types[position], { ...values[position], span: place }];
          const fitted = type
            ? inner.attempt(place, () =>
                fitTo(inner, value, type, { what: `the parameter \`${quote(pattern.span)}\`` }),
              )
            : value;
          bindPattern(inner, pattern, fitted ?? invalidAt(place), steps, type !== undefined);
        }
        return block(steps, check(inner, body, result));
      };
      return lambdaFrom(scope, given, span, checkBody, { result, home });
    },
    parameters() {
      const types = declared(home);
      return types.every((type) => type !== undefined) ? types : undefined;
    },
    probe(scope) {
      const types = scope.attempt(span, () => declared(scope)) ?? [];
      scope.attempt(span, () =>
        callable.specialize(
          scope,
          parameters.map((_, position) => ({ type: types[position] ?? invalid })),
          undefined,
        ),
      );
    },
    call(scope, site) {
      const wanted = parameters.map(({ pattern }, position) => ({
        name: pattern.kind === "binding" ? pattern.name.text : `${position}`,
        optional: false,
        origin: pattern.span,
      }));
      const { named } = matchArguments(scope, "this lambda", wanted, site.arguments, site.span);
      const types = declared(scope);
      const values = wanted.map(({ name }, position) => {
        const type = types[position];
        return named.get(name)?.check(type && { type, role: { what: `argument \`${name}\`` } }) ?? abandon();
      });
      if (values.some(isInvalid)) abandon();
      const callee = callable.specialize(
        scope,
        values.map((value) => ({ ...knowledgeOf(value), type: value.type })),
        site.goal && { type: site.goal.type },
      );
      return { kind: "apply", callee, arguments: values, type: resultOf(callee), span: site.span };
    },
  };
  return callable;
}

/** A function that a parameter or a variable holds. */
export function valueCallable(callee: Checked): Callable | undefined {
  const { type } = callee;
  if (type.kind !== "function") return undefined;
  return {
    parameters: () => type.parameters,
    call(scope, { arguments: given, span }) {
      const name = quote(callee.span);
      if (given.length !== type.parameters.length || given.some((argument) => argument.name)) {
        scope.fail("E1103", span, `\`${name}\` takes ${counted(type.parameters.length, "argument")}, by position`);
      }
      const values = given.map((argument, i) =>
        argument.check({ type: type.parameters[i], role: { what: `argument ${i + 1} of \`${name}\`` } }),
      );
      return values.some(isInvalid) ? abandon() : { kind: "apply", callee, arguments: values, type: type.result, span };
    },
  };
}

/**
 * `let f = |x| …;` and `let g = grad(loss);` give a name to something that is checked at each use. It keeps the
 * values that the variables in it have now. Says whether the source is of that sort.
 */
export function nameFunction(scope: Scope, name: ast.Name, source: ast.Expression, steps: Statement[]): boolean {
  if (source.kind === "name" && scope.lookUp(source.text)?.kind === "local") return false;
  // Loops find the lists that they change by that name.
  if (pathOf(scope, source)?.name === "push") return false;
  if (!scope.session.trial(() => callableOf(scope, source)).value) return false;
  const home = scope.child({ home: Scope.ofFile(scope.session, scope.namespace, scope.inLibrary) });
  for (const mentioned of namesMentionedIn(source)) {
    const entry = scope.declaring(mentioned)?.names.get(mentioned);
    if (entry?.kind === "local" && entry.binding.mutable) {
      const binding = { ...entry.binding, mutable: false };
      steps.push({ kind: "let", binding, value: readLocal(scope, entry, source.span) });
      declareLocal(home, binding, {});
    } else if (entry) home.names.set(mentioned, entry);
  }
  const inner = callableOf(home, source) ?? abandon();
  const { diagnostics } = scope.session.trial(() => inner.probe?.(scope));
  // The rest may depend on the arguments and the facts of a call.
  const errors = diagnostics.filter(({ code }) => code === "E1101" || code === "E1104" || inner.parameters?.());
  for (const diagnostic of errors) scope.session.report(diagnostic);
  scope.declare(name, errors.some(isError) ? { kind: "broken" } : { kind: "callable", callable: inner });
  return true;
}
