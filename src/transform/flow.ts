// How values flow through branches and loops, as a graph that analyses search in either direction.
import type { Instruction, Value } from "../ir/ops.ts";

/** `target` takes its value from one of `sources`. */
export type Link = readonly [target: Value, sources: readonly Value[]];

/** How a branch or a loop passes values on, or `undefined` for any other op. */
export function linksOf({ op, operands, results }: Instruction): Link[] | undefined {
  switch (op.kind) {
    case "if":
      return results.map((result, k) => [result, [op.whenTrue.results[k], op.whenFalse.results[k]]]);
    case "tabulate":
      return results.map((result, k) => [result, [op.body.results[k]]]);
    case "for":
    case "while": {
      const skipped = op.kind === "while" ? 1 : 0;
      return op.body.parameters.flatMap((parameter, k): Link[] => [
        [parameter, [operands[k + skipped], op.body.results[k + skipped]]],
        [results[k], [parameter]],
      ]);
    }
    default:
      return undefined;
  }
}

export class Graph<Node> {
  private readonly edges = new Map<Node, Node[]>();

  add(from: Node, to: Node): void {
    const targets = this.edges.get(from);
    if (targets) targets.push(to);
    else this.edges.set(from, [to]);
  }

  /** The starts, and all that can be reached from them. */
  reach(starts: Iterable<Node>): Set<Node> {
    const reached = new Set(starts);
    // A set's iterator also visits what is added on the way.
    for (const node of reached) for (const target of this.edges.get(node) ?? []) reached.add(target);
    return reached;
  }
}
