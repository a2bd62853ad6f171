// What is known at a point in a program, and what follows from it.
import {
  asConstant,
  asVariable,
  type Dim,
  type DimLike,
  type DimName,
  divisorsOf,
  of,
  subtract,
  unlessOverflow,
  variable,
  variablesOf,
} from "./dim.ts";
import { type Effort, type Example, findExample } from "./example.ts";
import { type Interval, intersect, rangeOf, rangeOfName } from "./interval.ts";
import { mend } from "./mend.ts";
import {
  compare,
  comparisonsOf,
  conjunctsOf,
  keyOf,
  not,
  type Proposition,
  relationHolds,
  variablesIn,
} from "./proposition.ts";
import { areContradictory, boundsUnder } from "./refute.ts";
import { simplify } from "./simplify.ts";
import { lookUp, type Trie, withEntry } from "./trie.ts";

export type Verdict =
  | { readonly kind: "proved" }
  /** Of a conjunction, the example breaks one part, and may leave out the variables of the others. */
  | { readonly kind: "refuted"; readonly example: Example }
  | { readonly kind: "undecided" };

/** A stronger prover, asked only about what this one leaves open. */
export interface Oracle {
  /** "Proved" if the claims cannot all hold; "refuted", with numbers, if they can. */
  contradicts(claims: readonly Proposition[]): Verdict;
}

interface Fact {
  readonly claim: Proposition;
  readonly names: readonly DimName[];
}

/** Newest first. */
interface Chain {
  readonly fact: Fact;
  readonly rest: Chain | undefined;
}

interface Knowledge {
  readonly oracle?: Oracle;
  readonly grant?: (claim: Proposition) => boolean;
  readonly all?: Chain;
  readonly byName: Trie<Chain>;
  readonly keys: Trie<true>;
  readonly isImpossible: boolean;
}

const proved: Verdict = { kind: "proved" };
const undecided: Verdict = { kind: "undecided" };

/** A proof is tried with the nearest few facts, and then with more. */
const factsPerAttempt = [12, 48];
const factsPerExample = 2000;

const turns: readonly { readonly search: number; readonly proof?: number }[] = [
  { search: 40, proof: 200 },
  { search: 600 },
];
const searches: readonly Effort[] = [
  { steps: 4000, isWide: false },
  { steps: 30_000, isWide: true },
];

/** True if the claim holds for all values of its variables, by interval arithmetic alone. */
function isEvident(claim: Proposition): boolean {
  if (claim.kind !== "compare") return claim.parts[claim.kind === "and" ? "every" : "some"](isEvident);
  const test = relationHolds[claim.relation];
  if (claim.left.key === claim.right.key) return test(0);
  const { low, high } = unlessOverflow(() => rangeOf(subtract(claim.left, claim.right)), { low: -1, high: 1 });
  return test(low) && test(high) && (low > 0 || high < 0 || test(0));
}

const nonZeroDivisors = (claims: readonly Proposition[]): Proposition[] =>
  claims
    .flatMap(comparisonsOf)
    .flatMap(({ left, right }) => [...divisorsOf(left), ...divisorsOf(right)])
    .map((divisor) => compare(divisor, "!=", 0));

/** What only the oracle could decide. It is asked at each use, since it may have learnt the answer in between. */
interface Question {
  readonly kind: "question";
  readonly claims: readonly Proposition[];
}

/** Immutable: `assume` gives new facts, which share their memory with these. */
export class Facts {
  private readonly verdicts = new Map<string, Verdict | Question>();
  private readonly ranges = new Map<string, Interval>();

  private constructor(private readonly known: Knowledge) {}

  static get none(): Facts {
    return Facts.asking(undefined);
  }

  static asking(oracle: Oracle | undefined): Facts {
    return new Facts({ oracle, byName: {}, keys: {}, isImpossible: false });
  }

  /** `prove` accepts whatever `grant` does, which lets a caller learn what a program demands of its sizes. */
  static granting(grant: (claim: Proposition) => boolean): Facts {
    return new Facts({ grant, byName: {}, keys: {}, isImpossible: false });
  }

  assume(...claims: readonly Proposition[]): Facts {
    let { all, byName, keys, isImpossible } = this.known;
    for (const claim of claims.flatMap(conjunctsOf)) {
      const key = keyOf(claim);
      if (lookUp(keys, key) || isEvident(claim)) continue;
      const fact = { claim, names: [...variablesIn(claim)] };
      isImpossible ||= isEvident(not(claim));
      all = { fact, rest: all };
      keys = withEntry(keys, key, true);
      for (const name of fact.names) byName = withEntry(byName, name, { fact, rest: lookUp(byName, name) });
    }
    return all === this.known.all ? this : new Facts({ ...this.known, all, byName, keys, isImpossible });
  }

  prove(claim: Proposition): Verdict {
    if (this.known.grant?.(claim)) return proved;
    const verdict = this.decide(claim);
    return verdict.kind !== "proved" && this.isUnreachable() ? proved : verdict;
  }

  /** Cheaper than `prove` when the claim fails, because facts that share no variable with it are never read. */
  proves(claim: Proposition): boolean {
    return this.decide(claim).kind === "proved";
  }

  equal(a: DimLike, b: DimLike): boolean {
    return of(a).key === of(b).key || this.proves(compare(a, "==", b));
  }

  bounds(value: DimLike): Interval {
    const dim = of(value);
    const fixed = asConstant(dim);
    if (fixed !== undefined) return { low: fixed, high: fixed };
    let range = this.ranges.get(dim.key);
    if (!range) {
      const related = this.about(variablesOf(dim), factsPerAttempt[1]);
      const rough = rangeOf(dim, asVariable(dim) ? rangeOfName : (name) => this.bounds(variable(name)));
      range = related.length === 0 ? rough : intersect(rough, boundsUnder(related, dim));
      this.ranges.set(dim.key, range);
    }
    return range;
  }

  /** A dimension that these facts make equal to the given one, and that is no harder to read. */
  simplify(dim: Dim): Dim {
    return simplify(this, dim);
  }

  /** A `where` clause that makes the claim hold, if there is one that uses only the allowed variables. */
  mend(claim: Proposition, isAllowed: (name: DimName) => boolean = () => true): Proposition | undefined {
    return mend(this, claim, isAllowed);
  }

  /** The facts that are linked to the variables, directly or through other facts, nearest first. */
  about(start: Iterable<DimName>, limit: number): Proposition[] {
    const names = new Set(start);
    const found = new Set<Fact>();
    let frontier = [...names];
    while (frontier.length > 0 && found.size < limit) {
      const layer: { fact: Fact; strangers: DimName[] }[] = [];
      for (const name of frontier) {
        for (let link = lookUp(this.known.byName, name); link; link = link.rest) {
          const { fact } = link;
          if (!found.has(fact)) layer.push({ fact, strangers: fact.names.filter((other) => !names.has(other)) });
        }
      }
      layer.sort((a, b) => a.strangers.length - b.strangers.length);
      for (const { fact } of layer) if (found.size < limit) found.add(fact);
      frontier = [...new Set(layer.flatMap(({ strangers }) => strangers))];
      for (const name of frontier) names.add(name);
    }
    return Array.from(found, (fact) => fact.claim);
  }

  /** Whether the newest facts contradict one another, as they do in dead code. */
  private isUnreachable(): boolean {
    const names = new Set<DimName>();
    for (let link = this.known.all; link && names.size < factsPerAttempt[0]; link = link.rest) {
      for (const name of link.fact.names) names.add(name);
    }
    const claims = this.about(names, factsPerAttempt[1]);
    return !findExample(claims, searches[0]) && areContradictory(claims);
  }

  private decide(claim: Proposition): Verdict {
    if (this.known.isImpossible || isEvident(claim)) return proved;
    const key = keyOf(claim);
    let verdict = lookUp(this.known.keys, key) ? proved : this.verdicts.get(key);
    if (!verdict) {
      verdict = claim.kind === "and" ? this.decideEach(claim.parts) : this.search(claim);
      if (verdict.kind !== "undecided") this.verdicts.set(key, verdict);
    }
    return verdict.kind === "question" ? (this.known.oracle?.contradicts(verdict.claims) ?? undecided) : verdict;
  }

  private decideEach(parts: readonly Proposition[]): Verdict {
    let verdict = proved;
    for (const part of parts) {
      const next = this.decide(part);
      if (next.kind === "refuted") return next;
      if (next.kind === "undecided") verdict = next;
    }
    return verdict;
  }

  private search(claim: Proposition): Verdict | Question {
    const denial = conjunctsOf(not(claim));
    const names = variablesIn(claim);
    const withFacts = (limit: number) => [...denial, ...this.about(names, limit)];
    const exampleOf = (claims: readonly Proposition[], effort: Effort): Verdict | undefined => {
      const example = findExample(claims, effort);
      return example && { kind: "refuted", example };
    };

    const nearest = withFacts(factsPerAttempt[0]);
    const isAll = nearest.length < denial.length + factsPerAttempt[0];
    // Failing is slow both for a proof and for a search, so the two take turns, with growing effort.
    const preferred = [...nearest, ...nonZeroDivisors(nearest)];
    for (const { search, proof } of turns) {
      const looksFalse = exampleOf(preferred, { steps: search, isWide: false });
      if (looksFalse && isAll) return looksFalse;
      if (looksFalse) break;
      if (areContradictory(nearest, proof)) return proved;
    }
    if (!isAll && areContradictory(withFacts(factsPerAttempt[1]))) return proved;

    const claims = withFacts(factsPerExample);
    const isComplete = claims.length < denial.length + factsPerExample;
    const divisors = nonZeroDivisors(claims);
    for (const attempt of divisors.length > 0 ? [[...claims, ...divisors], claims] : [claims]) {
      for (const effort of isComplete ? searches : []) {
        const verdict = exampleOf(attempt, effort);
        if (verdict) return verdict;
      }
    }
    return { kind: "question", claims };
  }
}
