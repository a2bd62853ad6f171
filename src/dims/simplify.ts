// Rewrites a dimension into what the facts make of it: `H * (D / H)` is `D` where `H` divides `D`.
import {
  type Atom,
  add,
  asConstant,
  constant,
  type Dim,
  divideExactly,
  fromAtom,
  fromTerms,
  modulo,
  multiply,
  operators,
  product,
  type Term,
  zero,
} from "./dim.ts";
import type { Facts } from "./facts.ts";
import { and, compare } from "./proposition.ts";

function simplifyAtom(facts: Facts, atom: Atom): Dim {
  const self = fromAtom(atom);
  if (atom.kind === "variable") {
    const { low, high } = facts.bounds(self);
    return low === high ? constant(low) : self;
  }
  const [left, right] = [simplify(facts, atom.left), simplify(facts, atom.right)];
  if (atom.kind === "min" || atom.kind === "max") {
    const relation = atom.kind === "min" ? "<=" : ">=";
    if (facts.proves(compare(left, relation, right))) return left;
    if (facts.proves(compare(right, relation, left))) return right;
  } else if (facts.proves(and(compare(left, ">=", 0), compare(left, "<", right)))) {
    return atom.kind === "div" ? zero : left;
  } else if (atom.kind === "mod" && facts.equal(self, 0)) return zero;
  return operators[atom.kind](left, right);
}

/** Cancels a divisor against the other factors of its term, where the division leaves no remainder. */
function cancel(facts: Facts, term: Term): Dim {
  for (const [position, atom] of term.factors.entries()) {
    if (atom.kind !== "div") continue;
    const others = fromTerms([{ coefficient: term.coefficient, factors: term.factors.toSpliced(position, 1) }]);
    const rest = divideExactly(others, atom.right);
    if (rest && facts.equal(modulo(atom.left, atom.right), 0)) {
      return add(...multiply(rest, atom.left).terms.map((part) => cancel(facts, part)));
    }
  }
  return fromTerms([term]);
}

export function simplify(facts: Facts, dim: Dim): Dim {
  if (asConstant(dim) !== undefined) return dim;
  const parts = dim.terms.map(({ coefficient, factors }) =>
    product([coefficient, ...factors.map((atom) => simplifyAtom(facts, atom))]),
  );
  return add(...add(...parts).terms.map((term) => cancel(facts, term)));
}
