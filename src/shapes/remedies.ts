// What would make a shape rule hold. Each gives one `help:` note, or none if it has nothing sure to say.
import { asConstant, type Dim, type DimLike, divideExactly, modulo, subtract } from "../dims/dim.ts";
import type { Facts } from "../dims/facts.ts";
import { compare } from "../dims/proposition.ts";
import { showDim } from "../dims/show.ts";
import { type Axes, isFixed, keyOfAxes, productOf, showAxes, sizeAt } from "./axes.ts";

/** For an axis whose size in one operand is a multiple of its size in the other. */
export function byRepeating(facts: Facts, small: Dim, large: Dim, axis: number): string[] {
  const times = divideExactly(large, small);
  if (!times || !facts.proves(compare(times, ">=", asConstant(times) === undefined ? 0 : 2))) return [];
  const [few, many, each] = [small, large, times].map(showDim);
  return [
    `help: if each of the ${few} serves ${each} of the ${many}, use \`repeat(…, ${each}, ${axis})\` on the smaller operand`,
  ];
}

/** For shapes to be joined that differ on one axis alone. */
export function byJoiningElsewhere(facts: Facts, shapes: readonly Axes[]): string[] {
  const [first] = shapes;
  if (!isFixed(first) || !shapes.every((x) => isFixed(x) && x.length === first.length)) return [];
  const differing = [...first.keys()].filter((axis) => !shapes.every((x) => facts.equal(sizeAt(x, axis), first[axis])));
  return differing.length === 1 ? [`help: they can be joined along \`axis=${differing[0]}\``] : [];
}

/** For a shape of which another axis can be cut into equal parts. */
export function byCuttingElsewhere(facts: Facts, x: Axes, parts: DimLike): string[] {
  const axis = isFixed(x) ? x.findLastIndex((size) => facts.equal(modulo(size, parts), 0)) : -1;
  return axis < 0 ? [] : [`help: it can be cut along \`axis=${axis}\``];
}

/** The target of a reshape with one size changed, the last of those that are `suspect`, so that it holds the elements. */
export function byResizing(from: Axes, to: Axes, suspect: Axes): string[] {
  for (const axis of suspect.toReversed()) {
    const position = to.lastIndexOf(axis);
    const size = divideExactly(productOf(from), productOf(to.toSpliced(position, 1)));
    if (size) return [`help: ${showAxes(to.with(position, size))} would hold the elements`];
  }
  return [];
}

/** For windows that overhang a padded input by these amounts, one for each direction. */
export function byPadding(padding: Dim, overhangs: readonly Dim[]): string[] {
  const [given, ...amounts] = [padding, ...overhangs].map((dim) => asConstant(dim) ?? Number.NaN);
  const least = given + Math.ceil(Math.max(...amounts) / 2);
  return Number.isNaN(least) ? [] : [`help: pass \`padding=${least}\` or more, or use a smaller kernel`];
}

/** For a shape that is too long on one axis. Between two numbers only a slip by one is likely to want a slice. */
export function bySlicing(found: Axes, expected: Axes): string[] {
  if (!isFixed(found) || !isFixed(expected) || found.length !== expected.length) return [];
  const axis = found.findIndex((size, position) => size.key !== expected[position].key);
  if (axis < 0 || keyOfAxes(found.with(axis, expected[axis])) !== keyOfAxes(expected)) return [];
  const extra = asConstant(subtract(found[axis], expected[axis])) ?? 0;
  if (extra < 1 || (extra > 1 && asConstant(found[axis]) !== undefined)) return [];
  const [tail, head] = [`${extra}..`, `..-${extra}`].map((range) => `\`[${".., ".repeat(axis)}${range}]\``);
  return [`help: a slice would give it that shape: ${tail} drops the start, and ${head} the end`];
}
