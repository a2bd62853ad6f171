// How one task multiplies its part of a matrix product: by dot products, by register tiles, or by unrolled code.
//
// Sizes and strides may be known only at run time, so the choices are expressions, which fold when they can. They
// depend on the whole product and never on the part, so neither does the order in which an element's terms are added.

import { times } from "../../base/lists.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import { columnsBeforeEdge, multiplyBlock } from "./block.ts";
import { multiplyRuns } from "./dots.ts";
import { gatherRows, packedPanelStride, packedPanelsSize, packedStripStride, packPanels, packStrips } from "./pack.ts";
import { addressOf, type Matrix, type MatrixProduct, transposed } from "./problem.ts";
import { all, clamp, some, type Tiling, truth } from "./tiling.ts";

/** Some rows and columns of one product of the batch, over some of its depth. */
export interface Part {
  readonly left: Matrix;
  readonly right: Matrix;
  readonly result: Expression;
  readonly rows: Expression;
  readonly depth: Expression;
  readonly columns: Expression;
  /** Where the part starts among the panels of a right operand that was packed whole. */
  readonly packed?: Expression;
}

type Buffer = "panels" | "strips" | "tile";

type Finished = (firstRow: Expression, rows: Expression) => void;

export interface Method {
  /** The most columns that a part may have, for what is packed of them to stay in cache. */
  readonly widest: Expression;
  /** The best ratio of a part's rows to its columns. Parts that share an operand each pack it, if it is packed. */
  readonly tallness: Expression;
  readonly packsRight: Expression;
  /** What a worker needs for parts of up to this many columns. */
  bufferBytes(columns: Expression): Record<Buffer, Operand>;
  /** Tells of each chunk of the part's rows when it is finished. */
  multiply(part: Part, buffers: Record<Buffer, Expression>, finished: Finished): void;
}

/** Up to this many elements of the right operand are held in registers by unrolled code. */
const unrolledElements = 25;
/** The rows that are packed together, and that the epilogue is given together. */
const chunkRows = 96;
/** The rows of the right operand that a product with few rows reads side by side. */
const streamedRows = 8;
/** Dot products are then faster by more than it costs to gather the columns of the right operand. */
const rowsWorthGathering = 128;

/**
 * How much of the right operand is packed at once. Each block reads the whole left operand again, so more is better while
 * the cache can feed the tile. The third level can feed a tile of 256-bit vectors; a wider one needs the second.
 */
const packedElements = ({ code, cacheElements, elementBytes }: Tiling): number =>
  Math.max(cacheElements[1] / 2, code.target.vectorBytes === 32 ? 2 ** 20 / elementBytes : 0);

function forChunks(tiling: Tiling, problem: MatrixProduct, part: Part, body: (chunk: Part, first: Expression) => void) {
  const { code } = tiling;
  code.for(0, part.rows, chunkRows, (first) => {
    const rows = code.let(e.min(chunkRows, e.subtract(part.rows, first)), "rows");
    const left = { ...part.left, pointer: code.let(addressOf(part.left, first, 0), "left") };
    const result = code.let(tiling.at(part.result, e.multiply(first, problem.columns)), "result");
    body({ ...part, left, rows, result }, first);
  });
}

const unrolled = (tiling: Tiling, problem: MatrixProduct, depth: number, columns: number): Method => ({
  widest: problem.columns,
  tallness: e.size(1),
  packsRight: truth(false),
  bufferBytes: () => ({ panels: 0, strips: 0, tile: 0 }),
  multiply(part, _, finished) {
    const { code } = tiling;
    const read = (matrix: Matrix, row: Operand, column: Operand) =>
      code.let(matrix.source.scalar(addressOf(matrix, row, column), 0), "element");
    const rights = times(columns, (column) => times(depth, (step) => read(part.right, step, column)));
    forChunks(tiling, problem, part, ({ left, rows, result }, first) => {
      code.for(0, rows, 1, (row) => {
        const lefts = times(depth, (step) => read(left, row, step));
        for (const [column, right] of rights.entries()) {
          const total = lefts.reduce((sum, x, step) => e.multiplyAdd(x, right[step], sum), tiling.zero(1));
          tiling.store(result, e.multiplyAdd(row, columns, column), total);
        }
      });
      finished(first, rows);
    });
  },
});

/** Goes over the result once for each `passDepth` of the depth. */
class InPasses implements Method {
  readonly widest: Expression;
  readonly tallness: Expression;
  readonly packsRight: Expression;
  /** Whether that was done beforehand. */
  private readonly isPacked: Expression;
  private readonly byDots: Expression;
  private readonly gathersRight: Expression;
  private readonly isRightInPlace: Expression;
  private readonly packsLeft: Expression;
  private readonly widensLeft: Expression;
  private readonly passDepth: Expression;

  /** No part is deeper than `depth`. */
  constructor(
    private readonly tiling: Tiling,
    private readonly problem: MatrixProduct,
    depth: Expression,
  ) {
    const { code, lanes, stripRows, panelColumns, cacheElements } = tiling;
    const { rows, columns } = problem;
    const [leftRowStride, leftDepthStride] = problem.left.strides.slice(-2);
    const [rightDepthStride, rightColumnStride] = problem.right.strides.slice(-2);

    // Dot products pay for adding up their lanes; tiles pay for a transpose, and for the lanes that no column fills.
    const worthDots = code.let(e.divide(depth, 2 * lanes), "worthDots");
    const hasFewColumns = all(e.lessEqual(columns, lanes / 2), e.lessEqual(columns, worthDots));
    const hasFewRows = all(e.lessEqual(rows, clamp(worthDots, 1, 12)), e.greaterEqual(depth, lanes));
    const leftHasRuns = e.equal(leftDepthStride, 1);
    const rightHasRuns = e.equal(rightDepthStride, 1);
    const [isLeftHalf, isRightHalf] = [problem.left, problem.right].map(({ source }) => truth(source.isHalf));
    const gathers = all(
      leftHasRuns,
      e.not(some(rightHasRuns, isRightHalf)),
      hasFewColumns,
      e.greaterEqual(rows, rowsWorthGathering),
    );
    this.gathersRight = code.let(gathers, "gathersRight");
    const isThin = all(leftHasRuns, rightHasRuns, some(hasFewRows, hasFewColumns));
    this.byDots = code.let(some(isThin, this.gathersRight), "byDots");

    const rightHasRows = e.equal(rightColumnStride, 1);
    const streams = code.let(all(rightHasRows, e.lessEqual(rows, 2 * stripRows)), "streams");
    const streamedDepth = e.max(streamedRows, e.divide(cacheElements[0] / 2, e.max(columns, panelColumns)));
    // A transposed left operand is packed again for each part's columns, and shallower passes allow wider parts.
    const isLeftTransposed = all(e.equal(leftRowStride, 1), e.greater(leftDepthStride, 2 * stripRows));
    const packedDepth = e.select(isLeftTransposed, cacheElements[0] / 32, cacheElements[0] / 16);
    const passes = e.max(e.divideUp(depth, e.select(streams, streamedDepth, packedDepth)), 1);
    this.passDepth = code.let(e.max(e.select(this.byDots, depth, e.divideUp(depth, passes)), 1), "passDepth");

    const nearest = code.let(e.divide(cacheElements[0] / 2, this.passDepth), "nearest");
    const staysInCache = (stride: Expression) => e.lessEqual(stride, nearest);
    const isNear = some(streams, all(rightHasRows, staysInCache(rightDepthStride)));
    this.isRightInPlace = code.let(all(isNear, e.not(isRightHalf)), "isRightInPlace");
    const isLeftFar = some(isLeftHalf, e.not(staysInCache(leftDepthStride)));
    this.packsLeft = code.let(all(isLeftTransposed, isLeftFar), "packsLeft");
    this.widensLeft = code.let(all(isLeftHalf, e.not(some(this.packsLeft, this.byDots))), "widensLeft");
    this.packsRight = code.let(e.not(some(this.byDots, this.isRightInPlace)), "packsRight");
    this.isPacked = problem.packed ? e.notEqual(problem.packed, e.constant(e.pointerType, 0)) : truth(false);
    this.tallness = e.select(this.packsLeft, 1, 4);
    const fitting = e.and(e.divide(packedElements(tiling), e.max(this.passDepth, lanes)), -panelColumns);
    this.widest = code.let(e.select(this.byDots, columns, e.max(fitting, panelColumns)), "widest");
  }

  bufferBytes(columns: Expression): Record<Buffer, Operand> {
    const { tiling, passDepth, byDots, isRightInPlace } = this;
    const { lanes, stripRows, panelColumns } = tiling;
    const ifUsed = (isUsed: Expression, elements: Operand) => e.select(isUsed, tiling.bytes(elements), 0);
    const hasEdge = all(e.not(byDots), e.notEqual(e.and(this.problem.columns, lanes - 1), 0));
    const panels = packedPanelsSize(tiling, passDepth, e.select(isRightInPlace, panelColumns, columns));
    return {
      panels: e.add(
        ifUsed(some(hasEdge, this.packsRight), panels),
        ifUsed(this.gathersRight, e.multiply(passDepth, this.problem.columns)),
      ),
      strips: ifUsed(
        some(this.packsLeft, this.widensLeft),
        e.multiply(chunkRows / stripRows, packedStripStride(tiling, passDepth)),
      ),
      tile: ifUsed(hasEdge, stripRows * panelColumns),
    };
  }

  multiply(part: Part, buffers: Record<Buffer, Expression>, finished: Finished): void {
    const { tiling, passDepth } = this;
    const { code } = tiling;
    // A product of no depth still takes a pass, which writes its zeros.
    code.for(0, e.max(part.depth, 1), passDepth, (step) => {
      const depth = code.let(e.min(passDepth, e.subtract(part.depth, step)), "depth");
      const left = { ...part.left, pointer: code.let(addressOf(part.left, 0, step), "left") };
      const right = { ...part.right, pointer: code.let(addressOf(part.right, step, 0), "right") };
      const packed = part.packed && tiling.at(part.packed, e.multiply(step, tiling.panelColumns));
      const pass = { ...part, left, right, depth, packed };
      code.if(e.not(this.isPacked), () => this.packRight(pass, buffers.panels));
      forChunks(tiling, this.problem, pass, (chunk, first) => {
        code.if(
          this.byDots,
          () => this.multiplyByDots(chunk, buffers.panels),
          () => this.multiplyByTiles(chunk, buffers, e.greater(step, 0)),
        );
        code.if(e.greaterEqual(e.add(step, passDepth), part.depth), () => finished(first, chunk.rows));
      });
    });
  }

  /** A right operand that is read in place still has its edge packed. */
  private firstPacked(columns: Expression): Expression {
    return e.select(this.isRightInPlace, columnsBeforeEdge(this.tiling, columns), 0);
  }

  private packRight({ right, depth, columns }: Part, panels: Expression): void {
    const { tiling } = this;
    const { code } = tiling;
    code.if(this.gathersRight, () => gatherRows(tiling, panels, transposed(right), columns, depth));
    code.if(e.not(this.byDots), () => {
      const first = code.let(this.firstPacked(columns), "firstPacked");
      const rest = { ...right, pointer: addressOf(right, 0, first) };
      code.if(e.less(first, columns), () => packPanels(tiling, panels, rest, depth, e.subtract(columns, first)));
    });
  }

  private multiplyByDots({ left, right, result, rows, depth, columns }: Part, gathered: Expression): void {
    const { tiling, problem, gathersRight } = this;
    const lefts = { ...left, count: rows, stride: left.rowStride, resultStride: problem.columns };
    const rights = {
      source: right.source,
      pointer: e.select(gathersRight, gathered, right.pointer),
      count: columns,
      stride: e.select(gathersRight, depth, right.columnStride),
      resultStride: e.size(1),
    };
    tiling.code.if(
      e.lessEqual(problem.rows, problem.columns),
      () => multiplyRuns(tiling, result, depth, lefts, rights),
      () => multiplyRuns(tiling, result, depth, rights, lefts),
    );
  }

  private multiplyByTiles(
    chunk: Part,
    { strips, tile, ...buffers }: Record<Buffer, Expression>,
    adds: Expression,
  ): void {
    const { tiling, packsLeft, widensLeft, isRightInPlace } = this;
    const { code, panelColumns } = tiling;
    const { left, right, result, rows, depth, columns } = chunk;
    code.if(packsLeft, () => packStrips(tiling, strips, left, rows, depth));
    code.if(widensLeft, () => gatherRows(tiling, strips, left, rows, depth));
    const panels = code.let(e.select(this.isPacked, chunk.packed ?? buffers.panels, buffers.panels), "panels");
    const panelStride = code.let(
      packedPanelStride(tiling, e.select(this.isPacked, this.problem.depth, depth)),
      "panelStride",
    );
    const panelsBeforeEdge = e.select(isRightInPlace, 0, e.divide(columns, panelColumns));
    multiplyBlock(tiling, {
      rows,
      depth,
      columns,
      left: e.select(some(packsLeft, widensLeft), strips, left.pointer),
      isLeftPacked: packsLeft,
      leftRowStride: e.select(widensLeft, depth, left.rowStride),
      leftDepthStride: e.select(widensLeft, 1, left.columnStride),
      right: e.select(isRightInPlace, right.pointer, panels),
      rightDepthStride: e.select(isRightInPlace, right.rowStride, panelColumns),
      panelStride: e.select(isRightInPlace, panelColumns, panelStride),
      edge: tiling.at(panels, e.multiply(panelsBeforeEdge, panelStride)),
      tile,
      result,
      resultStride: this.problem.columns,
      adds,
    });
  }
}

/** No part will be deeper than `depth`. */
export function chooseMethod(tiling: Tiling, problem: MatrixProduct, depth: Expression): Method {
  const [steps, columns] = [e.known(problem.depth) ?? Infinity, e.known(problem.columns) ?? Infinity];
  const isTiny = columns < Math.max(tiling.lanes, 5) && steps * columns <= unrolledElements;
  return isTiny ? unrolled(tiling, problem, steps, columns) : new InPasses(tiling, problem, depth);
}
