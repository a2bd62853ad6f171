// What a shape rule is given, and how it says no.
import type { Code } from "../base/diagnostic.ts";
import { asConstant, asVariable, type Dim, DimOverflow, evaluate, unlessOverflow } from "../dims/dim.ts";
import type { Example } from "../dims/example.ts";
import type { Facts } from "../dims/facts.ts";
import {
  and,
  comparisonsOf,
  conjunctsOf,
  holds,
  type Proposition,
  showProposition,
  variablesIn,
} from "../dims/proposition.ts";
import { showName } from "../dims/show.ts";

export interface ShapeConfig {
  /** When off, only a scalar meets a tensor of another shape. */
  readonly enableBroadcast: boolean;
  /** When off, every size must be a number. */
  readonly enablePolymorphism: boolean;
  readonly maxRank: number;
}

export const defaultShapeConfig: ShapeConfig = { enableBroadcast: true, enablePolymorphism: true, maxRank: 8 };

export interface Context {
  readonly facts: Facts;
  readonly config: ShapeConfig;
}

export interface Complaint {
  readonly code: Code;
  readonly message: string;
  readonly label?: string;
  /** Each starts with its kind, as in a diagnostic. */
  readonly notes?: readonly string[];
  /** A call of a method on the last operand that would mend it. */
  readonly step?: string;
  /** The form of the operation that checks at run time, if it has one. */
  readonly checkedForm?: string;
}

export interface ShapeFault extends Complaint {
  readonly notes: readonly string[];
  /** What could not be proved. */
  readonly claim?: Proposition;
  /** A `where` clause that would mend it. */
  readonly clause?: Proposition;
}

export type Outcome<T> = { readonly ok: true; readonly value: T } | { readonly ok: false; readonly fault: ShapeFault };

function describeExample(claim: Proposition, example: Example): string[] {
  const lookup = (name: string) => example.get(name) ?? 0;
  const broken = comparisonsOf(claim).find(
    (part) =>
      [...variablesIn(part)].every((name) => example.has(name)) && !unlessOverflow(() => holds(part, lookup), true),
  );
  const names = [...variablesIn(claim.kind === "and" && broken ? broken : claim)];
  if (names.length === 0) return [];
  const values = names.map((name) => `${showName(name)} = ${lookup(name)}`).join(", ");
  const isPlain = (dim: Dim) => asVariable(dim) !== undefined || asConstant(dim) !== undefined;
  if (!broken || (isPlain(broken.left) && isPlain(broken.right))) return [`example: ${values}`];
  return [`example: ${values} gives ${evaluate(broken.left, lookup)} and ${evaluate(broken.right, lookup)}`];
}

/** Nothing if the facts prove the claim; otherwise the complaint, with numbers that break it and a clause that mends it. */
export function demand(
  facts: Facts,
  claim: Proposition,
  complaint: Complaint | (() => Complaint),
): ShapeFault | undefined {
  const verdict = facts.prove(claim);
  if (verdict.kind === "proved") return undefined;
  const { notes = [], ...words } = typeof complaint === "function" ? complaint() : complaint;
  if (verdict.kind === "refuted") {
    return {
      ...words,
      notes: [...describeExample(claim, verdict.example), ...notes],
      claim,
      clause: facts.mend(claim),
    };
  }
  const shown = showProposition(and(...conjunctsOf(claim).filter((part) => !facts.proves(part))));
  return {
    code: "E1316",
    message: `cannot decide whether ${shown}`,
    label: "neither proved nor refuted",
    notes: [
      `note: if it does not hold: ${words.message}`,
      `help: state it in a \`where\` clause, or check it at run time with \`require(${shown});\``,
    ],
    claim,
  };
}

/** Carries a fault out of a rule's body. It is no `Error`, because a stack trace would cost more than the rule. */
class Refusal {
  constructor(readonly fault: ShapeFault) {}
}

export function refuse(complaint: Complaint): never {
  throw new Refusal({ notes: [], ...complaint });
}

/** Ends the rule unless the claim is proved. */
export function insist({ facts }: Context, claim: Proposition, complaint: () => Complaint): void {
  const fault = demand(facts, claim, complaint);
  if (fault) throw new Refusal(fault);
}

/** The result of another rule, whose fault ends this one too. */
export function accept<T>(outcome: Outcome<T>): T {
  if (!outcome.ok) throw new Refusal(outcome.fault);
  return outcome.value;
}

/** Runs the body of a rule, in which `refuse`, `insist` and `accept` may be called. */
export function attempt<T>(body: () => T): Outcome<T> {
  try {
    return { ok: true, value: body() };
  } catch (error) {
    if (error instanceof Refusal) return { ok: false, fault: error.fault };
    if (!(error instanceof DimOverflow)) throw error;
    return { ok: false, fault: { code: "E1002", message: error.message, notes: [] } };
  }
}
