// Finding out what a call calls: a function, a method, a rule of the library, or a transformed function.
import type { Span } from "../../base/source.ts";
import type * as ast from "../../syntax/ast.ts";
import { applyStage } from "../declarations/staging.ts";
import { shapeValue } from "../expressions/collections.ts";
import { check, readLocal } from "../expressions/index.ts";
import { functionValue, lambdaCallable, valueCallable } from "../expressions/lambdas.ts";
import { recipe } from "../habits.ts";
import type { Entry, Method } from "../items.ts";
import { gradientsOf, transformed } from "../library/transforms.ts";
import { candidates, find, functionUse, isPrefix, type Path, pathOf, resolve, suggest, valueUse } from "../names.ts";
import { block, type Checked, invalidAt, isInvalid, sizeAt } from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Statement } from "../tree.ts";
import type { Goal } from "../types/fit.ts";
import { Inference } from "../types/inference.ts";
import { describe, quote } from "../types/show.ts";
import { type Argument, argumentsOf, type Callable, checkUntaken, passing, type Site } from "./arguments.ts";
import { callFunction } from "./index.ts";
import { chooseMethod, methodsOf } from "./protocols.ts";

export const methodCallable = (method: Method): Callable => ({
  call: (scope, site) => callFunction(scope, method, site),
  parameters: () => {
    const { generics, slots } = method.signature;
    const types = slots.flatMap((slot) => (slot.kind === "value" && !slot.size ? [slot.parameter.binding.type] : []));
    return generics.length === 0 && types.length === slots.length ? types : undefined;
  },
});

function callableOfEntry(scope: Scope, entry: Entry | undefined, span: Span): Callable | undefined {
  switch (entry?.kind) {
    case "function":
      return methodCallable({ signature: entry.signature() ?? abandon() });
    case "callable":
      return entry.callable;
    case "local":
      return valueCallable(readLocal(scope, entry, span));
    case "stage":
      return {
        call(user, site) {
          const prelude: Statement[] = [];
          const value = applyStage({ scope: user, prelude, allowsMutable: true }, entry, site.arguments, site.span);
          return block(
            prelude,
            value.kind === "dim"
              ? sizeAt(value.dim, site.span)
              : shapeValue(value.kind === "axes" ? value.axes : [], site.span),
          );
        },
      };
    default:
      return undefined;
  }
}

/** The callee and the arguments of `f(a)` or `layers.f(a)`. */
function namedCall(scope: Scope, syntax: ast.Call | ast.MethodCall): Path | undefined {
  if (syntax.kind === "call") return pathOf(scope, syntax.callee);
  return isPrefix(scope, syntax.receiver)
    ? { qualifier: syntax.receiver, name: syntax.name.text, span: syntax.name.span }
    : undefined;
}

/** `grad(f)` and its kin, which give a function. */
function transformOf(scope: Scope, syntax: ast.Call | ast.MethodCall): Callable | undefined {
  const path = namedCall(scope, syntax);
  const isOfLibrary = path && find(scope, path, functionUse) === scope.session.library.own.get(path.name);
  if (!path || !isOfLibrary || (path.name !== "grad" && path.name !== "value_and_grad" && path.name !== "vmap"))
    return undefined;
  if (syntax.arguments.length !== 1) {
    scope.fail("E1103", syntax.span, `\`${path.name}\` takes one function, and gives another`, {
      notes: [`help: write \`${path.name}(f)(x, …)\``],
    });
  }
  return transformed(path.name, functionIn(scope, syntax.arguments[0].value));
}

/** What an expression stands for if it is a function by its form, and so need not have a type of its own. */
export function callableOf(scope: Scope, syntax: ast.Expression): Callable | undefined {
  if (syntax.kind === "lambda") return lambdaCallable(scope, syntax);
  if (syntax.kind === "call" || syntax.kind === "methodCall") return transformOf(scope, syntax);
  const path = pathOf(scope, syntax);
  return path && callableOfEntry(scope, find(scope, path, valueUse), syntax.span);
}

/** An expression that has to be a function. */
export function functionIn(scope: Scope, syntax: ast.Expression): Callable {
  const path = pathOf(scope, syntax);
  const callable = path
    ? callableOfEntry(scope, resolve(scope, path, functionUse), syntax.span)
    : callableOf(scope, syntax);
  if (callable) return callable;
  const entry = path && find(scope, path, functionUse);
  if (entry?.kind === "type")
    scope.fail("E1102", syntax.span, `\`${path?.name}\` is a type, not a function`, {
      notes: [`help: a record is built with braces: \`${path?.name} { … }\``],
    });
  return functionHeldBy(scope, check(scope, syntax));
}

export function functionHeldBy(scope: Scope, value: Checked): Callable {
  if (isInvalid(value)) abandon();
  return (
    valueCallable(value) ??
    scope.fail("E1102", value.span, `\`${quote(value.span)}\` is ${describe(value.type)}, not a function`)
  );
}

/** Methods that a type has, with a choice among several made by the arguments. */
function callMethod(scope: Scope, name: ast.Name, methods: readonly Method[], site: Site): Checked {
  const call = (method: Method, given: readonly Argument[]) => {
    scope.session.observer?.named(name.span, { kind: "method", signature: method.signature });
    return callFunction(scope, method, { ...site, arguments: given });
  };
  if (methods.length === 1) return call(methods[0], site.arguments);
  const values = site.arguments.map((argument) =>
    argument.syntax && callableOf(scope, argument.syntax) ? undefined : argument.check(),
  );
  const given = site.arguments.map((argument, position) => {
    const value = values[position];
    return value ? { ...passing(scope, value, argument.name), label: argument.label } : argument;
  });
  return call(chooseMethod(scope, methods, values), given);
}

/** `Dense.new(…)` and `f.grad(…)`: calls whose receiver is no value. */
function callOnItem(scope: Scope, syntax: ast.MethodCall, site: Site): Checked | undefined {
  const { receiver, name } = syntax;
  const path = pathOf(scope, receiver);
  const entry = path && find(scope, path, valueUse);
  if (entry?.kind === "function" && name.text === "grad")
    return gradientsOf(scope, entry.signature() ?? abandon(), name.span).call(scope, site);
  const own = entry?.kind === "generic" && entry.value.kind === "type" ? entry.value.type : undefined;
  const declaration = entry?.kind === "type" ? (entry.declaration() ?? abandon()) : undefined;
  const type =
    own ?? (declaration && new Inference(declaration.generics, { isPositive: () => false }).partial(declaration.type));
  if (!type) return undefined;
  const methods = methodsOf(scope, type, name.text);
  if (methods.length === 0) scope.fail("E1101", name.span, `\`${path?.name}\` has no function \`${name.text}\``);
  return callMethod(scope, name, methods, site);
}

function callOnValue(scope: Scope, { receiver, name }: ast.MethodCall, site: Site): Checked {
  const value = check(scope, receiver);
  if (isInvalid(value)) abandon();
  const whole = { ...site, arguments: [passing(scope, value), ...site.arguments] };
  const methods = methodsOf(scope, value.type, name.text).filter(({ signature }) => signature.hasReceiver);
  if (methods.length > 0) return callMethod(scope, name, methods, whole);
  const path = { name: name.text, span: name.span };
  const entry = find(scope, path, functionUse);
  const callable = entry && callableOfEntry(scope, resolve(scope, path, functionUse), name.span);
  if (callable) return callable.call(scope, whole);
  if (scope.session.implementations.get(name.text)?.some((implementation) => !implementation())) abandon();
  const isField =
    value.type.kind === "record" && value.type.declaration.fields.some((field) => field.name === name.text);
  const details =
    isField || name.text === "shape"
      ? { notes: [`help: \`${name.text}\` is a field: write it with no parentheses`] }
      : (recipe(name.text) ??
        suggest(name, [...scope.session.implementations.keys(), ...candidates(scope, functionUse)]));
  const code = value.type.kind === "variable" && scope.session.implementations.has(name.text) ? "E1106" : "E1101";
  return scope.fail(
    code,
    name.span,
    `${describe(value.type)} has no method \`${name.text}\`, and no function has that name`,
    details,
  );
}

export function checkCall(scope: Scope, syntax: ast.Call | ast.MethodCall, goal: Goal | undefined): Checked {
  const { span, generics } = syntax;
  const transform = transformOf(scope, syntax);
  if (transform) return functionValue(scope, transform, span, goal);
  const site: Site = { span, generics, arguments: argumentsOf(scope, syntax.arguments), goal };
  const value = scope.attempt(span, () => {
    if (syntax.kind === "call") return functionIn(scope, syntax.callee).call(scope, site);
    const { receiver, name } = syntax;
    if (isPrefix(scope, receiver))
      return functionIn(scope, {
        kind: "field",
        target: receiver,
        name,
        span: { ...name.span, start: receiver.span.start },
      }).call(scope, site);
    return callOnItem(scope, syntax, site) ?? callOnValue(scope, syntax, site);
  });
  if (!value) checkUntaken(site.arguments);
  return value ?? invalidAt(span);
}
