// Rules for the functions that work along an axis.
import { type Dim, multiply, zero } from "../../dims/dim.ts";
import { compare } from "../../dims/proposition.ts";
import { showDim } from "../../dims/show.ts";
import { type Axes, keyOfAxes, productOf, rankOf, showAxes, sizeAt, withSize } from "../../shapes/axes.ts";
import { axisSize, broadcastTo, reduce } from "../../shapes/rules.ts";
import { check } from "../expressions/index.ts";
import { provedBelow } from "../expressions/subscripts.ts";
import type { IntrinsicName } from "../intrinsic-names.ts";
import { type Checked, truthAt, tupleOf } from "../nodes.ts";
import { aligned, convertElements, isTensor, type Tensor } from "../types/conversion.ts";
import { isDType, isIntegerScalar, sameElement, widened } from "../types/elements.ts";
import { elementHint } from "../types/fit.ts";
import { describe } from "../types/show.ts";
import { indexBelow, plain, scalar, tensor } from "../types/type.ts";
import { withEnds } from "../values/arithmetic.ts";
import { endsOf, knownOf } from "../values/refinements.ts";
import { promised } from "./promises.ts";
import type { Call, Rule, Rules } from "./rule.ts";

/** How an operation takes the elements of its operand. */
type Taking = (call: Call, x: Tensor) => Tensor;

const asTheyAre: Taking = (call, x) =>
  convertElements(call.scope, x, x.type.element.kind === "dtype" ? widened(x.type.element) : x.type.element);
const asNumbers: Taking = (call, x) => call.promoted([x]).values[0];
const asFloats: Taking = (call, x) => call.promoted([x], true).values[0];

/** Narrow integers are added up in `i64`, unless the result is expected to be narrower. */
const asTotals: Taking = (call, x) => {
  const value = asNumbers(call, x);
  const { element } = value.type;
  if (!(["bool", "u8", "i16"] as const).some((dtype) => isDType(element, dtype))) return value;
  const hint = elementHint(call.goal);
  const isWanted = hint && (isDType(hint, "i32") || (sameElement(hint, element) && !isDType(hint, "bool")));
  return convertElements(call.scope, value, isWanted ? hint : plain("i64"));
};

const asTruths: Taking = (call, x) => {
  if (isDType(x.type.element, "bool")) return x;
  return call.scope.fail("E1102", x.span, `${call.user} needs bool, found ${describe(x.type)}`, {
    notes: ["help: compare first, as in `x != 0`"],
  });
};

function reduced(call: Call, x: Tensor): { axes: Dim[] | undefined; shape: Axes; operand: Checked | undefined } {
  const axes = call.has("axis") ? call.items("axis").map((item) => call.axisOf(item)) : undefined;
  const shape = call.accept(reduce(call.scope, x.type.shape, axes, call.flag("keepdims", axes !== undefined)));
  return {
    axes,
    shape,
    operand:
      axes &&
      tupleOf(
        axes.map((axis) => call.operand(axis)),
        call.span,
      ),
  };
}

/** Sums of some of the elements of `x`, such as the counts of a mask, lie between 0 and the sum of the greatest. */
function withTotals({ scope }: Call, node: Checked, x: Tensor, terms: Dim): Checked {
  const ends = endsOf(x);
  return withEnds(scope, node, () =>
    ends && scope.proves(ends[0], ">=", 0) && scope.proves(ends[1], ">=", 0)
      ? [zero, multiply(ends[1], terms)]
      : undefined,
  );
}

const reduction = (name: IntrinsicName, take: Taking): Rule => ({
  parameters: ["x", "axis?", "keepdims?"],
  check(call) {
    const x = take(call, call.tensor("x"));
    const { axes, shape, operand } = reduced(call, x);
    const node = call.node(name, tensor(x.type.element, shape), x, operand);
    if (name !== "sum") return node;
    return withTotals(call, node, x, productOf(axes?.map((axis) => sizeAt(x.type.shape, axis)) ?? x.type.shape));
  },
});

/** `max(a, b)` is the larger of two in most languages, and here its second argument is an axis. */
const extreme = (name: "max" | "min"): Rule =>
  reduction(name, (call, x) => {
    const { scope, span } = call;
    const second = call.has("axis") ? call.argument("axis") : undefined;
    const syntax = second?.name || second?.syntax?.kind === "list" ? undefined : second?.syntax;
    const other = syntax && scope.session.trial(() => check(scope.child(), syntax)).value;
    if (other && isTensor(other) && (x.type.shape.length === 0 || !isIntegerScalar(other.type))) {
      scope.fail("E1102", span, `${call.user} reduces one tensor, and its second argument is an axis`, {
        notes: [`help: \`${name}imum(a, b)\` compares two values`],
      });
    }
    return asNumbers(call, x);
  });

function warnOfUnitAxis(call: Call, x: Tensor, axis: Dim, size: Dim, outcome: string): void {
  if (!call.scope.facts.equal(size, 1) || call.scope.facts.equal(size, 2)) return;
  call.scope.report(
    "W2003",
    call.span,
    `${call.user} runs along axis ${showDim(axis)} of ${showAxes(x.type.shape)}, whose size is 1`,
    {
      label: `every result is ${outcome}`,
      notes: ["help: name the axis that holds the scores, with `axis=`"],
    },
  );
}

const place = (name: "argmax" | "argmin"): Rule => ({
  parameters: ["x", "axis?", "keepdims?"],
  check(call) {
    const { scope, span } = call;
    const x = asTheyAre(call, call.tensor("x"));
    const { axes, shape, operand } = reduced(call, x);
    if (axes && axes.length !== 1) scope.fail("E1302", span, `${call.user} runs along one axis`);
    const size = axes ? call.accept(axisSize(scope, x.type.shape, axes[0])) : productOf(x.type.shape);
    const message = `${call.user} needs at least one choice, and ${showAxes(x.type.shape)} may have none`;
    scope.insist(compare(size, ">=", 1), span, () => ({ code: "E1314", message }));
    if (axes && name === "argmax") warnOfUnitAxis(call, x, axes[0], size, "0");
    return call.node(name, tensor(indexBelow(size), shape), x, operand);
  },
});

function along(call: Call, take: Taking, fallback?: number) {
  const x = take(call, call.tensor("x"));
  const axis = call.axis("axis", fallback);
  const size = call.accept(axisSize(call.scope, x.type.shape, axis));
  return { x, axis, size, type: tensor(x.type.element, x.type.shape) };
}

const normalizing = (name: "softmax" | "log_softmax"): Rule => ({
  parameters: ["x", "axis?"],
  check(call) {
    const { x, axis, size, type } = along(call, asFloats, -1);
    warnOfUnitAxis(call, x, axis, size, name === "softmax" ? "1" : "0");
    return promised(name, call.node(name, type, x, call.operand(axis)));
  },
});

const sorting = (name: "sort" | "argsort"): Rule => ({
  parameters: ["x", "axis?", "descending?"],
  check(call) {
    const { x, axis, size, type } = along(call, asTheyAre, -1);
    const descending = call.has("descending") ? call.fitted("descending", scalar("bool")) : truthAt(false, call.span);
    const node = call.node(
      name,
      name === "sort" ? type : tensor(indexBelow(size), type.shape),
      x,
      call.operand(axis),
      descending,
    );
    return name === "sort" ? { ...node, known: knownOf(x) } : node;
  },
});

export const reductionRules: Rules = {
  sum: reduction("sum", asTotals),
  prod: reduction("prod", asTotals),
  mean: reduction("mean", asFloats),
  variance: reduction("variance", asFloats),
  logsumexp: reduction("logsumexp", asFloats),
  // Of an empty axis these give the ends of the type's range, so an index does not stay one.
  max: extreme("max"),
  min: extreme("min"),
  any: reduction("any", asTruths),
  all: reduction("all", asTruths),
  argmax: place("argmax"),
  argmin: place("argmin"),
  sum_axis: {
    parameters: ["x", "axis"],
    check(call) {
      const { x, axis, size } = along(call, asTotals);
      const shape = call.accept(reduce(call.scope, x.type.shape, [axis], false));
      const node = call.node("sum", tensor(x.type.element, shape), x, tupleOf([call.operand(axis)], call.span));
      return withTotals(call, node, x, size);
    },
  },
  softmax: normalizing("softmax"),
  log_softmax: normalizing("log_softmax"),
  cumsum: {
    parameters: ["x", "axis"],
    check(call) {
      const { x, axis, size, type } = along(call, asTotals);
      return withTotals(call, call.node("cumsum", type, x, call.operand(axis)), x, size);
    },
  },
  flip: {
    parameters: ["x", "axis"],
    check(call) {
      const { x, axis, type } = along(call, (_, value) => value);
      return { ...call.node("flip", type, x, call.operand(axis)), known: knownOf(x) };
    },
  },
  sort: sorting("sort"),
  argsort: sorting("argsort"),
  take_along: {
    parameters: ["x", "ids", "axis"],
    check(call) {
      const { scope, span } = call;
      const [x, given, axis] = [call.tensor("x"), call.value("ids"), call.axis("axis")];
      const size = call.accept(axisSize(scope, x.type.shape, axis));
      const ids = provedBelow(scope, given, size, `axis ${showDim(axis)} of ${showAxes(x.type.shape)}`);
      const [own, other] = [x.type.shape, ids.type.shape];
      const message = `\`take_along\` needs \`ids\` to match ${showAxes(own)} on every axis but ${showDim(axis)}, found ${showAxes(other)}`;
      if (!scope.facts.equal(rankOf(own), rankOf(other)))
        scope.fail("E1301", span, message, { label: "the two need one rank, which `unsqueeze` can give them" });
      const shape = withSize(own, axis, call.accept(axisSize(scope, other, axis)));
      const outcome = broadcastTo(scope, other, shape);
      if (!outcome.ok) scope.fail("E1301", span, message, { label: outcome.fault.label });
      const spread =
        keyOfAxes(other) === keyOfAxes(shape)
          ? ids
          : call.node("broadcast_to", tensor(plain("i64"), shape), aligned(scope, ids, shape));
      return {
        ...call.node("take_along", tensor(x.type.element, shape), x, spread, call.operand(axis)),
        known: knownOf(x),
      };
    },
  },
};
