// The operations whose types no signature can state, with their operands in the checked tree.
//
// - Operands that are computed together have been converted to one element type.
// - Operands that broadcast align on the right; each axis is the result's, or is written `1`.
// - An axis, and any other integer that decides a shape, is a `size` node. An axis may be negative. `axes` is a tuple.
// - A `shape` or `dtype` argument leaves no operand: the node's type holds it.
// - `?` marks an operand that may be absent, and `...` any number of them.

const binary = ["a", "b"] as const;
/** With no `axes`, over all of them. The node's type says whether they stay. */
const reduction = ["x", "axes?"] as const;
const alongAxis = ["x", "axis"] as const;
const convolution = ["x", "weight", "bias?", "stride", "padding", "dilation", "groups"] as const;
const pool = ["x", "k", "stride", "padding"] as const;
/** `causal` is a constant. `mask` broadcasts to the scores: a `bool` keeps them, a float is added to them. */
const attention = ["q", "k", "v", "causal", "mask?"] as const;

export const intrinsicOperands = {
  // Operators. `and` and `or` are those of `bool` tensors; on scalars they are an `if`.
  add: binary,
  subtract: binary,
  multiply: binary,
  divide: binary,
  remainder: binary,
  equal: binary,
  not_equal: binary,
  less: binary,
  less_equal: binary,
  greater: binary,
  greater_equal: binary,
  and: binary,
  or: binary,
  negate: ["x"],
  not: ["x"],
  /** `-/(x)` and `//(x)`: left folds over all elements, of which there is at least one. */
  fold_subtract: ["x"],
  fold_divide: ["x"],
  /** `==` on two texts. */
  same_text: binary,

  // Elementwise functions that broadcast.
  pow: binary,
  minimum: binary,
  maximum: binary,
  clamp: ["x", "low", "high"],
  select: ["condition", "a", "b"],

  // Checks at run time.
  /** `x as index<N>`, and the check of `.at`: `x` is `i64`, and the node's type holds the bound. */
  to_index: ["x"],
  /** Gives `x`, and stops at the first element where `ok`, of the same shape, is false. `claim` is a text. */
  refine: ["x", "ok", "claim", "argument"],
  /** Compares each size in the type of `x` with its counterpart in the node's type, which has the same structure. */
  expect: ["x"],
  /** `claim` is the text of the condition. `sizes` alternates the text of a name in it with that name's value. */
  require: ["condition", "claim", "...sizes"],

  zeros: [],
  ones: [],
  full: ["value"],
  /** `start`, `start + 1` and so on, of the node's element type and length. */
  range: ["start"],
  /** The sizes of `x`, whose elements are never read, as an `i64` vector. */
  shape_of: ["x"],

  sum: reduction,
  prod: reduction,
  mean: reduction,
  max: reduction,
  min: reduction,
  variance: reduction,
  logsumexp: reduction,
  any: reduction,
  all: reduction,
  /** Over one axis, or over the flattened tensor. */
  argmax: reduction,
  argmin: reduction,

  softmax: alongAxis,
  log_softmax: alongAxis,
  cumsum: alongAxis,
  flip: alongAxis,
  sort: ["x", "axis", "descending"],
  argsort: ["x", "axis", "descending"],
  /** `ids` has the shape of the result, and differs from `x` on `axis` alone. */
  take_along: ["x", "ids", "axis"],

  /** Also `flatten`, `squeeze` and `unsqueeze`. */
  reshape: ["x"],
  transpose: ["x", "a", "b"],
  permute: ["x", "axes"],
  broadcast_to: ["x"],
  /** Also `stack`, of operands that have been reshaped. */
  concat: ["axis", "...parts"],
  /** Each part of a `chunk`; the node's type has the length. */
  narrow: ["x", "axis", "start"],
  pad: ["x", "axis", "before", "after", "value"],
  repeat: ["x", "n", "axis"],

  matmul: binary,
  /** `pattern` is a text like `bij,bjk->bik`: one letter for each axis, `.` for `...`, and always an arrow. */
  einsum: ["pattern", "...operands"],
  conv1d: convolution,
  conv2d: convolution,
  conv_transpose2d: ["x", "weight", "bias?", "stride", "padding"],
  max_pool2d: pool,
  avg_pool2d: pool,
  attention,
  grouped_attention: attention,

  /** `f` takes one `i64` for each of the result's first axes, or for an array's length. */
  tabulate: ["f"],
  /** Over a tensor's elements, or the items of an array or a list. The node's type says what it collects into. */
  map: ["x", "f"],
  each: ["x", "f"],
  /** Over a tensor's first axis, or the items of an array or a list. */
  fold: ["init", "f", "x"],
  scan: ["init", "f", "x"],
  iterate: ["n", "init", "f"],
  iterate_until: ["init", "step", "done", "max"],

  /** The length of a list, as `i64`. */
  list_length: ["list"],
  /** The list with one more item. */
  list_push: ["list", "item"],

  /**
   * `f` takes one float tensor from each tree. Its first parameter's type is `Tensor<T, S>`, where the run `S`, and `T`
   * if it is a generic, stand for each leaf's in turn. Other leaves come from the first tree.
   */
  tree_map: ["f", "...trees"],
  /** For the library alone: `tree_map` that also leaves `@buffer` fields as the first tree has them. */
  tree_update: ["f", "...trees"],
  /** For the library alone: the sum of the `f64` scalars that `f` gives, over the leaves that `tree_update` visits. */
  tree_sum: ["f", "tree"],

  /** In these `f` takes `x` alone; its other arguments are captured. A result that is no scalar is seeded with ones. */
  grad: ["f", "x"],
  /** `f` gives a float scalar, or a pair of one and anything. */
  value_and_grad: ["f", "x"],
  vjp: ["f", "x", "cotangent"],
  jvp: ["f", "x", "tangent"],
  /** Every tensor within each argument, and within the result, has the batch as its first axis. */
  vmap: ["f", "...arguments"],

  print: ["...values"],
  write: ["...values"],
  /** `pattern` is a text node with as many `{}` and `{:.3}` as there are values; `{{` and `}}` are braces. */
  format: ["pattern", "...values"],
  /** Of the node's type, which may be sized. */
  load: ["path", "settings?"],
} as const satisfies Record<string, readonly string[]>;

export type IntrinsicName = keyof typeof intrinsicOperands;

export const relationNames = {
  "==": "equal",
  "!=": "not_equal",
  "<": "less",
  "<=": "less_equal",
  ">": "greater",
  ">=": "greater_equal",
} as const;
