// Derivatives and `vmap`. `grad(f)(a, b)` is checked as the call `f(a, b)`, with `a` replaced by a lambda's parameter.
import type { Span } from "../../base/source.ts";
import type { Dim } from "../../dims/dim.ts";
import { compare } from "../../dims/proposition.ts";
import { isDim } from "../../shapes/axes.ts";
import { differ } from "../../shapes/rules.ts";
import { isLinear } from "../analyses/linearity.ts";
import type { Argument, Callable, Site } from "../calls/arguments.ts";
import { methodCallable } from "../calls/callees.ts";
import { asData } from "../declarations/annotations.ts";
import { fieldOf } from "../expressions/index.ts";
import { lambdaFrom, resultOf } from "../expressions/lambdas.ts";
import { itemOf, subscripted } from "../expressions/subscripts.ts";
import type { Signature } from "../items.ts";
import {
  block,
  type Checked,
  hold,
  intrinsic,
  invalidAt,
  isInvalid,
  isPure,
  read,
  temporary,
  tupleOf,
} from "../nodes.ts";
import type { Scope } from "../scope.ts";
import { abandon } from "../session.ts";
import type { Binding, Statement } from "../tree.ts";
import { isTensor } from "../types/conversion.ts";
import { isFloatElement, mayHoldFloats } from "../types/elements.ts";
import { elementHint, type Goal, hintOf, reach } from "../types/fit.ts";
import { opened } from "../types/run-time-sizes.ts";
import { describe } from "../types/show.ts";
import { isRagged, partsOf, unrefined } from "../types/substitute.ts";
import { indexBelow, isScalar, type Type, tensor, tuple } from "../types/type.ts";
import type { Rule, Rules } from "./rule.ts";

function insistDifferentiable(scope: Scope, type: Type, span: Span): void {
  if (isLinear(type)) scope.fail("E1501", span, `cannot differentiate with respect to the linear ${describe(type)}`);
  if (mayHoldFloats(type) && type.kind !== "function") return;
  scope.fail("E1501", span, `cannot differentiate with respect to ${describe(type)}, which holds no floats`, {
    notes: ["note: the derivative is taken with respect to the first argument"],
  });
}

/** An argument of the inner call that stands for a parameter of the lambda. */
interface Varying {
  readonly value: Checked;
  readonly binding: Binding;
}

interface Separated {
  /** Evaluates the arguments, outside the lambda. */
  readonly steps: Statement[];
  readonly varying: readonly Varying[];
  readonly lambda: Checked & { readonly kind: "lambda" };
}

/** Checks a call as a lambda of the arguments that vary. `typeWithin` gives the type that such an argument has in it. */
function separate(
  scope: Scope,
  callee: Callable,
  site: Site,
  varies: (argument: Argument, position: number) => boolean,
  typeWithin: (value: Checked) => Type,
  hintFor: (goal: Goal | undefined) => Goal | undefined,
): Separated {
  const steps: Statement[] = [];
  const found = new Map<Argument, Varying>();
  const lambda = lambdaFrom(scope, [], site.span, (inner) => {
    const given = site.arguments.map((argument, position): Argument => {
      const isVarying = varies(argument, position);
      const check = (goal: Goal | undefined): Checked => {
        const known = scope.learned.length;
        const value = argument.check(isVarying ? hintFor(goal) : goal && { type: goal.type });
        inner.assume(...scope.learned.slice(known));
        if (isInvalid(value)) return value;
        if (!isVarying)
          return reach(inner, isPure(value) || value.kind === "lambda" ? value : hold(steps, value), goal);
        const binding = temporary(typeWithin(value), value.span);
        found.set(argument, { value: hold(steps, value), binding });
        return reach(inner, { ...read(binding, value.span), known: value.known }, goal);
      };
      return {
        name: argument.name,
        label: argument.label,
        span: argument.span,
        syntax: isVarying ? undefined : argument.syntax,
        get isTaken() {
          return argument.isTaken;
        },
        set isTaken(isTaken) {
          argument.isTaken = isTaken;
        },
        check: (goal) => inner.attempt(argument.span, () => check(goal)) ?? invalidAt(argument.span),
      };
    });
    return opened(inner, callee.call(inner, { ...site, arguments: given, goal: undefined }));
  });
  const varying = site.arguments.flatMap((argument) => found.get(argument) ?? []);
  if (lambda.kind !== "lambda") return abandon();
  const parameters = varying.map(({ binding }) => binding);
  const type: Type = {
    kind: "function",
    parameters: parameters.map((binding) => binding.type),
    result: resultOf(lambda),
  };
  return { steps, varying, lambda: { ...lambda, parameters, type } };
}

const asHint = (goal: Goal | undefined): Goal | undefined => goal && { type: goal.type };

const isFloatScalar = (type: Type | undefined): boolean =>
  type !== undefined && isScalar(type) && isFloatElement(type.element);

function differentiate(name: "grad" | "value_and_grad", callee: Callable, scope: Scope, site: Site): Checked {
  const { span } = site;
  if (site.arguments.length === 0)
    scope.fail("E1103", span, `\`${name}\` needs an argument to differentiate with respect to`);
  if (site.arguments[0].name)
    scope.fail("E1103", span, `the first argument of \`${name}(…)\` must be given by position`);
  const { steps, varying, lambda } = separate(
    scope,
    callee,
    site,
    (_, position) => position === 0,
    (value) => value.type,
    asHint,
  );
  const [x] = varying;
  if (!x)
    return scope.fail("E1501", site.arguments[0].span, "cannot differentiate with respect to a size or a function");
  insistDifferentiable(scope, x.value.type, x.value.span);
  const result = resultOf(lambda);
  const hasExtra = result.kind === "tuple" && result.items.length === 2 && isFloatScalar(result.items[0]);
  if (!isFloatScalar(result) && !(hasExtra && name === "value_and_grad")) {
    const help = hasExtra
      ? "`value_and_grad` takes a function that returns `(scalar, extra)`"
      : "reduce it with `sum` or `mean`, or use `vjp`";
    scope.fail("E1501", span, `\`${name}\` needs a function that returns one float, found ${describe(result)}`, {
      notes: [`help: ${help}`],
    });
  }
  const gradient = unrefined(x.value.type);
  return block(steps, intrinsic(name, name === "grad" ? gradient : tuple(result, gradient), [lambda, x.value], span));
}

function vectorize(callee: Callable, scope: Scope, site: Site): Checked {
  const { span } = site;
  let batch: Dim | undefined;
  const rowOf = (type: Type, place: Span): Type => {
    if (type.kind === "tuple") return { ...type, items: type.items.map((item) => rowOf(item, place)) };
    const isArray = type.kind === "array" && type.element.kind !== "sized" && !isLinear(type);
    const size = type.kind === "tensor" ? type.shape[0] : isArray ? type.length : undefined;
    if ((type.kind !== "tensor" && !isArray) || !size || !isDim(size)) {
      const notes = ["help: an argument that is the same for every row can be captured: `vmap(|x| f(shared, x))`"];
      return scope.fail(
        type.kind === "tensor" ? "E1302" : "E1102",
        place,
        `\`vmap\` goes over the first axis of every argument, and ${describe(type)} has none`,
        { notes },
      );
    }
    const first = batch ?? size;
    batch = first;
    const message = "the arguments of `vmap` must have one first axis";
    scope.insist(compare(size, "==", first), place, () => ({ code: "E1301", message, label: differ(size, first) }));
    return type.kind === "array" ? type.element : { ...type, shape: type.shape.slice(1) };
  };
  const { steps, varying, lambda } = separate(
    scope,
    callee,
    site,
    () => true,
    (value) => rowOf(value.type, value.span),
    (goal) => hintOf(elementHint(goal)),
  );
  const rows = batch ?? scope.fail("E1103", span, "`vmap` needs an argument to go over");
  if (varying.length < site.arguments.length) abandon();
  const result = resultOf(lambda);
  if (result.kind === "sized") {
    scope.fail("E1301", span, `the results that \`vmap\` collects must have one shape, found ${describe(result)}`);
  }
  const values = varying.map(({ value }) => value);
  const type = batched(result, rows);
  if (type) return block(steps, intrinsic("vmap", type, [lambda, ...values], span));
  // A record has no axis to add, so records are collected in an array.
  const each = lambdaFrom(scope, [{ type: tensor(indexBelow(rows), []) }], span, (inner, [index]) => {
    const rowAt = (value: Checked): Checked =>
      isTensor(value)
        ? subscripted(inner, value, 1, span, () => ({ kind: "at", index }))
        : value.type.kind === "array"
          ? itemOf(value, index, span)
          : tupleOf(
              partsOf(value.type).map((_, position) => rowAt(fieldOf(value, position))),
              span,
            );
    return { kind: "apply", callee: lambda, arguments: values.map(rowAt), type: result, span };
  });
  return block(
    steps,
    intrinsic("tabulate", { kind: "array", element: asData(scope, result, span), length: rows }, [each], span),
  );
}

/** Tensors, alone or in tuples, with a new first axis. */
function batched(type: Type, rows: Dim): Type | undefined {
  if (type.kind === "tensor") return { ...type, shape: [rows, ...type.shape] };
  const items = type.kind === "tuple" ? type.items.map((item) => batched(item, rows)) : undefined;
  return items?.every((item) => item !== undefined) ? tuple(...items) : undefined;
}

export function transformed(name: "grad" | "value_and_grad" | "vmap", callee: Callable): Callable {
  return {
    call: (scope, site) =>
      name === "vmap" ? vectorize(callee, scope, site) : differentiate(name, callee, scope, site),
    parameters: () => (name === "vmap" ? undefined : callee.parameters?.()),
    probe: (scope) => callee.probe?.(scope),
  };
}

/** `f.grad`, the gradients of a `@grad` function with respect to each of its float parameters. */
export function gradientsOf(scope: Scope, signature: Signature, name: Span): Callable {
  if (!signature.attributes.has("grad")) {
    const notes = [`help: write \`@grad\` before it, or call \`grad(${signature.name})(…)\``];
    scope.fail("E1101", name, `\`${signature.name}\` is not marked \`@grad\`, so it has no \`.grad\``, { notes });
  }
  const { slots } = signature;
  const slotOf = (argument: Argument, position: number) =>
    argument.name ? slots.find((slot) => slot.name === argument.name) : slots[position];
  const isFloat = (slot: (typeof slots)[number] | undefined) =>
    slot?.kind === "value" &&
    slot.parameter.binding.type.kind !== "function" &&
    mayHoldFloats(slot.parameter.binding.type);
  return {
    call(user, site) {
      const { span } = site;
      const varies = (argument: Argument, position: number) => isFloat(slotOf(argument, position));
      const { steps, varying, lambda } = separate(
        user,
        methodCallable({ signature }),
        site,
        varies,
        (value) => value.type,
        asHint,
      );
      const given = site.arguments.flatMap((argument, position) =>
        varies(argument, position) ? [slotOf(argument, position)] : [],
      );
      const ordered = slots
        .filter(isFloat)
        .map(
          (slot) =>
            varying[given.indexOf(slot)] ?? user.fail("E1103", span, `\`.grad\` needs \`${slot.name}\` to be given`),
        );
      const result = resultOf(lambda);
      if (ordered.length === 0 || !mayHoldFloats(result) || isRagged(result)) {
        user.fail("E1501", span, `\`${signature.name}\` must take and return floats to have gradients`);
      }
      const x =
        ordered.length === 1
          ? ordered[0].value
          : tupleOf(
              ordered.map(({ value }) => value),
              span,
            );
      const whole = temporary(x.type, span);
      const parts = ordered.map(
        ({ binding }, position): Statement => ({
          kind: "let",
          binding,
          value: ordered.length === 1 ? read(whole, span) : fieldOf(read(whole, span), position),
        }),
      );
      const f: Checked = {
        ...lambda,
        parameters: [whole],
        body: block(parts, lambda.body),
        type: { kind: "function", parameters: [x.type], result },
      };
      insistDifferentiable(user, x.type, span);
      return block(steps, intrinsic("grad", unrefined(x.type), [f, x], span));
    },
  };
}

/** Reached only as a method or as a value: the call `grad(f)` is recognised by its form. */
const misused: Rule = {
  parameters: ["f"],
  check: ({ scope, span, name }) =>
    scope.fail("E1102", span, `write \`${name}(f)(x, …)\`: it takes a function, and gives another`),
};

const product = (name: "vjp" | "jvp", seed: string): Rule => ({
  parameters: ["f", "x", seed],
  check(call) {
    const { scope } = call;
    const [expected] = call.callable("f").parameters?.() ?? [];
    const x = call.value("x", expected && { type: expected });
    insistDifferentiable(scope, x.type, x.span);
    const lambda = call.lambda("f", [{ type: x.type, known: x.known }]);
    const result = resultOf(lambda);
    if (isRagged(result) || isRagged(x.type) || !mayHoldFloats(result)) {
      scope.fail(
        "E1501",
        lambda.span,
        `${call.user} needs a function between floats of known sizes, found ${describe(lambda.type)}`,
      );
    }
    const [from, to] = name === "vjp" ? [result, x.type] : [x.type, result];
    return call.node(name, tuple(result, unrefined(to)), lambda, x, call.fitted(seed, unrefined(from)));
  },
});

export const transformRules: Rules = {
  grad: misused,
  value_and_grad: misused,
  vmap: misused,
  vjp: product("vjp", "cotangent"),
  jvp: product("jvp", "tangent"),
};
