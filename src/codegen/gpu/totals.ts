// Reductions: the running totals of one thread, and how a team of threads brings theirs together. The order of the
// additions depends on the sizes alone, so results repeat.
import type { DType } from "../../base/dtype.ts";
import { combiners, type Reduction } from "../../ir/ops.ts";
import type { Kernel } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import { applyFunction, fromMemory, identityOf, scalarOf, toMemory } from "../schedule/elements.ts";
import { combine, factorsOf } from "../schedule/reduce.ts";
import { type Lanes, type Nest, Scope } from "../schedule/scope.ts";
import type { Reduce } from "../schedule/vectors.ts";
import { doublings, pointsOf } from "./extents.ts";
import { Run } from "./runs.ts";
import type { Thread } from "./thread.ts";

export class Totals {
  readonly values: readonly Local[];

  constructor(
    private readonly thread: Thread,
    private readonly reductions: readonly Reduce[],
  ) {
    this.values = reductions.map(({ reduction, dtype }) => thread.code.variable(identityOf(reduction, dtype), "total"));
  }

  /** Takes in the elements of a run, if it is real. They are evaluated in any case, and so stay known to it. */
  add(run: Run, isReal: Expression = e.constant(e.typeOf("bool"), 1)): void {
    const { code } = this.thread;
    const partsOf = (reduction: Reduce) => factorsOf(reduction) ?? reduction.operands;
    run.evaluate(this.reductions.flatMap(partsOf));
    code.if(isReal, () => {
      for (const [k, reduction] of this.reductions.entries()) {
        const [total, [elements, factors]] = [this.values[k], run.evaluate(partsOf(reduction))];
        for (const [lane, x] of elements.entries())
          code.set(total, factors ? e.multiplyAdd(x, factors[lane], total) : combine(code, reduction, total, x));
      }
    });
  }
}

/** One thread makes the whole pass. */
export function reduceAlone(thread: Thread, scope: Scope, reductions: readonly Reduce[]): Lanes[] {
  const totals = new Totals(thread, reductions);
  const bodies = reductions.map(({ operands }) => operands[0]);
  const walk = (outer: Scope, loops: readonly string[]): void => {
    if (loops.length === 0) {
      totals.add(Run.at(thread, outer, []));
      return;
    }
    outer.hoist(bodies, loops);
    const length = thread.dim(pointsOf(scope.nest.kernel, [loops[0]]));
    thread.code.for(0, length, 1, (position) => walk(outer.inside([[loops[0], position]]), loops.slice(1)), "k");
  };
  walk(scope, scope.remaining(reductions[0].over));
  return totals.values.map((total) => [total]);
}

/** The outermost scope of a thread that makes any passes by itself. */
export function scopeOf(thread: Thread, kernel: Kernel): Scope {
  const reduce: Nest["reduce"] = (scope, reductions) => reduceAlone(thread, scope, reductions);
  return new Scope({ environment: thread, kernel, reduce });
}

/** Threads of one block that share a reduction. */
export interface Team {
  /** A power of two, the same throughout the grid. */
  readonly size: Expression;
  /** The thread's number in its team. */
  readonly member: Expression;
  /** How far apart the members' threads are, unless they are neighbours. */
  readonly spacing?: Expression;
}

/** Each thread reads the entries that its team left in shared memory one by one, so there should be no more than this. */
export const mostEntries = 32;

/** How many totals go through shared memory between two barriers, which bounds the room that they take. */
const totalsAtOnce = 2;

/** What one member has of a reduction. */
interface Share {
  readonly reduction: Reduction;
  readonly dtype: DType;
  readonly total: Local;
}

/** Leaves every member with the whole team's totals. All threads of the block must come here. */
export function combineInTeam(thread: Thread, { size, member, spacing }: Team, partials: readonly Share[]): void {
  const { code } = thread;
  const takeIn = ({ reduction, dtype, total }: Share, other: Expression) =>
    code.set(total, applyFunction(code, combiners[reduction], dtype, [total, fromMemory(dtype, other)]));
  const warp = spacing ? 1 : thread.target.warpSize;
  for (const distance of doublings(1, warp)) {
    code.if(e.less(distance, size), () => {
      for (const each of partials) takeIn(each, thread.exchange(toMemory(each.dtype, each.total), distance));
    });
  }
  code.if(e.less(warp, size), () => {
    const step = spacing ?? e.size(1);
    const own = code.let(e.divide(thread.number, warp), "entry");
    const first = code.let(e.subtract(own, e.multiply(e.divide(member, warp), step)), "first");
    for (let start = 0; start < partials.length; start += totalsAtOnce) {
      const some = partials.slice(start, start + totalsAtOnce);
      const arrays = some.map(({ dtype }, k) => thread.shared(`totals${k}`, sharedAs(dtype), thread.count / warp));
      const leave = () => {
        for (const [k, { dtype, total }] of some.entries()) thread.store(arrays[k], own, toMemory(dtype, total));
      };
      if (warp === 1) leave();
      else code.if(e.equal(e.and(member, warp - 1), 0), leave);
      thread.barrier();
      for (const [k, { dtype, total }] of some.entries())
        code.set(total, fromMemory(dtype, thread.load(arrays[k], first)));
      code.for(1, e.divide(size, warp), 1, (entry) => {
        for (const [k, each] of some.entries()) takeIn(each, thread.load(arrays[k], e.multiplyAdd(entry, step, first)));
      });
      thread.barrier();
    }
  });
}

/** Shared memory holds whole words. */
export function sharedAs(dtype: DType): "i32" | "i64" | "f32" | "f64" {
  const scalar = scalarOf(dtype);
  return scalar === "i64" || scalar === "f32" || scalar === "f64" ? scalar : "i32";
}
