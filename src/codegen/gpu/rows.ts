// Kernels with reductions. Each point of the outer loops, a row, gets a team of threads, which share out every pass over
// it and the stores inside it. A row that is passed over several times stays in the team's registers if it fits.

import { indices } from "../../base/lists.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { loopName, reachable, totalCost } from "../kernel/formula.ts";
import { type Kernel, rootsOf, type Store } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { type Lanes, Scope } from "../schedule/scope.ts";
import { constantSlopeOf, type Reduce, suitsVectors } from "../schedule/vectors.ts";
import { boundOf, divideUp, pointsOf, powerOfTwoFor, remaining, unflatten, usualThreads } from "./extents.ts";
import { gridOf, type Launcher } from "./launcher.ts";
import { positionsOf, Run, type Sweep, sweepOf, withLanes } from "./runs.ts";
import type { GpuTarget } from "./target.ts";
import type { Thread } from "./thread.ts";
import { combineInTeam, mostEntries, reduceAlone, type Team, Totals } from "./totals.ts";

/** The loop over the parts into which a long pass is cut. */
export const partLoop = loopName("part");

export interface Rows {
  readonly kernel: Kernel;
  /** How many of the outermost loops count the rows. No store stands inside fewer. */
  readonly depth: number;
  /** Those that depend on exactly these loops. */
  readonly reductions: readonly Reduce[];
  /** Whether neighbouring threads take neighbouring rows, because those lie side by side in memory. */
  readonly isAcross: boolean;
  /** If the passes are cut: how many of their points each position of `partLoop` covers. */
  readonly span?: Dim;
  /** The size of a team, if it is not to follow from the length of a row. */
  readonly members?: number;
}

/** How many elements of a row one thread takes before a team grows, and so how many it may keep in registers. */
export const elementsEach = 16;

/** Copies of a costlier body would take too long to compile. */
const costliestKept = 200;

export function liesAcross(kernel: Kernel, depth: number, reductions: readonly Reduce[]): boolean {
  if (depth === 0 || depth < kernel.loops.length) return false;
  const last = kernel.loops[depth - 1];
  const readsAlong = reductions.some(({ operands, over }) => {
    const [inner] = remaining(kernel, over).slice(-1);
    return reachable(operands).some((each) => each.kind === "load" && constantSlopeOf(each, inner) === 1);
  });
  return suitsVectors(reductions, last, kernel.extents) && !(readsAlong && boundOf(pointsOf(kernel, [last])) < 8);
}

/** The size of the team for a long row. Teams that lie across leave a warp's width to as many rows as there are. */
export function largestTeam(target: GpuTarget, { kernel, isAcross }: Rows): number {
  if (!isAcross) return Math.min(usualThreads, mostEntries * target.warpSize);
  return boundOf(pointsOf(kernel, kernel.loops)) <= usualThreads / mostEntries ? mostEntries : usualThreads / 32;
}

/** The stores inside a row, by the loops that they stand in there. */
function innerStores({ kernel, depth }: Rows): { loops: DimName[]; stores: Store[] }[] {
  const depths = new Set(kernel.stores.map((store) => store.depth).filter((each) => each > depth));
  return [...depths].map((each) => ({
    loops: kernel.loops.slice(depth, each),
    stores: kernel.stores.filter((store) => store.depth === each),
  }));
}

const sweepsOf = (rows: Rows): Sweep[] => [
  ...rows.reductions.map(({ operands, over }) => ({ formulas: operands, loops: remaining(rows.kernel, over) })),
  ...innerStores(rows).map(({ stores, loops }) => sweepOf(stores, loops)),
];

/** The most points that a row's team must go through at one time. */
export const lengthOf = (rows: Rows): Dim =>
  sweepsOf(rows)
    .map(({ loops }) => pointsOf(rows.kernel, loops))
    .reduce((a, b) => dims.max(a, b));

interface Variant {
  readonly members: Dim;
  readonly lanes: number;
  readonly keepsRow: boolean;
}

/** What one thread does for its row. */
class Member {
  private readonly team: Team;
  private readonly scope: Scope;
  /** A block's last teams may have no row. They go through the last one again, for the barriers, and store nothing. */
  private readonly hasRow: Expression;
  private readonly kept = new Map<string, { run: Run; isReal: Expression }[]>();

  constructor(
    private readonly thread: Thread,
    private readonly rows: Rows,
    private readonly variant: Variant,
  ) {
    const { code } = thread;
    const { kernel, depth, isAcross } = rows;
    const size = thread.dim(variant.members);
    const teams = code.let(e.divide(thread.count, size), "teams");
    const [slow, fast] = unflatten(code, thread.number, isAcross ? [size, teams] : [teams, size]);
    this.team = isAcross ? { size, member: slow, spacing: teams } : { size, member: fast };
    const outer = kernel.loops.slice(0, depth);
    const row = code.let(e.multiplyAdd(thread.block, teams, isAcross ? fast : slow), "row");
    const last = code.let(e.subtract(thread.dim(pointsOf(kernel, outer)), 1), "last");
    this.hasRow = code.let(e.lessEqual(row, last), "hasRow");
    const reduce = (scope: Scope, reductions: readonly Reduce[]) =>
      scope === this.scope ? this.reduce(reductions) : reduceAlone(thread, scope, reductions);
    const positions = positionsOf(thread, kernel, outer, e.min(row, last));
    this.scope = new Scope({ environment: thread, kernel, reduce }).inside(positions);
  }

  write(): void {
    const { thread, rows, scope, hasRow } = this;
    scope.evaluate(rows.reductions);
    for (const { loops, stores } of innerStores(rows)) {
      scope.hoist(rootsOf(stores), loops);
      thread.code.if(hasRow, () =>
        this.sweep(loops, (run, isReal) => thread.code.if(isReal, () => run.guarded().store(stores))),
      );
    }
    const own = rows.kernel.stores.filter(({ depth }) => depth === rows.depth);
    if (own.length > 0)
      thread.code.if(e.and(hasRow, e.equal(this.team.member, 0)), () => Run.at(thread, scope, []).store(own));
  }

  private reduce(reductions: readonly Reduce[]): Lanes[] {
    const { thread, team, variant } = this;
    const isAlone = e.known(team.size) === 1 && variant.lanes === 1 && !variant.keepsRow && !this.rows.span;
    if (isAlone) return reduceAlone(thread, this.scope, reductions);
    const totals = new Totals(thread, reductions);
    this.sweep(this.scope.remaining(reductions[0].over), (run, isReal) => totals.add(run, isReal));
    const partials = reductions.map(({ reduction, dtype }, k) => ({ reduction, dtype, total: totals.values[k] }));
    combineInTeam(thread, team, partials);
    return totals.values.map((total) => [total]);
  }

  /** Visits this member's runs among the points of some loops. */
  private sweep(loops: readonly DimName[], visit: (run: Run, isReal: Expression) => void): void {
    const { thread, scope, team } = this;
    const { code } = thread;
    const { kernel, span } = this.rows;
    const { lanes, members, keepsRow } = this.variant;
    const points = pointsOf(kernel, loops);
    const [length, step] = [thread.dim(points), e.multiply(team.size, lanes)];
    const first = e.multiply(team.member, lanes);
    const runAt = (point: Expression) => Run.at(thread, scope, positionsOf(thread, kernel, loops, point), lanes);
    const always = e.constant(e.typeOf("bool"), 1);
    const known = this.kept.get(`${loops}`);
    // Runs that are first met under a condition cannot be kept for later.
    const isPass = this.rows.reductions.some(({ over }) => `${scope.remaining(over)}` === `${loops}`);
    if (!keepsRow || !isPass) {
      const start = span ? code.let(e.multiply(scope.position(partLoop), thread.dim(span)), "start") : 0;
      const end = span ? e.min(e.add(start, thread.dim(span)), length) : length;
      code.for(e.add(start, first), end, step, (point) => visit(runAt(point), always), "point");
      return;
    }
    const share = dims.multiply(members, lanes);
    const runs =
      known ??
      indices(Math.min(boundOf(divideUp(points, share)), elementsEach / lanes)).map((turn) => {
        const point = code.let(e.multiplyAdd(step, turn, first), "point");
        if ((turn + 1) * boundOf(share) <= (dims.asConstant(points) ?? 0)) return { run: runAt(point), isReal: always };
        return {
          run: runAt(e.min(point, e.subtract(length, lanes))),
          isReal: code.let(e.less(point, length), "isReal"),
        };
      });
    this.kept.set(`${loops}`, runs);
    for (const { run, isReal } of runs) visit(run, isReal);
  }
}

export function scheduleRows(launcher: Launcher, rows: Rows): void {
  const { target } = launcher;
  const { kernel, depth, isAcross } = rows;
  const [sweeps, length] = [sweepsOf(rows), lengthOf(rows)];
  const largest = largestTeam(target, rows);
  const isFixed = boundOf(length) < Number.POSITIVE_INFINITY;
  const launch = (lanes: number, most: number, keepsRow: boolean) => {
    // Within a warp, more members cost almost nothing and make for wider accesses. But each evaluates as many elements
    // of a kept row as it has room for, if it cannot know how many are real.
    const spreads = (size: number) => size < target.warpSize && (isFixed || !keepsRow);
    const each = (size: number) => (isAcross ? 2 * elementsEach : spreads(size) ? target.lanes : elementsEach);
    const members = launcher.site.named(
      dims.of(rows.members ?? powerOfTwoFor(length, most, (size) => size * each(size))),
    );
    const total = dims.multiply(pointsOf(kernel, kernel.loops.slice(0, depth)), members);
    const threads = Math.max(usualThreads, dims.asConstant(members) ?? 0);
    launcher.launch(isAcross ? "columns" : "rows", gridOf(total, threads), (thread) =>
      new Member(thread, rows, { members, lanes, keepsRow }).write(),
    );
  };
  const gainsByKeeping =
    target.hasManyRegisters &&
    !rows.members &&
    new Set(sweeps.map(({ loops }) => `${loops}`)).size === 1 &&
    (depth < kernel.loops.length ||
      rows.reductions.some((each) => reachable(each.operands).some(({ kind }) => kind === "reduce"))) &&
    totalCost(reachable(rootsOf(kernel.stores))) <= costliestKept;
  const write = (lanes: number) => {
    const looped = () => launch(lanes, largest, false);
    if (!gainsByKeeping || (lanes === 1 && !isFixed)) return looped();
    const most = isFixed ? Math.min(2 * largest, target.blockThreads) : largest;
    // An empty row has no last run to fall back on, and the remainder takes it round to the far end.
    const excess = dims.modulo(dims.subtract(length, 1), 2 ** 52);
    return launcher.ifLess(excess, most * elementsEach, () => launch(lanes, most, true), looped);
  };
  if (isAcross) launch(1, largest, false);
  else withLanes(launcher, kernel, sweeps, write);
}
