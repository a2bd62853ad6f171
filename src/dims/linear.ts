// Fourier-Motzkin elimination over the integers. Every monomial counts as an unknown of its own.
import { type Atom, type Dim, monomialKey } from "./dim.ts";
import { anyInteger, type Interval, intersect, interval } from "./interval.ts";

/** Work is counted in steps, never in time, so that verdicts are the same on every machine. */
export interface Budget {
  steps: number;
}

/** `constant + Σ coefficient * unknown >= 0`. */
interface Row {
  readonly coefficients: ReadonlyMap<number, bigint>;
  readonly constant: bigint;
}

const maxRows = 300;

const gcd = (a: bigint, b: bigint): bigint => (b === 0n ? (a < 0n ? -a : a) : gcd(b, a % b));

/** A set of rows that keeps only the tightest one in each direction. */
class System {
  readonly rows = new Map<string, Row>();
  isContradictory = false;

  add(entries: [number, bigint][], constant: bigint): void {
    const common = entries.reduce((most, [, coefficient]) => gcd(most, coefficient), 0n);
    if (common === 0n) {
      this.isContradictory ||= constant < 0n;
      return;
    }
    // The unknowns are integers, so the constant may be rounded down once the common factor is gone.
    const rounded = constant / common - (constant % common < 0n ? 1n : 0n);
    let key = "";
    for (const entry of entries.sort((a, b) => a[0] - b[0])) {
      entry[1] /= common;
      key += `${entry[0]}:${entry[1]} `;
    }
    const known = this.rows.get(key);
    if (!known || rounded < known.constant) this.rows.set(key, { coefficients: new Map(entries), constant: rounded });
  }

  /** The unknown to remove next: the one that makes the fewest rows, preferring those whose removal loses nothing. */
  private cheapest(kept: number | undefined): number | undefined {
    const tallies = new Map<number, { counts: [number, number]; isScaled: [boolean, boolean] }>();
    for (const { coefficients } of this.rows.values()) {
      for (const [unknown, coefficient] of coefficients) {
        const tally = tallies.get(unknown) ?? { counts: [0, 0], isScaled: [false, false] };
        const side = coefficient > 0n ? 0 : 1;
        tally.counts[side]++;
        tally.isScaled[side] ||= coefficient > 1n || coefficient < -1n;
        tallies.set(unknown, tally);
      }
    }
    let best: number | undefined;
    let least = Infinity;
    for (const [unknown, { counts, isScaled }] of tallies) {
      const cost = counts[0] * counts[1] - counts[0] - counts[1] + (isScaled[0] && isScaled[1] ? 24 : 0);
      if (unknown !== kept && cost < least) [best, least] = [unknown, cost];
    }
    return best;
  }

  private remove(unknown: number, budget: Budget): void {
    const [lower, upper]: [Row, bigint][][] = [[], []];
    for (const [key, row] of this.rows) {
      const coefficient = row.coefficients.get(unknown);
      if (coefficient === undefined) continue;
      if (coefficient > 0n) lower.push([row, coefficient]);
      else upper.push([row, -coefficient]);
      this.rows.delete(key);
    }
    budget.steps -= 1 + (this.rows.size >> 3);
    for (const [a, scaleB] of lower) {
      for (const [b, scaleA] of upper) {
        if (budget.steps-- < 0) return;
        const sum = new Map(Array.from(a.coefficients, ([key, value]) => [key, value * scaleA]));
        for (const [key, value] of b.coefficients) sum.set(key, (sum.get(key) ?? 0n) + value * scaleB);
        const entries = [...sum].filter(([, value]) => value !== 0n);
        this.add(entries, a.constant * scaleA + b.constant * scaleB);
      }
    }
    if (this.rows.size <= maxRows) return;
    // Forgetting a row can lose a proof, but cannot make a false one.
    const shortestFirst = [...this.rows].sort((a, b) => a[1].coefficients.size - b[1].coefficients.size);
    for (const [key] of shortestFirst.slice(maxRows)) this.rows.delete(key);
  }

  eliminate(budget: Budget, kept?: number): void {
    while (!this.isContradictory && budget.steps > 0) {
      const unknown = this.cheapest(kept);
      if (unknown === undefined) return;
      this.remove(unknown, budget);
    }
  }
}

function systemOf(nonNegative: readonly Dim[], unknowns: Map<string, number>): System {
  const system = new System();
  for (const { terms } of nonNegative) {
    const entries: [number, bigint][] = [];
    let constant = 0n;
    for (const { coefficient, factors } of terms) {
      if (factors.length === 0) {
        constant = BigInt(coefficient);
        continue;
      }
      const key = monomialKey(factors);
      const unknown = unknowns.get(key) ?? unknowns.size;
      unknowns.set(key, unknown);
      entries.push([unknown, BigInt(coefficient)]);
    }
    system.add(entries, constant);
  }
  return system;
}

/** True only if the dimensions cannot all be at least 0. */
export function isInfeasible(nonNegative: readonly Dim[], budget: Budget): boolean {
  const system = systemOf(nonNegative, new Map());
  system.eliminate(budget);
  return system.isContradictory;
}

/** Bounds on one atom, given that the dimensions are all at least 0. */
export function project(nonNegative: readonly Dim[], atom: Atom, budget: Budget): Interval {
  const system = systemOf(nonNegative, new Map([[atom.key, 0]]));
  system.eliminate(budget, 0);
  let range = anyInteger;
  for (const { coefficients, constant } of system.rows.values()) {
    const slope = coefficients.size === 1 ? coefficients.get(0) : undefined;
    if (slope === undefined) continue;
    range = intersect(
      range,
      slope > 0n ? interval(-Number(constant), Infinity) : interval(-Infinity, Number(constant)),
    );
  }
  return range;
}
