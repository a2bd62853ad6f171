// Thin products as dot products, for operands that both run along the depth: each is read once, where it lies.

import { times } from "../../base/lists.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { sumLanes } from "./shuffles.ts";
import type { Source } from "./source.ts";
import type { Tiling } from "./tiling.ts";

/** Runs of `depth` adjacent elements, and the stride that they give the result. */
export interface Runs {
  readonly source: Source;
  readonly pointer: Expression;
  readonly count: Expression;
  readonly stride: Expression;
  readonly resultStride: Expression;
}

const streams = 4;

/** Multiplies each of a `few` runs, which stay in cache, with each of `many`, which stream past. */
export function multiplyRuns(tiling: Tiling, result: Expression, depth: Expression, few: Runs, many: Runs): void {
  const { code } = tiling;
  const operands = {
    result,
    depth,
    few: few.pointer,
    fewCount: few.count,
    fewStride: few.stride,
    fewResultStride: few.resultStride,
    many: many.pointer,
    manyCount: many.count,
    manyStride: many.stride,
    manyResultStride: many.resultStride,
  };
  tiling.routine(`dots_of_${few.source.held}_and_${many.source.held}`, operands, (given) => {
    // The streams lie far apart, so that each is one long walk through memory, which the prefetcher follows.
    const apart = code.let(e.divideUp(given.manyCount, streams), "apart");
    code.for(0, apart, 1, (first) => {
      const indices = times(streams, (stream) =>
        code.let(e.min(e.multiplyAdd(apart, stream, first), e.subtract(given.manyCount, 1)), "index"),
      );
      const streamed = indices.map((index) =>
        code.let(many.source.at(given.many, e.multiply(index, given.manyStride))),
      );
      const multiply = (from: Expression, height: number) => {
        const held = times(height, (row) =>
          code.let(few.source.at(given.few, e.multiply(e.add(from, row), given.fewStride))),
        );
        const sums = times(height, () => times(streams, () => code.variable(tiling.zero(), "sum")));
        tiling.forVectors(given.depth, (step, count) => {
          const lefts = held.map((run) => code.let(few.source.vector(run, step, count), "held"));
          for (const [stream, run] of streamed.entries()) {
            const right = code.let(many.source.vector(run, step, count), "streamed");
            for (const [row, ofRow] of sums.entries()) {
              code.set(ofRow[stream], e.multiplyAdd(lefts[row], right, ofRow[stream]));
            }
          }
        });
        for (const [row, ofRow] of sums.entries()) {
          const to = code.let(tiling.at(given.result, e.multiply(e.add(from, row), given.fewResultStride)), "to");
          for (const [stream, total] of sumLanes(tiling, ofRow).entries()) {
            tiling.store(to, e.multiply(indices[stream], given.manyResultStride), total);
          }
        }
      };
      const paired = code.let(e.and(given.fewCount, -2), "paired");
      code.for(0, paired, 2, (from) => multiply(from, 2));
      code.if(e.less(paired, given.fewCount), () => multiply(paired, 1));
    });
  });
}
