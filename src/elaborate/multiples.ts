// Spells out what a `where` clause says of a run-time size. Under `D % H == 0` the body has `H * (D / H)` for `D`, so that
// splitting that axis and joining it again is plain algebra for every later pass, and no kernel has to divide an index.

import type { FunctionDefinition } from "../check/tree.ts";
import { namesInSize, substituteSize } from "../check/types/substitute.ts";
import type { Substitution } from "../check/types/type.ts";
import { add, asAtom, asVariable, type Dim, divide, divideTerms, equal, mentions, multiply } from "../dims/dim.ts";
import { conjunctsOf } from "../dims/proposition.ts";

export function asMultiples({ requirements }: FunctionDefinition, generics: Substitution): Substitution {
  let spelled = generics;
  for (const claim of requirements.flatMap(({ claim }) => conjunctsOf(claim))) {
    if (claim.kind !== "compare" || claim.relation !== "==" || !equal(claim.right, 0)) continue;
    const atom = asAtom(claim.left);
    if (atom?.kind !== "mod") continue;
    const generic = asVariable(atom.left);
    const [size, divisor] = [atom.left, atom.right].map((dim) => substituteSize(dim, spelled));
    const name = asVariable(size);
    const isGiven = [...namesInSize(atom.right), generic].every((each) => each !== undefined && spelled.has(each));
    if (generic === undefined || !isGiven || name === undefined || mentions(divisor, name)) continue;
    spelled = new Map(spelled).set(generic, { kind: "dim", dim: multiply(divisor, divide(size, divisor)) });
  }
  return spelled;
}

/** Undoes that where it can, for a formula that people read. Each of `zeros` is known to be 0. */
export function asWholes(formula: Dim, zeros: readonly Dim[]): Dim {
  const remainders = zeros.map(asAtom).filter((atom) => atom !== undefined);
  return remainders.reduce((dim, atom) => {
    if (atom.kind !== "mod" || !asVariable(atom.left)) return dim;
    const multiple = multiply(atom.right, divide(atom.left, atom.right));
    const whole = (part: Dim): Dim => {
      const { quotient, rest } = divideTerms(part, multiple);
      return equal(quotient, 0) ? part : add(multiply(whole(quotient), atom.left), rest);
    };
    return whole(dim);
  }, formula);
}
