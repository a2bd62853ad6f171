// Reductions down the columns of a large tensor. Walking one strip of columns from top to bottom would defeat the
// prefetcher, and a few columns would occupy few workers. So tasks first sweep runs of whole rows into partial results,
// and the kernel itself reduces only those.
import { byteSize } from "../../base/dtype.ts";
import { indices } from "../../base/lists.ts";
import type { Dim } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import type { Elementwise } from "../../ir/elementwise.ts";
import { combiners, tensorType, type Value } from "../../ir/ops.ts";
import { count } from "../contraction/tasks.ts";
import { offsetOf } from "../kernel/axes.ts";
import { type Formula, Formulas, loopName, reachable } from "../kernel/formula.ts";
import { type Kernel, rootsOf } from "../kernel/kernel.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import { scalarOf } from "./elements.ts";
import { writeLevel } from "./nest.ts";
import { writePass } from "./reduce.ts";
import { type Environment, type Lanes, type Nest, passKey, Scope } from "./scope.ts";
import { shareOf, taskCount, workOf } from "./tasks.ts";
import { type Reduce, suitsVectors, sweepAlignment } from "./vectors.ts";

/** So many rows are read side by side, or more if they hold fewer than `leastSweep` elements. */
const rowsAtOnce = 4;
const leastSweep = 4096;

/** A part has at least this many rows, so that its results are little beside what it reads. */
const leastPartRows = 64;

/** Strips of a known width up to this follow one another closely enough for the prefetcher. */
const narrowWidth = 1024;

/** With fewer results than this, reductions along rows are also cut into parts. */
const fewResults = 8;

const partLoop = loopName("part");
const partCount = "parts#columns";

/** The kernel's reductions, if they are one pass that reads a whole tensor once and is worth cutting. */
export function columnReductions({ loops, ordered, extents, stores }: Kernel): Reduce[] | undefined {
  const roots = rootsOf(stores);
  const reductions = reachable(roots, (formula) => formula.loops.size > 0).filter((each) => each.kind === "reduce");
  const [first] = reductions;
  if (!first || ordered > 0 || stores.some(({ depth }) => depth < loops.length)) return undefined;
  const over = first.over.filter((name) => extents.has(name));
  const below = reachable(
    reductions.flatMap(({ operands }) => operands),
    (formula) => formula.loops.size > 0,
  );
  const isOnePass =
    reductions.every((reduction) => passKey(reduction) === passKey(first)) &&
    below.every(({ kind }) => kind !== "reduce") &&
    !over.some((name) => loops.includes(name));
  const streams = below.some(
    (each) => each.kind === "load" && [...loops, ...over].every((name) => each.loops.has(name)),
  );
  const fixed = (names: readonly string[]) =>
    dims.asConstant(dims.product(names.map((name) => extents.get(name) ?? 1)));
  const [rows, width] = [fixed(over.slice(0, 1)), fixed(loops)];
  if (!isOnePass || !streams || (rows ?? Infinity) < 2 * leastPartRows) return undefined;
  // Beside a layer's bias, whose width is known and whose batch is not, a second kernel would only slow the compiler.
  if (rows === undefined && (width ?? Infinity) <= narrowWidth) return undefined;
  return suitsVectors(roots, loops[loops.length - 1], extents) || (width ?? Infinity) < fewResults
    ? reductions
    : undefined;
}

/** An environment in which some more values are scratch memory or scalars, and `partCount` is a size. */
const extended = (outer: Environment, given: ReadonlyMap<Value, Expression>, parts: Expression): Environment => ({
  code: outer.code,
  size: (name) => (name === partCount ? parts : outer.size(name)),
  scalar: (value) => given.get(value) ?? outer.scalar(value),
  data: (value) => given.get(value) ?? outer.data(value),
});

/** Computes the partial results, then has `writeKernel` write the kernel with a way to get its reductions. */
export function reduceColumns(
  site: Site,
  top: Scope,
  reductions: readonly Reduce[],
  writeKernel: (reduce: Nest["reduce"]) => void,
): void {
  const { code } = site;
  const { kernel, environment } = top.nest;
  const { loops } = kernel;
  const shape = loops.map((loop) => top.extentOf(loop));
  const points = dims.product(shape);
  const length = (size: Dim) => code.let(top.size(size), "length");
  const [rows, width, outermost] = [top.extentOf(top.remaining(reductions[0].over)[0]), points, shape[0]].map(length);
  const work = code.let(top.size(workOf(kernel, reductions, loops), "f64"), "work");
  const parts = taskCount(code, work, e.divide(rows, leastPartRows));
  const isCut = code.let(e.greater(parts, 1), "isCut");

  const formulas = new Formulas();
  const buffers = reductions.map(
    ({ dtype }): Value => ({ type: tensorType(dtype, [dims.variable(partCount), points]) }),
  );
  const offset = dims.add(dims.multiply(dims.variable(partLoop), points), offsetOf(loops.map(dims.variable), shape));
  const places = reductions.map(({ dtype }, k) => formulas.load(buffers[k], dtype, offset));
  const isFirst: Value = { type: tensorType("bool") };
  const begins = formulas.make({ kind: "scalar", source: isFirst }, "bool");
  const stores = reductions.map((reduction, k) => {
    // Formulas of different makers may have one number, so each of these has a maker of its own.
    const map = (name: Elementwise, ...operands: readonly Formula[]) =>
      new Formulas().make({ kind: "map", function: name }, reduction.dtype, operands);
    const value = map("select", begins, reduction, map(combiners[reduction.reduction], places[k], reduction));
    return { place: places[k], value, depth: loops.length };
  });
  const totals = reductions.map(
    ({ reduction, dtype }, k): Reduce => ({
      ...places[k],
      kind: "reduce",
      reduction,
      dtype,
      over: [partLoop],
      operands: [places[k]],
      loops: new Set(loops),
    }),
  );

  const widest = Math.max(...reductions.map(({ dtype }) => byteSize(dtype)));
  const bufferBytes = code.let(e.select(isCut, count(parts, width, widest), 0), "bufferBytes");
  const startOf = (k: number) => e.convert(e.multiply(bufferBytes, k), "size");
  site.withScratch(e.multiply(bufferBytes, reductions.length), (scratch) => {
    const memory = new Map(buffers.map((buffer, k) => [buffer, code.let(e.offset(scratch, startOf(k)), "partials")]));
    code.if(isCut, () => {
      const alignment = loops.length === 1 ? sweepAlignment : 1;
      const slices = taskCount(
        code,
        e.divide(work, e.convert(e.multiply(parts, 64), "f64")),
        e.divideUp(outermost, alignment),
      );
      const step = code.let(e.max(e.divide(leastSweep, e.max(width, 1)), rowsAtOnce), "step");
      code.parallel("columns", e.multiply(parts, slices), (task) => {
        const part = code.let(e.divide(task, slices), "part");
        const [first, end] = shareOf(code, part, parts, rows, 1);
        const [from, to] = shareOf(code, code.let(e.remainder(task, slices), "slice"), slices, outermost, alignment);
        code.for(first, end, step, (start) => {
          const range = [start, code.let(e.min(e.add(start, step), end), "stop")];
          const nest: Nest = {
            environment: extended(environment, new Map([...memory, [isFirst, e.equal(start, first)]]), parts),
            kernel: { ...kernel, stores },
            reduce: (scope, group) => writePass(scope, group, { part: range }),
          };
          writeLevel(new Scope(nest, top, new Map([[partLoop, part]])), 0, { from, to, isAligned: true });
        });
      });
    });

    const ofParts: Nest = {
      environment: extended(environment, memory, parts),
      kernel: { ...kernel, extents: new Map([...kernel.extents, [partLoop, dims.variable(partCount)]]) },
      reduce: writePass,
    };
    writeKernel((scope, group) =>
      either(
        scope,
        isCut,
        group,
        () =>
          writePass(
            new Scope(ofParts, scope),
            group.map((reduction) => totals[reductions.indexOf(reduction)]),
          ),
        () => writePass(scope.inside([]), group),
      ),
    );
  });
}

/** The reductions' results, from one of two passes. */
function either(
  scope: Scope,
  condition: Expression,
  reductions: readonly Reduce[],
  ...passes: readonly (() => Lanes[])[]
): Lanes[] {
  const { code, vector } = scope;
  const results = reductions.map(({ dtype }) =>
    indices(vector?.copies ?? 1).map(() =>
      code.variable(e.constant(e.typeOf(scalarOf(dtype), vector?.lanes), 0), "total"),
    ),
  );
  const [whenTrue, whenFalse] = passes.map((pass) => () => {
    for (const [k, lanes] of pass().entries())
      for (const [copy, total] of lanes.entries()) code.set(results[k][copy], total);
  });
  code.if(condition, whenTrue, whenFalse);
  return results;
}
