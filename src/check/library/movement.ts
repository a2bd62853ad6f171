// Rules for the functions that move elements and change none.
import { limits } from "../../base/limits.ts";
import { add, type Dim, multiply } from "../../dims/dim.ts";
import { type Axes, productOf, showAxes, sizeAt, withNewAxis, withSize } from "../../shapes/axes.ts";
import type { Outcome } from "../../shapes/fault.ts";
import { rearrange } from "../../shapes/patterns.ts";
import * as shapes from "../../shapes/rules.ts";
import { isReshapeTranspose } from "../../shapes/warnings.ts";
import { sizeOfArgument } from "../calls/arguments.ts";
import { obligeNatural } from "../declarations/sizes.ts";
import type { IntrinsicName } from "../intrinsic-names.ts";
import { block, type Checked, hold, truthAt, tupleOf } from "../nodes.ts";
import type { Statement } from "../tree.ts";
import { aligned, asTensor, convertElements, copiedElement, type Tensor } from "../types/conversion.ts";
import { isDType } from "../types/elements.ts";
import { fitTo } from "../types/fit.ts";
import { untyped, wholeNumber } from "../types/literals.ts";
import { tensor } from "../types/type.ts";
import { knownAmong, knownOf } from "../values/refinements.ts";
import type { Call, Rule, Rules } from "./rule.ts";

/** The same elements in another shape, with all that is known of them. */
function moved(call: Call, name: IntrinsicName, x: Tensor, shape: Axes, ...operands: readonly Checked[]): Tensor {
  const type = tensor(x.type.element, shape);
  return { ...call.node(name, type, x, ...operands), type, known: knownOf(x) };
}

function joined(call: Call, parts: readonly Tensor[], axis: Dim, shape: Axes): Checked {
  const { element } = parts[0].type;
  return {
    ...call.node("concat", tensor(element, shape), call.operand(axis), ...parts),
    known: knownAmong(parts, element),
  };
}

const reshaping = (parameters: readonly string[], rule: (call: Call, shape: Axes) => Outcome<Axes>): Rule => ({
  parameters: ["x", ...parameters],
  check(call) {
    const x = call.tensor("x");
    return moved(call, "reshape", x, call.accept(rule(call, x.type.shape)));
  },
});

const unsqueeze = reshaping(["axis"], (call, shape) => shapes.unsqueeze(call.scope, shape, call.axis("axis")));

/** The tensors of `f(a, b, axis)` or of `f([a, b, c], axis)`, in one element type. */
function partsOf(call: Call): { parts: Tensor[]; axis: Dim } {
  const { scope, user, span } = call;
  const second = call.has("b") ? call.argument("b") : undefined;
  const written = second?.syntax?.kind === "unary" ? second.syntax.operand : second?.syntax;
  const isAxis =
    second &&
    !second.name &&
    written?.kind === "integer" &&
    !call.has("axis") &&
    call.argument("a").syntax?.kind === "list";
  const given = second && !isAxis ? [call.argument("a"), second] : call.items("a");
  if (!second && given[0] === call.argument("a"))
    scope.fail("E1103", span, `${user} takes two tensors, or a list of them in brackets`);
  const tensors = given.map((argument) => argument.check()).map((value) => asTensor(scope, value, user));
  if (tensors.length === 0) scope.fail("E1103", span, `${user} needs at least one tensor`);
  const element = copiedElement(scope, tensors, user, span);
  return {
    parts: tensors.map((part) => convertElements(scope, part, element)),
    axis: call.axis(isAxis ? "b" : "axis", 0),
  };
}

export const movementRules: Rules = {
  reshape: reshaping(["shape?"], (call, from) => {
    const { scope, span } = call;
    const to = call.shape();
    const outcome = shapes.reshape(scope, from, to);
    if (outcome.ok && !scope.inLibrary && isReshapeTranspose(scope.facts, from, to)) {
      scope.report("W2002", span, `reshaping ${showAxes(from)} into ${showAxes(to)} scrambles its axes`, {
        label: "a reshape never moves elements",
        notes: [
          "help: bring the axes into order first, with `transpose` or `permute`; if this is meant, write `@allow(W2002)`",
        ],
      });
    }
    return outcome;
  }),
  flatten: reshaping(["from?"], (call, shape) => shapes.flatten(call.scope, shape, call.axis("from", 0))),
  squeeze: reshaping(["axis"], (call, shape) => shapes.squeeze(call.scope, shape, call.axis("axis"))),
  unsqueeze,
  expand_dims: unsqueeze,
  transpose: {
    parameters: ["x", "a?", "b?"],
    check(call) {
      const x = call.tensor("x");
      if (call.has("a") !== call.has("b")) call.scope.fail("E1103", call.span, "`transpose` takes two axes, or none");
      const [a, b] = [call.axis("a", -2), call.axis("b", -1)];
      return moved(
        call,
        "transpose",
        x,
        call.accept(shapes.transpose(call.scope, x.type.shape, a, b)),
        call.operand(a),
        call.operand(b),
      );
    },
  },
  permute: {
    parameters: ["x", "axes"],
    check(call) {
      const x = call.tensor("x");
      const order = call.items("axes").map((item) => call.number(item));
      const shape = call.accept(shapes.permute(call.scope, x.type.shape, order));
      return moved(
        call,
        "permute",
        x,
        shape,
        tupleOf(
          order.map((axis) => call.operand(axis)),
          call.span,
        ),
      );
    },
  },
  broadcast_to: {
    parameters: ["x", "shape?"],
    check(call) {
      const x = call.tensor("x");
      const shape = call.accept(shapes.broadcastTo(call.scope, x.type.shape, call.shape()));
      return moved(call, "broadcast_to", aligned(call.scope, x, shape), shape);
    },
  },
  concat: {
    parameters: ["a", "b?", "axis?"],
    check(call) {
      const { parts, axis } = partsOf(call);
      const shape = call.accept(
        shapes.concat(
          call.scope,
          parts.map(({ type }) => type.shape),
          axis,
        ),
      );
      return joined(call, parts, axis, shape);
    },
  },
  stack: {
    parameters: ["a", "b?", "axis?"],
    check(call) {
      const { parts, axis } = partsOf(call);
      const shape = call.accept(
        shapes.stack(
          call.scope,
          parts.map(({ type }) => type.shape),
          axis,
        ),
      );
      const slices = parts.map((part) => moved(call, "reshape", part, withNewAxis(part.type.shape, axis, 1)));
      return joined(call, slices, axis, shape);
    },
  },
  chunk: {
    parameters: ["x", "n", "axis?"],
    check(call) {
      const { scope, span } = call;
      const steps: Statement[] = [];
      const x = asTensor(scope, hold(steps, call.tensor("x")), call.user);
      const [amount, axis] = [call.number(call.argument("n")), call.axis("axis", 0)];
      if (amount > limits.chunks)
        scope.fail("E1002", span, `\`chunk\` makes a tuple, of at most ${limits.chunks} parts`);
      const shape = call.accept(shapes.chunk(scope, x.type.shape, amount, axis));
      const part = (position: number) =>
        moved(call, "narrow", x, shape, call.operand(axis), call.operand(multiply(sizeAt(shape, axis), position)));
      return block(
        steps,
        tupleOf(
          Array.from({ length: amount }, (_, position) => part(position)),
          span,
        ),
      );
    },
  },
  pad: {
    parameters: ["x", "axis", "before", "after", "value?"],
    check(call) {
      const { scope, span } = call;
      const [x, axis, before, after] = [call.tensor("x"), call.axis("axis"), call.size("before"), call.size("after")];
      const { element, shape } = x.type;
      const size = call.accept(shapes.axisSize(scope, shape, axis));
      const zero = isDType(element, "bool") ? truthAt(false, span) : untyped(scope, wholeNumber(0n), [], span);
      const fill = tensor(element, []);
      const value = call.has("value")
        ? call.fitted("value", fill)
        : fitTo(scope, zero, fill, { what: "the fill of `pad`" });
      const type = tensor(element, withSize(shape, axis, add(before, size, after)));
      return call.node("pad", type, x, ...[axis, before, after].map((each) => call.operand(each)), value);
    },
  },
  repeat: {
    parameters: ["x", "n", "axis"],
    check(call) {
      const [x, times, axis] = [call.tensor("x"), call.size("n"), call.axis("axis")];
      const size = call.accept(shapes.axisSize(call.scope, x.type.shape, axis));
      return moved(
        call,
        "repeat",
        x,
        withSize(x.type.shape, axis, multiply(size, times)),
        call.operand(times),
        call.operand(axis),
      );
    },
  },
  rearrange: {
    parameters: ["x", "pattern", "...named"],
    check(call) {
      const [x, pattern] = [call.tensor("x"), call.text("pattern")];
      const sizes = new Map(
        call.rest.map((given) => [
          given.name ?? "",
          obligeNatural(call.reader, sizeOfArgument(call.reader, given), given.span),
        ]),
      );
      const { split, order, result } = call.accept(rearrange(call.scope, pattern, x.type.shape, sizes));
      // A run of axes moves as one, so for the move it is one axis.
      const parts = split.map((axis) => productOf([axis]));
      const axes = tupleOf(
        order.map((axis) => call.operand(axis)),
        call.span,
      );
      const ordered = moved(
        call,
        "permute",
        moved(call, "reshape", x, parts),
        order.map((axis) => parts[axis]),
        axes,
      );
      return moved(call, "reshape", ordered, result);
    },
  },
};
