// The library's functions of tensors. A row says only how JavaScript's arguments reach the language's function.
import type { Kind } from "../engine/form.ts";
import type { Tensor } from "../tensor.ts";
import { define, defineAll, type Operation } from "./define.ts";
import {
  aTensor,
  axes,
  compared,
  condition,
  elementType,
  exponent,
  flag,
  home,
  indices,
  integer,
  namedSizes,
  newShape,
  operand,
  optional,
  pattern,
  setting,
  shape,
  size,
} from "./roles.ts";

const x = aTensor;
const axis = integer;
const eps = optional(operand);

const elementwise = (parameters: Operation["parameters"], body?: Operation["body"]): Operation => ({
  parameters,
  body,
  treats: "elements",
});
const unary = elementwise({ x });
const infix = (symbol: string, b = operand) => elementwise({ a: operand, b }, ({ a, b }) => `${a} ${symbol} ${b}`);
const prefix = (symbol: string) => elementwise({ x }, ({ x }) => `${symbol}${x}`);

/** Outside the language an index is a plain integer. */
const asIntegers: Operation["body"] = (_, call) => `${call()} as i64`;

const reduction: Operation = { parameters: { x, axis: optional(axes), keepdims: optional(flag) }, treats: "axes" };
const place: Operation = {
  ...reduction,
  parameters: { ...reduction.parameters, axis: optional(axis) },
  body: asIntegers,
};
const along: Operation = { parameters: { x, axis }, treats: "axes" };
const alongLast: Operation = { parameters: { x, axis: optional(axis) }, treats: "axes" };
const sorting: Operation = { ...alongLast, parameters: { ...alongLast.parameters, descending: optional(flag) } };
const view = (parameters: Operation["parameters"]): Operation => ({ parameters: { x, ...parameters }, treats: "view" });
const product: Operation = { parameters: { a: x, b: x } };
const triangle: Operation = { parameters: { x, offset: optional(setting("i64")) } };
const window = { stride: optional(integer), padding: optional(integer) };
const filtering = { x, weight: x, bias: optional(x), ...window };
const convolution: Operation = { parameters: { ...filtering, dilation: optional(integer), groups: optional(integer) } };
const pool: Operation = { parameters: { x, k: integer, ...window } };
const attention: Operation = { parameters: { q: x, k: x, v: x, causal: optional(flag), mask: optional(x) } };
const loss = elementwise({ prediction: x, target: x });

const classifying: Operation = {
  parameters: { logits: x, labels: indices },
  body: ({ labels }, call, { operands }) => call({ labels: `${labels} as index<${lengthOf(operands[0], -1)}>` }),
};

/** Of an axis of the first operand. One that is out of range is left for the checker to refuse. */
export function lengthOf({ rank }: Tensor, axis: number): string {
  return axis >= -rank && axis < rank ? `$a0_${(axis + rank) % rank}` : "1";
}

export const losses = defineAll({
  mse: loss,
  mae: loss,
  huber: elementwise({ ...loss.parameters, delta: optional(operand) }),
  bce: loss,
  bceWithLogits: loss,
  crossEntropy: classifying,
  nll: classifying,
  accuracy: { ...classifying, differentiable: 0 },
});

export const operations = defineAll({
  add: infix("+"),
  sub: infix("-"),
  mul: infix("*"),
  div: infix("/"),
  mod: infix("%"),
  pow: elementwise({ a: operand, b: exponent }),
  neg: prefix("-"),
  eq: infix("==", compared),
  ne: infix("!=", compared),
  lt: infix("<", compared),
  le: infix("<=", compared),
  gt: infix(">", compared),
  ge: infix(">=", compared),
  and: infix("&&"),
  or: infix("||"),
  not: prefix("!"),

  abs: unary,
  sign: unary,
  exp: unary,
  log: unary,
  log1p: unary,
  expm1: unary,
  sqrt: unary,
  rsqrt: unary,
  sin: unary,
  cos: unary,
  tan: unary,
  tanh: unary,
  erf: unary,
  floor: unary,
  ceil: unary,
  round: unary,
  isNan: unary,
  minimum: elementwise({ a: operand, b: operand }),
  maximum: elementwise({ a: operand, b: operand }),
  clamp: elementwise({ x, low: operand, high: operand }),
  select: elementwise({ condition, a: operand, b: operand }),

  relu: unary,
  leakyRelu: elementwise({ x, slope: optional(operand) }),
  gelu: unary,
  geluTanh: unary,
  silu: unary,
  sigmoid: unary,
  softplus: unary,
  softmax: alongLast,
  logSoftmax: alongLast,

  sum: reduction,
  prod: reduction,
  mean: reduction,
  max: reduction,
  min: reduction,
  variance: reduction,
  logsumexp: reduction,
  any: reduction,
  all: reduction,
  argmax: place,
  argmin: place,
  sumAxis: along,

  cumsum: along,
  sort: sorting,
  argsort: { ...sorting, body: asIntegers },
  takeAlong: {
    parameters: { x, ids: indices, axis },
    body: ({ ids, axis }, call, { operands }) =>
      call({ ids: `${ids} as index<${lengthOf(operands[0], Number(axis))}>` }),
  },

  reshape: view({ shape: newShape }),
  flatten: view({ from: optional(axis) }),
  unsqueeze: view({ axis }),
  expandDims: view({ axis }),
  transpose: { parameters: { x, a: optional(axis), b: optional(axis) } },
  permute: { parameters: { x, axes } },
  broadcastTo: { parameters: { x, shape } },
  pad: { parameters: { x, axis, before: size, after: size, value: optional(operand) } },
  flip: along,
  repeat: { parameters: { x, n: size, axis } },
  tril: triangle,
  triu: triangle,
  oneHot: {
    parameters: { ids: indices, classes: size },
    body: ({ ids, classes }) => `one_hot(${ids} as index<${classes}>)`,
  },
  scatterAdd: {
    parameters: { ids: indices, rows: x, size },
    body: ({ ids, rows, size }) => `scatter_add(${ids} as index<${size}>, ${rows})`,
  },

  matmul: product,
  bmm: product,
  dot: product,
  outer: product,
  kron: product,
  rearrange: {
    parameters: { x, pattern, sizes: optional(namedSizes) },
    body: ({ x, pattern, sizes = "" }) => `rearrange(${x}, ${pattern}, ${sizes})`,
  },

  linear: { parameters: { x, weight: x, bias: optional(x) } },
  conv1d: convolution,
  conv2d: convolution,
  convTranspose2d: { parameters: filtering },
  maxPool2d: pool,
  avgPool2d: pool,
  upsample2d: { parameters: { x, factor: size } },
  resize: { parameters: { x, shape } },
  layerNorm: { parameters: { x, weight: x, bias: x, eps } },
  rmsNorm: { parameters: { x, weight: x, eps } },
  batchNorm: { parameters: { x, weight: x, bias: x, eps } },
  batchNormWith: { parameters: { x, mean: x, variance: x, weight: x, bias: x, eps } },
  attention,
  groupedAttention: attention,
  rope: { parameters: { x, offset: optional(setting("i64")), base: optional(operand), frequencies: optional(x) } },
});

// What the engine itself needs.

/** Always new memory. */
export const convert: (x: Tensor, dtype: string) => Tensor = define(
  "to",
  elementwise({ x, dtype: elementType }, ({ x, dtype }) => `${x} as ${dtype}`),
);

/** A sum that keeps a stored-only element type. */
export const accumulate: (a: Tensor, b: Tensor) => Tensor = define(
  "backward",
  elementwise({ a: x, b: x }, ({ a, b }, _, { operands }) => `(${a} + ${b}) as ${operands[0].dtype}`),
);

export const spread: (value: Tensor, shape: readonly number[]) => Tensor = operations.broadcastTo;

const constant = (name: "zeros" | "ones") =>
  define(name, {
    parameters: { shape, dtype: elementType, device: home },
    body: ({ shape, dtype }) => `${name}(${shape}, dtype=${dtype})`,
    treats: "shape",
  });

export const constants = { zeros: constant("zeros"), ones: constant("ones") };

export const filled = ({ dtype, shape, device }: Omit<Kind, "count">, value: 0 | 1): Tensor =>
  (value === 0 ? constants.zeros : constants.ones)(shape, dtype, device);
