// How far the positions that a kernel divides or compares can lie from 0. Sums and products may wrap in a narrow `size`
// and still give the right offset, but a quotient may not; and no buffer bounds a position in a tensor that is never stored.
import type { Atom, Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { isNatural } from "../../dims/proposition.ts";
import { isLoop, positionOf, reachable, varies } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import { narrowReach } from "../loop/ir.ts";

type Extents = Kernel["extents"];

function magnitudeOfAtom(atom: Atom, extents: Extents): Dim {
  if (!varies(atom)) {
    const size = dims.fromAtom(atom);
    return atom.kind === "variable" && isNatural(atom.key) ? size : dims.max(size, dims.subtract(0, size));
  }
  if (atom.kind === "variable") return dims.subtract(extents.get(atom.key) ?? 1, 1);
  const [left, right] = [atom.left, atom.right].map((side) => magnitudeOf(side, extents));
  if (atom.kind === "mod") return right;
  if (atom.kind !== "div") return dims.max(left, right);
  return dims.atomsOf(atom.right).some(varies) ? left : dims.add(dims.divide(left, dims.max(atom.right, 1)), 1);
}

/** What a position with no looked-up index never exceeds, to either side, nor does any sum of its terms. */
export const magnitudeOf = ({ terms }: Dim, extents: Extents): Dim =>
  dims.add(
    ...terms.map(({ coefficient, factors }) =>
      dims.product([Math.abs(coefficient), ...factors.map((atom) => magnitudeOfAtom(atom, extents))]),
    ),
  );

/** `"wide"` if the kernel is known to need 64 bits for such positions, or nothing bounds them before it runs. */
export type Reach = Dim | "wide";

export function reachOf({ stores, extents }: Kernel): Reach {
  const formulas = reachable(stores.flatMap(({ place, value }) => [place, value]));
  const sides = formulas
    .flatMap((formula) => dims.atomsOf(positionOf(formula) ?? dims.zero))
    .flatMap((atom) =>
      atom.kind !== "variable" && [...dims.variablesOf(dims.fromAtom(atom))].some(isLoop)
        ? [atom.left, atom.right]
        : [],
    );
  const isLookup = (atom: Atom) => atom.kind === "variable" && varies(atom) && !isLoop(atom.key);
  if (sides.flatMap(dims.atomsOf).some(isLookup)) return "wide";
  return dims.unlessOverflow<Reach>(() => {
    const bounds = [...new Map(sides.map((side) => [side.key, side])).values()].map((side) =>
      magnitudeOf(side, extents),
    );
    if (bounds.some((bound) => dims.constantTerm(bound) > narrowReach)) return "wide";
    return bounds.filter((bound) => dims.asConstant(bound) === undefined).reduce(dims.max, dims.zero);
  }, "wide");
}
