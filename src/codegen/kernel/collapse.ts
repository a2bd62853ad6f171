// Joins neighbouring loops that walk memory as one longer loop would, so that short rows do not waste vector lanes.

import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { positionOf, reachable } from "./formula.ts";
import type { Kernel } from "./kernel.ts";

/** The inner loop of a pair takes the extent of both, and the outer one is left at 0: no formula has to change. */
export function collapseLoops(kernel: Kernel): Kernel {
  const formulas = reachable(kernel.stores.flatMap(({ place, value }) => [place, value]));
  const positions = formulas.flatMap((formula) => positionOf(formula) ?? []);
  const depths = [kernel.ordered, ...kernel.stores.map(({ depth }) => depth), kernel.loops.length];
  const nests = [
    ...[...new Set(depths)].map((depth) => kernel.loops.slice(0, depth)),
    ...formulas.flatMap((formula) => (formula.kind === "reduce" ? [formula.over] : [])),
  ];
  const extents = new Map(kernel.extents);
  const remaining = (nest: readonly DimName[]) => nest.filter((name) => extents.has(name));

  const canJoin = (outer: DimName, inner: DimName, innerExtent: Dim): boolean =>
    nests.map(remaining).every((nest) => {
      const place = nest.indexOf(outer);
      return place < 0 ? !nest.includes(inner) : nest[place + 1] === inner;
    }) &&
    positions.every((position) => {
      const [far, near] = [outer, inner].map((name) => dims.linearIn(position, name)?.slope);
      return far && near && !dims.mentions(far, inner) && dims.equal(far, dims.multiply(near, innerExtent));
    });

  for (const nest of nests) {
    const loops = remaining(nest);
    for (let k = 0; k + 1 < loops.length; k++) {
      const [outer, inner] = [extents.get(loops[k]), extents.get(loops[k + 1])];
      if (!outer || !inner || dims.equal(inner, 0) || !canJoin(loops[k], loops[k + 1], inner)) continue;
      extents.set(loops[k + 1], dims.multiply(outer, inner));
      extents.delete(loops[k]);
    }
  }
  const depthOf = (depth: number) => remaining(kernel.loops.slice(0, depth)).length;
  return {
    loops: remaining(kernel.loops),
    ordered: depthOf(kernel.ordered),
    extents,
    stores: kernel.stores.map((store) => ({ ...store, depth: depthOf(store.depth) })),
  };
}
