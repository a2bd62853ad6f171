// Makes one kernel from another, by putting other formulas or other positions in the place of some.
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Formula, type FormulaOf, isLoop, positionOf } from "./formula.ts";
import type { Store } from "./kernel.ts";

export interface Changes {
  readonly formulas?: ReadonlyMap<Formula, Formula>;
  /** What some loops are to stand for. */
  readonly loops?: ReadonlyMap<DimName, Dim>;
}

function loopsOf(formula: Formula): Set<DimName> {
  const direct = [...dims.variablesOf(positionOf(formula) ?? dims.zero)].filter(isLoop);
  const all = [...formula.operands.flatMap(({ loops }) => [...loops]), ...direct];
  return new Set(formula.kind === "reduce" ? all.filter((name) => !formula.over.includes(name)) : all);
}

/** What was one formula stays one. */
export function rewrite(stores: readonly Store[], { formulas, loops }: Changes): Store[] {
  const done = new Map<Formula, Formula>();
  const moved = (position: Dim) => dims.substitute(position, (name) => loops?.get(name));
  const rebuild = (formula: Formula): Formula => {
    const operands = formula.operands.map(visit);
    // A position names each looked-up index by its number, which a replacement must therefore take over.
    const numbered = (operand: Formula, k: number) =>
      operand.id === formula.operands[k].id ? operand : { ...operand, id: formula.operands[k].id };
    const next = { ...formula, operands: positionOf(formula) ? operands.map(numbered) : operands };
    if (next.kind === "load") next.offset = moved(next.offset);
    if (next.kind === "index") next.index = moved(next.index);
    return { ...next, loops: loopsOf(next) };
  };
  const visit = (formula: Formula): Formula => {
    const result = done.get(formula) ?? formulas?.get(formula) ?? rebuild(formula);
    done.set(formula, result);
    return result;
  };
  // A place that is also read is one formula with that load, unless the load is what is replaced.
  const placeOf = (place: Formula) => (formulas?.has(place) ? rebuild(place) : visit(place)) as FormulaOf<"load">;
  return stores.map(({ place, value, depth }) => ({ place: placeOf(place), value: visit(value), depth }));
}
