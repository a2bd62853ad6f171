// Cuts work into tasks. The cut depends on the sizes alone, never on the number of workers, so results repeat.
import type { Dim, DimName } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { dependsOn, type Formula, reachable, totalCost } from "../kernel/formula.ts";
import type { Kernel } from "../kernel/kernel.ts";
import type { Code } from "../loop/code.ts";
import * as e from "../loop/expression.ts";
import type { Expression } from "../loop/ir.ts";
import type { Reduce } from "./vectors.ts";

/** The least work that is worth a task, in elements times `functionCost`: about five microseconds. */
const leastWork = 2 ** 17;

/** Enough to even out the load on a large machine when another process takes a core. */
const mostTasks = 128;

/** The work of evaluating `roots` at every point of `loops`, in units of `functionCost`. */
export function workOf(kernel: Kernel, roots: readonly Formula[], loops: readonly DimName[]): Dim {
  const inner = reachable(roots, (formula) => dependsOn(formula, loops) && formula.kind !== "reduce");
  const reductions = [...new Set([...roots, ...inner.flatMap(({ operands }) => operands)])].filter(
    (formula): formula is Reduce => formula.kind === "reduce" && dependsOn(formula, loops),
  );
  const points = (names: readonly DimName[]) => dims.product(names.map((name) => kernel.extents.get(name) ?? 1));
  // Reading or writing an element costs a few additions, once it has to come from further than the nearest cache.
  const traffic = 3 * (roots.length + inner.filter(({ kind }) => kind === "load").length);
  const passes = reductions.map(({ operands, over, loops: around }) => workOf(kernel, operands, [...around, ...over]));
  return dims.add(dims.multiply(points(loops), totalCost(inner) + traffic), ...passes);
}

/** `work` is an `f64`, and there are `units` parts that cannot be cut further. At least one task. */
export function taskCount(code: Code, work: Expression, units: Expression): Expression {
  const fixed = e.known(work);
  const worth =
    fixed === undefined
      ? e.convert(e.min(e.multiply(work, 1 / leastWork), mostTasks), "size")
      : e.size(Math.min(Math.floor(fixed / leastWork), mostTasks));
  return code.let(e.max(e.min(worth, units), 1), "tasks");
}

/** One task's part of `0..length`. Parts start at multiples of `alignment`, and differ by at most that. */
export function shareOf(
  code: Code,
  task: Expression,
  tasks: Expression,
  length: Expression,
  alignment: number,
): Expression[] {
  if (e.known(tasks) === 1) return [e.size(0), length];
  const units = code.let(e.divideUp(length, alignment), "units");
  const [each, extra] = [code.let(e.divide(units, tasks), "each"), code.let(e.remainder(units, tasks), "extra")];
  const startOf = (k: Expression) => e.multiply(e.add(e.multiply(k, each), e.min(k, extra)), alignment);
  return [code.let(startOf(task), "from"), code.let(e.min(startOf(e.add(task, 1)), length), "to")];
}
