// Transposes, sums and picks across lanes, in registers, from the shuffles that every target does in one instruction.

import { times } from "../../base/lists.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Tiling } from "./tiling.ts";

/** Treats two vectors as rows of 2-by-2 matrices of blocks of `width` lanes, and transposes those. */
function exchangeBlocks(a: Expression, b: Expression, width: number): [Expression, Expression] {
  const { lanes } = a.type;
  const firsts = times(lanes, (lane) => (lane & width ? lanes + lane - width : lane));
  const seconds = firsts.map((pick) => pick + width);
  return [e.shuffle(a, b, firsts), e.shuffle(a, b, seconds)];
}

/** Interleaves the first halves, or the second halves, of each run of `run` lanes. */
function interleave(a: Expression, b: Expression, run: number, half: number): Expression {
  const { lanes } = a.type;
  const pick = (lane: number) => (lane % 2) * lanes + lane - (lane % run) + (half * run) / 2 + ((lane % run) >> 1);
  return e.shuffle(a, b, times(lanes, pick));
}

/** The columns of a square that has one row in each vector. */
export function transposeSquare({ code, lanes, elementBytes }: Tiling, square: readonly Expression[]): Expression[] {
  // Shuffles are cheapest within 16 bytes, so the small squares of that width are transposed first.
  const run = 16 / elementBytes;
  let rows = square.map((row) => code.let(row, "row"));
  for (let width = 1; width < lanes; width *= 2) {
    const before = rows;
    rows = times(lanes, (row) => {
      if (width >= run) return exchangeBlocks(before[row & ~width], before[row | width], width)[row & width ? 1 : 0];
      const source = row - (row % run) + ((row % run) >> 1);
      return interleave(before[source], before[source + run / 2], run, row % 2);
    }).map((row) => code.let(row, "mixed"));
  }
  return rows;
}

/** Loads `count` elements at a stride of 2, then zeros. Nothing after the last of them is touched. */
export function everyOther(tiling: Tiling, from: Expression, count: Operand = tiling.lanes): Expression {
  const { lanes } = tiling;
  const span = e.multiplyAdd(count, 2, -1);
  // The second load starts one element early. Where it has nothing to give, that one is all that it reads.
  const start = e.subtract(e.min(span, lanes), 1);
  const low = tiling.vector(from, 0, e.min(span, lanes));
  const high = tiling.vector(from, start, e.subtract(span, start));
  return e.shuffle(
    low,
    high,
    times(lanes, (lane) => 2 * lane + (2 * lane < lanes ? 0 : 1)),
  );
}

/** The sum of each vector's lanes. Their number is a power of two, and they share the additions. */
export function sumLanes({ code, lanes }: Tiling, vectors: readonly Expression[]): Expression[] {
  let partial = vectors;
  let places = vectors.map((_, vector) => ({ vector, lane: 0 }));
  for (let width = lanes / 2; width >= 1; width /= 2) {
    const before = partial;
    partial = times(Math.ceil(before.length / 2), (pair) => {
      const [firsts, seconds] = exchangeBlocks(before[2 * pair], before[2 * pair + 1] ?? before[2 * pair], width);
      return code.let(e.add(firsts, seconds), "folded");
    });
    places = places.map(({ vector, lane }) => ({ vector: vector >> 1, lane: lane + (vector % 2) * width }));
  }
  return places.map(({ vector, lane }) => e.lane(partial[vector], lane));
}
