// The work between attention's products, on the scores of one block: a key in each row, and a query in each lane.

import { times } from "../../base/lists.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { mathFunctions } from "../math/index.ts";
import type { Matrix } from "./problem.ts";
import { transposeSquare } from "./shuffles.ts";
import type { Tiling } from "./tiling.ts";

/** Enough to pay for fetching each key, and few enough to leave little of a causal mask's triangle to compute. */
export const blockQueries = ({ panelColumns }: Tiling): number => Math.max(panelColumns, 32);

/** `width` is a whole number of vectors. */
type Scores = Record<"scores" | "width" | "keys", Expression>;

const hidden = Number.NEGATIVE_INFINITY;

/** Visits each vector of queries. `forKeys` walks down it, and gives the place of each key's scores. */
function forQueries(
  tiling: Tiling,
  { width, keys }: Scores,
  visit: (
    query: Expression,
    forKeys: (body: (at: Expression, key: Expression) => void, from?: Operand) => void,
  ) => void,
): void {
  const { code } = tiling;
  code.for(0, width, tiling.lanes, (query) =>
    visit(query, (body, from = 0) =>
      code.for(from, keys, 1, (key) => body(code.let(e.multiplyAdd(key, blockQueries(tiling), query), "at"), key)),
    ),
  );
}

/** Scales the scores and adds `bias`, which has a row for each of the block's `queries`. */
export function addBias(tiling: Tiling, block: Scores, bias: Matrix, queries: Expression, scale: Expression): void {
  const { code, lanes } = tiling;
  const { pointer, rowStride, columnStride } = bias;
  tiling.routine("add_bias", { ...block, pointer, rowStride, columnStride, queries, scale }, (given) =>
    forQueries(tiling, given, (query, forKeys) => {
      const rows = times(lanes, (lane) => {
        const row = e.min(e.add(query, lane), e.subtract(given.queries, 1));
        return code.let(tiling.at(given.pointer, e.multiply(row, given.rowStride)), "row");
      });
      forKeys((at, key) => {
        const column = code.let(e.multiply(key, given.columnStride), "column");
        const added = e.build(rows.map((row) => tiling.scalar(row, column)));
        tiling.store(given.scores, at, e.add(e.multiply(tiling.vector(given.scores, at), given.scale), added));
      });
    }),
  );
}

/** Hides from each query the keys after its own. `own` is that of the first query. */
export function hideLater(tiling: Tiling, block: Scores, own: Expression): void {
  const { code, lanes, element } = tiling;
  tiling.routine("hide_later", { ...block, own }, (given) =>
    forQueries(tiling, given, (query, forKeys) => {
      const first = code.let(e.add(given.own, query), "first");
      const lane = code.let(e.build(times(lanes, (each) => e.constant(e.typeOf(element), each))), "lane");
      forKeys((at, key) => {
        const isLater = e.less(lane, e.convert(e.subtract(key, first), element));
        tiling.store(given.scores, at, e.select(isLater, hidden, tiling.vector(given.scores, at)));
      }, first);
    }),
  );
}

/** The numerators of the softmax of the scaled scores, in their place, and the reciprocals of its denominators. */
export function exponentiate(tiling: Tiling, block: Scores, factors: Expression, scale: Expression): void {
  const { code } = tiling;
  tiling.routine("exponentiate", { ...block, factors, scale }, (given) =>
    forQueries(tiling, given, (query, forKeys) => {
      const greatest = code.variable(e.constant(tiling.zero().type, hidden), "greatest");
      forKeys((at) => code.set(greatest, e.max(tiling.vector(given.scores, at), greatest)));
      const shift = code.let(e.select(e.equal(greatest, hidden), 0, greatest), "shift");
      const total = code.variable(tiling.zero(), "total");
      forKeys((at) => {
        const lowered = code.let(
          e.multiply(e.subtract(tiling.vector(given.scores, at), shift), given.scale),
          "lowered",
        );
        const weight = code.let(mathFunctions.exp(code, lowered), "weight");
        tiling.store(given.scores, at, weight);
        code.set(total, e.add(total, weight));
      });
      tiling.store(given.factors, query, e.divide(1, e.select(e.equal(total, 0), 1, total)));
    }),
  );
}

/** Finishes the softmax, and turns `slopes` from the cotangents of its weights into those of the unscaled scores. */
export function pullBack(
  tiling: Tiling,
  block: Scores,
  rest: Record<"slopes" | "factors" | "scale", Expression>,
): void {
  const { code } = tiling;
  tiling.routine("softmax_gradient", { ...block, ...rest }, (given) =>
    forQueries(tiling, given, (query, forKeys) => {
      const { scores, slopes } = given;
      const factor = code.let(tiling.vector(given.factors, query), "factor");
      const total = code.variable(tiling.zero(), "total");
      forKeys((at) => code.set(total, e.multiplyAdd(tiling.vector(scores, at), tiling.vector(slopes, at), total)));
      const average = code.let(e.multiply(total, factor), "average");
      forKeys((at) => {
        const weight = code.let(e.multiply(tiling.vector(scores, at), factor), "weight");
        const slope = e.multiply(e.subtract(tiling.vector(slopes, at), average), given.scale);
        tiling.store(scores, at, weight);
        tiling.store(slopes, at, e.multiply(weight, slope));
      });
    }),
  );
}

/** Writes a block's results as a dense row for each query, times that query's factor if there are `factors`. */
export function writeTransposed(
  tiling: Tiling,
  operands: Record<"to" | "from" | "queries" | "columns", Expression>,
  factors?: Expression,
): void {
  const { code, lanes } = tiling;
  const name = factors ? "write_scaled" : "write_transposed";
  tiling.routine(name, { ...operands, factors: factors ?? operands.from }, (given) =>
    code.for(0, given.queries, lanes, (query) =>
      code.for(0, given.columns, lanes, (column) => {
        const square = times(lanes, (row) => {
          const from = e.min(e.add(column, row), e.subtract(given.columns, 1));
          const totals = tiling.vector(given.from, e.multiplyAdd(from, blockQueries(tiling), query));
          return factors ? e.multiply(totals, tiling.vector(given.factors, query)) : totals;
        });
        const rows = transposeSquare(tiling, square);
        const write = (count?: Expression) => () => {
          for (const [row, vector] of rows.entries()) {
            code.if(e.less(e.add(query, row), given.queries), () =>
              tiling.store(given.to, e.multiplyAdd(e.add(query, row), given.columns, column), vector, count),
            );
          }
        };
        const rest = code.let(e.subtract(given.columns, column), "rest");
        code.if(e.less(rest, lanes), write(rest), write());
      }),
    ),
  );
}
