// A map that reads some tensor across its rows goes by square tiles. Each tile of such a tensor is first transposed into
// scratch memory, in registers, so that the map itself finds all its elements side by side.
import { byteSize } from "../../base/dtype.ts";
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { transposeBlock } from "../contraction/pack.ts";
import { Tiling } from "../contraction/tiling.ts";
import { type FormulaOf, isLoop, reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Site } from "../site.ts";
import { storedAs } from "./elements.ts";
import { writeFlattened, writeLevel } from "./nest.ts";
import type { Scope } from "./scope.ts";
import { shareOf, taskCount, workOf } from "./tasks.ts";
import { constantSlopeOf, slopeOf, sweepAlignment } from "./vectors.ts";

const side = sweepAlignment;

/** A side that is known to be shorter fills too little of a vector. */
const leastSide = 8;

/** The tiles of more tensors would not stay in the first level of cache. */
const mostTransposed = 4;

export interface Transposition {
  /** The loop along which the `loads` have their elements side by side. */
  readonly across: DimName;
  readonly loads: readonly { readonly load: FormulaOf<"load">; readonly stride: Dim }[];
}

export function transpositionOf({ loops, ordered, extents, stores }: Kernel): Transposition | undefined {
  const inner = loops[loops.length - 1];
  const formulas = reachable(rootsOf(stores), (formula) => formula.loops.size > 0);
  const isLong = (loop: DimName) => (dims.asConstant(extents.get(loop) ?? dims.zero) ?? Infinity) >= leastSide;
  const isMap =
    ordered === 0 &&
    stores.every(({ depth }) => depth === loops.length) &&
    formulas.every(({ kind }) => kind !== "reduce");
  if (!isMap || !isLong(inner)) return undefined;
  const strided = formulas.flatMap((load) => {
    const stride = load.kind === "load" && load.operands.length === 0 && slopeOf(load, inner);
    if (!stride || byteSize(load.dtype) < 4 || [...dims.variablesOf(stride)].some(isLoop)) return [];
    return Math.abs(dims.asConstant(stride) ?? Infinity) > 2 ? [{ load, stride }] : [];
  });
  for (const across of loops.slice(0, -1).filter(isLong).reverse()) {
    const loads = strided.filter(({ load }) => constantSlopeOf(load, across) === 1);
    if (loads.length > 0) return { across, loads: loads.slice(0, mostTransposed) };
  }
  return undefined;
}

export function writeByTiles(site: Site, top: Scope, { across, loads }: Transposition): void {
  const { code } = site;
  const { kernel } = top.nest;
  const inner = kernel.loops[kernel.loops.length - 1];
  const others = kernel.loops.filter((loop) => loop !== across && loop !== inner);
  const lengthOf = (loop: DimName) => code.let(top.size(top.extentOf(loop)), "length");
  const sides = [across, inner].map(lengthOf);
  const lengths = [...others.map(lengthOf), ...sides.map((length) => code.let(e.divideUp(length, side), "tiles"))];
  const tiles = code.let(
    lengths.reduce((a, b) => e.multiply(a, b)),
    "tiles",
  );
  const tasks = taskCount(code, top.size(workOf(kernel, rootsOf(kernel.stores), kernel.loops), "f64"), tiles);
  const tileBytes = side * side * Math.max(...loads.map(({ load }) => byteSize(load.dtype)));

  site.withScratch(e.multiply(code.service("workers"), loads.length * tileBytes), (scratch) =>
    code.parallel("transpose", tasks, (task, worker) =>
      writeFlattened(code, lengths, shareOf(code, task, tasks, tiles, 1), (positions) => {
        const [firstRow, from] = positions.slice(-2).map((tile) => code.let(e.multiply(tile, side), "first"));
        const [rows, columns] = [firstRow, from].map((first, k) =>
          code.let(e.min(e.subtract(sides[k], first), side), "count"),
        );
        const outer = top.inside(others.map((loop, k) => [loop, positions[k]]));
        const corner = outer.inside([
          [across, firstRow],
          [inner, from],
        ]);
        const copies = loads.map(({ load, stride }, k) => {
          const tiling = new Tiling(code, byteSize(load.dtype) === 8 ? "f64" : "f32");
          const to = code.let(e.offset(scratch, e.multiply(e.multiplyAdd(worker, loads.length, k), tileBytes)), "copy");
          const source = tiling.at(corner.bufferOf(load).pointer, corner.at(load, 0, 0));
          transposeBlock(tiling, {
            to,
            toStride: side,
            from: source,
            fromStride: top.size(stride),
            rows: columns,
            columns: rows,
          });
          return { load, pointer: to };
        });
        code.for(0, rows, 1, (row) => {
          const scope = outer.inside([[across, code.let(e.add(firstRow, row), "row")]]);
          const shift = code.let(e.subtract(e.multiply(row, side), from), "shift");
          for (const { load, pointer } of copies)
            scope.kept.set(load, { buffer: { stored: storedAs[load.dtype], pointer }, loop: inner, shift });
          writeLevel(scope, kernel.loops.length - 1, {
            from,
            to: code.let(e.add(from, columns), "to"),
            isAligned: true,
          });
        });
      }),
    ),
  );
}
