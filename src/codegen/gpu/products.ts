// Schedules a kernel whose one reduction is a sum of products: as rows if it is thin, and otherwise by tiles, whose size
// depends on how many there would be. A long sum into few tiles is cut into parts.
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { type Formula, reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import { factorsOf } from "../schedule/reduce.ts";
import type { Reduce } from "../schedule/vectors.ts";
import { boundOf, clamp, divideUp, fixedPowerOfTwoFor, pointsOf, remaining, unflatten } from "./extents.ts";
import { scheduleKernel, scheduleTotals } from "./kernels.ts";
import type { Launcher } from "./launcher.ts";
import { partLoop } from "./rows.ts";
import { positionsOf } from "./runs.ts";
import { cut, replacing } from "./stages.ts";
import { pitchOf, slabDepth, Tile, threadsAlong, tileThreads } from "./tiles.ts";
import { scopeOf } from "./totals.ts";

/** With no more rows or columns than this, or steps of the sum, a tile would be mostly padding. */
export const thinSide = 4;

/** Below so many multiplications for each busy thread, what counts is to be done soon: small tiles, and one launch. */
const smallShare = 256;

/** If the other operand has fewer elements than this, tiles waste too little on a thin one to need a variant for it. */
const smallOperand = 2 ** 16;

/** A part of a sum has at least so many steps, and at most so many. */
const shortestPart = 128;
const longestPart = 16_384;

class Product {
  /** The loops that only the left operand depends on, those that only the right one does, and the rest. */
  readonly rows: DimName[];
  readonly columns: DimName[];
  readonly batch: DimName[];
  readonly sizes: Readonly<Record<"rows" | "columns" | "batch" | "depth", Dim>>;

  constructor(
    readonly kernel: Kernel,
    readonly total: Reduce,
    readonly factors: readonly Formula[],
  ) {
    const only = (side: number) =>
      kernel.loops.filter((loop) => factors[side].loops.has(loop) && !factors[1 - side].loops.has(loop));
    [this.rows, this.columns] = [only(0), only(1)];
    this.batch = kernel.loops.filter((loop) => !this.rows.includes(loop) && !this.columns.includes(loop));
    const [rows, columns, batch, depth] = [this.rows, this.columns, this.batch, total.over].map((loops) =>
      pointsOf(kernel, loops),
    );
    this.sizes = { rows, columns, batch, depth };
  }

  /** The sides of a tile, and how many tiles lie along the batch, the rows and the columns. */
  tiling(longest: number): { sides: number[]; counts: Dim[] } {
    const lengths = [this.sizes.rows, this.sizes.columns];
    const sides = lengths.map((length) => fixedPowerOfTwoFor(length, threadsAlong, longest));
    return { sides, counts: [this.sizes.batch, ...lengths.map((length, axis) => divideUp(length, sides[axis]))] };
  }

  tiles(longest: number): Dim {
    return dims.product(this.tiling(longest).counts);
  }

  /** With `span`, each position of `partLoop` takes that many steps of the sum. */
  launch(launcher: Launcher, longest: number, span?: Dim): void {
    const { kernel, total, factors } = this;
    const element = total.dtype === "f64" ? "f64" : "f32";
    const { sides, counts } = this.tiling(longest);
    const slabBytes = slabDepth * (pitchOf(sides[0]) + pitchOf(sides[1])) * e.storedBytes[element];
    const grid = { threads: tileThreads, blocks: dims.product(counts), residentBlocks: 2 };
    launcher.launch("product", grid, (thread) => {
      const { code } = thread;
      const [matrix, ...corner] = unflatten(
        code,
        thread.block,
        counts.map((count) => thread.dim(count)),
      );
      const scope = scopeOf(thread, kernel).inside(positionsOf(thread, kernel, this.batch, matrix));
      const [left, right] = [this.rows, this.columns].map((loops, axis) => ({
        formula: factors[axis],
        loops,
        first: code.let(e.multiply(corner[axis], sides[axis]), "first"),
      }));
      const steps = thread.dim(this.sizes.depth);
      const from = code.let(span ? e.multiply(scope.position(partLoop), thread.dim(span)) : 0, "from");
      const to = code.let(span ? e.min(e.add(from, thread.dim(span)), steps) : steps, "to");
      const tile = new Tile(thread, element, sides);
      const depth = { loops: remaining(kernel, total.over), from, to };
      tile.addProduct(scope, left, right, depth, 2 * slabBytes <= launcher.target.sharedBytes);
      tile.finish(scope, [left, right], total, kernel.stores);
    });
  }

  launchInParts(launcher: Launcher, longest: number, parts: Dim): void {
    const { kernel, total } = this;
    const loops = [partLoop, ...kernel.loops];
    const { first, partials, span, totals, extents } = cut(launcher, kernel, [total], {
      loops,
      parts,
      unit: slabDepth,
    });
    new Product(first, partials[0], this.factors).launch(launcher, longest, span);
    scheduleTotals(launcher, replacing({ ...kernel, extents }, [total], totals));
  }
}

/** Writes the variant for a large product, given the one in tiles. */
export type Offer = (byTiles: () => void) => void;

function scheduleLarge(launcher: Launcher, product: Product): void {
  const { target } = launcher;
  const { rows, columns, depth } = product.sizes;
  const isDouble = product.total.dtype === "f64";
  const medium = isDouble && target.sharedBytes < 32 * 1024 ? 32 : 64;
  const fewTiles = target.busyBlocks / 4;
  const [inMedium, inLarge] = [medium, 2 * medium].map((side) => () => product.launch(launcher, side));
  const hasLarge = target.hasManyRegisters && !isDouble && Math.max(boundOf(rows), boundOf(columns)) > medium;
  const whole = () => (hasLarge ? launcher.ifLess(product.tiles(2 * medium), fewTiles, inMedium, inLarge) : inMedium());
  if (boundOf(depth) < 2 * shortestPart) {
    whole();
    return;
  }
  const wanted = dims.divide(2 * fewTiles, dims.max(1, product.tiles(medium)));
  const parts = launcher.site.named(clamp(wanted, divideUp(depth, longestPart), dims.divide(depth, shortestPart)));
  launcher.ifLess(parts, 2, whole, () => product.launchInParts(launcher, medium, parts));
}

export function scheduleProduct(launcher: Launcher, kernel: Kernel, offer: Offer = (byTiles) => byTiles()): void {
  const total = reachable(rootsOf(kernel.stores)).find((each) => each.kind === "reduce");
  const factors = total && factorsOf(total);
  const asRows = () => scheduleKernel(launcher, kernel);
  if (!total || !factors) {
    asRows();
    return;
  }
  const product = new Product(kernel, total, factors);
  const { rows, columns, batch, depth } = product.sizes;
  const smallWork = smallShare * launcher.busyThreads;
  // A long sum is never small work, however few its results: it gains by being cut.
  const work = dims.multiply(depth, dims.max(dims.product([batch, rows, columns]), smallWork / (4 * shortestPart)));
  const [small, large] = [() => product.launch(launcher, 32), () => offer(() => scheduleLarge(launcher, product))];
  const tiled = () => launcher.ifLess(work, smallWork, small, large);
  const mayBeThin = (side: Dim, other: Dim) =>
    boundOf(side) === Infinity && boundOf(dims.product([batch, other, depth])) >= smallOperand ? [side] : [];
  const open = [...mayBeThin(rows, columns), ...mayBeThin(columns, rows)];
  if ([rows, columns, depth].some((side) => boundOf(side) <= thinSide)) asRows();
  else if (open.length === 0) tiled();
  else launcher.ifLess(thinSide, dims.min(open[0], open[open.length - 1]), tiled, asRows);
}
