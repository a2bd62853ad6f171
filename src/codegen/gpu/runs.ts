// A thread evaluates formulas for a run of neighbouring points at once. The arithmetic is scalar, point by point, but
// elements that lie side by side are loaded and stored as aligned vectors.

import { indices } from "../../base/lists.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Formula, type FormulaOf, isLoop, reachable, varies } from "../kernel/formula.ts";
import { type Kernel, rootsOf, type Store } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { fromMemory, toMemory } from "../schedule/elements.ts";
import type { Scope } from "../schedule/scope.ts";
import { constantSlopeOf } from "../schedule/vectors.ts";
import { pointsOf, unflatten } from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import type { Thread } from "./thread.ts";

type Load = FormulaOf<"load">;
type Extents = Pick<Kernel, "extents">;

/** What must be 0 for an access to move aligned vectors along `loop`. Nothing if it never can. */
function misalignmentsOf({ extents }: Extents, load: Load, loop: DimName, lanes: number): Dim[] | undefined {
  if (constantSlopeOf(load, loop) !== 1) return undefined;
  const moves = ({ factors }: dims.Term) => factors.every(({ key }) => !isLoop(key) || extents.has(key));
  const terms = dims.subtract(load.offset, dims.variable(loop)).terms.filter(moves);
  const rests = terms.map(({ coefficient, factors }) =>
    dims.modulo(dims.product([coefficient, ...factors.filter((atom) => !varies(atom)).map(dims.fromAtom)]), lanes),
  );
  return rests.some((rest) => dims.asConstant(rest)) ? undefined : rests;
}

/** Some formulas, and the loops whose points a thread takes in runs. */
export interface Sweep {
  readonly formulas: readonly Formula[];
  readonly loops: readonly DimName[];
}

export const sweepOf = (stores: readonly Store[], loops: readonly DimName[]): Sweep => ({
  formulas: stores.flatMap(({ place, value }) => [place, value]),
  loops,
});

/** A size that is 0 exactly when all the sweeps can go in runs of `lanes`, and some access gains by that. */
function misalignment(kernel: Extents, sweeps: readonly Sweep[], lanes: number): Dim {
  if (lanes === 1 || sweeps.some(({ loops }) => loops.length === 0)) return dims.one;
  const ofAccesses = sweeps.flatMap(({ formulas, loops }) => {
    const loop = loops[loops.length - 1];
    const loads = reachable(formulas, (each) => each.loops.has(loop) && each.kind !== "reduce");
    return loads.flatMap((each) => (each.kind === "load" ? [misalignmentsOf(kernel, each, loop, lanes)] : []));
  });
  const ofLoops = sweeps.map(({ loops }) => dims.modulo(pointsOf(kernel, loops.slice(-1)), lanes));
  if (ofAccesses.every((rests) => !rests) || ofLoops.some((rest) => dims.asConstant(rest))) return dims.one;
  const all = [...ofLoops, ...ofAccesses.flatMap((rests) => rests ?? [])];
  return dims.add(...new Map(all.map((rest) => [rest.key, rest])).values());
}

/** The longest runs that are right whatever the run-time sizes. */
export const certainLanes = (kernel: Extents, sweep: Sweep, lanes: number): number =>
  dims.equal(misalignment(kernel, [sweep], lanes), 0) ? lanes : 1;

/** Writes a variant with runs and one without, unless the sizes that are known decide. */
export function withLanes(
  launcher: Launcher,
  kernel: Kernel,
  sweeps: readonly Sweep[],
  write: (lanes: number) => void,
): void {
  const { lanes } = launcher.target;
  launcher.ifLess(
    misalignment(kernel, sweeps, lanes),
    1,
    () => write(lanes),
    () => write(1),
  );
}

/** The position in each of some loops of the point with this number in row-major order. */
export function positionsOf(thread: Thread, kernel: Extents, loops: readonly DimName[], point: Expression) {
  const lengths = loops.map((loop) => thread.dim(pointsOf(kernel, [loop])));
  return unflatten(thread.code, point, lengths).map((position, k) => [loops[k], position] as const);
}

export type Positions = ReturnType<typeof positionsOf>;

export class Run {
  private constructor(
    private readonly thread: Thread,
    /** One for each point. */
    readonly scopes: readonly Scope[],
    private readonly loop: DimName | undefined,
  ) {}

  /** The run goes along the last of `positions`. With more than one lane, its `misalignment` must be 0. */
  static at(thread: Thread, around: Scope, positions: Positions, lanes = 1): Run {
    const last = positions.length - 1;
    const scopes = indices(lanes).map((lane) =>
      around.inside(positions.map(([loop, position], k) => [loop, k === last ? e.add(position, lane) : position])),
    );
    return new Run(thread, scopes, lanes > 1 ? positions[last][0] : undefined);
  }

  /** The same points, for use under a condition: what is evaluated there is forgotten afterwards. */
  guarded(): Run {
    const scopes = this.scopes.map((scope) => scope.inside([]));
    return new Run(this.thread, scopes, this.loop);
  }

  private isVector(load: Load): boolean {
    return !!this.loop && !!misalignmentsOf(this.scopes[0].nest.kernel, load, this.loop, this.scopes.length);
  }

  provide(formula: Formula, values: readonly Expression[]): void {
    for (const [lane, scope] of this.scopes.entries()) scope.provide(formula, values[lane] ?? values[0]);
  }

  /** For each root, its value at each point. */
  evaluate(roots: readonly Formula[]): Expression[][] {
    const { thread, scopes, loop } = this;
    const [first] = scopes;
    for (const formula of loop ? reachable(roots, (each) => !first.knows(each) && each.kind !== "reduce") : []) {
      if (loop && !formula.loops.has(loop)) this.provide(formula, first.evaluate([formula])[0]);
      else if (formula.kind === "load" && this.isVector(formula)) {
        const loaded = thread.loadRun(first.bufferOf(formula), first.at(formula, 0, 0), scopes.length);
        const elements = loaded.map((element) => thread.code.let(fromMemory(formula.dtype, element), "element"));
        this.provide(formula, elements);
      }
    }
    const byLane = scopes.map((scope) => scope.evaluate(roots));
    return roots.map((_, k) => byLane.map((values) => values[k][0]));
  }

  /** Every value is computed before any is stored. */
  store(stores: readonly Store[]): void {
    const { thread, scopes } = this;
    this.evaluate(rootsOf(stores));
    for (const { place, value } of stores) {
      const buffer = scopes[0].bufferOf(place);
      const elements = this.evaluate([value])[0].map((element) => toMemory(place.dtype, element));
      if (this.isVector(place)) thread.storeRun(buffer, scopes[0].at(place, 0, 0), elements);
      else for (const [lane, scope] of scopes.entries()) thread.store(buffer, scope.at(place, 0, 0), elements[lane]);
    }
  }
}
