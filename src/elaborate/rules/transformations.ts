// Rules for derivatives and `vmap`. They only say what is differentiated: `transform` does the work.

import type { LeafType } from "../../abi/layout.ts";
import { present } from "../../base/invariant.ts";
import { limits } from "../../base/limits.ts";
import { partsOf } from "../../check/types/substitute.ts";
import type { Type } from "../../check/types/type.ts";
import type { Dim } from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { dtypeOf, shapeOf } from "../../ir/types.ts";
import { apply } from "../calls.ts";
import {
  conform,
  type Datum,
  itemAt,
  leafOf,
  leavesOf,
  lengthOf,
  membersOf,
  open,
  pack,
  sizesOf,
  storable,
} from "../datum.ts";
import type { Emitter } from "../emitter.ts";
import { learnableLeaves, sumTree, zerosLike } from "../trees.ts";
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
function differentiated(use: Use, b: Emitter, x: Datum, primals: readonly Value[]): Datum {
  if (++b.derivatives > limits.derivativeOrder) {
    b.refuse("E1002", `derivatives are nested more than ${limits.derivativeOrder} deep`);
  }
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

/** The same value, with its sized parts packed anew so that the emitter knows what their boxes hold. */
function repacked(b: Emitter, x: Datum): Datum {
  const { type } = x;
  if (type.kind === "tuple" || type.kind === "record") {
    return { type, leaves: leavesOf(membersOf(x).map((member) => repacked(b, member))) };
  }
  if (type.kind !== "sized") return x;
  const sizes = sizesOf(b, x);
  return pack(b, type, sizes, open(b, x, sizes).leaves);
}

/** Reverse mode over `x`. `outputs` picks the leaves of the result that are wanted, and `seed` gives their cotangents. */
function pullBack(
  use: Use,
  b: Emitter,
  outputs: (result: Datum) => readonly Value[],
  seed: (types: LeafType[]) => readonly Value[],
): { results: Value[]; gradient: readonly Value[] } {
  // A box has no zero, so what is differentiated is its content.
  const x = repacked(b, use.datum("x"));
  const leaves = learnable(x);
  const reboxed = (values: readonly Value[]): Value[] =>
    values.map((value, k) => (b.knownContent(leaves[k]) ? b.box(value) : value));
  const contents = leaves.map((leaf) => b.knownContent(leaf) ?? leaf);
  const { results, gradients } = b.vjp(
    contents,
    (primals) => outputs(differentiated(use, b, x, reboxed(primals))),
    seed,
  );
  return { results, gradient: derivativeOf(b, x, reboxed(gradients)).leaves };
}

const seedOfOnes =
  (b: Emitter) =>
  ([type]: readonly LeafType[]): Value[] => [b.full(dtypeOf({ type }), shapeOf({ type }), 1)];

export const grad: Rule = (use, b) => pullBack(use, b, (result) => [total(b, result)], seedOfOnes(b)).gradient;

export const valueAndGrad: Rule = (use, b) => {
  const { results, gradient } = pullBack(use, b, ({ leaves }) => leaves.with(0, b.widen(leaves[0])), seedOfOnes(b));
  return [...results, ...gradient];
};

/** The order of a result's leaves in which the IR takes them: those with derivatives come first. */
function learnableFirst(b: Emitter, { leaves }: Datum, type: Type): Value[] {
  const result = conform(b, leaves, type);
  return [...learnable(result), ...others(result)];
}

function inOwnOrder(leaves: readonly Value[], type: Type): Datum {
  const count = learnableLeaves(type).filter(Boolean).length;
  return interleaved(type, leaves.slice(0, count), leaves.slice(count));
}

export const vjp: Rule = (use, b) => {
  const [type] = partsOf(use.type);
  const cotangents = learnable(conform(b, use.datum("cotangent").leaves, type));
  const outputs = (result: Datum): Value[] => learnableFirst(b, result, type);
  const { results, gradient } = pullBack(use, b, outputs, () => cotangents);
  return [...inOwnOrder(results, type).leaves, ...gradient];
};

export const jvp: Rule = (use, b) => {
  const x = use.datum("x");
  const [type] = partsOf(use.type);
  const given = learnable(conform(b, use.datum("tangent").leaves, x.type));
  const { results, tangents } = b.jvp(learnable(x), given, (primals) =>
    learnableFirst(b, differentiated(use, b, x, primals), type),
  );
  const value = inOwnOrder(results, type);
  return leavesOf([value, derivativeOf(b, value, learnable(inOwnOrder(tangents, type)))]);
};

const rowCountOf = (b: Emitter, value: Datum): Dim | undefined =>
  value.type.kind === "tuple" ? rowCountIn(b, membersOf(value)) : lengthOf(b, value);

const rowCountIn = (b: Emitter, values: readonly Datum[]): Dim | undefined =>
  values.map((value) => rowCountOf(b, value)).find((count) => count !== undefined);

function rowAt(b: Emitter, value: Datum, index: Dim): Datum {
  if (value.type.kind !== "tuple") return itemAt(b, value, index);
  const items = membersOf(value).map((member) => rowAt(b, member, index));
  return { type: { kind: "tuple", items: items.map(({ type }) => type) }, leaves: leavesOf(items) };
}

/** Every argument is a tensor, an array or a tuple of them, and the result is a tensor or a tuple of tensors. */
export const vmap: Rule = (use, b) => {
  const values = use.rest("arguments");
  return b.tabulate(present(rowCountIn(b, values), "batch"), (index) => {
    const rows = values.map((value) => rowAt(b, value, index));
    return apply(use.frame, use.datum("f"), rows).leaves;
  });
};
