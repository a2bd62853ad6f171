// Kernels whose points need nothing of one another. Neighbouring threads take neighbouring points, so that a warp's
// accesses coalesce. A tensor that is read across its rows goes through shared memory, a square tile at a time.

import { indices } from "../../base/lists.ts";
import * as dims from "../../dims/dim.ts";
import { reachable, totalCost } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { type Transposition, transpositionOf } from "../schedule/transpose.ts";
import { boundOf, divideUp, pointsOf, unflatten, usualThreads } from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import { positionsOf, Run, sweepOf, withLanes } from "./runs.ts";
import { scopeOf, sharedAs } from "./totals.ts";

/** A costlier body hides the latency of its loads by itself, and copies of it would only take long to compile. */
const costliestCopied = 300;

/** One run for each thread. */
function launchRuns(launcher: Launcher, kernel: Kernel, lanes: number): void {
  launcher.launchEach("map", dims.divide(pointsOf(kernel, kernel.loops), lanes), (thread, number) => {
    const positions = positionsOf(thread, kernel, kernel.loops, e.multiply(number, lanes));
    Run.at(thread, scopeOf(thread, kernel), positions, lanes).store(kernel.stores);
  });
}

/** Where vectors cannot be aligned, a thread keeps as many bytes in flight by taking points that are a block apart. */
function launchSpaced(launcher: Launcher, kernel: Kernel, copies: number): void {
  const points = pointsOf(kernel, kernel.loops);
  const share = copies * usualThreads;
  launcher.launch("map", { threads: usualThreads, blocks: divideUp(points, share) }, (thread) => {
    const { code } = thread;
    const top = scopeOf(thread, kernel);
    top.hoist(rootsOf(kernel.stores), kernel.loops);
    const first = code.let(e.multiplyAdd(thread.block, share, thread.number), "first");
    const runAt = (point: Expression) => Run.at(thread, top, positionsOf(thread, kernel, kernel.loops, point));
    const whole = () => {
      const runs = indices(copies).map((copy) => runAt(e.add(first, copy * usualThreads)));
      for (const run of runs) run.evaluate(rootsOf(kernel.stores));
      for (const run of runs) run.store(kernel.stores);
    };
    code.if(e.less(e.add(first, share - usualThreads), thread.dim(points)), whole, () =>
      code.for(first, thread.dim(points), usualThreads, (point) => runAt(point).store(kernel.stores), "point"),
    );
  });
}

const side = 32;

/** A row of the tile is one element longer than it need be, so that a column lies in all the banks. */
const pitch = side + 1;

function launchTiles(launcher: Launcher, kernel: Kernel, { across, loads: wanted }: Transposition): void {
  const inner = kernel.loops[kernel.loops.length - 1];
  const others = kernel.loops.filter((loop) => loop !== across && loop !== inner);
  const widest = Math.max(...wanted.map(({ load }) => e.storedBytes[sharedAs(load.dtype)]));
  const room = Math.floor(launcher.target.sharedBytes / (side * pitch * widest));
  const loads = wanted.slice(0, room).map(({ load }) => load);
  const sides = [across, inner].map((loop) => pointsOf(kernel, [loop]));
  const counts = [pointsOf(kernel, others), ...sides.map((length) => divideUp(length, side))];
  launcher.launch("transpose", { threads: usualThreads, blocks: dims.product(counts) }, (thread) => {
    const { code } = thread;
    const [outer, ...tile] = unflatten(
      code,
      thread.block,
      counts.map((count) => thread.dim(count)),
    );
    const around = scopeOf(thread, kernel).inside(positionsOf(thread, kernel, others, outer));
    const [slow, fast] = unflatten(code, thread.number, [usualThreads / side, side]);
    const tiles = loads.map(({ dtype }, k) => thread.shared(`tile${k}`, sharedAs(dtype), side * pitch));
    const visit = (isAcross: boolean, body: (run: Run, index: Expression) => void) =>
      code.unrolled((side * side) / usualThreads, (turn) => {
        const line = code.let(e.multiplyAdd(turn, usualThreads / side, slow), "line");
        const within = isAcross ? [fast, line] : [line, fast];
        const [row, column] = within.map((at, axis) => code.let(e.multiplyAdd(tile[axis], side, at), "i"));
        code.if(e.and(e.less(row, thread.dim(sides[0])), e.less(column, thread.dim(sides[1]))), () => {
          const run = Run.at(thread, around, [
            [across, row],
            [inner, column],
          ]);
          body(run, e.multiplyAdd(within[0], pitch, within[1]));
        });
      });
    visit(true, (run, index) => {
      for (const [k, [element]] of run.evaluate(loads).entries()) thread.store(tiles[k], index, element);
    });
    thread.barrier();
    visit(false, (run, index) => {
      for (const [k, load] of loads.entries()) run.provide(load, [thread.load(tiles[k], index)]);
      run.store(kernel.stores);
    });
  });
}

/** All its stores stand inside all its loops. */
export function scheduleMap(launcher: Launcher, kernel: Kernel): void {
  const { target } = launcher;
  const transposition = transpositionOf(kernel);
  const isWorthCopying =
    totalCost(reachable(rootsOf(kernel.stores))) <= costliestCopied &&
    boundOf(pointsOf(kernel, kernel.loops)) > launcher.busyThreads;
  if (transposition) launchTiles(launcher, kernel, transposition);
  else if (!isWorthCopying || target.lanes === 1) launchRuns(launcher, kernel, 1);
  else {
    withLanes(launcher, kernel, [sweepOf(kernel.stores, kernel.loops)], (lanes) =>
      lanes > 1 ? launchRuns(launcher, kernel, lanes) : launchSpaced(launcher, kernel, target.lanes),
    );
  }
}
