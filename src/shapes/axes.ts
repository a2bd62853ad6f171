// Shapes as the checker sees them: dimensions, mixed with runs of axes whose number is not known (`..B`, `S`).
import {
  add,
  asConstant,
  type Dim,
  type DimLike,
  type DimName,
  max,
  multiply,
  of,
  product,
  substitute,
  subtract,
  variable,
} from "../dims/dim.ts";
import { showDim, showName } from "../dims/show.ts";

export type Run =
  | { readonly kind: "run"; readonly key: DimName }
  /** An edit that has to wait until `axes` and `axis` are known, such as `S.without(Axis)`. */
  | ({ readonly kind: "splice"; readonly key: string; readonly axes: Axes } & Splice);

/** Puts `insert` in the place of an axis (`remove: 1`), or at a position between axes (`remove: 0`). */
export interface Splice {
  /** Negative counts from the end. */
  readonly axis: Dim;
  readonly remove: 0 | 1;
  readonly insert: readonly Dim[];
}

export type Axis = Dim | Run;

/** Every `Shape` is an `Axes`, and a shape variable `S` is `[run("S")]`. */
export type Axes = readonly Axis[];

export const run = (name: DimName): Run => ({ kind: "run", key: name });

export const isRun = (axis: Axis): axis is Run => "kind" in axis;
export const isDim = (axis: Axis): axis is Dim => !isRun(axis);
export const isFixed = (axes: Axes): axes is readonly Dim[] => axes.every(isDim);

export const keyOfAxes = (axes: Axes): string => `[${axes.map((axis) => (isRun(axis) ? ".." : "") + axis.key)}]`;

function showRun(axis: Run): string {
  if (axis.kind === "run") return showName(axis.key);
  const edit = axis.insert.length === 0 ? "without" : axis.remove ? "with" : "insert";
  return `${showAxes(axis.axes)}.${edit}(${[axis.axis, ...axis.insert].map(showDim).join(", ")})`;
}

export const showAxis = (axis: Axis): string => (isRun(axis) ? `..${showRun(axis)}` : showDim(axis));

export function showAxes(axes: Axes): string {
  const [only] = axes;
  return axes.length === 1 && isRun(only) && only.kind === "splice"
    ? showRun(only)
    : `[${axes.map(showAxis).join(", ")}]`;
}

/** A number that depends on a run. To the prover it is a variable, whose name carries this description. */
type Measure =
  | { readonly kind: "rank" | "product"; readonly run: Run }
  | { readonly kind: "size"; readonly axes: Axes; readonly axis: Dim };

const measureMark = "#measure";

function measured(measure: Measure): Dim {
  // Shown from a copy, which has no spellings, so that equal measures get one name however they were written.
  const text = JSON.stringify(measure);
  const copy: Measure = JSON.parse(text);
  const shown =
    copy.kind === "size" ? `${showAxes(copy.axes)}[${showDim(copy.axis)}]` : `${copy.kind}(${showRun(copy.run)})`;
  return variable(shown + measureMark + text);
}

function measureOf(name: DimName): Measure | undefined {
  const start = name.indexOf(measureMark);
  return start < 0 ? undefined : JSON.parse(name.slice(start + measureMark.length));
}

function rankOfAxis(axis: Axis): DimLike {
  if (!isRun(axis)) return 1;
  if (axis.kind === "splice") return add(rankOf(axis.axes), axis.insert.length - axis.remove);
  return measured({ kind: "rank", run: axis });
}

function productOfAxis(axis: Axis): Dim {
  if (!isRun(axis)) return axis;
  if (axis.kind === "splice" && axis.remove === 0) return productOf([...axis.axes, ...axis.insert]);
  if (axis.kind === "splice" && axis.insert.length > 0) {
    return productOf([...without(axis.axes, axis.axis), ...axis.insert]);
  }
  return measured({ kind: "product", run: axis });
}

export const rankOf = (axes: Axes): Dim => (isFixed(axes) ? of(axes.length) : add(...axes.map(rankOfAxis)));

export const productOf = (axes: Axes): Dim => product(axes.map(productOfAxis));

/** The rank when every named run is empty. */
export const leastRank = (axes: Axes): number =>
  axes.reduce((rank, axis) => {
    if (!isRun(axis)) return rank + 1;
    return axis.kind === "run" ? rank : rank + Math.max(0, leastRank(axis.axes) + axis.insert.length - axis.remove);
  }, 0);

/** Where an axis lies in the list, if no run stands between it and the end that it counts from. */
export function positionOf(axes: Axes, axis: DimLike, remove: 0 | 1 = 1): number | undefined {
  const value = asConstant(of(axis));
  if (value === undefined) return undefined;
  const position = value < 0 ? axes.length + 1 - remove + value : value;
  if (position < 0 || position + remove > axes.length) return undefined;
  return isFixed(value < 0 ? axes.slice(position) : axes.slice(0, position + remove)) ? position : undefined;
}

/** The one splice that `axes` consists of, if it was made at `axis`. */
function spliceAt(axes: Axes, axis: Dim): (Run & { kind: "splice" }) | undefined {
  const [only] = axes;
  const isSplice = axes.length === 1 && isRun(only) && only.kind === "splice";
  return isSplice && only.axis.key === axis.key && only.insert.length === 1 ? only : undefined;
}

/** One of some sizes, by a position that may be known only at run time: each is weighted by 1 there, and by 0 elsewhere. */
function picked(sizes: readonly Dim[], axis: Dim): Dim {
  const isAt = (position: number) => max(0, subtract(1, max(subtract(axis, position), subtract(position, axis))));
  return add(...sizes.map((size, position) => multiply(size, add(isAt(position), isAt(position - sizes.length)))));
}

/** `S[axis]`. The caller has proved the axis within the rank. */
export function sizeAt(axes: Axes, axis: DimLike): Dim {
  const position = positionOf(axes, axis);
  const found = position === undefined ? spliceAt(axes, of(axis))?.insert[0] : axes[position];
  if (found && isDim(found)) return found;
  if (isFixed(axes) && asConstant(of(axis)) === undefined) return picked(axes, of(axis));
  return measured({ kind: "size", axes, axis: of(axis) });
}

/** The caller has proved the axis within the rank. */
function splice(axes: Axes, { axis, remove, insert }: Splice): Axes {
  const position = positionOf(axes, axis, remove);
  if (position !== undefined) return axes.toSpliced(position, remove, ...insert);
  const earlier = remove ? spliceAt(axes, axis) : undefined;
  if (earlier) return splice(earlier.axes, { axis, remove: earlier.remove, insert });
  if (insert.length === remove && insert.every((size) => size.key === sizeAt(axes, axis).key)) return axes;
  const key = `splice(${keyOfAxes(axes)},${axis.key},${remove},${keyOfAxes(insert)})`;
  return [{ kind: "splice", key, axes, axis, remove, insert }];
}

export const without = (axes: Axes, axis: DimLike): Axes => splice(axes, { axis: of(axis), remove: 1, insert: [] });

export const withSize = (axes: Axes, axis: DimLike, size: DimLike): Axes =>
  splice(axes, { axis: of(axis), remove: 1, insert: [of(size)] });

export const withNewAxis = (axes: Axes, axis: DimLike, size: DimLike): Axes =>
  splice(axes, { axis: of(axis), remove: 0, insert: [of(size)] });

export interface Bindings {
  dim(name: DimName): Dim | undefined;
  run(name: DimName): Axes | undefined;
}

/** Substitutes into a dimension, and so also into any `product(S)`, `rank(S)` or `S[i]` in it. */
export function substituteDim(dim: Dim, bindings: Bindings): Dim {
  return substitute(dim, (name) => {
    const measure = measureOf(name);
    if (!measure) return bindings.dim(name);
    if (measure.kind === "size") {
      return sizeAt(substituteAxes(measure.axes, bindings), substituteDim(measure.axis, bindings));
    }
    return (measure.kind === "rank" ? rankOf : productOf)(substituteAxes([measure.run], bindings));
  });
}

export function substituteAxes(axes: Axes, bindings: Bindings): Axes {
  return axes.flatMap((axis) => {
    if (!isRun(axis)) return [substituteDim(axis, bindings)];
    if (axis.kind === "run") return bindings.run(axis.key) ?? [axis];
    return splice(substituteAxes(axis.axes, bindings), {
      axis: substituteDim(axis.axis, bindings),
      remove: axis.remove,
      insert: axis.insert.map((size) => substituteDim(size, bindings)),
    });
  });
}

/** The names of the dimensions and of the runs that a shape depends on. */
export function namesOfAxes(axes: Axes, found = new Set<DimName>()): Set<DimName> {
  const note = (name: DimName): undefined => void found.add(name);
  substituteAxes(axes, { dim: note, run: note });
  return found;
}
