// Decides which loops run in vectors, and how wide; and writes such a loop with its tail.
import { byteSize } from "../../base/dtype.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Formula, type FormulaOf, positionOf, reachable, totalCost } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Width } from "./memory.ts";

/** One step of a vector loop covers `copies` vectors, side by side. */
export interface Vector extends Width {
  readonly loop: DimName;
  readonly copies: number;
}

/** How far a load or an index moves for each step of a loop, if it moves evenly. */
export function slopeOf(formula: Formula, loop: DimName): Dim | undefined {
  const position = positionOf(formula);
  if (!position || formula.operands.some(({ loops }) => loops.has(loop))) return undefined;
  return dims.linearIn(position, loop)?.slope;
}

export function constantSlopeOf(formula: Formula, loop: DimName): number | undefined {
  const slope = slopeOf(formula, loop);
  return slope && dims.asConstant(slope);
}

/** For a comparison of `i64` positions, how fast they draw apart. Such a one, as in a mask, needs only `i32` lanes. */
export function driftOf(formula: Formula, loop: DimName): number | undefined {
  if (formula.kind !== "map" || formula.dtype !== "bool" || formula.operands.length !== 2) return undefined;
  const [a, b] = formula.operands.map((side) => {
    if (side.dtype !== "i64") return undefined;
    return side.loops.has(loop) ? (side.kind === "index" ? constantSlopeOf(side, loop) : undefined) : 0;
  });
  return a === undefined || b === undefined || Math.abs(a - b) > 2 ** 16 ? undefined : a - b;
}

const varying = (roots: readonly Formula[], loop: DimName): Formula[] =>
  reachable(roots, (formula) => formula.loops.has(loop));

/** Whether to vectorise `loop`, rather than the reductions inside it: whichever leaves fewer loads scattered. */
export function suitsVectors(roots: readonly Formula[], loop: DimName, extents: Kernel["extents"]): boolean {
  return varying(roots, loop).every((reduction) => {
    if (reduction.kind !== "reduce") return true;
    const inner = reduction.over.findLast((name) => extents.has(name)) ?? loop;
    const loads = varying(reduction.operands, inner).filter(({ kind }) => kind === "load");
    const scattered = (name: DimName) =>
      loads.filter((load) => ![0, 1].includes(constantSlopeOf(load, name) ?? -1)).length;
    const isShort = (dims.asConstant(extents.get(inner) ?? dims.zero) ?? Number.POSITIVE_INFINITY) < 16;
    return scattered(loop) < scattered(inner) || (scattered(loop) === scattered(inner) && isShort);
  });
}

/** How to run `loop`, in which `roots` are evaluated. With `accumulates`, each step waits for the one before. */
export function chooseVector(
  code: Code,
  { extents }: Kernel,
  roots: readonly Formula[],
  loop: DimName,
  accumulates: boolean,
): Vector | undefined {
  if (!suitsVectors(roots, loop, extents)) return undefined;
  const inLanes = reachable(roots, (formula) => formula.loops.has(loop) && driftOf(formula, loop) === undefined);
  const isWide = [...roots, ...inLanes].some(({ dtype }) => byteSize(dtype) === 8);
  const lanes = code.lanes(isWide ? "f64" : "f32");
  const cost = totalCost(varying(roots, loop));
  const waits = accumulates || inLanes.some(({ kind }) => kind === "reduce");
  const wanted = waits ? (cost <= 12 ? 4 : cost <= 40 ? 2 : 1) : cost <= 12 && lanes <= 4 ? 2 : 1;
  const vectors = Math.floor((dims.asConstant(extents.get(loop) ?? dims.zero) ?? Number.POSITIVE_INFINITY) / lanes);
  return { loop, lanes, copies: Math.max(1, Math.min(wanted, 2 ** Math.floor(Math.log2(vectors)))) };
}

/** Every part of a vector loop that is run by itself starts at a multiple of this, so only the last has a tail. */
export const sweepAlignment = 64;

/** Writes a vector loop over `from..to`. If that is an aligned part of a loop, `extent` is the whole loop's. */
export function sweep(
  code: Code,
  vector: Vector,
  [from, to]: readonly Expression[],
  extent: Dim | undefined,
  body: (position: Expression, vector: Vector) => void,
): void {
  const { lanes, copies } = vector;
  const step = lanes * copies;
  const length = extent && dims.asConstant(extent);
  const leftOver = length === undefined ? undefined : length % step;
  const end = leftOver === 0 ? to : code.let(e.add(from, e.and(e.subtract(to, from), -step)), "whole");
  if (length === undefined || length >= step) code.for(from, end, step, (position) => body(position, vector));
  if (leftOver === 0) return;
  code.for(end, to, lanes, (position) => {
    const isKnown = leftOver !== undefined && (leftOver < lanes || leftOver % lanes === 0);
    const count = isKnown
      ? e.size(Math.min(leftOver, lanes))
      : code.let(e.min(e.subtract(to, position), lanes), "count");
    body(position, { ...vector, copies: 1, count: e.known(count) === lanes ? undefined : count });
  });
}

export type Reduce = FormulaOf<"reduce">;
