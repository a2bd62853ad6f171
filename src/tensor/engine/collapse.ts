// Merges neighbouring axes that an operation treats alike, so that tensors of any rank share a few kernels.
import { elementCount } from "../../base/dtype.ts";
import { type Kind, kindOf } from "./form.ts";

/** Groups the positions of a list into the longest runs with one label. */
function runsOf<T>(items: readonly T[], labelOf: (item: T) => unknown): T[][] {
  const runs: T[][] = [];
  for (const item of items) {
    const last = runs.at(-1);
    if (last && labelOf(last[0]) === labelOf(item)) last.push(item);
    else runs.push([item]);
  }
  return runs;
}

/** For operands that broadcast together. What is left is the pattern of which operand moves along which axis. */
export function collapseElements(operands: readonly Kind[]): Kind[] {
  const rank = Math.max(...operands.map(({ shape }) => shape.length));
  const axes = Array.from({ length: rank }, (_, axis) => operands.map(({ shape }) => shape.at(axis - rank) ?? 1));
  const long = axes.filter((sizes) => sizes.some((size) => size !== 1));
  const runs = runsOf(long, (sizes) => sizes.map((size) => size === 1).join());
  return operands.map(({ dtype, shape, device }, operand) => {
    const sizes = runs.map((run) => elementCount(run.map((axis) => axis[operand])));
    const first = sizes.findIndex((size) => size !== 1);
    return kindOf(dtype, first >= 0 ? sizes.slice(first) : runs.length === 0 && shape.length > 0 ? [1] : [], device);
  });
}

/** For an operation along `axes`, which are in range. Without them it runs along all. */
export function collapseAround(
  { dtype, shape, device }: Kind,
  axes: readonly number[] | undefined,
): { kind: Kind; axes: number[] } {
  const isChosen = (axis: number) => !axes || axes.includes(axis) || axes.includes(axis - shape.length);
  const runs = runsOf([...shape.keys()], isChosen);
  const sizes = runs.map((run) => elementCount(run.map((axis) => shape[axis])));
  return { kind: kindOf(dtype, sizes, device), axes: runs.flatMap(([axis], run) => (isChosen(axis) ? [run] : [])) };
}
