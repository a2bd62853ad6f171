// The schedule of a matrix product: cuts it into parts, and shares those among the workers.
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { chooseMethod, type Method, type Part } from "./method.ts";
import { packedColumn, packedPanelsSize, packPanels } from "./pack.ts";
import { type MatrixProduct, matrixOf, type Operands } from "./problem.ts";
import { normalise } from "./rearrange.ts";
import type { Range } from "./tasks.ts";
import * as tasks from "./tasks.ts";
import { all, clamp, product, some, sum, Tiling } from "./tiling.ts";

/** A result with no longer side would give tasks that spend their time reading the same operands. */
const smallSide = 128;
const leastPartDepth = 512;
const mostDepthParts = 16;

/**
 * A deep product with a small result, such as a narrow layer's gradient over a large batch, is cut along its depth. That
 * changes the order of the additions, so it depends on the sizes alone.
 */
function cutDepth(tiling: Tiling, { rows, depth, columns }: MatrixProduct, matrices: Expression): Expression {
  const isSmall = all(...[e.multiply(matrices, rows), columns].map((side) => e.lessEqual(side, smallSide)));
  const parts = clamp(e.divide(depth, leastPartDepth), 1, mostDepthParts);
  return tiling.code.let(e.known(parts) === 1 ? 1 : e.select(isSmall, parts, 1), "depthParts");
}

/** Into how many parts the columns are cut, when each matrix should make `wanted` tasks. */
function cutColumns(
  tiling: Tiling,
  { rows, columns }: MatrixProduct,
  { widest, tallness }: Method,
  wanted: Expression,
) {
  const { code, panelColumns } = tiling;
  if (e.known(e.lessEqual(columns, panelColumns))) return e.size(1);
  const least = e.divideUp(columns, widest);
  if (e.known(wanted) === 1) return code.let(least, "columnParts");
  return code.routine(`cut_columns_${tiling.element}`, { rows, columns, least, tallness, wanted }, (given) => {
    const panels = code.let(e.divideUp(given.columns, panelColumns), "panels");
    const [parts, rowParts] = [code.variable(1, "parts"), code.variable(1, "rowParts")];
    code.loop(() => {
      const isTooWide = code.let(e.less(parts, given.least), "isTooWide");
      code.breakIf(all(e.not(isTooWide), e.greaterEqual(e.multiply(parts, rowParts), given.wanted)));
      const isWide = e.greater(
        e.multiply(e.divide(given.columns, parts), given.tallness),
        e.divide(given.rows, rowParts),
      );
      code.if(
        some(isTooWide, all(isWide, e.lessEqual(e.multiply(parts, 2), panels))),
        () => code.set(parts, e.multiply(parts, 2)),
        () => code.set(rowParts, e.multiply(rowParts, 2)),
      );
    });
    return e.min(parts, panels);
  });
}

type Ranges = Readonly<Record<"rows" | "depth" | "columns", Range>>;

/** A part of the product with this index in the batch. */
function partOf(tiling: Tiling, problem: MatrixProduct, results: Expression, index: Expression, ranges: Ranges): Part {
  const { code } = tiling;
  const { rows, depth, columns } = ranges;
  const place = tasks.coordinates(code, index, problem.batch);
  const start = e.multiplyAdd(e.multiplyAdd(index, problem.rows, rows.first), problem.columns, columns.first);
  return {
    left: matrixOf(tiling, problem.left, [...place, rows.first, depth.first]),
    right: matrixOf(tiling, problem.right, [...place, depth.first, columns.first]),
    result: code.let(tiling.at(results, start), "result"),
    rows: rows.length,
    depth: depth.length,
    columns: columns.length,
    packed:
      problem.packed &&
      code.let(
        tiling.at(
          packedColumn(tiling, problem.packed, problem.depth, columns.first),
          e.multiply(depth.first, tiling.panelColumns),
        ),
        "packed",
      ),
  };
}

/** Adds `count` partial results, which lie one after another, to the result. */
export function addPartials(
  tiling: Tiling,
  operands: Record<"result" | "partials" | "count" | "length", Operand>,
): void {
  const { code } = tiling;
  tiling.routine("add_partials", operands, ({ result, partials, count, length }) =>
    tiling.forVectors(length, (at, lanes) => {
      const total = code.variable(tiling.vector(result, at, lanes), "total");
      code.for(0, count, 1, (part) =>
        code.set(total, e.add(total, tiling.vector(partials, e.multiplyAdd(part, length, at), lanes))),
      );
      tiling.store(result, at, total, lanes);
    }),
  );
}

function productCycles(tiling: Tiling, { rows, depth, columns }: MatrixProduct, matrices: Expression): Expression {
  const { count } = tasks;
  const elements = e.add(count(matrices, depth, e.add(rows, columns)), count(matrices, rows, columns));
  return tasks.estimateCycles(tiling, count(matrices, rows, depth, e.max(columns, tiling.lanes)), elements);
}

const methodFor = (tiling: Tiling, problem: MatrixProduct, depthParts: Expression): Method =>
  chooseMethod(
    tiling,
    problem,
    tiling.code.let(e.min(problem.depth, tasks.longestShare(problem.depth, tiling.lanes, depthParts))),
  );

function schedule(site: Site, problem: MatrixProduct, matrices: Expression): void {
  const { code } = site;
  const { rows, depth, columns, result, epilogue } = problem;
  const tiling = new Tiling(code, problem.element);
  const { lanes, stripRows, panelColumns } = tiling;
  const cycles = productCycles(tiling, problem, matrices);
  const workers = tasks.workersFor(code, cycles);
  const wanted = tasks.tasksWorth(code, cycles, workers);

  const depthParts = cutDepth(tiling, problem, matrices);
  const method = methodFor(tiling, problem, depthParts);
  const batchParts = code.let(e.known(matrices) === 1 ? 1 : tasks.atMost(wanted, matrices), "batchParts");
  const wantedOfEach = code.let(tasks.wantedOfEach(wanted, e.multiply(matrices, depthParts)), "wantedOfEach");
  const columnParts = cutColumns(tiling, problem, method, wantedOfEach);
  const wantedRowParts = tasks.wantedOfEach(wantedOfEach, columnParts);
  const rowParts = code.let(tasks.atMost(wantedRowParts, e.divideUp(rows, stripRows)), "rowParts");

  const length = code.let(product(matrices, rows, columns), "length");
  const partialCount = e.subtract(depthParts, 1);
  const shared = { partials: tiling.bytes(e.multiply(partialCount, length)) };
  const own = method.bufferBytes(tasks.longestShare(columns, panelColumns, columnParts));
  tasks.withBuffers(site, { shared, own, workers }, ({ partials }, buffersOf) => {
    const grid = [batchParts, depthParts, rowParts, columnParts];
    tasks.forGrid(code, "matmul", grid, workers, ([batchPart, depthPart, rowPart, columnPart], worker) => {
      const buffers = buffersOf(worker);
      const batch = tasks.share(code, matrices, 1, batchParts, batchPart);
      const ranges = {
        rows: tasks.share(code, rows, stripRows, rowParts, rowPart),
        depth: tasks.share(code, depth, lanes, depthParts, depthPart),
        columns: tasks.share(code, columns, panelColumns, columnParts, columnPart),
      };
      const partial = tiling.at(partials, e.multiply(e.subtract(depthPart, 1), length));
      const results = code.let(e.select(e.equal(depthPart, 0), result, partial), "results");
      code.for(batch.first, batch.end, 1, (index) =>
        method.multiply(partOf(tiling, problem, results, index, ranges), buffers, (first, count) => {
          if (!epilogue) return;
          code.if(e.equal(depthParts, 1), () => {
            const firstRow = code.let(sum(e.multiply(index, rows), ranges.rows.first, first), "firstRow");
            const endRow = code.let(e.add(firstRow, count), "endRow");
            epilogue({ firstRow, endRow, firstColumn: ranges.columns.first, endColumn: ranges.columns.end });
          });
        }),
      );
    });
    code.if(e.greater(depthParts, 1), () =>
      code.parallel("matmul_total", 1, () => {
        addPartials(tiling, { result, partials, count: partialCount, length });
        const endRow = code.let(e.multiply(matrices, rows), "endRow");
        epilogue?.({ firstRow: e.size(0), endRow, firstColumn: e.size(0), endColumn: columns });
      }),
    );
  });
}

export function multiplyMatrices(site: Site, given: MatrixProduct): void {
  const { code } = site;
  const problem = normalise(code, given);
  const matrices = code.let(product(...problem.batch), "matrices");
  const sizes = [matrices, problem.rows, problem.columns];
  code.if(all(...sizes.map((size) => e.greater(size, 0))), () => schedule(site, problem, matrices));
}

/** Packing doubles the memory that a weight takes, so a larger one is packed piece by piece each time. */
const mostPackedBytes = 64 << 20;

/**
 * Packs the right operand of a product with no batch, for all the products like it that `use` writes. Their schedule is
 * worked out here too, and where it would not pack, the pointer is 0.
 */
export function withPackedRight(site: Site, operands: Operands, use: (packed: Expression | undefined) => void): void {
  const { code } = site;
  const { depth, columns, right } = operands;
  const tiling = new Tiling(code, operands.element);
  const nowhere = e.constant(e.pointerType, 0);
  const problem = { ...operands, result: nowhere };
  const { packsRight } = methodFor(tiling, problem, cutDepth(tiling, problem, e.size(1)));
  const bytes = code.let(tiling.bytes(packedPanelsSize(tiling, depth, columns)), "bytes");
  const fits = e.lessEqual(tasks.count(depth, columns, tiling.elementBytes), mostPackedBytes);
  const packs = code.let(all(packsRight, fits, e.greaterEqual(columns, tiling.lanes)), "packs");
  if (e.known(packs) === 0) {
    use(undefined);
    return;
  }
  site.withScratch(e.select(packs, bytes, 0), (panels) => {
    code.if(packs, () => {
      const workers = tasks.workersFor(
        code,
        tasks.estimateCycles(tiling, tasks.count(0), tasks.count(2, depth, columns)),
      );
      tasks.forGrid(code, "pack_weights", [e.divideUp(columns, tiling.panelColumns)], workers, ([panel]) => {
        const first = code.let(e.multiply(panel, tiling.panelColumns), "first");
        const width = code.let(e.min(e.subtract(columns, first), tiling.panelColumns), "width");
        packPanels(
          tiling,
          packedColumn(tiling, panels, depth, first),
          matrixOf(tiling, right, [0, first]),
          depth,
          width,
        );
      });
    });
    use(code.let(e.select(packs, panels, nowhere), "packed"));
  });
}
