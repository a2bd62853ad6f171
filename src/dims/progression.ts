// Solves claims about one variable, where the values that meet them are evenly spaced.
import { type DimName, modulo, subtract, unlessOverflow, variable } from "./dim.ts";
import { Facts } from "./facts.ts";
import { and, compare, holds, type Proposition } from "./proposition.ts";

/** `first`, `first + step` and so on, up to `last`, which may be infinite. */
export interface Progression {
  readonly first: number;
  readonly step: number;
  readonly last: number;
}

/** How far the search for a first value, or for the next, goes. */
const reach = 2 ** 16;

/**
 * Exactly the values that meet a claim which mentions no other variable. A search suggests them and the prover has to
 * agree, so the answer is undefined for a claim that is too irregular or too hard.
 */
export function progressionOf(claim: Proposition, name: DimName): Progression | undefined {
  const size = variable(name);
  const known = Facts.none.assume(claim);
  const { low, high } = known.bounds(size);
  const meets = (value: number) => unlessOverflow(() => holds(claim, () => value), false);
  const nextFrom = (start: number): number | undefined => {
    for (let value = start; value <= Math.min(high, start + reach); value++) if (meets(value)) return value;
    return undefined;
  };
  const first = Number.isFinite(low) ? nextFrom(low) : undefined;
  if (first === undefined) return undefined;
  const step = (nextFrom(first + 1) ?? first + 1) - first;
  let count = 1;
  while (count < reach && meets(first + count * step)) count++;
  const last =
    count < reach ? first + (count - 1) * step : Number.isFinite(high) ? high - ((high - first) % step) : high;
  const guess = and(
    compare(size, ">=", first),
    compare(modulo(subtract(size, first), step), "==", 0),
    ...(Number.isFinite(last) ? [compare(size, "<=", last)] : []),
  );
  const isEachMet = count < reach || Facts.none.assume(guess).proves(claim);
  return isEachMet && known.proves(guess) ? { first, step, last } : undefined;
}

/** As in `4, 8, 12, …` and `2, 4, 6, …, 64`. */
export function showProgression({ first, step, last }: Progression): string {
  const count = (last - first) / step + 1;
  const opening = Array.from({ length: count <= 5 ? count : 3 }, (_, turn) => first + turn * step);
  return [...opening, ...(count <= 5 ? [] : ["…"]), ...(count > 5 && Number.isFinite(last) ? [last] : [])].join(", ");
}
