// The optimisers, on nests of tensors. Each tensor is a call of its own, so every model shares the same few kernels.
import { isFloat } from "../../base/dtype.ts";
import { describe } from "../../runtime/entry/coerce.ts";
import { tupleOf } from "../engine/form.ts";
import { mode, within } from "../history.ts";
import { isPlainObject, mapNest, mapNests, rebuilderOf, tensorsIn } from "../nest.ts";
import { Tensor } from "../tensor.ts";
import { creation } from "./creation.ts";
import { defineSeveral, type Operation, type Several } from "./define.ts";
import { filled } from "./operations.ts";
import { asFunction, aTensor, optional, portable, setting, tensors } from "./roles.ts";

const x = aTensor;
const rate = setting("f64");

/**
 * Updates each float of `nests[0]`, and gives as many nests as `update` gives tensors. Other tensors stay as they are in
 * the nests at `kept`. Unless a derivative is being taken through it, a step ends the parameters' history.
 */
function step(name: string, nests: unknown[], kept: number[], update: (tensors: Tensor[]) => Tensor[]): unknown[] {
  const { isRecording, isDifferentiating } = mode;
  const rows: Tensor[][] = [];
  within({ isRecording: isRecording && isDifferentiating }, () =>
    mapNests(name, nests, (given) => {
      const results = isFloat(given[0].dtype) ? update(given) : kept.map((position) => given[position]);
      if (given[0].history && !isDifferentiating) results[0].requiresGrad = true;
      rows.push(results);
    }),
  );
  if (rows.length === 0) throw new TypeError(`\`${name}\` needs a nest of tensors, and got ${describe(nests[0])}`);
  const rebuild = rebuilderOf(nests[0]);
  return kept.map((_, column) => rebuild(rows.map((results) => results[column])));
}

const perTensor = (name: string, parameters: Operation["parameters"], body?: Operation["body"]): Several =>
  defineSeveral(name, { parameters, body, treats: "elements" });

const descend = perTensor("sgd", { params: x, grads: x, lr: rate });
const coast = perTensor("sgdMomentum", { params: x, grads: x, velocity: x, lr: rate, momentum: optional(rate) });

function adaptive(name: "adam" | "adamw", more: Operation["parameters"]) {
  const settings = { lr: optional(rate), beta1: optional(rate), beta2: optional(rate), eps: optional(rate), ...more };
  const update = perTensor(
    name,
    { params: x, grads: x, m: x, v: x, step: portable(x), ...settings },
    ({ m, v, step }, call) => {
      const updated = call({ m: `AdamState { step: ${step}, m: ${m}, v: ${v} }`, v: undefined, step: undefined });
      return `{ let (next, state) = ${updated}; (next, state.m, state.v, state.step) }`;
    },
  );
  return (params: unknown, grads: unknown, state: unknown, ...values: unknown[]): unknown[] => {
    if (!isPlainObject(state) || !(state.step instanceof Tensor))
      throw new TypeError(`\`${name}\` needs a state as \`adamInit\` makes it, and got ${describe(state)}`);
    let count = state.step;
    const [next, m, v] = step(name, [params, grads, state.m, state.v], [0, 2, 3], (given) => {
      const results = update(...given, state.step, ...values);
      count = results[3];
      return results;
    });
    return [next, { step: count, m, v }];
  };
}

const clip = defineSeveral("clipGradNorm", {
  parameters: { grads: tensors, limit: rate },
  body: ({ grads }, call) => call({ grads: tupleOf(grads.split(", ")) }),
});

export const optimisers = {
  sgd: (params: unknown, grads: unknown, ...values: unknown[]): unknown =>
    step("sgd", [params, grads], [0], (given) => descend(...given, ...values))[0],
  sgdMomentum: (params: unknown, grads: unknown, velocity: unknown, ...values: unknown[]): unknown[] =>
    step("sgdMomentum", [params, grads, velocity], [0, 2], (given) => coast(...given, ...values)),
  adamInit: (params: unknown): unknown => ({
    step: filled({ dtype: "i32", shape: [], device: "cpu" }, 0),
    m: creation.zerosLike(params),
    v: creation.zerosLike(params),
  }),
  adam: adaptive("adam", {}),
  adamw: adaptive("adamw", { weightDecay: optional(rate) }),
  clipGradNorm: (grads: unknown, ...values: unknown[]): unknown =>
    rebuilderOf(grads)(clip(tensorsIn("clipGradNorm", grads), ...values)),
  /** As in the language, tensors that are not floats come from the first nest. */
  treeMap(given: unknown, ...nests: unknown[]): unknown {
    const f = asFunction("treeMap", given);
    return mapNests("treeMap", nests, (found) => (isFloat(found[0].dtype) ? f(...found) : found[0]));
  },
  stopGradient: (nest: unknown): unknown => mapNest("stopGradient", nest, (tensor) => tensor.detach()),
};
