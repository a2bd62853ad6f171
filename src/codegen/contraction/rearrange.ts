// Restates a matrix product as another with the same result in memory, in the shape that the schedule handles best.
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Epilogue, MatrixProduct, Strided } from "./problem.ts";
import { all } from "./tiling.ts";

/** Batch axes that share one right operand become more rows, where the left operand's strides allow. */
function foldBatchIntoRows(code: Code, problem: MatrixProduct): MatrixProduct {
  const { left, right } = problem;
  const batch = [...problem.batch];
  const rowAxis = batch.length;
  let { rows } = problem;
  let rowStride = left.strides[rowAxis];
  let folds = all();
  for (let axis = rowAxis - 1; axis >= 0 && e.known(right.strides[axis]) === 0; axis--) {
    rowStride = code.let(e.select(all(folds, e.equal(rows, 1)), left.strides[axis], rowStride), "rowStride");
    folds = code.let(all(folds, e.equal(left.strides[axis], e.multiply(rows, rowStride))), "folds");
    rows = code.let(e.select(folds, e.multiply(rows, batch[axis]), rows), "rows");
    batch[axis] = code.let(e.select(folds, 1, batch[axis]), "batch");
  }
  return { ...problem, batch, rows, left: { ...left, strides: left.strides.with(rowAxis, rowStride) } };
}

/** A single column of results becomes a single row when the left operand is transposed, so that vectors run along it. */
function turnColumn(code: Code, problem: MatrixProduct): MatrixProduct {
  const { left, right, rows, columns, epilogue } = problem;
  const rowAxis = problem.batch.length;
  const turns = all(e.equal(columns, 1), e.equal(left.strides[rowAxis], 1));
  if (left.source.held !== right.source.held && e.known(turns) !== 1) return problem;
  if (e.known(turns) === 0 || e.known(left.strides[rowAxis + 1]) === 1) return problem;
  const pick = (turned: e.Operand, kept: Expression) => code.let(e.select(turns, turned, kept));
  const operand = (other: Strided, kept: Strided): Strided => {
    const swapped = [...other.strides.slice(0, rowAxis), other.strides[rowAxis + 1], other.strides[rowAxis]];
    const strides = swapped.map((stride, axis) => pick(stride, kept.strides[axis]));
    return { source: other.source, pointer: pick(other.pointer, kept.pointer), strides };
  };
  const turnBack: Epilogue = ({ firstRow, endRow, firstColumn, endColumn }) =>
    epilogue?.({
      firstRow: pick(e.multiplyAdd(firstRow, rows, firstColumn), firstRow),
      endRow: pick(e.multiplyAdd(e.subtract(endRow, 1), rows, endColumn), endRow),
      firstColumn: pick(0, firstColumn),
      endColumn: pick(1, endColumn),
    });
  return {
    ...problem,
    rows: pick(1, rows),
    columns: pick(rows, columns),
    left: operand(right, left),
    right: operand(left, right),
    epilogue: epilogue && turnBack,
  };
}

export const normalise = (code: Code, problem: MatrixProduct): MatrixProduct =>
  turnColumn(code, foldBatchIntoRows(code, problem));
