// Rules that apply a function of tensors to every float tensor in a tree of parameters.
import { computeTypeOf } from "../../base/dtype.ts";
import { invariant, present } from "../../base/invariant.ts";
import { partsOf } from "../../check/types/substitute.ts";
import { type GenericValue, plain, type Substitution, type Type, tensor, tuple } from "../../check/types/type.ts";
import { isRun } from "../../shapes/axes.ts";
import { apply, call, closureOf } from "../calls.ts";
import { type Datum, leafOf, leavesOf } from "../datum.ts";
import { tensorOf } from "../layout.ts";
import { isFloatTensor, mapTrees, sumTree } from "../trees.ts";
import type { Rule, Use } from "./use.ts";

/** The `T` and the `S` of a parameter of type `Tensor<T, S>`, for one tensor. */
function genericsFor(parameter: Type, { type }: Datum): Substitution {
  invariant(parameter.kind === "tensor", "a function of leaves takes tensors");
  const { dtype, shape } = tensorOf(type);
  const generics = new Map<string, GenericValue>();
  const [axes] = parameter.shape;
  if (axes && isRun(axes)) generics.set(axes.key, { kind: "axes", axes: shape });
  if (parameter.element.kind === "variable") {
    generics.set(parameter.element.name, { kind: "element", element: plain(computeTypeOf(dtype)) });
  }
  return generics;
}

function applyToLeaves(use: Use, leaves: readonly Datum[]): Datum {
  const f = use.datum("f");
  const [first] = closureOf(use.frame, f).lambda.parameters;
  return apply(use.frame, f, leaves, genericsFor(first.type, leaves[0]));
}

export const treeMap =
  (visitsBuffers: boolean): Rule =>
  (use, b) =>
    leavesOf(
      mapTrees(b, use.rest("trees"), [use.type], (leaves, _, inBuffer) => {
        const isVisited = isFloatTensor(leaves[0].type) && (visitsBuffers || !inBuffer);
        return (isVisited ? applyToLeaves(use, leaves) : leaves[0]).leaves;
      }),
    );

export const treeSum: Rule = (use, b) =>
  sumTree(b, use.datum("tree"), b.scalar("f64", 0), (leaf) => leafOf(applyToLeaves(use, [leaf])));

/**
 * An optimiser's step. The operands are the gradients, then one tree for each result, then the settings; the library's
 * function `name` takes the same for one tensor.
 */
export const optimiserStep =
  (name: string): Rule =>
  (use, b) => {
    const step = present(use.frame.unit.program.libraryFunction(name), name);
    const types = partsOf(use.type);
    const operands = use.rest("grads");
    const [trees, settings] = [operands.slice(0, types.length + 1), operands.slice(types.length + 1)];
    const updated = mapTrees(b, trees, types, (leaves, _, inBuffer) => {
      const [gradient, ...state] = leaves;
      if (inBuffer || !isFloatTensor(gradient.type)) return leavesOf(state);
      const { dtype, shape } = tensorOf(gradient.type);
      const resultType = tuple(...state.map(() => tensor(plain(computeTypeOf(dtype)), shape)));
      const generics = genericsFor(step.parameters[0].binding.type, gradient);
      return call(use.frame, step, generics, [...leaves, ...settings], resultType).leaves;
    });
    return leavesOf(updated);
  };
