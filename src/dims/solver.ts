// The bridge to an SMT solver. Checking is synchronous and the solver is not, so open questions wait for a second pass.
import { limits } from "../base/limits.ts";
import type { Atom, Dim, DimName } from "./dim.ts";
import { unlessOverflow } from "./dim.ts";
import { Facts, type Oracle, type Verdict } from "./facts.ts";
import { and, holds, isNatural, type Proposition, variablesIn } from "./proposition.ts";

export interface Solver {
  /** Runs an SMT-LIB script from a fresh state, and gives what it printed. */
  run(script: string): Promise<string>;
}

/** An answer can lead the checker on to new questions, so a few passes may be needed. */
const maxPasses = 4;
const maxQuestionsPerPass = 32;

const numeral = (value: number): string => (value < 0 ? `(- ${-value})` : `${value}`);

const apply = (operator: string, operands: readonly string[], unit: string): string =>
  operands.length > 1 ? `(${operator} ${operands.join(" ")})` : (operands[0] ?? unit);

// SMT-LIB's division keeps the remainder at least 0, where ours rounds down.
const definitions = `(define-fun quoin-div ((a Int) (b Int)) Int (ite (> b 0) (div a b) (ite (< b 0) (div (- a) (- b)) 0)))
(define-fun quoin-mod ((a Int) (b Int)) Int (ite (> b 0) (mod a b) (ite (< b 0) (- (mod (- a) (- b))) a)))
(define-fun quoin-min ((a Int) (b Int)) Int (ite (< a b) a b))
(define-fun quoin-max ((a Int) (b Int)) Int (ite (< a b) b a))`;

/** Variables are numbered, so that no user's name reaches the solver and like questions have one text. */
function scriptOf(claim: Proposition, names: readonly DimName[]): string {
  const atom = (factor: Atom): string =>
    factor.kind === "variable"
      ? `v${names.indexOf(factor.key)}`
      : `(quoin-${factor.kind} ${sum(factor.left)} ${sum(factor.right)})`;
  const sum = ({ terms }: Dim): string =>
    apply(
      "+",
      terms.map(({ coefficient, factors }) => apply("*", [numeral(coefficient), ...factors.map(atom)], "1")),
      "0",
    );
  const formula = (part: Proposition): string => {
    if (part.kind !== "compare") return apply(part.kind, part.parts.map(formula), `${part.kind === "and"}`);
    const relation = part.relation === "!=" ? "distinct" : part.relation.replace("==", "=");
    return `(${relation} ${sum(part.left)} ${sum(part.right)})`;
  };
  return [
    `(set-option :rlimit ${limits.solverSteps})`,
    definitions,
    ...names.map((name, at) => `(declare-const v${at} Int)${isNatural(name) ? ` (assert (>= v${at} 0))` : ""}`),
    `(assert ${formula(claim)})`,
    "(check-sat)",
    "(get-model)",
  ].join("\n");
}

function verdictOf(answer: string, claim: Proposition, names: readonly DimName[]): Verdict {
  if (/^unsat\b/.test(answer)) return { kind: "proved" };
  const example = new Map(names.map((name) => [name, 0]));
  for (const [, position, sign, digits] of answer.matchAll(/define-fun v(\d+) \(\) Int\s+(\(- )?(\d+)/g)) {
    example.set(names[Number(position)], Number(digits) * (sign ? -1 : 1));
  }
  const isConfirmed =
    /^sat\b/.test(answer) && unlessOverflow(() => holds(claim, (name) => example.get(name) ?? 0), false);
  return isConfirmed ? { kind: "refuted", example } : { kind: "undecided" };
}

/** Facts that know a solver's answers so far, and the questions that wait for it. */
export class Consultation {
  readonly facts: Facts;
  private readonly answers = new Map<string, string>();
  private readonly open = new Set<string>();

  /** `onOpen` hears of each question that has no answer yet. */
  constructor(
    private readonly solver: Solver | undefined,
    onOpen: () => void = () => {},
  ) {
    const oracle: Oracle = {
      contradicts: (claims) => {
        const claim = and(...claims);
        const names = [...variablesIn(claim)];
        const script = scriptOf(claim, names);
        if (!this.answers.has(script)) {
          this.open.add(script);
          onOpen();
        }
        return verdictOf(this.answers.get(script) ?? "unknown", claim, names);
      },
    };
    this.facts = solver ? Facts.asking(oracle) : Facts.none;
  }

  /** Runs `pass`, and again with the solver's answers for as long as it meets questions that the prover leaves open. */
  async settle<T>(pass: (root: Facts) => T): Promise<T> {
    const { solver, open, answers } = this;
    for (let round = 1; ; round++) {
      open.clear();
      const result = pass(this.facts);
      if (!solver || open.size === 0 || round === maxPasses) return result;
      for (const script of [...open].slice(0, maxQuestionsPerPass)) answers.set(script, await solver.run(script));
    }
  }
}

export const withSolver = <T>(solver: Solver | undefined, pass: (root: Facts) => T): Promise<T> =>
  new Consultation(solver).settle(pass);
