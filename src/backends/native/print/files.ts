// Shares a module's functions out among C files, so that several cores can compile it and large routines are compiled
// only once.
import type { Manifest } from "../../../abi/manifest.ts";
import type { LoopFunction, LoopModule } from "../../../codegen/loop/ir.ts";
import type { Target } from "../../../codegen/target.ts";
import type { CFile } from "../toolchain/index.ts";
import { withBusyLoopsApart } from "./busy-loops.ts";
import { CallGraph } from "./call-graph.ts";
import { printFile } from "./index.ts";

/** In the call graph's weights. Less than this is not worth starting another compiler for. */
const leastFileWeight = 1500;
const leastReusableWeight = 400;
/** An entry that is lighter than this takes well under a second to optimise. */
const leastPlainWeight = 12_000;

export interface Files {
  readonly manifest: Manifest;
  readonly files: readonly CFile[];
  /** Each holds one routine with all that it calls, so its text is the same in every module. */
  readonly reusable: readonly string[];
}

function balanced(graph: CallGraph, functions: readonly LoopFunction[], cores: number): Set<LoopFunction>[] {
  const weighed = functions.map((fn) => ({ fn, weight: graph.weight([fn]) })).sort((a, b) => b.weight - a.weight);
  const count = Math.max(1, Math.min(cores, functions.length, Math.floor(graph.weight(functions) / leastFileWeight)));
  const shares = Array.from({ length: count }, () => ({ functions: new Set<LoopFunction>(), weight: 0 }));
  for (const { fn, weight } of weighed) {
    const lightest = shares.reduce((least, share) => (share.weight < least.weight ? share : least));
    lightest.functions.add(fn);
    lightest.weight += weight;
  }
  return shares.map((share) => share.functions);
}

export function printFiles(module: LoopModule, target: Target, cores: number): Files {
  const whole = new CallGraph(module);
  const isPlain = whole.weight([whole.entry]) >= leastPlainWeight;
  const graph = isPlain ? new CallGraph(withBusyLoopsApart(module, whole.entry, target)) : whole;
  const isReusable = (fn: LoopFunction) =>
    fn.role === "routine" && graph.weight(graph.reachedFrom(fn)) >= leastReusableWeight;
  const reached = graph.reachedFrom(graph.entry, isReusable);
  const own = reached.filter((fn) => !isReusable(fn));
  const plain = new Set(isPlain ? [graph.entry] : []);
  const optimised = own.filter((fn) => !plain.has(fn));
  const shares = [plain, ...balanced(graph, optimised, cores)].filter((share) => share.size > 0);
  const calledBy = shares.map((share) => new Set([...share].flatMap((fn) => graph.callees(fn))));
  return {
    manifest: graph.module.manifest,
    files: shares.map((share, file) => ({
      text: printFile(graph, target, share, (fn) => calledBy.some((called, other) => other !== file && called.has(fn))),
      isOptimised: share !== plain,
    })),
    reusable: reached
      .filter(isReusable)
      .map((routine) => printFile(graph, target, new Set(graph.reachedFrom(routine)), (fn) => fn === routine)),
  };
}
