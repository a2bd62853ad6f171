// What is checked once every body has its types, because it follows values from one function into another.
import type { Scope } from "../scope.ts";
import type { Expression, FunctionDefinition } from "../tree.ts";
import { checkAxes } from "./axes.ts";
import { checkDataFiles } from "./data-files.ts";
import { checkDerivatives } from "./derivatives.ts";
import { checkLinearGenerics } from "./linear-generics.ts";
import { checkLinearity } from "./linearity.ts";
import { checkLogits } from "./logits.ts";
import { checkRanks } from "./ranks.ts";
import { checkTrees } from "./trees.ts";
import { type Bodies, descendantsOf } from "./walk.ts";

export function analyze(scope: Scope, roots: ReadonlyMap<FunctionDefinition, Expression>): void {
  const bodies: Bodies = new Map(
    Array.from(roots, ([definition, root]) => [definition, { root, nodes: descendantsOf(root) }]),
  );
  for (const [definition, { root }] of bodies) checkLinearity(scope, definition, root);
  for (const analysis of [
    checkDerivatives,
    checkLogits,
    checkRanks,
    checkAxes,
    checkTrees,
    checkLinearGenerics,
    checkDataFiles,
  ])
    analysis(scope, bodies);
}
