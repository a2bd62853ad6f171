// A kernel that passes over each row several times would use memory in bursts: all its reads in the first pass, all its
// writes in the last. So the reducing passes fetch the row that will be written, and the last pass the next row to read.
import type { DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { cacheLineBytes } from "../contraction/tiling.ts";
import { type FormulaOf, isLoop, reachable } from "../kernel/formula.ts";
import { rootsOf, type Store } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Scope } from "./scope.ts";
import { constantSlopeOf, slopeOf } from "./vectors.ts";

/** Fetches what lies `distance` elements after those of a load, if they are side by side in a step of whole vectors. */
export function fetchAhead(scope: Scope, load: FormulaOf<"load">, distance: e.Operand = 0): void {
  const { code, vector } = scope;
  if (!vector || vector.count || load.operands.length > 0 || constantSlopeOf(load, vector.loop) !== 1) return;
  const { stored, pointer } = scope.bufferOf(load);
  for (let at = 0; at < vector.copies * vector.lanes; at += cacheLineBytes / e.storedBytes[stored]) {
    code.prefetch(e.elementAddress(stored, pointer, e.add(e.add(scope.at(load, 0, 0), distance), at)));
  }
}

/** What the reductions over a row along `loop` read, each with the distance to its next row along `outer`. */
export function nextRows(scope: Scope, stores: readonly Store[], outer: DimName | undefined, loop: DimName) {
  if (!outer) return [];
  const passes = reachable(rootsOf(stores)).filter(
    ({ kind, loops }) => kind === "reduce" && loops.has(outer) && !loops.has(loop),
  );
  return reachable(passes).flatMap((load) => {
    const stride = load.kind === "load" && load.loops.has(outer) && load.loops.has(loop) && slopeOf(load, outer);
    if (!stride || [...dims.variablesOf(stride)].some(isLoop)) return [];
    return [{ load, stride: scope.code.let(scope.size(stride), "stride") }];
  });
}
