// Divides a contraction among workers: how many tasks it is worth, which part each takes, and their scratch memory.
import type { Code } from "../loop/code.ts";
import type { Operand } from "../loop/expression.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Site } from "../site.ts";
import type { ConvolutionProblem } from "./problem.ts";
import { cacheLineBytes, type Tiling } from "./tiling.ts";

/** A few microseconds: less work is done sooner than another core has fetched its share of the operands. */
const forkCycles = 12_000;
/** A shorter task loses more by being cut again than a slow worker can cost. */
const shortTaskCycles = 400_000;
/** A task of this length no longer notices what it repeats of its neighbours' packing. */
const longTaskCycles = 100_000_000;
const bytesPerCycle = 16;

/** Multiplies in `i64`, since a count of operations or of bytes can overflow a `size` of 32 bits. */
export const count = (...factors: readonly Operand[]): Expression =>
  factors.map((factor) => e.convert(e.size(factor), "i64")).reduce((a, b) => e.multiply(a, b));

/** A rough time, from the counts of multiplications and of elements that are read or written. */
export function estimateCycles(tiling: Tiling, multiplications: Expression, elements: Expression): Expression {
  const perCycle = tiling.lanes * (tiling.code.target.fusedMultiplyAdd ? 2 : 1);
  const moving = e.divide(elements, bytesPerCycle / tiling.elementBytes);
  return tiling.code.let(e.add(e.divide(multiplications, perCycle), moving), "cycles");
}

export function convolutionCycles(tiling: Tiling, problem: ConvolutionProblem): Expression {
  const { batch, groups, inChannels, outChannels, input, kernel, output } = problem;
  const outputs = count(batch, groups, outChannels, ...output);
  const elements = e.add(outputs, count(batch, groups, inChannels, ...input));
  return estimateCycles(tiling, e.multiply(outputs, count(inChannels, ...kernel)), elements);
}

/** A power of two. Long work has several for each worker, so that the others can make up for one that loses its core. */
export function tasksWorth(code: Code, cycles: Expression, workers: Operand): Expression {
  if (e.known(e.less(cycles, forkCycles))) return e.size(1);
  return code.routine("contraction_tasks", { cycles, workers }, (given) => {
    const tasks = code.variable(1, "tasks");
    code.loop(() => {
      const each = code.let(e.divide(given.cycles, e.convert(tasks, "i64")), "each");
      const perWorker = e.select(e.less(each, shortTaskCycles), 1, e.select(e.less(each, longTaskCycles), 4, 16));
      const most = e.multiply(given.workers, perWorker);
      code.breakIf(e.or(e.equal(given.workers, 1), e.or(e.less(each, forkCycles), e.greaterEqual(tasks, most))));
      code.set(tasks, e.multiply(tasks, 2));
    });
    return tasks;
  });
}

/** These two keep a single task a constant, and with it the sizes that the task works on. */
export const atMost = (wanted: Expression, most: Expression): Expression =>
  e.known(wanted) === 1 ? wanted : e.min(wanted, most);

export const wantedOfEach = (wanted: Expression, pieces: Expression): Expression =>
  e.known(wanted) === 1 ? wanted : e.divideUp(wanted, pieces);

export interface Range {
  readonly first: Expression;
  readonly end: Expression;
  readonly length: Expression;
}

/** One of `parts` nearly equal parts of `0..length`, which are cut at multiples of `unit`. */
export function share(code: Code, length: Operand, unit: number, parts: Expression, part: Expression): Range {
  if (e.known(parts) === 1) return { first: e.size(0), end: e.size(length), length: e.size(length) };
  const cut = (index: Expression) => {
    const units = e.convert(e.divide(count(e.divideUp(length, unit), index), count(parts)), "size");
    return e.min(e.multiply(units, unit), length);
  };
  const first = code.let(cut(part), "first");
  const end = code.let(cut(e.add(part, 1)), "end");
  return { first, end, length: code.let(e.subtract(end, first), "length") };
}

/** No `share` is longer. */
export const longestShare = (length: Operand, unit: number, parts: Operand): Expression =>
  e.multiply(e.divideUp(e.divideUp(length, unit), parts), unit);

/** The coordinates of the element with this index, in a row-major grid. */
export function coordinates(code: Code, index: Expression, grid: readonly Expression[]): Expression[] {
  const found: Expression[] = [];
  let rest = index;
  for (let axis = grid.length - 1; axis >= 0; axis--) {
    const isSingle = e.known(grid[axis]) === 1;
    found.unshift(isSingle ? e.size(0) : axis === 0 ? rest : code.let(e.remainder(rest, grid[axis]), "index"));
    if (axis > 0) rest = code.let(e.divide(rest, grid[axis]), "rest");
  }
  return found;
}

/** Places buffers one after another, each on a cache line of its own. */
function layOut<Name extends string>(code: Code, sizes: Record<Name, Operand>) {
  let bytes = count(0);
  const starts = Object.entries<Operand>(sizes).map(([name, size]) => {
    const start = e.convert(bytes, "size");
    bytes = code.let(e.add(bytes, e.and(e.add(count(size), cacheLineBytes - 1), -cacheLineBytes)), "bytes");
    return [name, start] as const;
  });
  const at = (memory: Expression) => {
    const buffers = starts.map(([name, start]) => [name, code.let(e.offset(memory, start), name)]);
    // The keys are those of `sizes`, which `fromEntries` cannot know.
    return Object.fromEntries(buffers) as Record<Name, Expression>;
  };
  return { bytes, at };
}

/** Borrows buffers of the given sizes in bytes: one of each that is `shared`, and one of each other for every worker. */
export function withBuffers<Shared extends string, Own extends string>(
  site: Site,
  sizes: { readonly shared: Record<Shared, Operand>; readonly own: Record<Own, Operand>; readonly workers: Operand },
  use: (shared: Record<Shared, Expression>, own: (worker: Expression) => Record<Own, Expression>) => void,
): void {
  const { code } = site;
  const [shared, own] = [layOut(code, sizes.shared), layOut(code, sizes.own)];
  const before = (worker: Operand) => e.multiplyAdd(count(worker), own.bytes, shared.bytes);
  const lend = (memory: Expression) =>
    use(shared.at(memory), (worker) => own.at(code.let(e.offset(memory, e.convert(before(worker), "size")), "own")));
  if (e.known(before(sizes.workers)) === 0) lend(e.constant(e.pointerType, 0));
  else site.withScratch(before(sizes.workers), lend);
}

/** How many workers may take part in work of this length. */
export const workersFor = (code: Code, cycles: Expression): Expression =>
  e.known(e.less(cycles, forkCycles))
    ? e.size(1)
    : code.let(e.select(e.less(cycles, forkCycles), 1, code.service("workers")), "workers");

/** Runs `body` at each point of a grid: as tasks, or as one loop if there is one worker. */
export function forGrid(
  code: Code,
  hint: string,
  grid: readonly Expression[],
  workers: Expression,
  body: (point: readonly Expression[], worker: Expression) => void,
): void {
  const points = code.let(
    grid.reduce((a, b) => e.multiply(a, b)),
    "points",
  );
  const each = code.let(e.select(e.equal(workers, 1), points, 1), "each");
  code.parallel(hint, e.select(e.equal(workers, 1), 1, points), (task, worker) =>
    code.for(task, e.add(task, each), 1, (point) => body(coordinates(code, point, grid), worker), "point"),
  );
}
