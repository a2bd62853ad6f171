// A kernel: an iteration domain, and what is stored at its points. It says nothing of vectors, tiles or threads.
import type { Dim, DimName } from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";
import { type Formula, type FormulaOf, reachable } from "./formula.ts";

export interface Store {
  /** The element that is written. For a rank-0 target, the host function keeps the value instead. */
  readonly place: FormulaOf<"load">;
  readonly value: Formula;
  /** How many of the kernel's loops it stands inside. */
  readonly depth: number;
}

export interface Kernel {
  /** Outermost first. */
  readonly loops: readonly DimName[];
  /** How many of the outermost loops must run in order. The points of the others are independent. */
  readonly ordered: number;
  /** Whether the order is known not to matter after all, since no two points store to one place. */
  readonly neverCollides?: boolean;
  /** For these loops and those of the reductions. A loop that formulas mention and that is not here is always 0. */
  readonly extents: ReadonlyMap<DimName, Dim>;
  /** At each point, every value is computed before any is stored. */
  readonly stores: readonly Store[];
}

/** The formulas that must be evaluated in order to do some stores. */
export const rootsOf = (stores: readonly Store[]): Formula[] =>
  stores.flatMap(({ place, value }) => [...place.operands, value]);

export function sourcesOf(kernel: Kernel): Set<Value> {
  return new Set(reachable(rootsOf(kernel.stores)).flatMap((formula) => ("source" in formula ? formula.source : [])));
}

export const targetsOf = (kernel: Kernel): Set<Value> => new Set(kernel.stores.map(({ place }) => place.source));

/** Whether, if the kernel wrote `target` over `source`, it could change an element before another point has read it. */
export function overlaps(kernel: Kernel, source: Value, target = kernel.stores[0].place.source): boolean {
  const own = kernel.stores.filter(({ place, depth }) => place.source === target && depth === kernel.loops.length);
  const ownOffsets = new Set(kernel.ordered > 0 ? [] : own.map(({ place }) => place.offset.key));
  const loads = (formulas: readonly Formula[]) =>
    formulas.filter((formula): formula is FormulaOf<"load"> => formula.kind === "load" && formula.source === source);
  // What depends on no loop is computed before the kernel starts.
  const inLoops = reachable(rootsOf(kernel.stores), ({ loops }) => loops.size > 0);
  const inReductions = reachable(inLoops.filter(({ kind }) => kind === "reduce"));
  return loads(inLoops).some(({ offset }) => !ownOffsets.has(offset.key)) || loads(inReductions).length > 0;
}
