// Rules for derivatives and `vmap`. They only say what is differentiated: `transform` does the work.
import { present } from "../../base/invariant.ts";
import { partsOf, substituteType } from "../../check/substitute.ts";
import type { Type } from "../../check/types.ts";
import type { Dim, Shape } from "../../dims/dim.ts";
import { range, rangesAlong } from "../../ir/builder.ts";
import { tensorType, type Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { apply, closureOf } from "../calls.ts";
import { conform, type Datum, itemAt, leafOf, leavesOf, storable } from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import { tensorOf } from "../layout.ts";
import { learnableLeaves, mapTrees, sumTree, zerosLike } from "../trees.ts";
import type { Rule, Use } from "./use.ts";

function learnable({ type, leaves }: Datum): Value[] {
  const marks = learnableLeaves(type);
  return leaves.filter((_, k) => marks[k]);
}

function others({ type, leaves }: Datum): Value[] {
  const marks = learnableLeaves(type);
  return leaves.filter((_, k) => !marks[k]);
}

/** A value from its learnable leaves and its other ones. */
function interleaved(type: Type, learned: readonly Value[], rest: readonly Value[]): Datum {
  const [left, right] = [[...learned], [...rest]];
  return { type, leaves: learnableLeaves(type).map((is) => present((is ? left : right).shift(), "leaf")) };
}

/** A derivative of `like`, with zeros for the leaves that have none. */
function derivativeOf(b: Emitter, like: Datum, learned: readonly Value[]): Datum {
  return interleaved(like.type, learned, others(like).length === 0 ? [] : others(zerosLike(b, like)));
}

/** Applies `f` to `x`, with `primals` in the place of its learnable leaves. */
function differentiated(use: Use, b: Emitter, primals: readonly Value[]): Datum {
  const x = use.datum("x");
  b.derivatives++;
  const result = apply(use.frame, use.datum("f"), [interleaved(x.type, primals, others(x))]);
  b.derivatives--;
  storable(b, result.type);
  return result;
}

/** Seeding a result with ones gives the gradient of its sum. */
function total(b: Emitter, result: Datum): Value {
  if (result.type.kind === "tensor" && learnable(result).length > 0) return b.widen(leafOf(result));
  return sumTree(b, result, b.scalar("f64", 0), (part) => b.convert(b.reduceAll("sum", b.widen(leafOf(part))), "f64"));
}

/** `compute` gives the tensor to differentiate, and then anything else that is wanted of the run. */
function gradientOf(use: Use, b: Emitter, compute: (result: Datum) => readonly Value[]) {
  const x = use.datum("x");
  const { results, gradients } = b.vjp(
    learnable(x),
    (primals) => compute(differentiated(use, b, primals)),
    ([type]) => [b.full(dtypeOf({ type }), shapeOf({ type }), 1)],
  );
  return { results, gradient: derivativeOf(b, x, gradients).leaves };
}

export const grad: Rule = (use, b) => gradientOf(use, b, (result) => [total(b, result)]).gradient;

export const valueAndGrad: Rule = (use, b) => {
  const { results, gradient } = gradientOf(use, b, ({ leaves }) => leaves.with(0, b.widen(leaves[0])));
  return [...results, ...gradient];
};

/** The body of a `vjp` or a `jvp`, whose learnable results come first; and the way back to the function's result. */
function reordered(use: Use, b: Emitter) {
  const [type] = partsOf(use.type);
  const count = learnableLeaves(type).filter(Boolean).length;
  return {
    count,
    compute(primals: readonly Value[]): Value[] {
      const result = conform(b, differentiated(use, b, primals).leaves, type);
      return [...learnable(result), ...others(result)];
    },
    restore: (results: readonly Value[]): Datum => interleaved(type, results.slice(0, count), results.slice(count)),
  };
}

export const vjp: Rule = (use, b) => {
  const x = use.datum("x");
  const { compute, restore } = reordered(use, b);
  const cotangent = conform(b, use.datum("cotangent").leaves, partsOf(use.type)[0]);
  const { results, gradients } = b.vjp(learnable(x), compute, () => learnable(cotangent));
  return leavesOf([restore(results), derivativeOf(b, x, gradients)]);
};

export const jvp: Rule = (use, b) => {
  const x = use.datum("x");
  const { count, compute, restore } = reordered(use, b);
  const { results, tangents } = b.jvp(
    learnable(x),
    learnable(conform(b, use.datum("tangent").leaves, x.type)),
    compute,
  );
  const value = restore(results);
  return leavesOf([value, derivativeOf(b, value, tangents.slice(0, count))]);
};

/** For each leaf, the lengths of the arrays around it, outermost first. */
function arrayLengths(b: Emitter, type: Type): Shape[] {
  if (type.kind === "tensor") return [[]];
  if (type.kind === "array") return arrayLengths(b, type.element).map((lengths) => [type.length, ...lengths]);
  if (type.kind === "tuple" || type.kind === "record") return partsOf(type).flatMap((part) => arrayLengths(b, part));
  return b.refuse("E1102", "`vmap` can stack only tensors, and records, tuples and arrays of them");
}

/** Nested sequences as one tensor. */
function stacked(b: Emitter, leaf: Value, [length, ...inner]: Shape): Value {
  return length ? b.tabulate(length, (index) => [stacked(b, b.get(leaf, index), inner)])[0] : leaf;
}

/** Turns the axes after the batch back into nested sequences. */
function unstacked(b: Emitter, x: Value, depth: number): Value {
  if (depth === 0) return x;
  const shape = shapeOf(x);
  let type = tensorType(dtypeOf(x), shape.toSpliced(1, depth));
  for (let level = 1; level < depth; level++) type = { kind: "sequence", element: type };
  return b.for(0, shape[1], [b.sequence(type, [])], (index, [items]) => {
    const item = b.reshape(b.slice(x, rangesAlong(shape, 1, range(index, 1))), shape.toSpliced(1, 1));
    return [b.push(items, unstacked(b, item, depth - 1))];
  })[0];
}

function batchSizeOf(type: Type): Dim | undefined {
  if (type.kind === "tensor") return tensorOf(type).shape[0];
  return partsOf(type).flatMap((part) => batchSizeOf(part) ?? [])[0];
}

export const vmap: Rule = (use, b) => {
  const [f, values] = [use.datum("f"), use.rest("arguments")];
  const { lambda, environment } = closureOf(use.frame, f);
  const rowTypes = lambda.parameters.map(({ type }) => substituteType(type, environment.generics));
  const batch = present(batchSizeOf({ kind: "tuple", items: values.map(({ type }) => type) }), "batch of vmap");
  const lengths = arrayLengths(b, use.type);
  const results = b.tabulate(batch, (index) => {
    const row = ([leaf]: readonly Datum[]) => (leaf.type.kind === "tensor" ? itemAt(b, leaf, index) : leaf).leaves;
    const rows = values.flatMap((value, k) => mapTrees(b, [value], [rowTypes[k]], row));
    return apply(use.frame, f, rows).leaves.map((leaf, k) => stacked(b, leaf, lengths[k]));
  });
  return results.map((result, k) => unstacked(b, result, lengths[k].length));
};
