// Shares a module's functions out among C files, so that several cores can compile it.
import type { LoopFunction, LoopModule } from "../../codegen/loop/ir.ts";
import type { Target } from "../../codegen/target.ts";
import { CallGraph } from "./call-graph.ts";
import { printFile } from "./print.ts";

/** In the call graph's weights. Less than this is compiled sooner than another compiler starts. */
const leastFileWeight = 1500;

export function printFiles(module: LoopModule, target: Target, cores: number): { files: string[]; reusable: string[] } {
  const graph = new CallGraph(module);
  const weighed = graph.reachable
    .filter((fn) => !graph.isInlined(fn))
    .map((fn) => ({ fn, weight: graph.weight(fn) }))
    .sort((a, b) => b.weight - a.weight);
  const total = weighed.reduce((sum, { weight }) => sum + weight, 0);
  const count = Math.max(1, Math.min(cores, weighed.length, Math.floor(total / leastFileWeight)));
  const shares = Array.from({ length: count }, () => ({ functions: new Set<LoopFunction>(), weight: 0 }));
  for (const { fn, weight } of weighed) {
    const lightest = shares.reduce((least, share) => (share.weight < least.weight ? share : least));
    lightest.functions.add(fn);
    lightest.weight += weight;
  }
  return { files: shares.map(({ functions }) => printFile(graph, target, functions)), reusable: [] };
}
