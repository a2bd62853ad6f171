// E1301 for an optimiser on a tree whose type does not fix its sizes, so that its gradients might not match it.
import type { Scope } from "../scope.ts";
import type { Expression, FunctionDefinition } from "../tree.ts";
import { describe } from "../types/show.ts";
import { isRagged, namesIn, substituteType } from "../types/substitute.ts";
import type { Type } from "../types/type.ts";
import { type Bodies, libraryCall, summarize } from "./walk.ts";

/** These walk several trees of their second argument's type together. */
const pairing: ReadonlySet<string> = new Set(["sgd", "sgd_momentum", "adam", "adamw", "tree_map"]);

function pairedBy(node: Expression, known: ReadonlyMap<FunctionDefinition, readonly Type[]>): readonly Type[] {
  const call = libraryCall(node);
  if (call) {
    const [, tree, ...others] = call.operands;
    return pairing.has(call.name) && tree && others.length > 0 ? [tree.type] : [];
  }
  return node.kind === "call"
    ? (known.get(node.callee) ?? []).map((type) => substituteType(type, node.substitution))
    : [];
}

export function checkTrees(scope: Scope, bodies: Bodies): void {
  summarize<readonly Type[]>(bodies, (definition, known) => {
    const generics = definition.generics.filter(({ kind }) => kind === "type");
    const paired = new Set<string>();
    for (const node of bodies.get(definition)?.nodes ?? []) {
      const types = pairedBy(node, known);
      const ragged = types.find(isRagged);
      for (const type of types) namesIn(type, paired);
      if (!ragged) continue;
      const user = node.kind === "call" ? node.callee.name : "tree_map";
      scope.report(
        "E1301",
        node.span,
        `\`${user}\` cannot pair up trees of ${describe(ragged)}, whose sizes may differ`,
        {
          notes: [
            "help: keep layers in an array, `[T; L]`, rather than a `List`, and give each `?` size a generic's name",
          ],
        },
      );
    }
    return generics.flatMap(({ name }): Type[] => (paired.has(name) ? [{ kind: "variable", name }] : []));
  });
}
