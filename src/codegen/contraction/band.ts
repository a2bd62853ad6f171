// Copies a band of an image into a padded form in which every tap of a convolution is a fixed offset.
//
// A convolution visits a *grid* of positions. A *band* is some whole rows of that grid, or a part of one row. Its copy
// holds one plane for each channel and each *phase*: with a stride of 2, the even columns and the odd ones are apart.
// Rows of a plane follow one another at a `pitch`, so a tap's values for the whole band are one run of memory, with a
// few unwanted ones between rows. The copy is about as large as the band, however many taps there are.
import type { Code } from "../loop/code.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { ConvolutionProblem } from "./problem.ts";
import { everyOther } from "./shuffles.ts";
import { coordinates, count } from "./tasks.ts";
import { all, clamp, sum, type Tiling } from "./tiling.ts";

/** One axis of the image that is read. Grid position `p` reads from `p * stride - before` on. */
export interface Axis {
  readonly size: Expression;
  readonly grid: Expression;
  readonly stride: Expression;
  readonly phases: Expression;
  readonly before: Expression;
  /** The greatest `shift`. */
  readonly reach: Expression;
  readonly taps: Expression;
  /** In the plane of this phase, position `p` finds the tap's value at `p + shift`. */
  locate(tap: Expression): { readonly phase: Expression; readonly shift: Expression };
}

export type Both<T> = readonly [T, T];

export const onBothAxes = <T>(make: (axis: 0 | 1) => T): Both<T> => [make(0), make(1)];

/** From a kernel's first tap to its last. */
export const kernelSpan = ({ kernel, dilation }: ConvolutionProblem, axis: number): Expression =>
  e.multiply(e.max(e.subtract(kernel[axis], 1), 0), dilation[axis]);

/** How the positions of the output read the input. */
export const inputAxes = (code: Code, problem: ConvolutionProblem): Both<Axis> =>
  onBothAxes((axis) => {
    const stride = problem.stride[axis];
    const span = code.let(kernelSpan(problem, axis), "span");
    return {
      size: problem.input[axis],
      grid: problem.output[axis],
      stride,
      phases: code.let(e.min(stride, e.add(span, 1)), "phases"),
      before: problem.padding[axis],
      reach: code.let(e.divide(span, stride), "reach"),
      taps: problem.kernel[axis],
      locate(tap) {
        const distance = e.multiply(tap, problem.dilation[axis]);
        return { phase: e.remainder(distance, stride), shift: e.divide(distance, stride) };
      },
    };
  });

export interface Band {
  readonly first: Both<Expression>;
  readonly size: Both<Expression>;
}

/** How a grid is cut into bands, and how their copies are laid out. Sizes are in elements. */
export class Bands {
  /** The size of every band but the last on each axis. */
  readonly size: Both<Expression>;
  readonly counts: Both<Expression>;
  readonly pitch: Expression;
  readonly planeSize: Expression;
  /** An `i64`, since padding and dilation can make it far larger than the image. */
  readonly copySize: Expression;
  private readonly phaseSize: Expression;

  /** A band has about `positions` positions, and its copy up to `channels` channels. */
  constructor(
    private readonly tiling: Tiling,
    private readonly axes: Both<Axis>,
    channels: Expression,
    positions: Expression,
  ) {
    const { code } = tiling;
    const [down, across] = axes;
    const evenly = (length: Expression, most: Expression) =>
      code.let(e.max(e.divideUp(length, e.max(e.divideUp(length, e.max(most, 1)), 1)), 1), "bandSize");
    this.size = [evenly(down.grid, e.divide(positions, e.max(across.grid, 1))), evenly(across.grid, positions)];
    this.counts = onBothAxes((axis) => code.let(e.divideUp(axes[axis].grid, this.size[axis]), "bands"));

    // Where a band has whole rows, the zeros before one row also serve as those after the row above.
    const full = code.let(e.add(this.size[1], across.reach), "full");
    const before = code.let(e.max(across.before, 0), "before");
    const dataEnd = e.divideUp(e.add(before, across.size), across.stride);
    const overlapped = e.max(e.max(this.size[1], dataEnd), e.subtract(full, e.divide(before, across.stride)));
    this.pitch = code.let(e.select(e.equal(this.counts[1], 1), e.min(full, overlapped), full), "pitch");
    const rows = code.let(e.add(this.size[0], down.reach), "rows");
    this.planeSize = code.let(e.multiply(rows, this.pitch), "planeSize");
    this.phaseSize = code.let(e.multiply(channels, this.planeSize), "phaseSize");
    this.copySize = e.add(
      count(down.phases, across.phases, channels, rows, this.pitch),
      count(sum(across.reach, 2 * tiling.lanes)),
    );
  }

  /** Which image and which of its bands an index stands for, when they are counted image by image. */
  locate(index: Expression, images: Expression): { image: Expression; band: Band } {
    const { code } = this.tiling;
    const [image, ...place] = coordinates(code, index, [images, ...this.counts]);
    const first = onBothAxes((axis) => code.let(e.multiply(place[axis], this.size[axis]), "first"));
    const size = onBothAxes((axis) =>
      e.known(this.counts[axis]) === 1
        ? this.axes[axis].grid
        : code.let(e.min(this.size[axis], e.subtract(this.axes[axis].grid, first[axis])), "size"),
    );
    return { image, band: { first, size } };
  }

  /** Visits the taps in the weight's order, with the place in the copy where each one's run starts for channel 0. */
  forTaps(body: (tap: Both<Expression>, start: Expression) => void): void {
    const { code } = this.tiling;
    const [down, across] = this.axes;
    code.for(0, down.taps, 1, (row) =>
      code.for(0, across.taps, 1, (column) => {
        const [vertical, horizontal] = [down.locate(row), across.locate(column)];
        const phase = e.multiplyAdd(vertical.phase, across.phases, horizontal.phase);
        body(
          [row, column],
          sum(e.multiply(phase, this.phaseSize), e.multiply(vertical.shift, this.pitch), horizontal.shift),
        );
      }),
    );
  }

  /** Copies what a band reads of the `channels` planes at `image`. */
  copy(to: Expression, image: Expression, channels: Expression, band: Band): void {
    const { code } = this.tiling;
    const [down, across] = this.axes;
    const corner = (axis: 0 | 1, phase: Expression) =>
      e.subtract(e.multiplyAdd(band.first[axis], this.axes[axis].stride, phase), this.axes[axis].before);
    code.for(0, down.phases, 1, (rowPhase) =>
      code.for(0, across.phases, 1, (columnPhase) =>
        copyPlanes(this.tiling, {
          to: this.tiling.at(to, e.multiply(e.multiplyAdd(rowPhase, across.phases, columnPhase), this.phaseSize)),
          image,
          channels,
          height: down.size,
          width: across.size,
          top: corner(0, rowPhase),
          left: corner(1, columnPhase),
          rowStride: down.stride,
          columnStride: across.stride,
          rows: e.add(this.size[0], down.reach),
          pitch: this.pitch,
          zerosAfter: across.reach,
        }),
      ),
    );
  }
}

type PlaneOperand = "to" | "image" | "channels" | "height" | "width" | "top" | "left" | "rowStride" | "columnStride";

/** Works upwards through memory, so a store may run over with zeros: what follows is padding, or is yet to be written. */
function copyPlanes(tiling: Tiling, operands: Record<PlaneOperand | "rows" | "pitch" | "zerosAfter", Operand>): void {
  const { code, lanes } = tiling;
  tiling.routine("copy_planes", operands, (given) => {
    const { height, width, top, left, rowStride, columnStride, rows, pitch } = given;
    const stepsTo = (distance: Expression, stride: Expression, most: Expression) =>
      code.let(e.min(e.divideUp(e.max(distance, 0), stride), most), "steps");
    const firstRow = stepsTo(e.negate(top), rowStride, rows);
    const endRow = stepsTo(e.subtract(height, top), rowStride, rows);
    const firstColumn = stepsTo(e.negate(left), columnStride, pitch);
    const columns = code.let(e.subtract(stepsTo(e.subtract(width, left), columnStride, pitch), firstColumn), "columns");
    const planeSize = code.let(e.multiply(rows, pitch), "planeSize");
    code.for(0, given.channels, 1, (channel) => {
      const plane = code.let(tiling.at(given.to, e.multiply(channel, planeSize)), "plane");
      code.for(0, sum(planeSize, given.zerosAfter, lanes), lanes, (at) => tiling.store(plane, at, tiling.zero()));
      const forRows = (body: (to: Expression, from: Expression) => void) =>
        code.for(firstRow, endRow, 1, (row) => {
          const imageRow = e.multiplyAdd(channel, height, e.multiplyAdd(row, rowStride, top));
          const from = e.multiplyAdd(imageRow, width, e.multiplyAdd(firstColumn, columnStride, left));
          const to = code.let(tiling.at(plane, e.multiplyAdd(row, pitch, firstColumn)), "to");
          body(to, code.let(tiling.at(given.image, from), "from"));
        });
      const byVectors = (read: (from: Expression, at: Expression, count?: Expression) => Expression) => () =>
        forRows((to, from) => tiling.forVectors(columns, (at, count) => tiling.store(to, at, read(from, at, count))));
      const adjacent = byVectors((from, at, count) => tiling.vector(from, at, count));
      const alternate = byVectors((from, at, count) => everyOther(tiling, tiling.at(from, e.multiply(at, 2)), count));
      const byElements = () =>
        forRows((to, from) =>
          code.for(0, columns, 1, (at) => tiling.store(to, at, tiling.scalar(from, e.multiply(at, columnStride)))),
        );
      code.if(e.equal(columnStride, 1), adjacent, () => code.if(e.equal(columnStride, 2), alternate, byElements));
    });
  });
}

type ResultOperand = "to" | "planeStride" | "rowStride" | "columnStride" | "from" | "fromPlaneStride" | "pitch";

/** Writes out planes that were computed at a pitch, without the unwanted values between their rows. */
export function writePlanes(
  tiling: Tiling,
  operands: Record<ResultOperand | "planes" | "rows" | "columns", Operand>,
): void {
  const { code, lanes } = tiling;
  tiling.routine("write_planes", operands, (given) => {
    const { rows, columns, rowStride, columnStride } = given;
    // A row's last store may run over, so long as it stays within the rows that are written after it.
    const overrun = e.subtract(e.roundUp(columns, lanes), columns);
    const isOneRun = all(e.equal(columnStride, 1), e.equal(rowStride, columns));
    const looseRows = code.let(
      e.select(isOneRun, clamp(e.subtract(rows, e.divideUp(overrun, e.max(columns, 1))), 0, rows), 0),
    );
    code.for(0, given.planes, 1, (plane) => {
      const forRows = (first: Operand, end: Operand, body: (to: Expression, from: Expression) => void) =>
        code.for(first, end, 1, (row) => {
          const to = e.multiplyAdd(plane, given.planeStride, e.multiply(row, rowStride));
          const from = e.multiplyAdd(plane, given.fromPlaneStride, e.multiply(row, given.pitch));
          body(code.let(tiling.at(given.to, to), "to"), code.let(tiling.at(given.from, from), "from"));
        });
      forRows(0, looseRows, (to, from) =>
        code.for(0, columns, lanes, (at) => tiling.store(to, at, tiling.vector(from, at))),
      );
      forRows(looseRows, rows, (to, from) =>
        code.if(
          e.equal(columnStride, 1),
          () => tiling.forVectors(columns, (at, count) => tiling.store(to, at, tiling.vector(from, at), count)),
          () =>
            code.for(0, columns, 1, (at) => tiling.store(to, e.multiply(at, columnStride), tiling.scalar(from, at))),
        ),
      );
    });
  });
}
