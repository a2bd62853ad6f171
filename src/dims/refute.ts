// The decision procedure: shows that claims cannot all hold, by cases, down to linear arithmetic.
import {
  type Atom,
  add,
  asAtom,
  asConstant,
  type Dim,
  divide,
  fromAtom,
  modulo,
  multiply,
  product,
  subtract,
  unlessOverflow,
} from "./dim.ts";
import { anyInteger, type Interval, rangeOf } from "./interval.ts";
import { type Budget, isInfeasible, project } from "./linear.ts";
import { monomialsOf, productsOf } from "./products.ts";
import {
  and,
  type Comparison,
  compare,
  integerName,
  isNatural,
  or,
  type Proposition,
  type Relation,
} from "./proposition.ts";
import { byResidue, rewriteEqualities } from "./rewrite.ts";

/** Every row is at least 0, and of each choice at least one case holds. */
interface Case {
  readonly rows: readonly Dim[];
  readonly choices: readonly (readonly Case[])[];
}

const stepsPerQuestion = 60_000;

const both = (...cases: readonly Case[]): Case => ({
  rows: cases.flatMap((part) => part.rows),
  choices: cases.flatMap((part) => part.choices),
});

const atLeastZero = (...rows: readonly Dim[]): Case => ({ rows, choices: [] });

function either(cases: readonly Case[]): Case {
  if (cases.some(({ rows, choices }) => choices.length === 0 && rows.every((row) => (asConstant(row) ?? -1) >= 0))) {
    return both();
  }
  const open = cases.filter(({ rows }) => rows.every((row) => rangeOf(row).high >= 0));
  return open.length === 1 ? open[0] : { rows: [], choices: [open] };
}

/** Each relation in terms of `left - right`. */
const relations: Record<Relation, (gap: Dim) => Case> = {
  ">=": (gap) => atLeastZero(gap),
  ">": (gap) => atLeastZero(subtract(gap, 1)),
  "<=": (gap) => atLeastZero(multiply(gap, -1)),
  "<": (gap) => atLeastZero(subtract(-1, gap)),
  "==": (gap) => both(relations[">="](gap), relations["<="](gap)),
  "!=": (gap) => either([relations[">"](gap), relations["<"](gap)]),
};

/** Writes `a % b` as `a - b * (a / b)`, so that a remainder and its quotient are one unknown. */
function withoutRemainders(dim: Dim): Dim {
  if (!dim.terms.some(({ factors }) => factors.some((atom) => atom.kind === "mod"))) return dim;
  const expand = (atom: Atom): Dim =>
    atom.kind === "mod"
      ? withoutRemainders(subtract(atom.left, multiply(atom.right, divide(atom.left, atom.right))))
      : fromAtom(atom);
  return add(...dim.terms.map(({ coefficient, factors }) => product([coefficient, ...factors.map(expand)])));
}

function axiomsOf(atom: Atom): Proposition {
  const self = fromAtom(atom);
  if (atom.kind === "variable") return isNatural(atom.key) ? compare(self, ">=", 0) : and();
  const { left, right } = atom;
  if (atom.kind === "min" || atom.kind === "max") {
    const [within, reaches]: Relation[] = atom.kind === "min" ? ["<=", ">="] : [">=", "<="];
    const isOneOfThem = or(compare(self, reaches, left), compare(self, reaches, right));
    return and(compare(self, within, left), compare(self, within, right), isOneOfThem);
  }
  const rest = subtract(left, multiply(right, self));
  const ifPositive = or(compare(right, "<=", 0), and(compare(rest, ">=", 0), compare(rest, "<", right)));
  const ifNegative = or(compare(right, ">=", 0), and(compare(rest, "<=", 0), compare(rest, ">", right)));
  const ifNatural = or(
    compare(left, "<", 0),
    compare(right, "<", 0),
    and(compare(self, ">=", 0), compare(self, "<=", left)),
  );
  // The normal form may know more of the remainder than of the quotient, as it does of `N + (M - N % M) % M` by `M`.
  const remainder = modulo(left, right);
  const isKnown = asAtom(remainder)?.key !== atom.key.replace("div", "mod");
  const ifKnown = isKnown ? or(compare(right, "==", 0), compare(rest, "==", remainder)) : and();
  // Rounding up is written in two ways, `(N + M - 1) / M` and `-(-N / M)`, as in the padding `(M - N % M) % M`.
  const isNegated = left.terms.every(({ coefficient, factors }) => coefficient < 0 || factors.length === 0);
  const mirror = isNegated ? subtract(-1, divide(subtract(-1, left), right)) : self;
  const ifNegated = isNegated ? or(compare(right, "<=", 0), compare(self, "==", mirror)) : and();
  return and(
    ifKnown,
    ifNegated,
    ifPositive,
    rangeOf(right).low < 0 ? ifNegative : and(),
    asConstant(right) ? and() : ifNatural,
  );
}

/** The claims, followed by the axioms of every atom in them. */
function encode(claims: readonly Proposition[]): Case {
  const atoms = new Map<string, Atom>();
  const encodeComparison = ({ left, relation, right }: Comparison): Case => {
    const gap = withoutRemainders(subtract(left, right));
    for (const { factors } of gap.terms) for (const atom of factors) atoms.set(atom.key, atom);
    return relations[relation](gap);
  };
  const visit = (claim: Proposition): Case => {
    if (claim.kind === "compare") return encodeComparison(claim);
    return claim.kind === "and" ? both(...claim.parts.map(visit)) : either(claim.parts.map(visit));
  };
  const cases = claims.map(visit);
  // Iterating a map also visits what is added meanwhile: the atoms inside atoms.
  for (const atom of atoms.values()) cases.push(visit(axiomsOf(atom)));
  return both(...cases);
}

/** Drops the cases that the rows rule out, and takes up each case that is the last of its choice. */
function propagate(start: Case, budget: Budget): Case | undefined {
  let [rows, waiting] = [start.rows, start.choices];
  while (!isInfeasible(rows, budget)) {
    const open: (readonly Case[])[] = [];
    let hasLearnt = false;
    for (const choice of waiting) {
      const left = choice.filter((option) => !isInfeasible([...rows, ...option.rows], budget));
      if (left.length === 0) return undefined;
      if (left.length > 1) open.push(left);
      else {
        rows = [...rows, ...left[0].rows];
        open.push(...left[0].choices);
        hasLearnt = true;
      }
    }
    if (!hasLearnt) return { rows, choices: open };
    waiting = open;
  }
  return undefined;
}

/** Whether a factor is positive decides most of what a product does. */
const signChoices = (rows: readonly Dim[]): Case[][] =>
  [...monomialsOf(rows).values()]
    .filter((factors) => factors.length === 1)
    .map(([atom]) => [relations[">"](fromAtom(atom)), relations["<="](fromAtom(atom))]);

function closes(start: Case, budget: Budget, hasSplitSigns = false): boolean {
  if (budget.steps <= 0) return false;
  const state = propagate(start, budget);
  if (!state) return true;
  const { rows, choices } = state;
  const closesWithProducts = (novel: number) => isInfeasible([...rows, ...productsOf(rows, novel, budget)], budget);
  const isLinear = monomialsOf(rows).size === 0;
  if (!isLinear && closesWithProducts(0)) return true;
  const [choice, ...later] = choices;
  if (choice) return choice.every((option) => closes(both(option, { rows, choices: later }), budget, hasSplitSigns));
  if (isLinear || hasSplitSigns) return false;
  return closes({ rows, choices: signChoices(rows) }, budget, true) || closesWithProducts(1);
}

/** True only if no assignment satisfies all the claims. Cases are split in the order of the claims. */
export function areContradictory(claims: readonly Proposition[], steps = stepsPerQuestion): boolean {
  const budget = { steps };
  const isClosed = (given: readonly Proposition[]) => closes(encode(rewriteEqualities(given)), budget);
  return unlessOverflow(() => isClosed(claims) || (byResidue(claims)?.every(isClosed) ?? false), false);
}

/** Bounds on a dimension that follow from the claims with no splitting into cases. */
export function boundsUnder(claims: readonly Proposition[], dim: Dim): Interval {
  const target: Atom = { kind: "variable", key: integerName("target#bounds") };
  return unlessOverflow(() => {
    const budget = { steps: stepsPerQuestion };
    const state = propagate(encode([compare(fromAtom(target), "==", dim), ...claims]), budget);
    return state ? project(state.rows, target, budget) : anyInteger;
  }, anyInteger);
}
