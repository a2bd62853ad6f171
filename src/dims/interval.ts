// Interval arithmetic on dimensions: quick bounds that take each variable on its own.
import type { Atom, Dim, DimName, DimOperator } from "./dim.ts";
import { isNatural } from "./proposition.ts";

/** Both ends belong to the interval. An open end is infinite. */
export interface Interval {
  readonly low: number;
  readonly high: number;
}

export const anyInteger: Interval = { low: -Infinity, high: Infinity };

export const rangeOfName = (name: DimName): Interval => (isNatural(name) ? { low: 0, high: Infinity } : anyInteger);

const largest = Number.MAX_SAFE_INTEGER;

/** Moves outwards any end that a double may have rounded. */
export const interval = (low: number, high: number): Interval => ({
  low: low < -largest ? -Infinity : Math.min(low, largest) + 0,
  high: high > largest ? Infinity : Math.max(high, -largest) + 0,
});

export const intersect = (a: Interval, b: Interval): Interval =>
  interval(Math.max(a.low, b.low), Math.min(a.high, b.high));

/** Zero times an open end is zero. */
const corner = (x: number, y: number): number => x * y || 0;

function times(a: Interval, b: Interval): Interval {
  const corners = [corner(a.low, b.low), corner(a.low, b.high), corner(a.high, b.low), corner(a.high, b.high)];
  return interval(Math.min(...corners), Math.max(...corners));
}

const floorDivide = (a: number, b: number): number =>
  !Number.isFinite(a) ? a : b === Infinity ? (a < 0 ? -1 : 0) : Math.floor(a / b);

const rules: Record<DimOperator, (a: Interval, b: Interval) => Interval> = {
  div: (a, b) => {
    if (b.low < 1) return a.low >= 0 && b.low === 0 ? interval(0, a.high) : anyInteger;
    return interval(floorDivide(a.low, a.low < 0 ? b.low : b.high), floorDivide(a.high, a.high < 0 ? b.high : b.low));
  },
  mod: (a, b) => {
    const below = b.low >= 1 ? interval(0, b.high - 1) : anyInteger;
    return a.low >= 0 && b.low >= 0 ? intersect(below, interval(0, a.high)) : below;
  },
  min: (a, b) => interval(Math.min(a.low, b.low), Math.min(a.high, b.high)),
  max: (a, b) => interval(Math.max(a.low, b.low), Math.max(a.high, b.high)),
};

export function rangeOf(dim: Dim, lookup: (name: DimName) => Interval = rangeOfName): Interval {
  const ofAtom = (atom: Atom): Interval =>
    atom.kind === "variable"
      ? lookup(atom.key)
      : rules[atom.kind](rangeOf(atom.left, lookup), rangeOf(atom.right, lookup));
  let total = interval(0, 0);
  for (const { coefficient, factors } of dim.terms) {
    const term = factors.map(ofAtom).reduce(times, interval(coefficient, coefficient));
    total = interval(total.low + term.low, total.high + term.high);
  }
  return total;
}
