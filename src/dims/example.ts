// Looks for numbers that satisfy claims: small ones first, then ones near the boundaries that the claims draw.
import { type Dim, type DimName, evaluate, unlessOverflow } from "./dim.ts";
import { type Comparison, comparisonsOf, holds, isNatural, type Proposition, variablesIn } from "./proposition.ts";

export type Example = ReadonlyMap<DimName, number>;

export interface Effort {
  /** How many values are tried in all. */
  readonly steps: number;
  /** Whether to go beyond the smallest values and the boundaries. */
  readonly isWide: boolean;
}

// Sizes of 0 and 1 come late, because an example teaches more when nothing in it vanishes.
const smallest = [3, 2, 1, 0, 4, -1];
const small = [5, 6, 7, 8, 9, 10, 11, 12, 13, 16, -2, -3, -4, -5];
const probe = 2 ** 16;

interface Level {
  readonly name: DimName;
  /** The claims in which this is the last variable to get a value. */
  readonly claims: Proposition[];
  readonly neighbours: Set<DimName>;
}

function numbersIn({ terms }: Dim): number[] {
  return terms.flatMap(({ coefficient, factors }) => [
    Math.abs(coefficient),
    ...factors.flatMap((atom) => (atom.kind === "variable" ? [] : [...numbersIn(atom.left), ...numbersIn(atom.right)])),
  ]);
}

function nearConstants(claims: readonly Proposition[]): number[] {
  const all = claims.flatMap(comparisonsOf).flatMap(({ left, right }) => [...numbersIn(left), ...numbersIn(right)]);
  const numbers = [...new Set(all)].filter((value) => value > 1).slice(0, 8);
  const near = numbers.flatMap((value) => [value, value + 1, value - 1]);
  const combined = numbers.flatMap((a) => numbers.flatMap((b) => [a * b, a + b, Math.floor(a / b)]));
  const roots = numbers.flatMap((value) => [0, 1].map((step) => Math.floor(Math.sqrt(value)) + step));
  return [...near, ...roots, ...combined, ...near.map((value) => -value)];
}

export function findExample(claims: readonly Proposition[], { steps, isWide }: Effort): Example | undefined {
  const values = new Map<DimName, number>();
  const lookup = (name: DimName) => values.get(name) ?? 0;
  const isMet = (claim: Proposition) => unlessOverflow(() => holds(claim, lookup), false);

  const levels: Level[] = [];
  const depths = new Map<DimName, number>();
  for (const claim of claims) {
    const names = [...variablesIn(claim)];
    for (const name of names) {
      if (!depths.has(name)) depths.set(name, levels.push({ name, claims: [], neighbours: new Set() }) - 1);
    }
    const last: Level | undefined = levels[Math.max(...names.map((name) => depths.get(name) ?? 0))];
    if (!last && !isMet(claim)) return undefined;
    last?.claims.push(claim);
    for (const name of names) last?.neighbours.add(name);
  }
  const general = isWide ? [...small, ...nearConstants(claims)] : [];

  /** Where the comparison would turn if it were linear in the variable. */
  function boundary(name: DimName, { left, right }: Comparison): number[] {
    const gapAt = (value: number) => {
      values.set(name, value);
      return unlessOverflow(() => evaluate(left, lookup) - evaluate(right, lookup), Number.NaN);
    };
    const start = gapAt(0);
    const step = Number.isNaN(gapAt(probe)) ? 1 : probe;
    const root = Math.round((-start * step) / (gapAt(step) - start)) + 0;
    return [root, root + 1, root - 1];
  }

  function* candidates({ name, claims: own }: Level): Generator<number> {
    yield* smallest;
    yield* own.flatMap(comparisonsOf).flatMap((comparison) => boundary(name, comparison));
    yield* general;
  }

  let left = steps;
  /** Gives the variables whose values are to blame, so that the search can jump back to one of them. */
  function assign(depth: number): Set<DimName> | "found" {
    if (depth === levels.length) return "found";
    const level = levels[depth];
    const blamed = new Set(level.neighbours);
    const tried = new Set<number>();
    for (const value of candidates(level)) {
      if (tried.has(value) || !Number.isSafeInteger(value) || (value < 0 && isNatural(level.name))) continue;
      if (left-- <= 0) return new Set();
      tried.add(value);
      values.set(level.name, value);
      if (!level.claims.every(isMet)) continue;
      const outcome = assign(depth + 1);
      if (outcome === "found" || !outcome.has(level.name)) return outcome;
      for (const name of outcome) blamed.add(name);
    }
    return blamed;
  }
  return assign(0) === "found" ? values : undefined;
}
