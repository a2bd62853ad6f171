// Blocks cannot wait for one another, so what many of them need is computed by an earlier launch, into a temporary tensor.
import type { DType } from "../../base/dtype.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { offsetOf } from "../kernel/axes.ts";
import { type Formula, type FormulaOf, Formulas } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import { rewrite } from "../kernel/rewrite.ts";
import type { Reduce } from "../schedule/vectors.ts";
import { divideUp, pointsOf } from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import { partLoop } from "./rows.ts";

type Extents = Pick<Kernel, "extents">;

/** The element, at the point of some loops, of a new temporary tensor with one for each. */
export function temporaryOver(
  launcher: Launcher,
  kernel: Extents,
  loops: readonly DimName[],
  dtype: DType,
): FormulaOf<"load"> {
  const shape = loops.map((loop) => pointsOf(kernel, [loop]));
  const tensor = launcher.temporary(dtype, dims.product(shape));
  return new Formulas().load(tensor, dtype, offsetOf(loops.map(dims.variable), shape));
}

/** A kernel that keeps some formulas at every point of `loops`, and the loads that then stand for them. */
export function keeping(
  launcher: Launcher,
  { extents }: Extents,
  loops: readonly DimName[],
  values: readonly Formula[],
) {
  const places = values.map(({ dtype }) => temporaryOver(launcher, { extents }, loops, dtype));
  const stores = values.map((value, k) => ({ place: places[k], value, depth: loops.length }));
  const kernel: Kernel = { loops, ordered: 0, extents, stores };
  return { kernel, places };
}

export const replacing = (kernel: Kernel, old: readonly Formula[], fresh: readonly Formula[]): Kernel => ({
  ...kernel,
  stores: rewrite(kernel.stores, { formulas: new Map(old.map((formula, k) => [formula, fresh[k]])) }),
});

/** One pass in two stages. */
export interface Cut {
  /** Keeps a total for each part. Whoever schedules it must limit its passes to `span` points for each. */
  readonly first: Kernel;
  readonly partials: readonly Reduce[];
  readonly span: Dim;
  /** What stands for each reduction afterwards: one over the parts, under these extents. */
  readonly totals: readonly Formula[];
  readonly extents: Kernel["extents"];
}

/** Cuts a pass into at most `parts`, each a multiple of `unit` points. `loops` include `partLoop`. */
export function cut(
  launcher: Launcher,
  kernel: Extents,
  reductions: readonly Reduce[],
  { loops, parts, unit }: { readonly loops: readonly DimName[]; readonly parts: Dim; readonly unit: number },
): Cut {
  const length = pointsOf(kernel, reductions[0].over);
  const span = launcher.site.named(dims.multiply(divideUp(length, dims.multiply(parts, unit)), unit));
  const extents = new Map([...kernel.extents, [partLoop, parts]]);
  const partials = reductions.map((each) => ({ ...each, loops: new Set([...each.loops, partLoop]) }));
  const { kernel: first, places } = keeping(launcher, { extents }, loops, partials);
  const totals = reductions.map(({ reduction, dtype }, k) =>
    new Formulas().make({ kind: "reduce", reduction, over: [partLoop] }, dtype, [places[k]]),
  );
  return { first, partials, span, totals, extents };
}
