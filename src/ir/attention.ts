// Attention and its gradient as composites. Their bodies say what they mean; code generation gives them a schedule of
// their own, in which the matrix of scores never exists.
import * as dims from "../dims/dim.ts";
import { type Builder, range, rangesAlong } from "./builder.ts";
import { lastAxis } from "./composites.ts";
import type { TiledComposite, Value } from "./ops.ts";
import { dtypeOf, shapeOf } from "./types.ts";

const hidden = Number.NEGATIVE_INFINITY;

const scaled = (b: Builder, x: Value, q: Value): Value =>
  b.map("multiply", x, b.map("rsqrt", b.convert(b.size(dims.max(shapeOf(q)[lastAxis(q)[0]], 1)), dtypeOf(x))));

/** From the products of the queries `q` with the keys. A query that may see no key gets zeros, as in PyTorch. */
export function attentionWeights(b: Builder, products: Value, q: Value, isCausal: boolean, bias?: Value): Value {
  const [queries, keys] = shapeOf(products).slice(-2);
  let scores = scaled(b, products, q);
  if (bias) scores = b.map("add", scores, bias);
  if (isCausal) {
    const latest = b.map("add", b.iota([queries, dims.one], 0), b.size(dims.subtract(keys, queries)));
    scores = b.map("select", b.map("lessEqual", b.iota([dims.one, keys], 1), latest), scores, hidden);
  }
  const greatest = b.stopGradient(b.reduce("max", scores, lastAxis(scores)));
  const isBlind = b.map("equal", greatest, hidden);
  const weights = b.map("exp", b.map("subtract", scores, b.map("select", isBlind, 0, greatest)));
  const total = b.map("select", isBlind, 1, b.reduce("sum", weights, lastAxis(scores)));
  return b.map("multiply", weights, b.map("divide", 1, total));
}

const weightsOf = (b: Builder, [q, k, , bias]: readonly Value[], isCausal: boolean): Value =>
  attentionWeights(b, b.matmul(q, b.transpose(k)), q, isCausal, bias);

const elementsOfEach = (x: Value): dims.Dim => dims.product(shapeOf(x).slice(-2));

function gradientMeaning(b: Builder, operands: readonly Value[], isCausal: boolean): Value {
  const [[q, k, v], g] = [operands, operands[operands.length - 1]];
  const batch = shapeOf(g).slice(0, -2);
  const weights = weightsOf(b, operands.slice(0, -1), isCausal);
  const ofWeights = b.matmul(g, b.transpose(v));
  const average = b.reduce("sum", b.map("multiply", weights, ofWeights), lastAxis(weights));
  const ofProducts = scaled(b, b.map("multiply", weights, b.map("subtract", ofWeights, average)), q);
  const parts = [b.matmul(ofProducts, k), b.matmul(b.transpose(ofProducts), q), b.matmul(b.transpose(weights), g)];
  const flat = parts.map((part) => b.reshape(part, [...batch, elementsOfEach(part)]));
  return b.concat(flat, batch.length);
}

export const tiled = (b: Builder, composite: TiledComposite, operands: readonly Value[]): Value[] =>
  b.composite(composite, operands, (given) => [
    composite.name === "attention"
      ? b.matmul(weightsOf(b, given, composite.isCausal), given[2])
      : gradientMeaning(b, given, composite.isCausal),
  ]);

/** The cotangents of the queries, the keys and the values, given `g`, that of attention's result. */
export function attentionGradients(b: Builder, operands: readonly Value[], g: Value, isCausal: boolean): Value[] {
  const [joined] = tiled(b, { name: "attentionGradient", isCausal }, [...operands, g]);
  let start = dims.zero;
  return operands.slice(0, 3).map((primal) => {
    const run = range(start, elementsOfEach(primal));
    start = dims.add(start, run.size);
    return b.reshape(b.slice(joined, rangesAlong(shapeOf(joined), lastAxis(joined)[0], run)), shapeOf(primal));
  });
}
