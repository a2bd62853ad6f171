// The arithmetic of grids: on sizes for the host, and on positions for a thread.
import type { Dim, DimLike, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";

/** Threads in a block, where nothing speaks for another number. */
export const usualThreads = 256;

export const divideUp = (a: DimLike, b: DimLike): Dim => dims.divide(dims.add(a, b, -1), b);

export const clamp = (size: DimLike, least: DimLike, most: DimLike): Dim => dims.max(least, dims.min(size, most));

/** 1 if a size, which is not negative, is above the limit, and 0 if not. */
export const exceeds = (size: Dim, limit: number): Dim => dims.min(1, dims.divide(size, limit + 1));

/** `from`, twice that, and so on, while below `limit`. */
export const doublings = (from: number, limit: number): number[] =>
  from < limit ? [from, ...doublings(2 * from, limit)] : [];

/** The least power of two, up to `most`, whose `capacity` holds `size`. */
export const powerOfTwoFor = (size: Dim, most: number, capacity = (power: number) => power): Dim =>
  dims.add(1, ...doublings(1, most).map((power) => dims.multiply(power, exceeds(size, capacity(power)))));

/** The same between two bounds, for what must be known when a kernel is written: a run-time size gets `most`. */
export const fixedPowerOfTwoFor = (size: Dim, least: number, most: number): number =>
  doublings(least, most).find((power) => power >= boundOf(size)) ?? most;

export const boundOf = (size: Dim): number => dims.asConstant(size) ?? Number.POSITIVE_INFINITY;

/** Those of some loops that were not joined to their neighbours. */
export const remaining = ({ extents }: Pick<Kernel, "extents">, loops: Iterable<DimName>): DimName[] =>
  [...loops].filter((name) => extents.has(name));

export const pointsOf = ({ extents }: Pick<Kernel, "extents">, loops: readonly DimName[]): Dim =>
  dims.product(loops.map((name) => extents.get(name) ?? 1));

/** The positions along axes of the given lengths of the point with this number in row-major order. */
export function unflatten(code: Code, point: Expression, lengths: readonly e.Operand[]): Expression[] {
  const positions: Expression[] = [];
  let rest = code.let(point, "point");
  for (const length of lengths.slice(1).reverse()) {
    const quotient = code.let(e.divide(rest, length), "i");
    positions.unshift(
      e.known(length) === 1 ? e.size(0) : code.let(e.subtract(rest, e.multiply(quotient, length)), "i"),
    );
    rest = quotient;
  }
  return lengths.length > 0 ? [rest, ...positions] : [];
}
