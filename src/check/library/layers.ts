// Rules for products, convolutions, pools and attention.
import { compare } from "../../dims/proposition.ts";
import { type Axes, showAxes, withSize } from "../../shapes/axes.ts";
import { attempt } from "../../shapes/fault.ts";
import { einsum, ellipsis, parseEinsum } from "../../shapes/patterns.ts";
import { axisSize, broadcastTo, divideEvenly, insistPositive } from "../../shapes/rules.ts";
import { convolution, convolutionTranspose, pool } from "../../shapes/windows.ts";
import { applyMatmul, numeric } from "../expressions/operators.ts";
import { block, type Checked, hold, textAt, truthAt } from "../nodes.ts";
import type { Statement } from "../tree.ts";
import { aligned, asTensor, convertElements, type Tensor } from "../types/conversion.ts";
import { isDType } from "../types/elements.ts";
import { fitTo } from "../types/fit.ts";
import { describe } from "../types/show.ts";
import { scalar, tensor } from "../types/type.ts";
import type { Call, Rule, Rules } from "./rule.ts";

/** The operand, once it is proved to have this shape. */
const shaped = (call: Call, name: string, value: Tensor, shape: Axes): Checked =>
  fitTo(call.scope, value, tensor(value.type.element, shape), { what: `argument \`${name}\` of ${call.user}` });

/** The operands of a convolution, with the bias absent if it is not given. */
function filterOperands(call: Call, rank: number) {
  const names = ["x", "weight", ...(call.has("bias") ? ["bias"] : [])];
  const { element, values } = call.promoted(names.map((name) => call.tensor(name)));
  const [x, weight] = values;
  const [spatial, kernel] = rank === 3 ? ["L", "K"] : ["H, W", "Kh, Kw"];
  for (const [value, form] of [
    [x, `\`x\` as [B, C, ${spatial}]`],
    [weight, `\`weight\` with the ${rank} axes [O, C, ${kernel}]`],
  ] as const) {
    if (value.type.shape.length !== rank)
      call.scope.fail("E1301", value.span, `${call.user} takes ${form}, found ${describe(value.type)}`);
  }
  const biasFor = (shape: Axes) => (values[2] ? shaped(call, "bias", values[2], [shape[1]]) : undefined);
  return { element: numeric(call.scope, element, call.user, call.span), x, weight, biasFor };
}

const convolving = (name: "conv1d" | "conv2d", rank: number): Rule => ({
  parameters: ["x", "weight", "bias?", "stride?", "padding?", "dilation?", "groups?"],
  check(call) {
    const { element, x, weight, biasFor } = filterOperands(call, rank);
    const options = {
      stride: call.integer("stride", 1),
      padding: call.size("padding", 0),
      dilation: call.integer("dilation", 1),
      groups: call.integer("groups", 1),
    };
    const shape = call.accept(convolution(call.scope, x.type.shape, weight.type.shape, options));
    return call.node(
      name,
      tensor(element, shape),
      x,
      weight,
      biasFor(shape),
      ...Object.values(options).map((size) => call.operand(size)),
    );
  },
});

const pooling = (name: "max_pool2d" | "avg_pool2d"): Rule => ({
  parameters: ["x", "k", "stride?", "padding?"],
  check(call) {
    const { element, values } = call.promoted([call.tensor("x")], name === "avg_pool2d");
    const kernel = call.integer("k");
    const options = { kernel, stride: call.integer("stride", kernel), padding: call.size("padding", 0) };
    const shape = call.accept(pool(call.scope, values[0].type.shape, options));
    return call.node(
      name,
      tensor(element, shape),
      values[0],
      ...Object.values(options).map((size) => call.operand(size)),
    );
  },
});

const attending = (name: "attention" | "grouped_attention"): Rule => ({
  parameters: ["q", "k", "v", "causal?", "mask?"],
  check(call) {
    const { scope, span } = call;
    const { element, values } = call.promoted(
      ["q", "k", "v"].map((each) => call.tensor(each)),
      true,
    );
    const [q, k, v] = values;
    const sizeOf = (value: Tensor, axis: number) => {
      const outcome = axisSize(scope, value.type.shape, axis);
      return outcome.ok
        ? outcome.value
        : scope.fail(
            "E1301",
            value.span,
            `${call.user} needs at least ${-axis} axes here, found ${describe(value.type)}`,
          );
    };
    const [queries, keys] = [sizeOf(q, -2), sizeOf(k, -2)];
    let keyShape = withSize(q.type.shape, -2, keys);
    if (name === "grouped_attention") {
      const [heads, groups] = [sizeOf(q, -3), sizeOf(k, -3)];
      const message = () =>
        `the key heads of ${showAxes(k.type.shape)} must divide the query heads of ${showAxes(q.type.shape)}`;
      call.accept(attempt(() => insistPositive(scope, groups, "the number of key heads")));
      call.accept(attempt(() => divideEvenly(scope, heads, groups, message)));
      keyShape = withSize(keyShape, -3, groups);
    }
    const width = sizeOf(v, -1);
    const operands = [q, shaped(call, "k", k, keyShape), shaped(call, "v", v, withSize(keyShape, -1, width))];
    const causal = call.has("causal") ? call.fitted("causal", scalar("bool")) : truthAt(false, span);
    if (causal.kind !== "constant" || causal.values[0] === 1n) {
      const message = `causal attention needs at least as many keys as queries: ${showAxes(k.type.shape)} and ${showAxes(q.type.shape)}`;
      scope.insist(compare(queries, "<=", keys), span, () => ({ code: "E1314", message }));
    }
    const given = call.has("mask") ? call.tensor("mask") : undefined;
    const mask = given && (isDType(given.type.element, "bool") ? given : convertElements(scope, given, element));
    const scores =
      mask && scope.accept(broadcastTo(scope, mask.type.shape, withSize(q.type.shape, -1, keys)), mask.span);
    const attend = (flag: Checked, ...held: readonly (Checked | undefined)[]) =>
      call.node(name, tensor(element, withSize(q.type.shape, -1, width)), held[0], held[1], held[2], flag, held[3]);
    const all = [...operands, mask && scores && aligned(scope, mask, scores)];
    if (causal.kind === "constant") return attend(causal, ...all);
    const steps: Statement[] = [];
    const held = all.map((value) => value && hold(steps, value));
    const [consequent, alternative] = [true, false].map((flag) => attend(truthAt(flag, span), ...held));
    return block(steps, { kind: "if", condition: causal, consequent, alternative, type: consequent.type, span });
  },
});

export const layerRules: Rules = {
  matmul: {
    parameters: ["a", "b"],
    check: (call) => applyMatmul(call.scope, call.value("a"), call.value("b"), call.span, call.goal),
  },
  einsum: {
    parameters: ["pattern", "..."],
    check(call) {
      const { scope, span, user } = call;
      const pattern = call.text("pattern");
      const operands = call.rest.map((argument) => argument.check()).map((value) => asTensor(scope, value, user));
      const shape = call.accept(
        einsum(
          scope,
          pattern,
          operands.map(({ type }) => type.shape),
        ),
      );
      const { inputs, output } = call.accept(parseEinsum(pattern));
      const spell = (labels: readonly string[]) => labels.map((label) => (label === ellipsis ? "." : label)).join("");
      const { element, values } = call.promoted(operands);
      const type = tensor(numeric(scope, element, user, span), shape);
      return call.node("einsum", type, textAt(`${inputs.map(spell).join(",")}->${spell(output)}`, span), ...values);
    },
  },
  conv1d: convolving("conv1d", 3),
  conv2d: convolving("conv2d", 4),
  conv_transpose2d: {
    parameters: ["x", "weight", "bias?", "stride?", "padding?"],
    check(call) {
      const { element, x, weight, biasFor } = filterOperands(call, 4);
      const [stride, padding] = [call.integer("stride", 1), call.size("padding", 0)];
      const shape = call.accept(convolutionTranspose(call.scope, x.type.shape, weight.type.shape, { stride, padding }));
      return call.node(
        "conv_transpose2d",
        tensor(element, shape),
        x,
        weight,
        biasFor(shape),
        call.operand(stride),
        call.operand(padding),
      );
    },
  },
  max_pool2d: pooling("max_pool2d"),
  avg_pool2d: pooling("avg_pool2d"),
  attention: attending("attention"),
  grouped_attention: attending("grouped_attention"),
};
