// The rule for each operation that the checker types by itself.
import type { IntrinsicName } from "../../check/intrinsic-names.ts";
import { one } from "../../dims/dim.ts";
import { logSoftmax, mean, softmax } from "../../ir/composites.ts";
import { shapeOf } from "../../ir/types.ts";
import { lengthOf, pushed } from "../datum.ts";
import { arithmetic, binary, clamp, comparison, leftFold, power, unary } from "./arithmetic.ts";
import * as contractions from "./contractions.ts";
import * as effects from "./effects.ts";
import * as loops from "./loops.ts";
import * as movement from "./movement.ts";
import { treeMap, treeSum } from "./parameters.ts";
import * as reductions from "./reductions.ts";
import * as transformations from "./transformations.ts";
import type { Rule } from "./use.ts";
import * as windows from "./windows.ts";

export const intrinsics: Record<IntrinsicName, Rule> = {
  add: arithmetic("add"),
  subtract: arithmetic("subtract"),
  multiply: arithmetic("multiply"),
  divide: arithmetic("divide"),
  remainder: arithmetic("remainder"),
  equal: comparison("=="),
  not_equal: comparison("!="),
  less: comparison("<"),
  less_equal: comparison("<="),
  greater: comparison(">"),
  greater_equal: comparison(">="),
  and: binary("and"),
  or: binary("or"),
  negate: unary("negate"),
  not: unary("not"),
  fold_subtract: leftFold("subtract"),
  fold_divide: leftFold("divide"),
  same_text: effects.performing({ kind: "sameText" }, "a", "b"),

  pow: power,
  minimum: binary("minimum"),
  maximum: binary("maximum"),
  clamp,
  select: (use, b) => b.map("select", use.tensor("condition"), use.tensor("a"), use.tensor("b")),

  to_index: effects.toIndex,
  refine: effects.refine,
  expect: effects.expect,
  require: effects.require,

  zeros: (use, b) => b.full(use.dtype, use.shape, 0),
  ones: (use, b) => b.full(use.dtype, use.shape, 1),
  full: (use, b) => b.broadcast(b.convert(use.stored("value"), use.dtype), use.shape),
  shape_of: (use, b) => {
    const sizes = shapeOf(use.stored("x")).map((size) => b.reshape(b.size(size), [one]));
    return sizes.length === 0 ? b.full("i64", use.shape, 0) : b.concat(sizes, 0);
  },
  range: (use, b) => b.map("add", b.iota(use.shape), b.convert(use.stored("start"), "i64")),

  sum: reductions.reduction("sum"),
  prod: reductions.reduction("product"),
  mean: reductions.reducing(mean),
  max: reductions.reduction("max"),
  min: reductions.reduction("min"),
  variance: reductions.reducing(reductions.variance),
  logsumexp: reductions.reducing(reductions.logSumExp),
  any: reductions.reduction("max"),
  all: reductions.reduction("min"),
  argmax: reductions.placeOfExtreme("max"),
  argmin: reductions.placeOfExtreme("min"),

  softmax: reductions.rowwise(softmax),
  log_softmax: reductions.rowwise(logSoftmax),
  cumsum: reductions.cumulativeSum,
  flip: movement.flip,
  sort: reductions.sort,
  argsort: reductions.argsort,
  take_along: (use, b) => movement.takeAlong(b, use.stored("x"), use.stored("ids"), use.axis("axis", use.stored("x"))),

  reshape: (use, b) => b.reshape(use.stored("x"), use.shape),
  transpose: movement.transpose,
  permute: (use, b) => b.permute(use.stored("x"), use.axes("axes", use.stored("x"))),
  broadcast_to: (use, b) => b.broadcast(use.stored("x"), use.shape),
  concat: movement.concat,
  narrow: movement.narrow,
  pad: movement.pad,
  repeat: movement.repeat,

  matmul: contractions.matmul,
  einsum: contractions.einsum,
  conv1d: windows.convolution,
  conv2d: windows.convolution,
  conv_transpose2d: windows.transposedConvolution,
  max_pool2d: windows.maxPool,
  avg_pool2d: windows.averagePool,
  attention: contractions.attention,
  grouped_attention: contractions.groupedAttention,

  tabulate: loops.tabulate,
  map: loops.map,
  each: loops.each,
  fold: loops.fold,
  scan: loops.scan,
  iterate: loops.iterate,
  iterate_until: loops.iterateUntil,

  list_length: (use, b) => b.size(lengthOf(b, use.datum("list"))),
  list_push: (use, b) => pushed(b, use.datum("list").leaves, use.datum("item").leaves),

  tree_map: treeMap(true),
  tree_update: treeMap(false),
  tree_sum: treeSum,

  grad: transformations.grad,
  value_and_grad: transformations.valueAndGrad,
  vjp: transformations.vjp,
  jvp: transformations.jvp,
  vmap: transformations.vmap,

  print: effects.writing(["\n"]),
  write: effects.writing([]),
  format: effects.format,
  load: effects.onFile("load"),
};
