// Rules for the functions that take a function and run it many times, and for lists.
import type { Dim } from "../../dims/dim.ts";
import { type Axes, isFixed, run } from "../../shapes/axes.ts";
import { axisSize } from "../../shapes/rules.ts";
import { isLinear } from "../analyses/linearity.ts";
import type { Given } from "../calls/arguments.ts";
import { asData } from "../declarations/annotations.ts";
import { placeOf, store } from "../expressions/assignment.ts";
import { toIndex } from "../expressions/casts.ts";
import { resultOf } from "../expressions/lambdas.ts";
import { asIntegers, itemOf, lengthOfList, subscripted } from "../expressions/subscripts.ts";
import { block, type Checked, drop, hold, isInvalid, isPure, nothingAt, sizeAt } from "../nodes.ts";
import { abandon } from "../session.ts";
import type { Statement } from "../tree.ts";
import { asTensor, convertElements, isTensor } from "../types/conversion.ts";
import { isDType, isFloatElement, sameElement, widened } from "../types/elements.ts";
import { discarded, elementHint, fitTo, type Goal, hintOf } from "../types/fit.ts";
import { hasHoles } from "../types/holes.ts";
import { canBe } from "../types/literals.ts";
import { describe } from "../types/show.ts";
import { partsOf, unrefined } from "../types/substitute.ts";
import { indexBelow, isScalar, nothing, scalar, type TensorType, type Type, tensor } from "../types/type.ts";
import { dimensionOf } from "../values/integers.ts";
import type { Call, Rule, Rules } from "./rule.ts";

/** The result of a lambda that is run many times, which has to be the same each time. */
function uniformResult(call: Call, lambda: Checked): Type {
  const type = resultOf(lambda);
  if (type.kind !== "sized") return asData(call.scope, type, lambda.span);
  return call.scope.fail("E1301", lambda.span, `the results that ${call.user} collects must have one shape`, {
    label: `this gives ${describe(type)}, whose size may differ from one call to the next`,
    notes: ["help: results of different sizes go in a `List<f32[?]>`"],
  });
}

/** What holds one result for each place in `axes`: a tensor of tensors, or else an array. */
function collected(call: Call, axes: Axes, item: Type): Type {
  const wanted = call.goal?.type;
  if (item.kind === "tensor" && wanted?.kind !== "array") return { ...item, shape: [...axes, ...item.shape] };
  if (axes.length === 1 && isFixed(axes)) return { kind: "array", element: item, length: axes[0] };
  return call.scope.fail(
    "E1102",
    call.span,
    `${call.user} over several axes needs numbers or tensors, found ${describe(item)}`,
  );
}

/** What is expected of each result, given what is expected of them all. */
function itemGoal(call: Call, rank: number): Goal | undefined {
  const { goal } = call;
  const wanted = goal?.type;
  const role = { what: `each result of ${call.user}` };
  if (wanted?.kind === "array" || wanted?.kind === "list")
    return { type: wanted.element, role: hasHoles(wanted.element) ? undefined : role };
  const isEach = wanted?.kind === "tensor" && goal?.role && wanted.shape.length === rank && isFixed(wanted.shape);
  return isEach ? { type: { ...wanted, shape: [] }, role } : hintOf(elementHint(goal));
}

/** The items that a function goes over: a tensor's elements or rows, or the items of an array or a list. */
function itemsOf(call: Call, source: Checked, byRows: boolean): { item: Given; axes: Axes | undefined } {
  const { type } = source;
  if (isLinear(type)) call.scope.fail("E1402", source.span, `${call.user} cannot take the linear ${describe(type)}`);
  if (type.kind === "array" || type.kind === "list")
    return { item: { type: type.element }, axes: type.kind === "array" ? [type.length] : undefined };
  const { shape } = asTensor(call.scope, source, call.user).type;
  if (byRows && !isFixed(shape.slice(0, 1)))
    call.scope.fail("E1302", source.span, `the first axis of ${describe(type)} is not known`);
  const axes = byRows ? [call.accept(axisSize(call.scope, shape, 0))] : shape;
  return {
    item: {
      type: { ...asTensor(call.scope, source, call.user).type, shape: shape.slice(axes.length) },
      known: source.known,
    },
    axes,
  };
}

/** The first value of a state that a function updates, and that function. */
function carried(call: Call, step: string, others: readonly Given[]): { init: Checked; lambda: Checked } {
  const { scope } = call;
  const first = call.value("init", hintOf(elementHint(call.goal)) ?? (call.goal && { type: call.goal.type }));
  const attempt = (init: Checked) => {
    const type = asData(scope, unrefined(init.type), init.span);
    const notes = () => ["note: the state keeps the type of its first value, shape included"];
    const result = { type, role: { what: `the result of the function that ${call.user} runs`, notes } };
    return { init: fitTo(scope, init, type, result.role), lambda: call.lambda(step, [{ type }, ...others], result) };
  };
  const isLoose = isTensor(first) && (first.untyped || first.type.element.kind === "index");
  if (!isLoose) return attempt(first);
  // A bare number takes the type of what the function makes of it.
  const probe = scope.session.trial(() => resultOf(call.lambda(step, [{ type: first.type }, ...others]))).value;
  const element =
    probe?.kind === "tensor" && !sameElement(probe.element, first.type.element) ? widened(probe.element) : undefined;
  const fits =
    element && (first.literal && first.untyped ? canBe(scope, first.literal, element) : isDType(element, "i64"));
  return attempt(fits ? convertElements(scope, first, element) : first);
}

const folding = (name: "fold" | "scan"): Rule => ({
  parameters: ["init", "f", "v"],
  check(call) {
    // It is checked first, for the type of its items, and so it runs first: the others may rely on what it has checked.
    const source = hold(call.prelude, call.value("v"));
    const { item, axes } = itemsOf(call, source, true);
    const { init, lambda } = carried(call, "f", [item]);
    const all: Type | undefined = name === "fold" ? init.type : axes && collected(call, axes, init.type);
    return call.node(name, all ?? { kind: "list", element: init.type }, init, lambda, source);
  },
});

/** The float tensors in a tree, of which there must be some. Nothing is known of those of a generic. */
function leavesOf(type: Type): (TensorType | undefined)[] {
  if (type.kind === "variable") return [undefined];
  if (type.kind === "tensor") return isFloatElement(type.element) || type.element.kind === "variable" ? [type] : [];
  return partsOf(type).flatMap(leavesOf);
}

/** The trees, which have one type, and a stand-in for each of their leaves in turn. */
function treesOf(call: Call): { trees: Checked[]; leaf: TensorType } {
  const { scope, span, user } = call;
  const [first, ...others] = call.rest;
  const tree = first ? first.check() : scope.fail("E1103", span, `${user} takes a function and at least one tree`);
  if (isInvalid(tree)) abandon();
  const type = asData(scope, unrefined(tree.type), tree.span);
  if (isLinear(type)) scope.fail("E1402", tree.span, `${user} cannot take the linear ${describe(type)}`);
  const trees = [tree, ...others.map((other) => other.check({ type, role: { what: `each tree of ${user}` } }))];
  if (trees.some(isInvalid)) abandon();
  const leaves = leavesOf(type);
  if (leaves.length === 0) scope.fail("E1102", tree.span, `${user} visits floats, and ${describe(type)} holds none`);
  const [sample] = leaves;
  const isUniform =
    sample &&
    isFloatElement(sample.element) &&
    leaves.every((each) => each && sameElement(each.element, sample.element));
  const element =
    isUniform && sameElement(widened(sample.element), sample.element)
      ? sample.element
      : ({ kind: "variable", name: scope.session.fresh("T"), family: "Float" } as const);
  return { trees, leaf: tensor(element, [run(scope.session.fresh("S"))]) };
}

const mappingTrees = (name: "tree_map" | "tree_update"): Rule => ({
  parameters: ["f", "..."],
  check(call) {
    const { trees, leaf } = treesOf(call);
    const lambda = call.lambda(
      "f",
      trees.map(() => ({ type: leaf })),
      { type: leaf, role: { what: `each result of ${call.user}` } },
    );
    return call.node(name, unrefined(trees[0].type), lambda, ...trees);
  },
});

export const iterationRules: Rules = {
  tabulate: {
    parameters: ["shape", "f"],
    check(call) {
      const { syntax } = call.argument("shape");
      const isShape = syntax?.kind === "list" || (syntax?.kind === "field" && syntax.name.text === "shape");
      const axes = isShape ? call.shape() : [call.size("shape")];
      const sizes: readonly Dim[] = isFixed(axes)
        ? axes
        : call.scope.fail("E1102", call.span, "`tabulate` needs to know the rank of its shape");
      const lambda = call.lambda(
        "f",
        sizes.map((size) => ({ type: tensor(indexBelow(size), []) })),
        itemGoal(call, sizes.length),
      );
      return call.node("tabulate", collected(call, sizes, uniformResult(call, lambda)), lambda);
    },
  },
  map: {
    parameters: ["x", "f"],
    check(call) {
      const source = call.value("x");
      const { item, axes } = itemsOf(call, source, false);
      const lambda = call.lambda("f", [item], isTensor(source) ? hintOf(elementHint(call.goal)) : itemGoal(call, 1));
      const type: Type = axes
        ? collected(call, axes, uniformResult(call, lambda))
        : { kind: "list", element: asData(call.scope, resultOf(lambda), call.span) };
      return call.node("map", type, source, lambda);
    },
  },
  each: {
    parameters: ["v", "f"],
    check(call) {
      const source = call.value("v");
      return call.node("each", nothing, source, call.lambda("f", [itemsOf(call, source, false).item], discarded));
    },
  },
  fold: folding("fold"),
  scan: folding("scan"),
  iterate: {
    parameters: ["n", "init", "f"],
    check(call) {
      const times = call.fitted("n", scalar("i64"));
      const { init, lambda } = carried(call, "f", []);
      return call.node("iterate", init.type, times, init, lambda);
    },
  },
  iterate_until: {
    parameters: ["init", "step", "done", "max"],
    check(call) {
      const { init, lambda } = carried(call, "step", []);
      const done = call.lambda("done", [{ type: init.type }], {
        type: scalar("bool"),
        role: { what: "the result of `done`" },
      });
      return call.node("iterate_until", init.type, init, lambda, done, call.fitted("max", scalar("i64")));
    },
  },
  batches: {
    parameters: ["x", "B"],
    check: ({ scope, span }) =>
      scope.fail("E1102", span, "`batches` stands only in a loop: `for part in batches(x, B) { … }`"),
  },
  tree_map: mappingTrees("tree_map"),
  List: {
    parameters: [],
    takesType: true,
    check(call) {
      const given = call.type("let rows: List<f32[?]> = List();");
      const type: Type = call.hasType ? { kind: "list", element: given } : given;
      if (type.kind !== "list") call.scope.fail("E1102", call.span, `expected ${describe(type)}, found a list`);
      return { kind: "collection", items: [], type, span: call.span };
    },
  },
  len: {
    parameters: ["x"],
    check(call) {
      const value = call.value("x");
      const { type } = value;
      if (type.kind === "list") return lengthOfList(value, call.span);
      const length =
        type.kind === "array"
          ? type.length
          : call.accept(axisSize(call.scope, asTensor(call.scope, value, call.user).type.shape, 0));
      drop(call.prelude, value);
      return sizeAt(length, call.span);
    },
  },
  at: {
    parameters: ["x", "..."],
    check(call) {
      const { scope, span, rest } = call;
      const target = call.value("x");
      const { type } = target;
      const indexAt = (position: number, size: Dim) =>
        toIndex(scope, asIntegers(scope, rest[position].check()), size, span);
      if (rest.length === 0 || (type.kind !== "tensor" && rest.length > 1))
        scope.fail("E1103", span, "`at` takes one index for each axis that it picks from");
      if (type.kind !== "array" && type.kind !== "list") {
        return subscripted(scope, asTensor(scope, target, call.user), rest.length, span, (position, size) => ({
          kind: "at",
          index: indexAt(position, size),
        }));
      }
      const steps: Statement[] = [];
      const whole = isPure(target) ? target : hold(steps, target);
      const index = indexAt(
        0,
        type.kind === "array"
          ? type.length
          : dimensionOf(scope, { ...lengthOfList(whole, span), place: undefined }, steps),
      );
      if (!isScalar(index.type)) scope.fail("E1102", span, `${describe(type)} takes one integer`);
      return block(steps, itemOf(whole, index, span));
    },
  },
  push: {
    parameters: ["list", "item"],
    check(call) {
      const { scope, span } = call;
      const steps: Statement[] = [];
      const list = call.value("list");
      const { type } = list;
      if (type.kind !== "list")
        return scope.fail("E1102", list.span, `\`push\` adds to a \`List\`, found ${describe(type)}`);
      const place = placeOf(scope, list, steps);
      const item = hold(
        steps,
        call.value("item", { type: type.element, role: { what: `an item of ${describe(type)}` } }),
      );
      store(scope, place, call.node("list_push", type, place.current, item), span, steps);
      return block(steps, nothingAt(span));
    },
  },
};

/** For the library's own code alone. */
export const privateRules: Rules = {
  tree_update: mappingTrees("tree_update"),
  tree_sum: {
    parameters: ["f", "..."],
    check(call) {
      const { trees, leaf } = treesOf(call);
      const type = scalar("f64");
      return call.node(
        "tree_sum",
        type,
        call.lambda("f", [{ type: leaf }], { type, role: { what: "each result of `tree_sum`" } }),
        trees[0],
      );
    },
  },
};
