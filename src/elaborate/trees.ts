// Walks over nests of records, tuples, arrays and lists. A walk over an array is a loop, whatever its length.
import { isFloat } from "../base/dtype.ts";
import { invariant } from "../base/invariant.ts";
import { fieldsOf, innerOf, partsOf } from "../check/types/substitute.ts";
import type { Type } from "../check/types/type.ts";
import type { Dim } from "../dims/dim.ts";
import type { Value } from "../ir/ops.ts";
import { check, sameSizes, shownShape } from "./checks.ts";
import {
  conform,
  type Datum,
  deal,
  fromSize,
  itemAt,
  itemTypeOf,
  leavesOf,
  lengthOf,
  membersOf,
  open,
  pack,
  pushed,
  sequencesOf,
  sizesOf,
} from "./datum.ts";
import type { Emitter } from "./emitter.ts";
import { leafTypesOf, tensorOf } from "./layout.ts";

export const isFloatTensor = (type: Type): boolean => type.kind === "tensor" && isFloat(tensorOf(type).dtype);

const isBuffer = (type: Type, position: number): boolean => type.kind === "record" && fieldsOf(type)[position].buffer;

/** For each leaf, whether derivatives and optimisers see it: whether it holds floats, outside every `@buffer` field. */
export function learnableLeaves(type: Type): boolean[] {
  if (type.kind === "tensor" || type.kind === "text" || type.kind === "function") return [isFloatTensor(type)];
  const sizes = type.kind === "sized" ? type.sizes.map(() => false) : [];
  const parts = partsOf(type).flatMap((part, k) => learnableLeaves(part).map((is) => is && !isBuffer(type, k)));
  return [...sizes, ...parts];
}

/** Gives a leaf of each of the `types`, from the tensors, texts or functions that stand in one place in the trees. */
export type Visit = (leaves: readonly Datum[], types: readonly Type[], inBuffer: boolean) => readonly Value[];

/** The types of lists and of sized values do not promise that trees agree, so that is checked. */
function agreedSizes(b: Emitter, sizes: readonly (readonly Dim[])[]): readonly Dim[] {
  const [first, ...others] = sizes;
  for (const other of others) {
    const shown = [first, other].map((part) => (part.length === 1 ? [fromSize(b, part[0])] : shownShape(b, part)));
    check(b, sameSizes(b, first, other), ["the trees differ in a size: ", ...shown[0], " and ", ...shown[1]]);
  }
  return first;
}

/** Walks trees of one structure together, and makes a tree of that structure for each of the `types`. */
export function mapTrees(
  b: Emitter,
  trees: readonly Datum[],
  types: readonly Type[],
  visit: Visit,
  inBuffer = false,
): Datum[] {
  const { type } = trees[0];
  switch (type.kind) {
    case "tuple":
    case "record": {
      const members = trees.map(membersOf);
      const made = partsOf(type).map((_, k) => {
        const parts = members.map((member) => member[k]);
        const partTypes = types.map((whole) => partsOf(whole)[k]);
        return mapTrees(b, parts, partTypes, visit, inBuffer || isBuffer(type, k));
      });
      return types.map((whole, k) => ({ type: whole, leaves: leavesOf(made.map((parts) => parts[k])) }));
    }
    case "array":
    case "list": {
      const lengths = trees.map((tree) => [lengthOf(b, tree)]);
      const [length] = type.kind === "list" ? agreedSizes(b, lengths) : lengths[0];
      const itemTypes = types.map(itemTypeOf);
      const empty = itemTypes.flatMap((item) => sequencesOf(b, item, []));
      const filled = b.for(0, length, empty, (index, sequences) => {
        const items = trees.map((tree) => itemAt(b, tree, index));
        return pushed(b, sequences, leavesOf(mapTrees(b, items, itemTypes, visit, inBuffer)));
      });
      return deal(filled, types);
    }
    case "sized": {
      const ownSizes = trees.map((tree) => sizesOf(b, tree));
      const sizes = agreedSizes(b, ownSizes);
      const sizedTypes = types.filter((whole) => whole.kind === "sized");
      invariant(sizedTypes.length === types.length, "the trees differ in structure");
      const opened = trees.map((tree) => open(b, tree, sizes));
      const innerTypes = sizedTypes.map((whole) => innerOf(whole, sizes));
      const made = mapTrees(b, opened, innerTypes, visit, inBuffer);
      return sizedTypes.map((whole, k) => pack(b, whole, sizes, made[k].leaves));
    }
    default:
      return visit(trees, types, inBuffer).map((leaf, k) => conform(b, [leaf], types[k]));
  }
}

/** Adds to a scalar what `term` gives for each of the learnable tensors in a tree. */
export function sumTree(b: Emitter, tree: Datum, start: Value, term: (tensor: Datum) => Value): Value {
  const { type } = tree;
  if (!learnableLeaves(type).includes(true)) return start;
  switch (type.kind) {
    case "tuple":
    case "record":
      return membersOf(tree).reduce((sum, part, k) => (isBuffer(type, k) ? sum : sumTree(b, part, sum, term)), start);
    case "array":
    case "list":
      return b.for(0, lengthOf(b, tree), [start], (k, [sum]) => [sumTree(b, itemAt(b, tree, k), sum, term)])[0];
    case "sized":
      return sumTree(b, open(b, tree, sizesOf(b, tree)), start, term);
    default:
      return b.map("add", start, term(tree));
  }
}

export function zerosLike(b: Emitter, tree: Datum): Datum {
  return mapTrees(b, [tree], [tree.type], ([{ type, leaves }]) => {
    const [leaf] = leafTypesOf(type);
    return leaf.kind === "tensor" ? [b.full(leaf.dtype, leaf.shape, 0)] : leaves;
  })[0];
}
