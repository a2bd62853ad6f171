// The schedule of a matrix product: picks a method from the sizes and strides, and cuts the result into tasks.
//
// Sizes may be known only at run time, so choices are expressions; they fold when they can. The order in which an
// element's terms are added depends on the sizes and strides alone, never on how the result is cut.
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { columnsBeforeEdge, multiplyBlock, multiplyUnrolled } from "./block.ts";
import { multiplyRuns } from "./dots.ts";
import { packedPanelStride, packedPanelsSize, packedStripStride, packPanels, packStrips } from "./pack.ts";
import type { MatrixProduct, Strided } from "./problem.ts";
import { normalise } from "./rearrange.ts";
import type { Range } from "./tasks.ts";
import * as tasks from "./tasks.ts";
import { all, clamp, product, some, sum, Tiling } from "./tiling.ts";

/** One matrix of an operand. */
interface Matrix {
  readonly pointer: Expression;
  readonly rowStride: Expression;
  readonly columnStride: Expression;
}

/** One task's part of one product of the batch. */
interface Part {
  readonly left: Matrix;
  readonly right: Matrix;
  readonly result: Expression;
  readonly rows: Expression;
  readonly columns: Expression;
}

interface Method {
  /** Whether the result is made of dot products; otherwise it is made of register tiles. */
  readonly byDots: Expression;
  readonly isRightInPlace: Expression;
  readonly packsLeft: Expression;
  /** The depth of one pass over the result. */
  readonly passDepth: Expression;
  /** The most columns that one task may take, for its packed panels to stay in cache. */
  readonly widest: Expression;
}

type Buffers = Record<"panels" | "strips" | "tile", Expression>;

/** Up to this many elements of the right operand are held in registers by unrolled code. */
const unrolledElements = 25;
/** The rows that are packed together, and that the epilogue is given together. */
const chunkRows = 48;
/** The rows of the right operand that a product with few rows reads side by side. */
const streamedRows = 16;

const lastStrides = ({ strides }: Strided) => strides.slice(-2);

function chooseMethod(tiling: Tiling, { rows, depth, columns, left, right }: MatrixProduct): Method {
  const { code, lanes, stripRows, panelColumns, cacheElements } = tiling;
  const [leftRowStride, leftDepthStride] = lastStrides(left);
  const [rightDepthStride, rightColumnStride] = lastStrides(right);
  const staysInCache = (stride: Expression) => e.lessEqual(stride, e.divide(cacheElements[0] / 2, e.max(depth, 1)));

  // Dot products pay for adding up their lanes; tiles pay for a transpose, and for the lanes that no column fills.
  const isThin = some(
    e.lessEqual(rows, clamp(e.divide(depth, 2 * lanes), 1, 12)),
    e.lessEqual(columns, e.min(e.divide(depth, 2 * lanes), lanes / 2)),
  );
  const runAlongDepth = all(e.equal(leftDepthStride, 1), e.equal(rightDepthStride, 1), e.greaterEqual(depth, lanes));
  const byDots = code.let(all(runAlongDepth, isThin), "byDots");

  const hasRows = e.equal(rightColumnStride, 1);
  const streams = code.let(all(hasRows, e.lessEqual(rows, 2 * stripRows)), "streams");
  const streamedDepth = e.max(streamedRows, e.divide(cacheElements[0] / 2, e.max(columns, panelColumns)));
  const deepest = e.select(streams, streamedDepth, cacheElements[0] / 16);
  const passes = e.max(e.divideUp(depth, deepest), 1);
  const passDepth = code.let(e.max(e.select(byDots, depth, e.divideUp(depth, passes)), 1), "passDepth");
  const fitting = e.and(e.divide(cacheElements[1] / 2, e.max(passDepth, lanes)), -panelColumns);
  return {
    byDots,
    isRightInPlace: code.let(some(streams, all(hasRows, staysInCache(rightDepthStride))), "isRightInPlace"),
    packsLeft: code.let(
      all(
        e.equal(leftRowStride, 1),
        e.greater(leftDepthStride, 2 * stripRows),
        e.greater(columns, panelColumns),
        e.not(staysInCache(leftDepthStride)),
      ),
      "packsLeft",
    ),
    passDepth,
    widest: code.let(e.select(byDots, columns, e.max(fitting, panelColumns)), "widest"),
  };
}

/** Into how many parts the columns are cut, when each matrix should make `wanted` tasks. */
function cutColumns(tiling: Tiling, { rows, columns }: MatrixProduct, widest: Expression, wanted: Expression) {
  const { code, panelColumns } = tiling;
  const least = e.divideUp(columns, widest);
  if (e.known(wanted) === 1) return code.let(least, "columnParts");
  return code.routine(`cut_columns_${tiling.element}`, { rows, columns, least, wanted }, (given) => {
    const panels = code.let(e.divideUp(given.columns, panelColumns), "panels");
    const [parts, rowParts] = [code.variable(1, "parts"), code.variable(1, "rowParts")];
    code.loop(() => {
      const isTooWide = code.let(e.less(parts, given.least), "isTooWide");
      code.breakIf(all(e.not(isTooWide), e.greaterEqual(e.multiply(parts, rowParts), given.wanted)));
      // Tasks that share columns each pack them, while those that share rows mostly just read them: prefer tall parts.
      const isWide = e.greater(e.multiply(e.divide(given.columns, parts), 4), e.divide(given.rows, rowParts));
      code.if(
        some(isTooWide, all(isWide, e.lessEqual(e.multiply(parts, 2), panels))),
        () => code.set(parts, e.multiply(parts, 2)),
        () => code.set(rowParts, e.multiply(rowParts, 2)),
      );
    });
    return e.min(parts, panels);
  });
}

const elementOf = (tiling: Tiling, matrix: Matrix, row: e.Operand, column: e.Operand): Expression =>
  tiling.at(matrix.pointer, e.multiplyAdd(row, matrix.rowStride, e.multiply(column, matrix.columnStride)));

function multiplyByDots(tiling: Tiling, problem: MatrixProduct, { left, right, result, rows, columns }: Part): void {
  const lefts = { pointer: left.pointer, count: rows, stride: left.rowStride, resultStride: problem.columns };
  const rights = { pointer: right.pointer, count: columns, stride: right.columnStride, resultStride: e.size(1) };
  tiling.code.if(
    e.lessEqual(problem.rows, problem.columns),
    () => multiplyRuns(tiling, result, problem.depth, lefts, rights),
    () => multiplyRuns(tiling, result, problem.depth, rights, lefts),
  );
}

/** Prepares the right operand for one pass, and gives the way to multiply some of the part's rows by it. */
function preparePass(
  tiling: Tiling,
  problem: MatrixProduct,
  method: Method,
  buffers: Buffers,
  whole: Part,
  step: Expression,
) {
  const { code, panelColumns } = tiling;
  const { isRightInPlace, packsLeft } = method;
  const { right, columns } = whole;
  const depth = code.let(e.min(method.passDepth, e.subtract(problem.depth, step)), "depth");
  const inner = code.let(columnsBeforeEdge(tiling, columns), "inner");
  const firstPacked = code.let(e.select(isRightInPlace, inner, 0), "firstPacked");
  code.if(all(e.not(method.byDots), e.less(firstPacked, columns)), () =>
    packPanels(tiling, buffers.panels, {
      pointer: elementOf(tiling, right, step, firstPacked),
      depth,
      columns: e.subtract(columns, firstPacked),
      depthStride: right.rowStride,
      columnStride: right.columnStride,
    }),
  );
  const panelStride = code.let(packedPanelStride(tiling, depth), "panelStride");
  return ({ left, rows, result }: Part) => {
    const pointer = code.let(elementOf(tiling, left, 0, step), "left");
    code.if(packsLeft, () =>
      packStrips(tiling, buffers.strips, { pointer, rows, depth, depthStride: left.columnStride }),
    );
    multiplyBlock(tiling, {
      rows,
      depth,
      columns,
      left: e.select(packsLeft, buffers.strips, pointer),
      isLeftPacked: packsLeft,
      leftRowStride: left.rowStride,
      leftDepthStride: left.columnStride,
      right: e.select(isRightInPlace, elementOf(tiling, right, step, 0), buffers.panels),
      rightDepthStride: e.select(isRightInPlace, right.rowStride, panelColumns),
      panelStride: e.select(isRightInPlace, panelColumns, panelStride),
      edge: tiling.at(buffers.panels, e.multiply(e.divide(e.subtract(inner, firstPacked), panelColumns), panelStride)),
      tile: buffers.tile,
      result,
      resultStride: problem.columns,
      adds: e.greater(step, 0),
    });
  };
}

/** The part that has only `rows` of the rows of `whole`, from `first` on. */
function someRows(tiling: Tiling, problem: MatrixProduct, whole: Part, first: Expression, rows: Expression): Part {
  const { code } = tiling;
  const left = { ...whole.left, pointer: code.let(elementOf(tiling, whole.left, first, 0), "left") };
  return { ...whole, left, rows, result: code.let(tiling.at(whole.result, e.multiply(first, problem.columns))) };
}

/** Finishes a part, chunk after chunk of rows, and tells of each. */
type Multiplier = (part: Part, finished: (firstRow: Expression, rows: Expression) => void) => void;

function forChunks(tiling: Tiling, problem: MatrixProduct, part: Part, body: (chunk: Part, first: Expression) => void) {
  const { code } = tiling;
  code.for(0, part.rows, chunkRows, (first) => {
    const rows = code.let(e.min(chunkRows, e.subtract(part.rows, first)), "rows");
    body(someRows(tiling, problem, part, first, rows), first);
  });
}

const inPasses =
  (tiling: Tiling, problem: MatrixProduct, method: Method, buffers: Buffers): Multiplier =>
  (part, finished) => {
    const { code } = tiling;
    // A product of no depth still takes a pass, which writes its zeros.
    code.for(0, e.max(problem.depth, 1), method.passDepth, (step) => {
      const byTiles = preparePass(tiling, problem, method, buffers, part, step);
      forChunks(tiling, problem, part, (chunk, first) => {
        code.if(
          method.byDots,
          () => multiplyByDots(tiling, problem, chunk),
          () => byTiles(chunk),
        );
        code.if(e.greaterEqual(e.add(step, method.passDepth), problem.depth), () => finished(first, chunk.rows));
      });
    });
  };

const unrolled =
  (tiling: Tiling, problem: MatrixProduct, depth: number, columns: number): Multiplier =>
  (part, finished) =>
    forChunks(tiling, problem, part, ({ left, right, rows, result }, first) => {
      const read = (matrix: Matrix) => (row: e.Operand, column: e.Operand) =>
        tiling.scalar(elementOf(tiling, matrix, row, column), 0);
      multiplyUnrolled(tiling, { rows, depth, columns }, read(left), read(right), result);
      finished(first, rows);
    });

/** The part of the product with this index in the batch. */
function partOf(tiling: Tiling, problem: MatrixProduct, index: Expression, rows: Range, columns: Range): Part {
  const { code } = tiling;
  const place = tasks.coordinates(code, index, problem.batch);
  const matrix = (operand: Strided, ...corner: readonly e.Operand[]): Matrix => {
    const start = sum(...[...place, ...corner].map((at, axis) => e.multiply(at, operand.strides[axis])));
    const [rowStride, columnStride] = lastStrides(operand);
    return { pointer: code.let(tiling.at(operand.pointer, start), "operand"), rowStride, columnStride };
  };
  const start = e.multiplyAdd(e.multiplyAdd(index, problem.rows, rows.first), problem.columns, columns.first);
  return {
    left: matrix(problem.left, rows.first, 0),
    right: matrix(problem.right, 0, columns.first),
    result: code.let(tiling.at(problem.result, start), "result"),
    rows: rows.length,
    columns: columns.length,
  };
}

function schedule(site: Site, problem: MatrixProduct, matrices: Expression): void {
  const { code } = site;
  const { rows, depth, columns } = problem;
  const tiling = new Tiling(code, problem.element);
  const { stripRows, panelColumns } = tiling;
  const { count } = tasks;
  const elements = e.add(count(matrices, depth, e.add(rows, columns)), count(matrices, rows, columns));
  const cycles = tasks.estimateCycles(tiling, count(matrices, rows, depth, e.max(columns, tiling.lanes)), elements);
  const workers = tasks.workersFor(code, cycles);
  const wanted = tasks.tasksWorth(code, cycles, workers);
  const wantedOfEach = e.known(wanted) === 1 ? wanted : code.let(e.divideUp(wanted, matrices), "wantedOfEach");

  const launch = (columnParts: Expression, multiplier: (worker: Expression) => Multiplier) => {
    const rowParts = code.let(e.min(e.divideUp(wantedOfEach, columnParts), e.divideUp(rows, stripRows)), "rowParts");
    const batchParts = code.let(e.known(matrices) === 1 ? 1 : e.min(wanted, matrices), "batchParts");
    tasks.forGrid(code, "matmul", [batchParts, rowParts, columnParts], workers, (point, worker) => {
      const batch = tasks.share(code, matrices, 1, batchParts, point[0]);
      const ownRows = tasks.share(code, rows, stripRows, rowParts, point[1]);
      const ownColumns = tasks.share(code, columns, panelColumns, columnParts, point[2]);
      const multiply = multiplier(worker);
      code.for(batch.first, batch.end, 1, (index) =>
        multiply(partOf(tiling, problem, index, ownRows, ownColumns), (first, length) => {
          const firstRow = code.let(sum(e.multiply(index, rows), ownRows.first, first), "firstRow");
          const endRow = code.let(e.add(firstRow, length), "endRow");
          problem.epilogue?.({ firstRow, endRow, firstColumn: ownColumns.first, endColumn: ownColumns.end });
        }),
      );
    });
  };

  const [knownDepth, knownColumns] = [e.known(depth) ?? Infinity, e.known(columns) ?? Infinity];
  if (knownColumns < Math.max(tiling.lanes, 5) && knownDepth * knownColumns <= unrolledElements) {
    launch(e.size(1), () => unrolled(tiling, problem, knownDepth, knownColumns));
    return;
  }
  const method = chooseMethod(tiling, problem);
  const columnParts = cutColumns(tiling, problem, method.widest, wantedOfEach);
  const packedColumns = e.select(
    method.isRightInPlace,
    panelColumns,
    tasks.longestShare(columns, panelColumns, columnParts),
  );
  const ifUsed = (isUsed: Expression, elements: e.Operand) => e.select(isUsed, tiling.bytes(elements), 0);
  const hasEdge = all(e.not(method.byDots), e.notEqual(e.and(columns, tiling.lanes - 1), 0));
  const packsRight = some(hasEdge, e.not(some(method.byDots, method.isRightInPlace)));
  const own = {
    panels: ifUsed(packsRight, packedPanelsSize(tiling, method.passDepth, packedColumns)),
    strips: ifUsed(method.packsLeft, e.multiply(chunkRows / stripRows, packedStripStride(tiling, method.passDepth))),
    tile: ifUsed(hasEdge, stripRows * panelColumns),
  };
  tasks.withBuffers(site, { shared: {}, own, workers }, (_, buffersOf) =>
    launch(columnParts, (worker) => inPasses(tiling, problem, method, buffersOf(worker))),
  );
}

export function multiplyMatrices(site: Site, given: MatrixProduct): void {
  const { code } = site;
  const problem = normalise(code, given);
  const matrices = code.let(product(...problem.batch), "matrices");
  const sizes = [matrices, problem.rows, problem.columns];
  code.if(all(...sizes.map((size) => e.greater(size, 0))), () => schedule(site, problem, matrices));
}
