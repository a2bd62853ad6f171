// Shapes that fit, but in a way that is usually a mistake.
import type { Facts } from "../dims/facts.ts";
import { type Axes, type Axis, isDim, keyOfAxes, productOf } from "./axes.ts";

const isUnit = (facts: Facts, axis: Axis | undefined): boolean => !axis || (isDim(axis) && facts.equal(axis, 1));

const withoutUnits = (facts: Facts, axes: Axes): Axes => axes.filter((axis) => !isUnit(facts, axis));

const isSame = (facts: Facts, a: Axis, b: Axis): boolean =>
  isDim(a) && isDim(b) ? facts.equal(a, b) : keyOfAxes([a]) === keyOfAxes([b]);

/** W2001: a column meets a vector, and the result is a square. */
export function isAccidentalBroadcast(facts: Facts, a: Axes, b: Axes): boolean {
  if (a.length === b.length || a.length === 0 || b.length === 0) return false;
  const [left, right] = [withoutUnits(facts, a), withoutUnits(facts, b)];
  if (left.length !== right.length || !left.every((axis, position) => isSame(facts, axis, right[position])))
    return false;
  const grows = (small: Axes, large: Axes) =>
    large.some((axis, position) => !isUnit(facts, axis) && isUnit(facts, small.at(position - large.length)));
  return grows(a, b) && grows(b, a);
}

/** W2002: a reshape moves an axis, which only a transpose can do. */
export function isReshapeTranspose(facts: Facts, from: Axes, to: Axes): boolean {
  const [before, after] = [withoutUnits(facts, from), withoutUnits(facts, to)];
  if (before.length < 2 || after.length < 2 || facts.equal(productOf(before), 0)) return false;
  let [start, targetStart] = [0, 0];
  for (let end = 1; end <= before.length; end++) {
    const leading = productOf(before.slice(0, end));
    const last = after.findIndex(
      (_, axis) => axis >= targetStart && facts.equal(leading, productOf(after.slice(0, axis + 1))),
    );
    if (last < 0) continue;
    const [old, fresh] = [before.slice(start, end), after.slice(targetStart, last + 1)];
    if (old.length >= 2 && fresh.length >= 2 && old.some((a) => fresh.some((b) => isSame(facts, a, b)))) return true;
    [start, targetStart] = [end, last + 1];
  }
  return false;
}
