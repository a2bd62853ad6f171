// The gradient of a convolution's weight: a sum over every position of every image.
//
// The sums are kept in blocks, transposed: a *term* (an input channel's tap) in each row, and output channels along the
// vectors. The bands are dealt into a number of parts that depends on the sizes alone. Each part has sums of its own,
// and those are added in order.

import { times } from "../../base/lists.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { Bands, inputAxes } from "./band.ts";
import { forStrips, multiplyStrip, tabled } from "./microkernel.ts";
import { offsetAt, offsetBytes, offsetsFrom, setOffset } from "./offsets.ts";
import { packedPanelStride, packedPanelsSize, packPanels } from "./pack.ts";
import type { ConvolutionProblem } from "./problem.ts";
import { sumLanes, transposeSquare } from "./shuffles.ts";
import * as tasks from "./tasks.ts";
import { clamp, product, type Tiling, truth } from "./tiling.ts";

const mostBlockChannels = 64;
/** The parts are as many as this many workers could use, however many there are. */
const nominalWorkers = 4;
/** The usual kernels, of 9, 25 and 49 taps, then waste little. */
const termsAtOnce = 5;

type DotOperand = "sums" | "sumStride" | "copy" | "termOffsets" | "terms" | "pitch" | "gradient" | "planeStride";

/** Adds one band's share with vectors along its rows, for output channels that are too few to fill a vector. */
function addByDots(tiling: Tiling, operands: Record<DotOperand | "channels" | "rows" | "columns", Operand>): void {
  const { code } = tiling;
  tiling.routine("weight_dots", operands, (given) =>
    code.for(0, given.channels, 1, (channel) =>
      code.for(0, given.terms, termsAtOnce, (first) => {
        const runs = times(termsAtOnce, (term) => {
          const index = e.min(e.add(first, term), e.subtract(given.terms, 1));
          return code.let(e.offset(given.copy, offsetAt(code, given.termOffsets, index)), "run");
        });
        const sums = runs.map(() => code.variable(tiling.zero(), "sum"));
        code.for(0, given.rows, 1, (row) =>
          tiling.forVectors(given.columns, (column, count) => {
            const position = e.multiplyAdd(channel, given.planeStride, e.multiplyAdd(row, given.columns, column));
            const gradient = code.let(tiling.vector(given.gradient, position, count), "gradient");
            const at = code.let(e.multiplyAdd(row, given.pitch, column), "at");
            for (const [term, sum] of sums.entries()) {
              code.set(sum, e.multiplyAdd(tiling.vector(runs[term], at, count), gradient, sum));
            }
          }),
        );
        for (const [term, total] of sumLanes(tiling, sums).entries()) {
          code.if(e.less(e.add(first, term), given.terms), () => {
            const at = code.let(e.multiplyAdd(e.add(first, term), given.sumStride, channel), "at");
            tiling.store(given.sums, at, e.add(tiling.scalar(given.sums, at), total));
          });
        }
      }),
    ),
  );
}

type TotalOperand = "weight" | "weightStride" | "sums" | "sumStride" | "parts" | "partStride" | "terms" | "channels";

/** Adds up the parts of one block, and writes them transposed. The block has rows for a whole number of squares. */
function writeTotals(tiling: Tiling, operands: Record<TotalOperand, Operand>): void {
  const { code, lanes } = tiling;
  tiling.routine("weight_totals", operands, (given) =>
    code.for(0, given.channels, lanes, (channel) =>
      code.for(0, given.terms, lanes, (term) => {
        const totals = times(lanes, () => code.variable(tiling.zero(), "total"));
        code.for(0, given.parts, 1, (part) => {
          const square = code.let(tiling.at(given.sums, e.multiplyAdd(part, given.partStride, channel)), "square");
          for (const [row, total] of totals.entries()) {
            code.set(total, e.add(total, tiling.vector(square, e.multiply(e.add(term, row), given.sumStride))));
          }
        });
        const count = code.let(e.min(e.subtract(given.terms, term), lanes), "count");
        for (const [row, vector] of transposeSquare(tiling, totals).entries()) {
          code.if(e.less(e.add(channel, row), given.channels), () =>
            tiling.store(given.weight, e.multiplyAdd(e.add(channel, row), given.weightStride, term), vector, count),
          );
        }
      }),
    ),
  );
}

/** How the channels are cut into blocks, whose sums stay in cache. */
function planBlocks(tiling: Tiling, { inChannels, outChannels, groups, kernel }: ConvolutionProblem) {
  const { code, lanes, stripRows, panelColumns, cacheElements } = tiling;
  const taps = code.let(product(...kernel), "taps");
  const outParts = code.let(e.divideUp(outChannels, mostBlockChannels), "outParts");
  const width = e.min(tasks.longestShare(outChannels, panelColumns, outParts), e.roundUp(outChannels, lanes));
  const sumStride = code.let(width, "sumStride");
  const fitting = e.max(e.divide(cacheElements[1] / 4, e.multiply(taps, sumStride)), stripRows);
  const inParts = code.let(e.divideUp(inChannels, fitting), "inParts");
  const mostInputs = code.let(e.min(tasks.longestShare(inChannels, stripRows, inParts), inChannels), "mostInputs");
  const grid = [groups, outParts, inParts];
  const locate = (index: Expression) => {
    const [group, outPart, inPart] = tasks.coordinates(code, index, grid);
    const outputs = tasks.share(code, outChannels, panelColumns, outParts, outPart);
    const inputs = tasks.share(code, inChannels, stripRows, inParts, inPart);
    return { group, outputs, inputs, terms: code.let(e.multiply(inputs.length, taps), "terms") };
  };
  const size = code.let(e.multiply(e.roundUp(e.multiply(mostInputs, taps), lanes), sumStride), "blockSize");
  return { count: code.let(product(...grid), "blocks"), size, sumStride, mostInputs, taps, locate };
}

type Tables = Record<"termOffsets" | "steps", Expression>;

function fillTables(tiling: Tiling, bands: Bands, channels: Expression, { termOffsets, steps }: Tables): void {
  const { code } = tiling;
  const term = code.variable(0, "term");
  code.for(0, channels, 1, (channel) =>
    bands.forTaps((_, start) => {
      setOffset(code, termOffsets, term, tiling.bytes(e.multiplyAdd(channel, bands.planeSize, start)));
      code.set(term, e.add(term, 1));
    }),
  );
  // A smaller band has fewer rows, or a shorter single one, so its positions are the first of these.
  code.for(0, bands.size[0], 1, (row) =>
    code.for(0, bands.size[1], 1, (column) => {
      const step = code.let(e.multiplyAdd(row, bands.size[1], column), "step");
      setOffset(code, steps, e.multiply(step, 2), tiling.bytes(e.multiplyAdd(row, bands.pitch, column)));
      setOffset(code, steps, e.multiplyAdd(step, 2, 1), tiling.bytes(e.multiply(step, tiling.panelColumns)));
    }),
  );
}

export function weightGradient(site: Site, tiling: Tiling, problem: ConvolutionProblem): void {
  const { code, lanes } = tiling;
  const { tensors, batch, groups, inChannels, outChannels, input, output } = problem;
  const cycles = tasks.convolutionCycles(tiling, problem);
  const workers = tasks.workersFor(code, cycles);
  const blocks = planBlocks(tiling, problem);
  const { sumStride, taps } = blocks;
  const positions = code.let(clamp(e.divide(tiling.cacheElements[0], sumStride), 256, 1024), "positions");
  const bands = new Bands(tiling, inputAxes(code, problem), blocks.mostInputs, positions);
  const bandPositions = code.let(product(...bands.size), "bandPositions");
  const units = code.let(product(batch, ...bands.counts), "units");
  const wanted = tasks.tasksWorth(code, cycles, nominalWorkers);
  const parts = code.let(clamp(e.divideUp(wanted, blocks.count), 1, units), "parts");
  const partStride = code.let(e.multiply(blocks.count, blocks.size), "partStride");

  const shared = {
    termOffsets: offsetBytes(code, e.multiply(blocks.mostInputs, taps)),
    steps: offsetBytes(code, e.multiply(bandPositions, 2)),
    sums: tiling.bytes(e.multiply(parts, partStride)),
  };
  const own = {
    copy: tiling.bytes(bands.copySize),
    panels: tiling.bytes(packedPanelsSize(tiling, bandPositions, sumStride)),
  };
  tasks.withBuffers(site, { shared, own, workers }, (tables, buffersOf) => {
    const { termOffsets, steps } = tables;
    fillTables(tiling, bands, blocks.mostInputs, tables);
    tasks.forGrid(code, "weight_sums", [parts, blocks.count], workers, ([part, block], worker) => {
      const { copy, panels } = buffersOf(worker);
      const { group, outputs, inputs, terms } = blocks.locate(block);
      const sums = code.let(
        tiling.at(tables.sums, e.multiplyAdd(part, partStride, e.multiply(block, blocks.size))),
        "sums",
      );
      code.for(0, blocks.size, lanes, (at) => tiling.store(sums, at, tiling.zero()));
      const ownUnits = tasks.share(code, units, 1, parts, part);
      code.for(ownUnits.first, ownUnits.end, 1, (unit) => {
        const { image, band } = bands.locate(unit, batch);
        const planeOf = (channels: Expression, channel: Expression) =>
          e.multiplyAdd(e.multiplyAdd(image, groups, group), channels, channel);
        const source = tiling.at(tensors.input, product(planeOf(inChannels, inputs.first), ...input));
        bands.copy(copy, code.let(source, "image"), inputs.length, band);
        const planeStride = product(...output);
        const corner = e.multiplyAdd(band.first[0], output[1], band.first[1]);
        const start = e.multiplyAdd(planeOf(outChannels, outputs.first), planeStride, corner);
        const gradient = code.let(tiling.at(tensors.output, start), "gradient");
        const [rows, columns] = band.size;
        const byDots = () => {
          const operands = { sums, sumStride, copy, termOffsets, terms, pitch: bands.pitch, gradient, planeStride };
          addByDots(tiling, { ...operands, channels: outputs.length, rows, columns });
        };
        const byTiles = () => {
          const depth = code.let(e.multiply(rows, columns), "depth");
          const matrix = { source: tiling, pointer: gradient, rowStride: e.size(1), columnStride: planeStride };
          packPanels(tiling, panels, matrix, depth, outputs.length);
          forStrips(tiling, terms, truth(false), (first, height) =>
            multiplyStrip(tiling, tabled, {
              rows: height,
              depth,
              vectors: e.divideUp(outputs.length, lanes),
              left: copy,
              rowOffsets: offsetsFrom(code, termOffsets, first),
              steps,
              right: panels,
              panelStride: packedPanelStride(tiling, depth),
              result: tiling.at(sums, e.multiply(first, sumStride)),
              resultStride: sumStride,
              adds: truth(true),
            }),
          );
        };
        code.if(e.lessEqual(outChannels, lanes / 2), byDots, byTiles);
      });
    });
    const totalWorkers = code.let(e.select(e.less(partStride, tiling.cacheElements[0] * 4), 1, workers), "workers");
    tasks.forGrid(code, "weight_totals", [blocks.count], totalWorkers, ([block]) => {
      const { group, outputs, inputs, terms } = blocks.locate(block);
      const first = e.multiplyAdd(e.multiplyAdd(group, outChannels, outputs.first), inChannels, inputs.first);
      writeTotals(tiling, {
        weight: tiling.at(tensors.weight, e.multiply(first, taps)),
        weightStride: e.multiply(inChannels, taps),
        sums: tiling.at(tables.sums, e.multiply(block, blocks.size)),
        sumStride,
        parts,
        partStride,
        terms,
        channels: outputs.length,
      });
    });
  });
}
