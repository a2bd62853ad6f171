// The heart of every product. A block of 16 by 16 threads holds a tile of sums in registers. Slabs of the two operands go
// through shared memory, and from each of their lines every thread adds an outer product to its own part of the tile.

import { indices } from "../../base/lists.ts";
import type { DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Element } from "../contraction/source.ts";
import { type Formula, reachable } from "../kernel/formula.ts";
import type { Store } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression, Local, SharedArray } from "../loop/ir.ts";
import { scalarOf } from "../schedule/elements.ts";
import type { Scope } from "../schedule/scope.ts";
import { constantSlopeOf } from "../schedule/vectors.ts";
import { boundOf, pointsOf, unflatten } from "./extents.ts";
import { certainLanes, positionsOf, Run, sweepOf } from "./runs.ts";
import type { Thread } from "./thread.ts";

/** How many threads lie along each side of a tile. Sides are multiples of this. */
export const threadsAlong = 16;
export const tileThreads = threadsAlong * threadsAlong;

/** How many steps of the sum one slab holds. */
export const slabDepth = 16;

/** The length of a line in shared memory. The padding spreads a column over the banks, and keeps vectors aligned. */
export const pitchOf = (side: number): number => side + 4;

/** An operand that is evaluated slab by slab. */
export interface Streamed {
  readonly formula: Formula;
  /** The loops along the tile's side, and the first of their points that it covers. */
  readonly loops: readonly DimName[];
  readonly first: Expression;
}

/** The part of the sum that is to be added. */
export interface Depth {
  readonly loops: readonly DimName[];
  /** A multiple of `slabDepth`. */
  readonly from: Expression;
  readonly to: Expression;
}

/** Where one thread's elements lie along one side: in runs of up to four, which it reads as vectors. */
export class Side {
  readonly run: number;
  readonly starts: readonly Expression[];

  constructor(
    thread: Thread,
    readonly length: number,
    /** The thread's place along the side. */
    readonly member: Expression,
  ) {
    this.run = Math.min(4, length / threadsAlong);
    const first = thread.code.let(e.multiply(member, this.run), "first");
    this.starts = indices(length / threadsAlong / this.run).map((k) => e.add(first, k * threadsAlong * this.run));
  }

  get positions(): Expression[] {
    return this.starts.flatMap((start) => indices(this.run).map((lane) => e.add(start, lane)));
  }
}

/** One thread's share in bringing an operand's slabs from the device's memory. */
class Loader {
  private readonly isAlongDepth: boolean;
  private readonly lanes: number;
  private readonly slots: readonly {
    side: Expression;
    step: Expression;
    scope: Scope;
    along: ReturnType<typeof positionsOf>;
  }[];
  private readonly values: readonly Local[][];

  constructor(
    private readonly thread: Thread,
    scope: Scope,
    private readonly operand: Streamed,
    private readonly length: number,
    private readonly depth: Depth,
  ) {
    const { code } = thread;
    const { kernel } = scope.nest;
    const { formula, loops, first } = operand;
    const isDense = (along: readonly DimName[]) =>
      reachable([formula]).some(
        (each) => each.kind === "load" && along.slice(-1).some((loop) => constantSlopeOf(each, loop) === 1),
      );
    // Neighbouring threads should read neighbouring elements. In an image, which is dense both ways or else hidden behind
    // its padding, those are the pixels, and the innermost loop over pixels is longer than that over taps.
    const innermost = (along: readonly DimName[]) => boundOf(pointsOf(kernel, along.slice(-1)));
    const isDeep = isDense(depth.loops);
    this.isAlongDepth = isDeep === isDense(loops) ? innermost(depth.loops) > innermost(loops) : isDeep;
    const each = (length * slabDepth) / tileThreads;
    const sweep = { formulas: [formula], loops: this.isAlongDepth ? depth.loops : loops };
    this.lanes = each < thread.target.lanes ? 1 : certainLanes(kernel, sweep, thread.target.lanes);
    const runs = (this.isAlongDepth ? slabDepth : length) / this.lanes;
    const [line, run] = unflatten(code, thread.number, [tileThreads / runs, runs]);
    const fast = code.let(e.multiply(run, this.lanes), "at");
    // Past the end of the side, the last elements are read again. The sums that they go into are never used.
    const last = e.subtract(thread.dim(pointsOf(kernel, loops)), this.isAlongDepth ? 1 : this.lanes);
    const locate = (side: Expression) => positionsOf(thread, kernel, loops, e.min(e.add(first, side), last));
    const common = this.isAlongDepth ? undefined : locate(fast);
    this.slots = indices(each / this.lanes).map((k) => {
      const slow = e.add(line, (k * tileThreads) / runs);
      return common
        ? { side: fast, step: slow, scope, along: common }
        : { side: slow, step: fast, scope, along: locate(slow) };
    });
    this.values = this.slots.map(() =>
      indices(this.lanes).map(() => code.variable(e.constant(e.typeOf(scalarOf(formula.dtype)), 0), "next")),
    );
  }

  /** Reads its share of the slab that starts at `start` into registers. Past the end of the sum there are zeros. */
  fetch(start: Expression): void {
    const { thread, depth, lanes, isAlongDepth } = this;
    const { code } = thread;
    for (const [k, { step, scope, along }] of this.slots.entries()) {
      const at = code.let(e.add(start, step), "step");
      const read = () => {
        const down = positionsOf(thread, scope.nest.kernel, depth.loops, at);
        const run = Run.at(thread, scope, isAlongDepth ? [...along, ...down] : [...down, ...along], lanes);
        for (const [lane, value] of run.evaluate([this.operand.formula])[0].entries())
          code.set(this.values[k][lane], value);
      };
      code.if(e.less(at, depth.to), read, () => {
        for (const value of this.values[k]) code.set(value, 0);
      });
    }
  }

  /** Leaves what it has fetched in a slab, whose lines are the steps of the sum. */
  leave(slab: SharedArray, base: Expression): void {
    const pitch = pitchOf(this.length);
    for (const [k, { side, step }] of this.slots.entries()) {
      const at = e.add(base, e.multiplyAdd(step, pitch, side));
      if (!this.isAlongDepth) this.thread.storeRun(slab, at, this.values[k]);
      else
        for (const [lane, value] of this.values[k].entries()) this.thread.store(slab, e.add(at, lane * pitch), value);
    }
  }
}

export class Tile {
  readonly rows: Side;
  readonly columns: Side;
  /** The thread's own, by row and column. */
  readonly sums: readonly Local[][];

  constructor(
    private readonly thread: Thread,
    private readonly element: Element,
    [rows, columns]: readonly number[],
  ) {
    const [row, column] = unflatten(thread.code, thread.number, [threadsAlong, threadsAlong]);
    [this.rows, this.columns] = [new Side(thread, rows, row), new Side(thread, columns, column)];
    const zero = e.constant(e.typeOf(element), 0);
    this.sums = this.rows.positions.map(() => this.columns.positions.map(() => thread.code.variable(zero, "sum")));
  }

  /**
   * Adds the product of two operands. The left one may lie in shared memory already, as `share` leaves it. With
   * `isDoubled` the slabs have two halves, one being filled while the other is read, which saves a barrier for each.
   */
  addProduct(scope: Scope, left: Streamed | SharedArray, right: Streamed, depth: Depth, isDoubled = false): void {
    const { thread, element } = this;
    const { code } = thread;
    const operands = [left, right].map((operand, k) => {
      const side = k === 0 ? this.rows : this.columns;
      const pitch = pitchOf(side.length);
      if ("pointer" in operand) return { side, pitch, array: operand };
      const array = thread.shared(k === 0 ? "left" : "right", element, (isDoubled ? 2 : 1) * slabDepth * pitch);
      return { side, pitch, array, loader: new Loader(thread, scope, operand, side.length, depth) };
    });
    for (const { loader } of operands) loader?.fetch(depth.from);
    const firstLine = isDoubled ? code.variable(0, "half") : e.size(0);
    const addLine = (start: Expression, step: Expression) => {
      const [factors, others] = operands.map(({ side, pitch, array, loader }) => {
        const line = e.add(loader ? firstLine : e.subtract(start, depth.from), step);
        return side.starts.flatMap((at) => thread.loadRun(array, e.multiplyAdd(line, pitch, at), side.run));
      });
      for (const [i, sums] of this.sums.entries())
        for (const [j, sum] of sums.entries()) code.set(sum, e.multiplyAdd(factors[i], others[j], sum));
    };
    const addSlab = (start: Expression) => {
      for (const { loader, array, pitch } of operands) loader?.leave(array, e.multiply(firstLine, pitch));
      thread.barrier();
      // The next slab is on its way while this one is multiplied.
      for (const { loader } of operands) loader?.fetch(e.add(start, slabDepth));
      code.unrolled(slabDepth, (step) => addLine(start, step), "step");
      if (firstLine.kind === "local") code.set(firstLine, e.xor(firstLine, slabDepth));
      else thread.barrier();
    };
    code.for(depth.from, depth.to, slabDepth, addSlab, "start");
  }

  /**
   * Leaves values that are laid out as the sums are in shared memory, as the left operand of a product over the columns.
   * That product's first barrier makes them visible, and its last one frees the array.
   */
  share(values: readonly (readonly Expression[])[]): SharedArray {
    const { thread, rows, columns } = this;
    const pitch = pitchOf(rows.length);
    const array = thread.shared("shared_tile", this.element, columns.length * pitch);
    for (const [j, column] of columns.positions.entries()) {
      for (const [k, start] of rows.starts.entries()) {
        const run = values.slice(k * rows.run, (k + 1) * rows.run).map((row) => row[j]);
        thread.storeRun(array, e.multiplyAdd(column, pitch, start), run);
      }
    }
    return array;
  }

  /** Does the stores of the scope's kernel at every real point of the tile, where `total` stands for the sum there. */
  finish(
    scope: Scope,
    [rows, columns]: readonly Omit<Streamed, "formula">[],
    total: Formula,
    stores: readonly Store[],
  ): void {
    const { thread } = this;
    const { code } = thread;
    const { kernel } = scope.nest;
    const isWide = this.columns.run >= thread.target.lanes;
    const lanes = isWide ? certainLanes(kernel, sweepOf(stores, columns.loops), thread.target.lanes) : 1;
    const locate = ({ loops, first }: typeof rows, side: Side, within: Expression) => {
      const [point, points] = [code.let(e.add(first, within), "point"), pointsOf(kernel, loops)];
      const isWhole = dims.equal(dims.modulo(points, side.length), 0);
      const isReal = isWhole ? e.constant(e.typeOf("bool"), 1) : e.less(point, thread.dim(points));
      return { isReal, positions: positionsOf(thread, kernel, loops, point) };
    };
    const runs = this.columns.positions.flatMap((at, j) =>
      j % lanes === 0 ? { j, ...locate(columns, this.columns, at) } : [],
    );
    for (const [i, at] of this.rows.positions.entries()) {
      const row = locate(rows, this.rows, at);
      code.if(row.isReal, () => {
        for (const { j, isReal, positions } of runs) {
          code.if(isReal, () => {
            const run = Run.at(thread, scope, [...row.positions, ...positions], lanes);
            run.provide(total, this.sums[i].slice(j, j + lanes));
            run.store(stores);
          });
        }
      });
    }
  }
}
