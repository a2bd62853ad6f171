// A row kernel makes several passes over each row. Costly elements that more than one pass needs, such as the
// exponentials of a softmax, are kept from the first in a row of scratch memory.
import { isFloat } from "../../base/dtype.ts";
import type { DimName } from "../../dims/dim.ts";
import { type Formula, reachable, totalCost } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import { passKey } from "./scope.ts";
import type { Reduce } from "./vectors.ts";

/** Below this cost, computing an element again is no slower than storing and loading it. */
const leastKeptCost = 12;

export interface KeptRow {
  readonly formula: Formula;
  readonly loop: DimName;
  /** A reduction whose pass computes it first. */
  readonly keeper: Reduce;
}

export function rowsWorthKeeping(kernel: Kernel): KeptRow[] {
  const roots = rootsOf(kernel.stores);
  const reductions = reachable(roots).filter((formula) => formula.kind === "reduce");
  const kept: KeptRow[] = [];
  for (const keeper of reductions) {
    const [loop, ...others] = keeper.over.filter((name) => kernel.extents.has(name));
    const around = [...keeper.loops].filter((name) => kernel.extents.has(name));
    if (others.length > 0 || around.length === 0 || around.some((name) => !kernel.loops.includes(name))) continue;
    const isNew = (formula: Formula) => formula.loops.has(loop) && !kept.some((row) => row.formula === formula);
    const own = new Set(reachable(keeper.operands, (formula) => isNew(formula) && formula.kind !== "reduce"));
    // Only what needs this pass's result is sure to come after it.
    const follows = (formula: Formula) => reachable([formula]).includes(keeper);
    const laterPasses = reductions.filter((other) => other !== keeper && passKey(other) === passKey(keeper));
    const later = [...roots, ...laterPasses.flatMap(({ operands }) => operands)].filter(follows);
    const between = reachable(later, (formula) => isNew(formula) && !own.has(formula));
    const needed = new Set(between.flatMap(({ operands }) => operands).filter((formula) => own.has(formula)));
    for (const formula of needed) {
      if (isFloat(formula.dtype) && totalCost(reachable([formula], isNew)) >= leastKeptCost)
        kept.push({ formula, loop, keeper });
    }
  }
  return kept;
}
