// The innermost loops: one strip of the left operand against a run of panels of the right, a register tile at a time.

import { times } from "../../base/lists.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local } from "../loop/ir.ts";
import { offsetAt, offsetsFrom } from "./offsets.ts";
import { cacheLineBytes, type Tiling, truth } from "./tiling.ts";

/** Strides are in elements. The result has whole vectors, `vectors` to a row. */
type StripOperand =
  "rows" | "depth" | "vectors" | "left" | "right" | "panelStride" | "result" | "resultStride" | "adds";

/** How a microkernel finds its operands' elements, from further operands of its own. */
interface Addressing<Name extends string> {
  readonly name: string;
  /** Whether the results may be far from the first level of cache. */
  readonly prefetchesResults: boolean;
  /** The bytes from `left` to one of its rows. */
  rowOffset(tiling: Tiling, operands: Record<Name, Local>, row: Expression): Expression;
  /** Loops over the depth, with the bytes from the start of a row of the strip, and the panel's row. */
  forDepth(
    tiling: Tiling,
    operands: Record<Name | "depth", Local>,
    panel: Expression,
    step: (leftOffset: Expression, panelRow: Expression) => void,
  ): void;
}

export const strided: Addressing<"leftRowStride" | "leftDepthStride" | "rightDepthStride"> = {
  name: "strided",
  prefetchesResults: true,
  rowOffset: (tiling, { leftRowStride }, row) => tiling.bytes(e.multiply(row, leftRowStride)),
  forDepth(tiling, { depth, leftDepthStride, rightDepthStride }, panel, step) {
    const { code } = tiling;
    const leftStep = code.let(tiling.bytes(leftDepthStride), "leftStep");
    const rightStep = code.let(tiling.bytes(rightDepthStride), "rightStep");
    const leftOffset = code.variable(0, "leftOffset");
    const panelRow = code.variable(panel, "panelRow");
    code.for(0, depth, 1, () => {
      step(leftOffset, panelRow);
      code.set(leftOffset, e.add(leftOffset, leftStep));
      code.set(panelRow, e.offset(panelRow, rightStep));
    });
  },
};

/** `rowOffsets` is a table with an entry for each row, and `steps` one with a left and a right entry for each step. */
export const tabled: Addressing<"rowOffsets" | "steps"> = {
  name: "tabled",
  prefetchesResults: false,
  rowOffset: ({ code }, { rowOffsets }, row) => offsetAt(code, rowOffsets, row),
  forDepth({ code }, { depth, steps }, panel, step) {
    const entry = code.variable(steps, "entry");
    code.for(0, depth, 1, () => {
      const leftOffset = code.let(offsetAt(code, entry, 0), "leftOffset");
      step(leftOffset, code.let(e.offset(panel, offsetAt(code, entry, 1)), "panelRow"));
      code.set(entry, offsetsFrom(code, entry, 2));
    });
  },
};

/** A single row spans several panels, to have as many sums under way as the processor can work on at once. */
const singleRowVectors = 8;

/** Tiles of one shape, side by side. A strip that is short of `height` rows repeats its last one. */
function writeTiles<Name extends string>(
  tiling: Tiling,
  addressing: Addressing<Name>,
  operands: Record<Name | StripOperand, Local>,
  height: number,
  width: number,
): void {
  const { code, lanes, panelVectors } = tiling;
  const rows = times(height, (row) => code.let(row === 0 ? 0 : e.min(row, e.subtract(operands.rows, 1)), "row"));
  const strip = rows.map((row) =>
    code.let(e.offset(operands.left, addressing.rowOffset(tiling, operands, row)), "left"),
  );
  const panel = code.variable(operands.right, "panel");
  code.for(0, operands.vectors, width, (first) => {
    const tile = code.let(tiling.at(operands.result, e.multiply(first, lanes)), "tile");
    const resultRow = (row: number) => tiling.at(tile, e.multiply(rows[row], operands.resultStride));
    const sums = times(height, () => times(width, () => code.variable(tiling.zero(), "sum")));
    const forSums = (visit: (sum: Local, row: number, vector: number) => void) => {
      for (const [row, ofRow] of sums.entries()) for (const [vector, sum] of ofRow.entries()) visit(sum, row, vector);
    };
    for (let row = 0; addressing.prefetchesResults && row < height; row++) {
      for (let byte = width * lanes * tiling.elementBytes - 1; byte > 0; byte -= cacheLineBytes) {
        code.prefetch(e.offset(resultRow(row), byte));
      }
    }
    addressing.forDepth(tiling, operands, panel, (leftOffset, panelRow) => {
      const rights = times(width, (vector) => {
        const start = tiling.at(panelRow, e.multiply(Math.floor(vector / panelVectors), operands.panelStride));
        const right = tiling.vector(start, (vector % panelVectors) * lanes);
        return height === 1 ? right : code.let(right, "right");
      });
      for (const [row, ofRow] of sums.entries()) {
        const left = code.let(e.splat(tiling.scalar(e.offset(strip[row], leftOffset), 0), lanes), "left");
        for (const [vector, sum] of ofRow.entries()) code.set(sum, e.multiplyAdd(left, rights[vector], sum));
      }
    });
    const results = times(height, (row) => code.let(resultRow(row), "result"));
    // Every load comes before the first store, so a repeated row is added to only once.
    code.if(operands.adds, () =>
      forSums((sum, row, vector) => code.set(sum, e.add(sum, tiling.vector(results[row], vector * lanes)))),
    );
    forSums((sum, row, vector) => tiling.store(results[row], vector * lanes, sum));
    code.set(panel, tiling.at(panel, e.multiply(Math.ceil(width / panelVectors), operands.panelStride)));
  });
}

/** Sets the result, or `adds` to it. A strip has from 1 to `stripRows` rows. */
export function multiplyStrip<Name extends string>(
  tiling: Tiling,
  addressing: Addressing<Name>,
  given: Record<Name | StripOperand, Operand>,
): void {
  const { code, stripRows, panelVectors } = tiling;
  tiling.routine(`strip_${addressing.name}`, given, (operands) => {
    const tiles = (height: number, width: number, first: Expression, end: Expression) => {
      const right = tiling.at(operands.right, e.multiply(e.divide(first, panelVectors), operands.panelStride));
      const result = tiling.at(operands.result, e.multiply(first, tiling.lanes));
      const part = { ...operands, vectors: e.subtract(end, first), right, result };
      tiling.routine(`tiles_${addressing.name}_${height}x${width}`, part, (parameters) =>
        writeTiles(tiling, addressing, parameters, height, width),
      );
    };
    const lowestTiles = (width: number, first: Expression, end: Expression, [height, ...lower]: readonly number[]) =>
      code.if(
        lower.length === 0 ? truth(true) : e.greater(operands.rows, lower[0]),
        () => tiles(height, width, first, end),
        () => lowestTiles(width, first, end, lower),
      );
    const { rows, vectors } = operands;
    const heights = [...new Set([stripRows, 4, 1])];
    const wide = code.let(e.select(e.equal(rows, 1), e.and(vectors, -singleRowVectors), 0), "wide");
    code.if(e.greater(wide, 0), () => tiles(1, singleRowVectors, e.size(0), wide));
    const whole = code.let(e.and(vectors, -panelVectors), "whole");
    code.if(e.greater(whole, wide), () => lowestTiles(panelVectors, wide, whole, heights));
    for (let width = 1; width < panelVectors; width++) {
      code.if(e.equal(e.subtract(vectors, whole), width), () => lowestTiles(width, whole, vectors, heights));
    }
  });
}

/** Cuts `rows` into strips. Unless they must be `regular`, the last two share their rows if that wastes fewer. */
export function forStrips(
  { code, stripRows }: Tiling,
  rows: Expression,
  regular: Expression,
  body: (first: Expression, height: Expression) => void,
): void {
  const first = code.variable(0, "firstRow");
  code.loop(() => {
    const left = code.let(e.subtract(rows, first), "rowsLeft");
    code.breakIf(e.lessEqual(left, 0));
    const height = code.let(e.select(e.or(regular, e.notEqual(left, 8)), e.min(left, stripRows), 4), "height");
    body(first, height);
    code.set(first, e.add(first, height));
  });
}
