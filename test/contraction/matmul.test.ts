// Matrix products against plain loops, with sizes and strides that are constants and that are read at run time.
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { elementCount } from "../../src/base/dtype.ts";
import { multiplyMatrices } from "../../src/codegen/contraction/index.ts";
import type { Epilogue, Strided } from "../../src/codegen/contraction/problem.ts";
import { Source } from "../../src/codegen/contraction/source.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import { type Call, compile, type Element, expectSame, fractions, integers, type Writer } from "./harness.ts";
import { platforms } from "./platforms.ts";

/** The strides of a matrix, from its two sizes. */
const layouts = {
  rows: (_: number, columns: number) => [columns, 1],
  columns: (rows: number) => [1, rows],
  paddedRows: (_: number, columns: number) => [columns + 37, 1],
  paddedColumns: (rows: number) => [1, rows + 37],
  rowsReversed: (_: number, columns: number) => [-columns, 1],
  columnsReversed: (rows: number) => [1, -rows],
  backwards: (_: number, columns: number) => [-2 * columns, -2],
  oneRow: () => [0, 1],
  oneColumn: () => [1, 0],
} satisfies Record<string, (rows: number, columns: number) => number[]>;

type Layout = keyof typeof layouts;

interface Case {
  readonly batch: readonly [number, number];
  readonly sizes: readonly [rows: number, depth: number, columns: number];
  readonly left: Layout;
  readonly right: Layout;
  /** Whether the whole batch has one right operand. */
  readonly shares: boolean;
}

function place(batch: Case["batch"], rows: number, columns: number, layout: Layout, isShared: boolean) {
  const own = layouts[layout](rows, columns);
  const size = Math.max(rows * Math.abs(own[0]), columns * Math.abs(own[1]));
  const strides = [...(isShared ? [0, 0] : [batch[1] * size, size]), ...own];
  const spans = [...batch, rows, columns].map((length, axis) => Math.max(length - 1, 0) * strides[axis]);
  const start = spans.reduce((sum, span) => sum - Math.min(span, 0), 0);
  return { strides, start, length: spans.reduce((sum, span) => sum + Math.abs(span), 1) };
}

const operandsOf = ({ batch, sizes: [rows, depth, columns], left, right, shares }: Case) => [
  place(batch, rows, depth, left, false),
  place(batch, depth, columns, right, shares),
];

const numbersOf = (given: Case): number[] => [
  ...given.batch,
  ...given.sizes,
  ...operandsOf(given).flatMap(({ start, strides }) => [start, ...strides]),
];

/** The epilogue makes `2x + 1` of each element, so one that it meets twice, too soon or never comes out wrong. */
const schedule =
  (element: Element, constants: readonly (number | undefined)[]): Writer =>
  (site, nextSize, [left, right, result]) => {
    const { code } = site;
    const numbers = Array.from({ length: 15 }, (_, index) => {
      const [read, constant] = [nextSize(), constants[index]];
      return constant === undefined ? read : e.size(constant);
    });
    const [rows, depth, columns] = numbers.slice(2);
    const operand = (pointer: typeof left, at: number): Strided => ({
      source: new Source(code, element),
      pointer: code.let(e.elementAddress(element, pointer, numbers[at])),
      strides: numbers.slice(at + 1, at + 5),
    });
    const epilogue: Epilogue = (tile) =>
      code.for(tile.firstRow, tile.endRow, 1, (row) =>
        code.for(tile.firstColumn, tile.endColumn, 1, (column) => {
          const at = e.multiplyAdd(row, columns, column);
          code.store(element, result, at, e.multiplyAdd(e.load(element, result, at), 2, 1));
        }),
      );
    const operands = { left: operand(left, 5), right: operand(right, 10) };
    multiplyMatrices(site, {
      element,
      batch: numbers.slice(0, 2),
      rows,
      depth,
      columns,
      ...operands,
      result,
      epilogue,
    });
  };

function callOf(given: Case, index: number, values = integers): Call {
  const [left, right] = operandsOf(given);
  const resultLength = elementCount([...given.batch, given.sizes[0], given.sizes[2]]);
  const operands = [values(left.length, 1), values(right.length, 2)] as const;
  return { schedule: index, sizes: numbersOf(given), operands, resultLength };
}

function byPlainLoops(given: Case, { operands: [left, right], resultLength }: Call): number[] {
  const [rows, depth, columns] = given.sizes;
  const [a, b] = operandsOf(given);
  return Array.from({ length: resultLength }, (_, index) => {
    const [matrix, row] = [Math.floor(index / columns / rows), Math.floor(index / columns) % rows];
    const [outer, inner] = [Math.floor(matrix / given.batch[1]), matrix % given.batch[1]];
    const from = a.start + outer * a.strides[0] + inner * a.strides[1] + row * a.strides[2];
    const to = b.start + outer * b.strides[0] + inner * b.strides[1] + (index % columns) * b.strides[3];
    let sum = 0;
    for (let step = 0; step < depth; step++) sum += left[from + step * a.strides[3]] * right[to + step * b.strides[2]];
    return 2 * sum + 1;
  });
}

const single = (sizes: Case["sizes"], left: Layout = "rows", right: Layout = "rows"): Case => ({
  batch: [1, 1],
  sizes,
  left,
  right,
  shares: false,
});

const special: Record<string, Case> = {
  "whole tiles": single([64, 64, 64]),
  "both transposed": single([50, 70, 37], "columns", "columns"),
  "a vector by a transposed matrix": single([1, 100, 77], "rows", "columns"),
  "a transposed matrix by a vector": { ...single([77, 100, 1], "columns"), batch: [1, 3] },
  "a batch of tiny matrices": { ...single([3, 3, 3], "rows", "backwards"), batch: [50, 70] },
  "a batch that becomes rows": { ...single([5, 20, 10]), batch: [2, 3], shares: true },
  "a deep product with a small result": single([13, 2100, 21], "columns"),
  "deep dot products": { ...single([9, 1700, 1], "columns"), batch: [2, 1] },
  "many rows by two columns": single([300, 90, 2]),
  "one row by many columns": single([1, 50, 301]),
  "no depth": single([7, 0, 19]),
  "no rows": single([0, 5, 19]),
};

const length = fc.oneof(
  fc.integer({ min: 0, max: 4 }),
  fc.integer({ min: 1, max: 20 }),
  fc.integer({ min: 21, max: 140 }),
);
const batchLength = fc.constantFrom(1, 1, 1, 1, 1, 1, 1, 2, 2, 3, 0);
// The keys are those of the table.
const layout = fc.oneof(fc.constantFrom("rows", "columns"), fc.constantFrom(...(Object.keys(layouts) as Layout[])));
const anyCase: fc.Arbitrary<Case> = fc.record({
  batch: fc.tuple(batchLength, batchLength),
  sizes: fc.tuple(length, length, length),
  left: layout,
  right: layout,
  shares: fc.boolean(),
});

for (const platform of platforms) {
  const { name, machine, element } = platform;
  describe.skipIf(machine.missing)(`${name}, ${element} ${machine.missing ?? ""}`, () => {
    const constants = platform.triesConstants ? Object.entries(special) : [];
    let run: ReturnType<typeof compile>;
    beforeAll(() => {
      const sharedRight = [...new Array(11), 0, 0];
      const known = [[], sharedRight, ...constants.map(([, given]) => numbersOf(given))];
      run = compile(
        platform,
        known.map((numbers) => schedule(element, numbers)),
      );
    });
    const check = (given: Case, index: number) => {
      const call = callOf(given, index);
      expectSame(run(call), byPlainLoops(given, call));
    };

    test("any sizes and strides at run time", () => {
      const numRuns = Number(process.env.CONTRACTION_RUNS ?? 250);
      fc.assert(
        fc.property(anyCase, (given) => check(given, Number(given.shares))),
        { numRuns, seed: 1 },
      );
    });

    test.each(Object.entries(special))("%s", (_, given) => check(given, 0));

    for (const [index, [name, given]] of constants.entries())
      test(`constant sizes: ${name}`, () => check(given, index + 2));

    test("the number of workers changes no bit", () => {
      for (const given of [
        single([130, 150, 170], "columns"),
        single([2, 700, 301], "rows", "columns"),
        single([3, 700, 301]),
        single([20, 3000, 20], "columns"),
      ]) {
        const [alone, ...together] = [1, 2, 7].map((workers) => run({ ...callOf(given, 0, fractions), workers }));
        expect(alone.every(Number.isFinite)).toBe(true);
        for (const result of together) expectSame(result, alone);
      }
    });
  });
}
