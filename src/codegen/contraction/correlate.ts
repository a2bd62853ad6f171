// A convolution's output, and the gradient of its input. Both slide the weights over one image to make another: strips
// of channels against the positions of a band, which the microkernels read straight from its padded copy.
import type { Code } from "../loop/code.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { type Axis, type Band, Bands, type Both, inputAxes, kernelSpan, onBothAxes, writePlanes } from "./band.ts";
import { forStrips, multiplyStrip, tabled } from "./microkernel.ts";
import { offsetAt, offsetBytes, offsetsFrom, setOffset } from "./offsets.ts";
import type { ConvolutionProblem, Tile } from "./problem.ts";
import * as tasks from "./tasks.ts";
import { all, clamp, product, sum, type Tiling, truth } from "./tiling.ts";

/** The channels of one group, in an image and in the weight. */
interface Channels {
  readonly pointer: Expression;
  readonly count: Expression;
  readonly weightStride: Expression;
}

/** One axis of the image that is written. Grid position `p` gives the elements from `p * stride` on, one for each phase. */
interface WrittenAxis {
  readonly size: Expression;
  readonly stride: Expression;
  /** The one phase that a tap adds to. */
  phaseOf(tap: Expression): Expression;
}

export interface Correlation {
  readonly read: Channels & { readonly axes: Both<Axis> };
  readonly written: Channels & { readonly axes: Both<WrittenAxis> };
}

function channelsOf(code: Code, { tensors, kernel, inChannels, outChannels }: ConvolutionProblem) {
  const taps = code.let(product(...kernel), "taps");
  return {
    input: { pointer: tensors.input, count: inChannels, weightStride: taps },
    output: { pointer: tensors.output, count: outChannels, weightStride: code.let(e.multiply(inChannels, taps)) },
  };
}

export function forOutput(code: Code, problem: ConvolutionProblem): Correlation {
  const { input, output } = channelsOf(code, problem);
  const axes = onBothAxes((axis) => ({ size: problem.output[axis], stride: e.size(1), phaseOf: () => e.size(0) }));
  return { read: { ...input, axes: inputAxes(code, problem) }, written: { ...output, axes } };
}

const floorDivide = (a: Expression, b: Expression): Expression =>
  e.divide(e.select(e.less(a, 0), e.subtract(a, e.subtract(b, 1)), a), b);

/** The input positions of one phase meet only some of the taps, and those at adjacent positions of the output. */
export function forInput(code: Code, problem: ConvolutionProblem): Correlation {
  const { input, output } = channelsOf(code, problem);
  const { stride, padding, dilation } = problem;
  const displacement = (axis: number, tap: Operand) => e.subtract(e.multiply(tap, dilation[axis]), padding[axis]);
  const wholeSteps = (axis: number, tap: Operand) => floorDivide(code.let(displacement(axis, tap)), stride[axis]);
  const read = onBothAxes((axis): Axis => {
    const furthest = code.let(e.subtract(kernelSpan(problem, axis), padding[axis]), "furthest");
    const before = code.let(floorDivide(furthest, stride[axis]), "before");
    return {
      size: problem.output[axis],
      grid: code.let(e.divideUp(problem.input[axis], stride[axis]), "grid"),
      stride: e.size(1),
      phases: e.size(1),
      before,
      reach: code.let(e.subtract(before, wholeSteps(axis, 0)), "reach"),
      taps: problem.kernel[axis],
      locate: (tap) => ({ phase: e.size(0), shift: e.subtract(before, wholeSteps(axis, tap)) }),
    };
  });
  const written = onBothAxes((axis) => ({
    size: problem.input[axis],
    stride: stride[axis],
    phaseOf: (tap: Expression) => e.subtract(displacement(axis, tap), e.multiply(wholeSteps(axis, tap), stride[axis])),
  }));
  return { read: { ...output, axes: read }, written: { ...input, axes: written } };
}

/** `steps` lists the terms of each written phase in turn, and `phaseStarts` where each phase's begin. */
type Tables = Record<"rowOffsets" | "steps" | "phaseStarts", Expression>;

/** A strip's results for a band then stay in the first level of cache until they are written out. */
const mostPositions = 1024;
/** With fewer, a weight would not be used often enough to pay for fetching it. */
const leastPositions = 192;

function forPhases(code: Code, { written }: Correlation, body: (phase: Both<Expression>, index: Expression) => void) {
  const counts = written.axes.map(({ stride }) => stride);
  code.for(0, product(...counts), 1, (index) => {
    const [row, column] = tasks.coordinates(code, index, counts);
    body([row, column], index);
  });
}

function fillTables(tiling: Tiling, correlation: Correlation, bands: Bands, tables: Tables): void {
  const { code } = tiling;
  const { read, written } = correlation;
  const { steps, phaseStarts } = tables;
  code.for(0, tiling.stripRows, 1, (row) =>
    setOffset(code, tables.rowOffsets, row, tiling.bytes(e.multiply(row, written.weightStride))),
  );
  const filled = code.variable(0, "filled");
  const setStep = (step: Expression, weightOffset: Expression, imageOffset: Expression) => {
    setOffset(code, steps, e.multiply(step, 2), weightOffset);
    setOffset(code, steps, e.multiplyAdd(step, 2, 1), imageOffset);
  };
  setOffset(code, phaseStarts, 0, 0);
  forPhases(code, correlation, (phase, index) => {
    const start = code.variable(filled, "start");
    bands.forTaps((tap, run) =>
      code.if(all(...written.axes.map(({ phaseOf }, axis) => e.equal(phaseOf(tap[axis]), phase[axis]))), () => {
        setStep(filled, tiling.bytes(e.multiplyAdd(tap[0], read.axes[1].taps, tap[1])), tiling.bytes(run));
        code.set(filled, e.add(filled, 1));
      }),
    );
    const taps = code.let(e.subtract(filled, start), "taps");
    code.set(filled, e.multiplyAdd(taps, read.count, start));
    code.for(e.add(start, taps), filled, 1, (step) => {
      const previousChannel = code.let(offsetsFrom(code, steps, e.multiply(e.subtract(step, taps), 2)), "previous");
      const next = (side: number, stride: Expression) =>
        e.add(offsetAt(code, previousChannel, side), tiling.bytes(stride));
      setStep(step, next(0, read.weightStride), next(1, bands.planeSize));
    });
    setOffset(code, phaseStarts, e.add(index, 1), filled);
  });
}

/** Writes out one phase of a band of `planes` channels. */
function writeBand(
  tiling: Tiling,
  [down, across]: Both<WrittenAxis>,
  band: Band,
  phase: Both<Expression>,
  results: Record<"to" | "planes" | "from" | "fromPlaneStride" | "pitch", Expression>,
): void {
  const axes = [down, across];
  const corner = onBothAxes((axis) => tiling.code.let(e.multiplyAdd(band.first[axis], axes[axis].stride, phase[axis])));
  const inside = onBothAxes((axis) =>
    e.min(band.size[axis], e.divideUp(e.subtract(axes[axis].size, corner[axis]), axes[axis].stride)),
  );
  writePlanes(tiling, {
    ...results,
    to: tiling.at(results.to, e.multiplyAdd(corner[0], across.size, corner[1])),
    planeStride: e.multiply(down.size, across.size),
    rowStride: e.multiply(down.stride, across.size),
    columnStride: across.stride,
    rows: inside[0],
    columns: inside[1],
  });
}

/** A band of some planes, where positions are those of the image that is written. */
function tileOf(
  code: Code,
  [, { size: width }]: Both<WrittenAxis>,
  { first, size }: Band,
  plane: Expression,
  planes: Expression,
): Tile {
  const firstRow = code.let(plane, "firstRow");
  const firstColumn = code.let(e.multiplyAdd(first[0], width, first[1]), "firstColumn");
  const endColumn = sum(firstColumn, e.multiply(e.subtract(size[0], 1), width), size[1]);
  return { firstRow, endRow: e.add(firstRow, planes), firstColumn, endColumn };
}

export function correlate(site: Site, tiling: Tiling, problem: ConvolutionProblem, correlation: Correlation): void {
  const { code, lanes, stripRows } = tiling;
  const { read, written } = correlation;
  const cycles = tasks.convolutionCycles(tiling, problem);
  const workers = tasks.workersFor(code, cycles);
  const wanted = tasks.tasksWorth(code, cycles, workers);

  const planes = product(e.max(read.count, 1), ...read.axes.map(({ phases }) => phases));
  const positions = clamp(e.divide(tiling.cacheElements[1] / 4, planes), leastPositions, mostPositions);
  const bands = new Bands(tiling, read.axes, read.count, code.let(positions, "positions"));
  const { pitch } = bands;
  const images = code.let(e.multiply(problem.batch, problem.groups), "images");
  const units = code.let(product(images, ...bands.counts), "units");
  const unitParts = code.let(tasks.atMost(wanted, units), "unitParts");
  const channelParts = code.let(
    tasks.atMost(tasks.wantedOfEach(wanted, units), e.divideUp(written.count, stripRows)),
    "channelParts",
  );
  const resultStride = code.let(e.roundUp(e.multiply(bands.size[0], pitch), lanes), "resultStride");

  const shared = {
    rowOffsets: offsetBytes(code, stripRows),
    steps: offsetBytes(code, product(2, e.max(read.count, 1), ...problem.kernel)),
    phaseStarts: offsetBytes(code, e.add(product(...written.axes.map(({ stride }) => stride)), 1)),
  };
  // The last row is read in whole vectors, from wherever it starts.
  const resultsSize = e.multiplyAdd(stripRows, resultStride, lanes);
  const own = { copy: tiling.bytes(bands.copySize), results: tiling.bytes(resultsSize) };
  tasks.withBuffers(site, { shared, own, workers }, (tables, buffersOf) => {
    fillTables(tiling, correlation, bands, tables);
    tasks.forGrid(code, "correlate", [unitParts, channelParts], workers, (point, worker) => {
      const { copy, results } = buffersOf(worker);
      const ownUnits = tasks.share(code, units, 1, unitParts, point[0]);
      const channels = tasks.share(code, written.count, stripRows, channelParts, point[1]);
      code.for(ownUnits.first, ownUnits.end, 1, (unit) => {
        const { image, band } = bands.locate(unit, images);
        const planeOf = (side: Correlation["read" | "written"], channel: Operand) =>
          tiling.at(
            side.pointer,
            product(e.multiplyAdd(image, side.count, channel), side.axes[0].size, side.axes[1].size),
          );
        bands.copy(copy, code.let(planeOf(read, 0), "image"), read.count, band);
        const [, group] = tasks.coordinates(code, image, [problem.batch, problem.groups]);
        const weights = product(group, problem.outChannels, problem.inChannels, ...problem.kernel);
        const vectors = code.let(e.divideUp(e.multiplyAdd(e.subtract(band.size[0], 1), pitch, band.size[1]), lanes));
        forStrips(tiling, channels.length, truth(false), (first, rows) => {
          const channel = code.let(e.add(channels.first, first), "channel");
          forPhases(code, correlation, (phase, index) => {
            const start = code.let(offsetAt(code, tables.phaseStarts, index), "start");
            multiplyStrip(tiling, tabled, {
              rows,
              depth: e.subtract(offsetAt(code, tables.phaseStarts, e.add(index, 1)), start),
              vectors,
              left: tiling.at(problem.tensors.weight, sum(weights, e.multiply(channel, written.weightStride))),
              rowOffsets: tables.rowOffsets,
              steps: offsetsFrom(code, tables.steps, e.multiply(start, 2)),
              right: copy,
              panelStride: tiling.panelColumns,
              result: results,
              resultStride,
              adds: truth(false),
            });
            const computed = { planes: rows, from: results, fromPlaneStride: resultStride, pitch };
            writeBand(tiling, written.axes, band, phase, { to: planeOf(written, channel), ...computed });
          });
          problem.epilogue?.(tileOf(code, written.axes, band, e.multiplyAdd(image, written.count, channel), rows));
        });
      });
    });
  });
}
