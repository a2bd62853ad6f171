// Multiplies a block of the left operand by a block of the right, strip by strip.
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { forStrips, multiplyStrip, strided } from "./microkernel.ts";
import { packedStripStride } from "./pack.ts";
import { type Tiling, truth } from "./tiling.ts";

/** The columns before the *edge*: a last panel that ends within a vector, and so cannot be read or written in place. */
export const columnsBeforeEdge = ({ lanes, panelColumns }: Tiling, columns: Expression): Expression =>
  e.select(e.equal(e.and(columns, lanes - 1), 0), columns, e.and(columns, -panelColumns));

/** Strides are in elements. */
export type Block = Record<
  | "rows"
  | "depth"
  | "columns"
  | "left"
  | "isLeftPacked"
  | "leftRowStride"
  | "leftDepthStride"
  | "right"
  | "rightDepthStride"
  | "panelStride"
  /** The edge of the right operand, packed. */
  | "edge"
  /** Room for one tile, through which the edge of the result is written. */
  | "tile"
  | "result"
  | "resultStride"
  | "adds",
  Operand
>;

export function multiplyBlock(tiling: Tiling, operands: Block): void {
  const { code, lanes, stripRows, panelColumns } = tiling;
  tiling.routine("multiply_block", operands, (block) => {
    const { depth, isLeftPacked, panelStride, resultStride, adds } = block;
    const inner = code.let(columnsBeforeEdge(tiling, block.columns), "inner");
    const edgeColumns = code.let(e.subtract(block.columns, inner), "edgeColumns");
    const leftRowStride = code.let(e.select(isLeftPacked, 1, block.leftRowStride));
    const leftDepthStride = code.let(e.select(isLeftPacked, stripRows, block.leftDepthStride));
    forStrips(tiling, block.rows, isLeftPacked, (first, rows) => {
      const packedStart = e.multiply(e.divide(first, stripRows), packedStripStride(tiling, depth));
      const start = e.select(isLeftPacked, packedStart, e.multiply(first, leftRowStride));
      const strip = { rows, depth, left: code.let(tiling.at(block.left, start)), leftRowStride, leftDepthStride };
      const result = code.let(tiling.at(block.result, e.multiply(first, resultStride)), "result");
      code.if(e.greater(inner, 0), () => {
        const right = { right: block.right, rightDepthStride: block.rightDepthStride, panelStride };
        const vectors = e.divide(inner, lanes);
        multiplyStrip(tiling, strided, { ...strip, ...right, vectors, result, resultStride, adds });
      });
      code.if(e.greater(edgeColumns, 0), () => {
        const right = { right: block.edge, rightDepthStride: panelColumns, panelStride };
        const tile = { result: block.tile, resultStride: panelColumns, adds: truth(false) };
        multiplyStrip(tiling, strided, { ...strip, ...right, vectors: e.divideUp(edgeColumns, lanes), ...tile });
        tiling.forVectors(edgeColumns, (column, count) =>
          code.for(0, rows, 1, (row) => {
            const to = code.let(tiling.at(result, e.multiplyAdd(row, resultStride, e.add(inner, column))), "to");
            const value = code.variable(tiling.vector(block.tile, e.multiplyAdd(row, panelColumns, column)));
            code.if(adds, () => code.set(value, e.add(value, tiling.vector(to, 0, count))));
            tiling.store(to, 0, value, count);
          }),
        );
      });
    });
  });
}
