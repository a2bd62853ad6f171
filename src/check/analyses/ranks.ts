// E1306 for the tensors inside a generic function, whose rank is known only at each of its calls.
import { asConstant, type Dim, subtract } from "../../dims/dim.ts";
import { isFixed, rankOf } from "../../shapes/axes.ts";
import type { Scope } from "../scope.ts";
import { substituteSize } from "../types/substitute.ts";
import { type Bodies, summarize } from "./walk.ts";

export function checkRanks(scope: Scope, bodies: Bodies): void {
  const { maxRank } = scope.config;
  summarize<readonly Dim[]>(bodies, (definition, known) => {
    /** The greatest rank for each way of depending on the generics. */
    const ranks = new Map<string, Dim>();
    const note = (rank: Dim) => {
      const offset = rank.terms.find(({ factors }) => factors.length === 0)?.coefficient ?? 0;
      const { key } = subtract(rank, offset);
      if ((asConstant(subtract(rank, ranks.get(key) ?? rank)) ?? 0) >= 0) ranks.set(key, rank);
    };
    for (const node of bodies.get(definition)?.nodes ?? []) {
      if (node.type.kind === "tensor" && !isFixed(node.type.shape)) note(rankOf(node.type.shape));
      if (node.kind !== "call") continue;
      const within = (known.get(node.callee) ?? []).map((rank) => substituteSize(rank, node.substitution));
      const highest = Math.max(0, ...within.map((rank) => asConstant(rank) ?? 0));
      if (highest > maxRank) {
        const message = `in this call, \`${node.callee.name}\` makes a tensor of rank ${highest}, above the limit of ${maxRank}`;
        scope.report("E1306", node.span, message, {
          notes: ["help: merge axes, or raise the limit with `--max-rank`"],
        });
      }
      for (const rank of within) if (asConstant(rank) === undefined) note(rank);
    }
    return [...ranks.values()];
  });
}
