// Schedules a kernel for a CPU: shares its outer loops among tasks, and leaves what depends on no loop to the host.

import type { DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Tile } from "../contraction/problem.ts";
import { count } from "../contraction/tasks.ts";
import { type Formula, reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { columnReductions, reduceColumns } from "./columns.ts";
import { convertElement, fromMemory, identityOf, storedAs, toMemory } from "./elements.ts";
import { writeFlattened, writeLevel, writeStores } from "./nest.ts";
import { fetchAhead } from "./prefetch.ts";
import { combine, totalType, writePass } from "./reduce.ts";
import { type KeptRow, rowsWorthKeeping } from "./rows.ts";
import { copyOf, type Environment, type Lanes, Scope } from "./scope.ts";
import { shareOf, taskCount, workOf } from "./tasks.ts";
import { transpositionOf, writeByTiles } from "./transpose.ts";
import { chooseVector, type Reduce, sweepAlignment } from "./vectors.ts";

export type { Environment } from "./scope.ts";

/** A long row is cut into pieces of this many elements, so that a few rows can still keep many workers busy. */
const pieceLength = 8192;

/** Inner loops with at most this many points in all are left whole. */
const smallNest = 2048;

/** Reductions to one number: tasks take parts that depend on the sizes alone, and the host adds up their results in order. */
function reduceInParts(site: Site, scope: Scope, reductions: readonly Reduce[]): Lanes[] {
  const { code } = site;
  const loops = scope.remaining(reductions[0].over);
  const work = workOf(
    scope.nest.kernel,
    reductions.map(({ operands }) => operands[0]),
    loops,
  );
  const length = code.let(scope.size(scope.extentOf(loops[0])), "length");
  const alignment = loops.length === 1 ? sweepAlignment : 1;
  const parts = taskCount(code, scope.size(work, "f64"), e.divideUp(length, alignment));
  const types = reductions.map(totalType);
  const totals = reductions.map(({ reduction }, k) => code.variable(identityOf(reduction, types[k]), "total"));
  site.withScratch(e.multiply(parts, 8 * reductions.length), (scratch) => {
    const slots = (k: number) => e.offset(scratch, e.multiply(parts, 8 * k));
    code.parallel("reduce", parts, (task) => {
      const part = shareOf(code, task, parts, length, alignment);
      for (const [k, [result]] of writePass(scope.inside([]), reductions, { part, keepsWide: true }).entries()) {
        code.store(storedAs[types[k]], slots(k), task, toMemory(types[k], result));
      }
    });
    code.for(0, parts, 1, (task) => {
      for (const [k, total] of totals.entries()) {
        code.set(
          total,
          combine(code, reductions[k], total, fromMemory(types[k], e.load(storedAs[types[k]], slots(k), task))),
        );
      }
    });
  });
  return totals.map((total, k) => [code.let(convertElement(code, total, types[k], reductions[k].dtype), "total")]);
}

/** A pass over a row, which keeps for later passes those of its elements that have room in `rows`. */
function reduceRow(scope: Scope, reductions: readonly Reduce[], rows: ReadonlyMap<KeptRow, Expression>): Lanes[] {
  const kept = [...rows].filter(([{ keeper }]) => !scope.vector && reductions.includes(keeper));
  const totals = writePass(scope, reductions, {
    visit(inner) {
      if (!scope.vector) for (const { place } of scope.nest.kernel.stores) fetchAhead(inner, place);
      for (const [{ formula, loop }, pointer] of kept) {
        const [lanes] = inner.evaluate([formula]);
        for (let copy = 0; copy < lanes.length; copy++) {
          inner.code.store(storedAs[formula.dtype], pointer, inner.position(loop, copy), copyOf(lanes, copy));
        }
      }
    },
  });
  for (const [{ formula, loop }, pointer] of kept)
    scope.kept.set(formula, { buffer: { stored: storedAs[formula.dtype], pointer }, loop });
  return totals;
}

/** How many of the outermost loops are flattened and shared out, and whether the next is also cut into pieces. */
function sharedLoops(kernel: Kernel): { flattened: number; isCut: boolean } {
  const { loops, extents, stores } = kernel;
  const points = (from: number) =>
    dims.asConstant(dims.product(loops.slice(from).map((name) => extents.get(name) ?? 1))) ?? Number.POSITIVE_INFINITY;
  const depthOf = (formula: Formula) => loops.findLastIndex((name) => formula.loops.has(name)) + 1;
  const reductions = reachable(rootsOf(stores)).filter(({ kind }) => kind === "reduce");
  // What is done once for a row must not be done again for each piece of it.
  const rowDepth = Math.min(
    loops.length,
    ...[...stores.map(({ depth }) => depth), ...reductions.map(depthOf)].filter((depth) => depth > 0),
  );
  let flattened = Math.min(rowDepth, loops.length - 1);
  const isCut = rowDepth === loops.length && (reductions.length > 0 || points(flattened) > pieceLength);
  while (!isCut && flattened > 1 && points(flattened - 1) <= smallNest) flattened--;
  return { flattened, isCut };
}

function writeTasks(top: Scope, begin: (worker: Expression) => void): void {
  const { code } = top;
  const { kernel } = top.nest;
  const { loops } = kernel;
  const hasRows = reachable(rootsOf(kernel.stores), (formula) => formula.loops.size > 0).some(
    ({ kind }) => kind === "reduce",
  );
  const name = kernel.ordered > 0 ? "scatter" : hasRows ? "rows" : "map";
  const launch = (tasks: Expression, body: (task: Expression, scope: Scope) => void) =>
    code.parallel(name, tasks, (task, worker) => {
      begin(worker);
      body(task, top.inside([]));
    });
  if (kernel.ordered > 0) {
    launch(e.size(1), (_, scope) => writeLevel(scope, 0));
    return;
  }

  const { flattened, isCut } = sharedLoops(kernel);
  const lengthOf = (loop: DimName) => code.let(top.size(top.extentOf(loop)), "length");
  const work = top.size(workOf(kernel, rootsOf(kernel.stores), loops), "f64");
  // Each element of a reduction's result is much work, so those are shared out in the smallest pieces that vectors allow.
  const piece = hasRows ? sweepAlignment : pieceLength;
  if (flattened === 0) {
    const length = lengthOf(loops[0]);
    const alignment = chooseVector(code, kernel, rootsOf(kernel.stores), loops[0], false) ? sweepAlignment : 1;
    const tasks = taskCount(code, work, e.divideUp(length, alignment));
    launch(tasks, (task, scope) => {
      const [from, to] = shareOf(code, task, tasks, length, alignment);
      writeLevel(scope, 0, { from, to, isAligned: true });
    });
    return;
  }
  const cutLength = isCut ? lengthOf(loops[flattened]) : undefined;
  const lengths = [
    ...loops.slice(0, flattened).map(lengthOf),
    ...(cutLength ? [code.let(e.divideUp(cutLength, piece), "pieces")] : []),
  ];
  const points = code.let(
    lengths.reduce((a, b) => e.multiply(a, b)),
    "points",
  );
  const tasks = taskCount(code, work, points);
  launch(tasks, (task, scope) =>
    writeFlattened(code, lengths, shareOf(code, task, tasks, points, 1), (positions) => {
      const inner = scope.inside(loops.slice(0, flattened).map((loop, k) => [loop, positions[k]]));
      if (!cutLength) return writeLevel(inner, flattened);
      const from = code.let(e.multiply(positions[flattened], piece), "from");
      return writeLevel(inner, flattened, {
        from,
        to: code.let(e.min(e.add(from, piece), cutLength), "to"),
        isAligned: true,
      });
    }),
  );
}

/** The scope of the host function itself. `rows` says where the kernel at hand keeps elements between passes. */
function hostScope(site: Site & Environment, kernel: Kernel, rows: ReadonlyMap<KeptRow, Expression>): Scope {
  const reduce = (scope: Scope, reductions: readonly Reduce[]) =>
    scope === top ? reduceInParts(site, scope, reductions) : reduceRow(scope, reductions, rows);
  const top: Scope = new Scope({ environment: site, kernel, reduce });
  return top;
}

/** Computes, in the host function, the values of a kernel whose targets have rank 0. */
export function evaluateScalars(site: Site & Environment, kernel: Kernel): Expression[] {
  return hostScope(site, kernel, new Map())
    .evaluate(kernel.stores.map(({ value }) => value))
    .flat();
}

export function scheduleKernel(site: Site & Environment, whole: Kernel): void {
  const { code } = site;
  const rows = new Map<KeptRow, Expression>();
  // Where the first axes are unrolled, a small result stands outside every loop, and is the host's to store.
  const outside = whole.stores.filter(({ depth }) => depth === 0);
  const kernel = { ...whole, stores: whole.stores.filter(({ depth }) => depth > 0) };
  const top = hostScope(site, kernel, rows);
  top.hoist(rootsOf(whole.stores), kernel.loops);
  writeStores(top, outside);
  if (kernel.stores.length === 0) return;
  const transposition = transpositionOf(kernel);
  if (transposition) {
    writeByTiles(site, top, transposition);
    return;
  }
  const columns = columnReductions(kernel);
  if (columns) {
    reduceColumns(site, top, columns, (reduce) => writeTasks(new Scope({ ...top.nest, reduce }, top), () => {}));
    return;
  }
  const wanted = rowsWorthKeeping(kernel);
  if (wanted.length === 0) {
    writeTasks(top, () => {});
    return;
  }
  const longest = wanted.map(({ loop }) => top.extentOf(loop)).reduce((a, b) => dims.max(a, b));
  const rowLength = code.let(e.roundUp(top.size(longest), sweepAlignment), "rowLength");
  const rowBytes = code.let(e.multiply(rowLength, 8), "rowBytes");
  const workerBytes = code.let(e.multiply(rowBytes, wanted.length), "workerBytes");
  site.withScratch(count(rowLength, 8 * wanted.length, code.service("workers")), (scratch) =>
    writeTasks(top, (worker) => {
      for (const [k, row] of wanted.entries()) {
        rows.set(
          row,
          code.let(e.offset(scratch, e.add(e.multiply(worker, workerBytes), e.multiply(rowBytes, k))), "row"),
        );
      }
    }),
  );
}

/** Writes a kernel whose two loops are a matrix's rows and columns, for one tile of it, into the kernel at hand. */
export function scheduleTile(environment: Environment, kernel: Kernel, tile: Tile): void {
  const scope = new Scope({ environment, kernel, reduce: writePass });
  const { code } = environment;
  const [from, to] = [code.let(tile.firstColumn, "from"), code.let(tile.endColumn, "to")];
  scope.hoist(rootsOf(kernel.stores), kernel.loops);
  code.for(
    tile.firstRow,
    tile.endRow,
    1,
    (row) => writeLevel(scope.inside([[kernel.loops[0], row]]), 1, { from, to, isAligned: false }),
    "row",
  );
}
