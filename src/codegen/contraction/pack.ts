// Copies blocks of the operands into the order in which the microkernels read them.

import { times } from "../../base/lists.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Matrix } from "./problem.ts";
import { transposeSquare } from "./shuffles.ts";
import type { Source } from "./source.ts";
import { cacheLineBytes, type Tiling } from "./tiling.ts";

/** A block of the right operand. */
interface RightBlock {
  readonly source: Source;
  readonly pointer: Expression;
  readonly depth: Expression;
  readonly columns: Expression;
  readonly depthStride: Expression;
  readonly columnStride: Expression;
}

/** The elements from one packed panel to the next. Transposes write whole squares, which may pass the last row. */
export const packedPanelStride = ({ lanes, panelColumns }: Tiling, depth: Operand): Expression =>
  e.multiply(e.and(e.add(depth, lanes - 1), -lanes), panelColumns);

export const packedPanelsSize = (tiling: Tiling, depth: Operand, columns: Operand): Expression =>
  e.multiply(packedPanelStride(tiling, depth), e.divideUp(columns, tiling.panelColumns));

/** Where a column starts among packed panels. */
export function packedColumn(tiling: Tiling, panels: Expression, depth: Expression, column: Expression): Expression {
  const { code, panelColumns } = tiling;
  const panel = e.multiply(e.divide(column, panelColumns), packedPanelStride(tiling, depth));
  return code.let(tiling.at(panels, e.add(panel, e.and(column, panelColumns - 1))), "packed");
}

/** So many rows are read side by side: enough to write whole runs of lines, few enough for the prefetcher to follow. */
const rowsAtOnce = 8;

function packRows(
  tiling: Tiling,
  panels: Expression,
  { source, pointer, depth, columns, depthStride }: RightBlock,
): void {
  const { code, lanes, panelColumns, panelVectors } = tiling;
  tiling.routine(`pack_rows_from_${source.held}`, { panels, pointer, depth, columns, depthStride }, (block) => {
    const whole = code.let(e.and(block.columns, -panelColumns), "whole");
    code.for(0, block.depth, rowsAtOnce, (first) => {
      const end = code.let(e.min(e.add(first, rowsAtOnce), block.depth), "end");
      const copy = (column: Expression, vectors: number, count?: Expression) => {
        const packed = packedColumn(tiling, block.panels, block.depth, column);
        code.for(first, end, 1, (step) => {
          const from = code.let(source.at(block.pointer, e.multiplyAdd(step, block.depthStride, column)), "from");
          const to = code.let(tiling.at(packed, e.multiply(step, panelColumns)), "to");
          const later = code.let(source.at(from, e.multiply(block.depthStride, rowsAtOnce)), "later");
          for (let byte = 0; byte < vectors * lanes * source.elementBytes; byte += cacheLineBytes)
            code.prefetch(e.offset(later, byte));
          for (let at = 0; at < vectors * lanes; at += lanes) tiling.store(to, at, source.vector(from, at, count));
        });
      };
      code.for(0, whole, panelColumns, (column) => copy(column, panelVectors));
      code.for(whole, block.columns, lanes, (column) =>
        copy(column, 1, code.let(e.min(e.subtract(block.columns, column), lanes), "count")),
      );
    });
  });
}

function packColumns(
  tiling: Tiling,
  panels: Expression,
  { source, pointer, depth, columns, columnStride }: RightBlock,
): void {
  const { code, panelColumns } = tiling;
  code.for(0, columns, panelColumns, (first) => {
    const to = { to: packedColumn(tiling, panels, depth, first), toStride: panelColumns };
    const from = { from: source.at(pointer, e.multiply(first, columnStride)), fromStride: columnStride };
    transposeBlock(
      tiling,
      { ...to, ...from, rows: e.min(e.subtract(columns, first), panelColumns), columns: depth },
      source,
    );
  });
}

function packElements(tiling: Tiling, panels: Expression, right: RightBlock): void {
  const { code, lanes, panelColumns } = tiling;
  const { source, pointer, depth, columns, depthStride, columnStride } = right;
  tiling.routine(
    `pack_elements_from_${source.held}`,
    { panels, pointer, depth, columns, depthStride, columnStride },
    (block) => {
      code.for(0, block.columns, lanes, (first) => {
        const packed = packedColumn(tiling, block.panels, block.depth, first);
        const count = code.let(e.min(e.subtract(block.columns, first), lanes), "count");
        code.for(0, block.depth, 1, (step) => {
          const from = code.let(source.at(block.pointer, e.multiply(step, block.depthStride)), "from");
          const to = code.let(tiling.at(packed, e.multiply(step, panelColumns)), "to");
          tiling.store(to, 0, tiling.zero());
          code.for(0, count, 1, (lane) =>
            tiling.store(to, lane, source.scalar(from, e.multiply(e.add(first, lane), block.columnStride))),
          );
        });
      });
    },
  );
}

/** Lays a block out as panels, each `panelColumns` wide. The last vector of a row is filled up with harmless values. */
export function packPanels(
  tiling: Tiling,
  panels: Expression,
  right: Matrix,
  depth: Expression,
  columns: Expression,
): void {
  const { code } = tiling;
  const block = { ...right, depth, columns, depthStride: right.rowStride };
  const byRows = e.equal(block.columnStride, 1);
  const byColumns = e.equal(block.depthStride, 1);
  // A stride that is known to be 1 settles it, so that only one of the routines is compiled.
  code.if(
    e.known(byColumns) ? e.not(byColumns) : byRows,
    () => packRows(tiling, panels, block),
    () =>
      code.if(
        byColumns,
        () => packColumns(tiling, panels, block),
        () => packElements(tiling, panels, block),
      ),
  );
}

type TransposeOperand = "to" | "toStride" | "from" | "fromStride" | "rows" | "columns";

/** Writes whole squares, so `to` needs room for `columns` rows of `rows` elements, both rounded up to vectors. */
export function transposeBlock(
  tiling: Tiling,
  operands: Record<TransposeOperand, Operand>,
  source: Source = tiling,
): void {
  const { code, lanes } = tiling;
  tiling.routine(`transpose_from_${source.held}`, operands, (block) =>
    code.for(0, block.rows, lanes, (first) => {
      const runs = times(lanes, (lane) => {
        const row = e.min(e.add(first, lane), e.subtract(block.rows, 1));
        return code.let(source.at(block.from, e.multiply(row, block.fromStride)), "run");
      });
      tiling.forVectors(block.columns, (column, count) => {
        const to = code.let(tiling.at(block.to, e.multiplyAdd(column, block.toStride, first)), "to");
        const square = runs.map((run) => source.vector(run, column, count));
        for (const [row, vector] of transposeSquare(tiling, square).entries()) {
          tiling.store(to, e.multiply(block.toStride, row), vector);
        }
      });
    }),
  );
}

/** Lays a block out as one dense row after another. */
export function gatherRows(tiling: Tiling, to: Expression, matrix: Matrix, rows: Expression, length: Expression): void {
  const { code } = tiling;
  const { source, pointer, rowStride, columnStride } = matrix;
  tiling.routine(`gather_rows_from_${source.held}`, { to, pointer, rows, length, rowStride, columnStride }, (block) =>
    code.for(0, block.rows, 1, (row) => {
      const from = code.let(source.at(block.pointer, e.multiply(row, block.rowStride)), "from");
      const run = code.let(tiling.at(block.to, e.multiply(row, block.length)), "run");
      code.if(
        e.equal(block.columnStride, 1),
        () =>
          tiling.forVectors(block.length, (at, count) => tiling.store(run, at, source.vector(from, at, count), count)),
        () =>
          code.for(0, block.length, 1, (at) =>
            tiling.store(run, at, source.scalar(from, e.multiply(at, block.columnStride))),
          ),
      );
    }),
  );
}

/** The elements from one packed strip to the next, with room for the last store to run over. */
export const packedStripStride = ({ stripRows, lanes }: Tiling, depth: Operand): Expression =>
  e.multiplyAdd(depth, stripRows, lanes);

/** Lays out a block of a left operand whose rows are adjacent, as strips that hold one step after another. */
export function packStrips(
  tiling: Tiling,
  strips: Expression,
  { source, pointer, columnStride: depthStride }: Matrix,
  rows: Expression,
  depth: Expression,
): void {
  const { code, lanes, stripRows } = tiling;
  const reach = Math.ceil(stripRows / lanes) * lanes;
  tiling.routine(`pack_strips_from_${source.held}`, { strips, pointer, rows, depth, depthStride }, (block) => {
    const stripStride = code.let(packedStripStride(tiling, block.depth), "stripStride");
    code.for(0, block.depth, rowsAtOnce, (first) => {
      const end = code.let(e.min(e.add(first, rowsAtOnce), block.depth), "end");
      const strip = code.variable(block.strips, "strip");
      code.for(0, block.rows, stripRows, (row) => {
        const copy = (at: Operand, count?: Expression) =>
          code.for(first, end, 1, (step) => {
            const from = e.multiplyAdd(step, block.depthStride, e.add(row, at));
            code.prefetch(source.at(block.pointer, e.multiplyAdd(block.depthStride, rowsAtOnce, from)));
            tiling.store(strip, e.multiplyAdd(step, stripRows, at), source.vector(block.pointer, from, count));
          });
        const rowsLeft = code.let(e.subtract(block.rows, row), "rowsLeft");
        // What one step's last vector writes past the strip's rows, the next step's first must overwrite.
        for (let at = reach - lanes; at >= 0; at -= lanes) {
          code.if(
            e.greaterEqual(rowsLeft, at + lanes),
            () => copy(at),
            () => code.if(e.greater(rowsLeft, at), () => copy(at, code.let(e.subtract(rowsLeft, at), "count"))),
          );
        }
        code.set(strip, tiling.at(strip, stripStride));
      });
    });
  });
}
