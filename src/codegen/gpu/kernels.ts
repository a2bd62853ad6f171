// Schedules any kernel of formulas. It takes off, as earlier launches, whatever does not fit one mapping of threads to
// points, until a map, a kernel of rows or a scatter is left.
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Formula, reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf, targetsOf } from "../kernel/kernel.ts";
import { passKey } from "../schedule/scope.ts";
import type { Reduce } from "../schedule/vectors.ts";
import { boundOf, pointsOf, remaining } from "./extents.ts";
import type { Launcher } from "./launcher.ts";
import { scheduleMap } from "./maps.ts";
import { elementsEach, largestTeam, lengthOf, liesAcross, partLoop, type Rows, scheduleRows } from "./rows.ts";
import { scheduleScatter } from "./scatter.ts";
import { cut, keeping, replacing } from "./stages.ts";
import { mostEntries } from "./totals.ts";

/** Fewer parts than this do not pay for a second launch. */
const leastParts = 4;

/** No thread adds up more elements than this one after another, which bounds both its time and its rounding error. */
const longestShare = 4096;

/** A pass this short may be left to one thread, inside another pass. */
const shortPass = 32;

const reductionsIn = (roots: readonly Formula[]): Reduce[] => reachable(roots).filter((each) => each.kind === "reduce");

/** Those under `roots` that pass the test, but for any that are only needed by others that do. */
function outermost(roots: readonly Formula[], test: (formula: Formula) => boolean): Formula[] {
  const above = reachable(roots, (formula) => !test(formula));
  return [...new Set([...roots, ...above.flatMap(({ operands }) => operands)])].filter(test);
}

/** The loops that a formula depends on, the kernel's own first. */
const loopsOf = (kernel: Kernel, formula: Formula): DimName[] =>
  [...new Set([...kernel.loops, ...kernel.extents.keys()])].filter((loop) => formula.loops.has(loop));

/** Computes first those of some formulas that depend on the same loops as the first, and then the rest of the kernel. */
function scheduleAfter(launcher: Launcher, kernel: Kernel, early: readonly Formula[]): void {
  const loops = loopsOf(kernel, early[0]);
  const alike = early.filter((formula) => `${loopsOf(kernel, formula)}` === `${loops}`);
  const kept = keeping(launcher, kernel, loops, alike);
  scheduleKernel(launcher, kept.kernel);
  scheduleKernel(launcher, replacing(kernel, alike, kept.places));
}

/** What is read once for the whole kernel, from memory that other threads may by then have written. */
function endangered(launcher: Launcher, kernel: Kernel): Formula[] {
  const targets = [...targetsOf(kernel)];
  const isRead = (formula: Formula) => formula.loops.size === 0 && ["load", "reduce"].includes(formula.kind);
  return outermost(rootsOf(kernel.stores), isRead).filter((formula) =>
    reachable([formula]).some((each) => each.kind === "load" && launcher.overwrites(targets, each.source)),
  );
}

/** Into how many parts to cut each row's pass, so that few rows still occupy the device. */
function partsFor(launcher: Launcher, rows: Rows, length: Dim): Dim {
  const team = largestTeam(launcher.target, rows);
  const count = dims.max(1, pointsOf(rows.kernel, rows.kernel.loops.slice(0, rows.depth)));
  const wanted = dims.min(dims.divide(launcher.busyThreads / team, count), dims.divide(length, team * elementsEach));
  return dims.max(wanted, dims.divide(dims.add(length, team * longestShare), team * longestShare));
}

/** The second stage of a product that was cut: each thread adds up the few parts of one element. */
export const scheduleTotals = (launcher: Launcher, kernel: Kernel): void =>
  scheduleRows(launcher, { ...rowsOf(kernel), isAcross: true, members: 1 });

/** Makes the passes one after another, each in two stages. */
function scheduleInParts(launcher: Launcher, rows: Rows): void {
  const { kernel, depth, reductions, isAcross } = rows;
  const ready = reductions.filter(({ operands }) => !reductionsIn(operands).some((each) => reductions.includes(each)));
  const pass = ready.filter((each) => passKey(each) === passKey(ready[0]));
  const outer = kernel.loops.slice(0, depth);
  const { first, partials, span, totals, extents } = cut(launcher, kernel, pass, {
    loops: isAcross ? [partLoop, ...outer] : [...outer, partLoop],
    parts: launcher.site.named(partsFor(launcher, rows, pointsOf(kernel, pass[0].over))),
    unit: launcher.target.lanes,
  });
  const members = largestTeam(launcher.target, rows);
  scheduleRows(launcher, { kernel: first, depth: depth + 1, reductions: partials, isAcross, span, members });
  const finish = (last: Kernel) =>
    scheduleRows(launcher, { ...rowsOf(last), isAcross, members: Math.min(members, mostEntries) });
  if (depth === kernel.loops.length && pass.length === reductions.length) {
    finish(replacing({ ...kernel, extents }, pass, totals));
    return;
  }
  const kept = keeping(launcher, { extents }, outer, totals);
  finish(kept.kernel);
  const rest = replacing(kernel, pass, kept.places);
  if (pass.length < reductions.length) scheduleInParts(launcher, rowsOf(rest));
  else scheduleKernel(launcher, rest);
}

/** Rows are the points of as many loops as any reduction depends on. */
function rowsOf(kernel: Kernel): Rows {
  const roots = rootsOf(kernel.stores);
  const depths = outermost(roots, ({ kind }) => kind === "reduce").map(
    ({ loops }) => kernel.loops.findLastIndex((loop) => loops.has(loop)) + 1,
  );
  const depth = depths.length > 0 ? Math.max(...depths) : kernel.loops.length;
  const outer = `${kernel.loops.slice(0, depth)}`;
  const reductions = reductionsIn(roots).filter((each) => `${loopsOf(kernel, each)}` === outer);
  return { kernel, depth, reductions, isAcross: liesAcross(kernel, depth, reductions) };
}

/** Reductions that several rows have in common, and long ones inside a pass that are better read by teams of their own. */
function misfits({ kernel, depth, reductions }: Rows): Formula[] {
  const outer = kernel.loops.slice(0, depth);
  return outermost(rootsOf(kernel.stores), (formula) => {
    if (formula.kind !== "reduce" || reductions.includes(formula)) return false;
    const loops = loopsOf(kernel, formula);
    if (loops.every((loop) => outer.includes(loop))) return true;
    // Where no tensor spans all these loops, as in the distances between all pairs, the totals might not fit in memory.
    const all = [...loops, ...remaining(kernel, formula.over)];
    const spansAll = (each: Formula) => each.kind === "load" && all.every((loop) => each.loops.has(loop));
    return boundOf(pointsOf(kernel, formula.over)) > shortPass && reachable(formula.operands).some(spansAll);
  });
}

export function scheduleKernel(launcher: Launcher, given: Kernel): void {
  const kernel = given.neverCollides ? { ...given, ordered: 0 } : given;
  const rows = rowsOf(kernel);
  const unsafe = kernel.loops.length > 0 ? endangered(launcher, kernel) : [];
  const early = kernel.ordered > 0 ? outermost(rootsOf(kernel.stores), ({ kind }) => kind === "reduce") : misfits(rows);
  const shallow = kernel.stores.filter(({ depth }) => depth < rows.depth);
  if (unsafe.length + early.length > 0) scheduleAfter(launcher, kernel, [...new Set([...unsafe, ...early])]);
  else if (kernel.ordered > 0) scheduleScatter(launcher, kernel);
  else if (shallow.length > 0) {
    const depth = Math.max(...shallow.map((store) => store.depth));
    scheduleKernel(launcher, { ...kernel, loops: kernel.loops.slice(0, depth), stores: shallow });
    scheduleKernel(launcher, { ...kernel, stores: kernel.stores.filter((store) => !shallow.includes(store)) });
  } else if (rows.reductions.length === 0) scheduleMap(launcher, kernel);
  else {
    const length = lengthOf(rows);
    const whole = () => scheduleRows(launcher, rows);
    if (boundOf(length) < leastParts * largestTeam(launcher.target, rows) * elementsEach) whole();
    else launcher.ifLess(partsFor(launcher, rows, length), leastParts, whole, () => scheduleInParts(launcher, rows));
  }
}
