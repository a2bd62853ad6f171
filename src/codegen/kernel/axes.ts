// The loops that walk a kernel's axes, and the index arithmetic of views. A reshape is undone by algebra where it can
// be; where a division would be left, the axis asks to be walked by two loops instead.

import type { Dim, DimName, Shape } from "../../dims/dim.ts";
import * as dims from "../../dims/dim.ts";
import { isUnit } from "../../ir/builder.ts";
import { isLoop, loopName } from "./formula.ts";

/** What earlier attempts at describing a kernel have learnt about its loops. */
export interface LoopChoices {
  /** A loop that is replaced by two, with the extent of the inner one. */
  readonly splits: Map<DimName, Dim>;
  /** Tiny loops that are replaced by a copy of the body for each of their values. */
  readonly unrolled: Set<DimName>;
}

export interface Axis {
  /** Outermost first; none for an axis of size 1. */
  readonly loops: readonly DimName[];
  readonly position: Dim;
}

const knownStrides = new WeakMap<Shape, readonly Dim[]>();

export function stridesOf(shape: Shape): readonly Dim[] {
  const strides = knownStrides.get(shape) ?? shape.map((_, axis) => dims.product(shape.slice(axis + 1)));
  knownStrides.set(shape, strides);
  return strides;
}

export function offsetOf(index: readonly Dim[], shape: Shape): Dim {
  const strides = stridesOf(shape);
  return dims.add(...index.map((position, axis) => dims.multiply(position, strides[axis])));
}

export class Axes {
  readonly extents = new Map<DimName, Dim>();
  /** Splits that would have spared a division. */
  readonly wantedSplits = new Map<DimName, Dim>();
  private readonly byExtent = new Map<string, Axis[]>();
  private count = 0;

  constructor(private readonly splits: ReadonlyMap<DimName, Dim>) {}

  /**
   * An axis none of whose loops is `taken`. Axes of one extent are reused, so that passes over the same row name their
   * elements alike, and what they have in common becomes one formula.
   */
  axis(extent: Dim, taken: readonly DimName[]): Axis {
    if (isUnit(extent)) return { loops: [], position: dims.zero };
    const known = this.byExtent.get(extent.key) ?? [];
    const free = known.findLast(({ loops }) => !loops.some((name) => taken.includes(name)));
    if (free) return free;
    const axis = this.walk(loopName(`i${this.count++}`), extent);
    this.byExtent.set(extent.key, [...known, axis]);
    return axis;
  }

  private walk(name: DimName, extent: Dim): Axis {
    const inner = this.splits.get(name);
    const outer = inner && dims.divideExactly(extent, inner);
    if (!inner || !outer) {
      this.extents.set(name, extent);
      return { loops: [name], position: dims.variable(name) };
    }
    const parts = [this.walk(`${name}a`, outer), this.walk(`${name}b`, inner)];
    const position = dims.add(dims.multiply(parts[0].position, inner), parts[1].position);
    return { loops: parts.flatMap(({ loops }) => loops), position };
  }

  /** The index in `to` of the element that has `index` in `from`. */
  reshape(index: readonly Dim[], from: Shape, to: Shape): Dim[] {
    const result = to.map(() => dims.zero);
    let [fromEnd, toEnd] = [from.length, to.length];
    // Runs of axes with equal products are converted by themselves, so that one axis' division troubles no other.
    while (toEnd > 0) {
      const [fromStart, toStart] = shortestEqualRuns(from.slice(0, fromEnd), to.slice(0, toEnd));
      let rest = offsetOf(index.slice(fromStart, fromEnd), from.slice(fromStart, fromEnd));
      const first = to.findIndex((size, axis) => axis >= toStart && !isUnit(size));
      for (let axis = toEnd - 1; first >= 0 && axis >= first; axis--) {
        const quotient = axis === first ? dims.zero : this.quotient(rest, to[axis]);
        result[axis] = dims.subtract(rest, dims.multiply(quotient, to[axis]));
        rest = quotient;
      }
      [fromEnd, toEnd] = [fromStart, toStart];
    }
    return result;
  }

  private quotient(position: Dim, divisor: Dim): Dim {
    if (dims.equal(divisor, 0)) return dims.zero;
    const whole = dims.divideTerms(position, divisor);
    const offset = whole.rest.terms.find(({ factors }) => factors.length === 0)?.coefficient ?? 0;
    const carry = Math.floor(offset / (dims.asConstant(divisor) ?? Number.POSITIVE_INFINITY)) || 0;
    const rest = dims.subtract(whole.rest, dims.multiply(divisor, carry));
    if (this.liesBelow(rest, divisor)) return dims.add(whole.quotient, carry);
    for (const name of dims.variablesOf(rest)) {
      const [extent, slope] = [this.extents.get(name), dims.linearIn(rest, name)?.slope];
      const inner = slope && dims.divideExactly(divisor, slope);
      const outer = extent && inner && dims.divideExactly(extent, inner);
      if (outer && !isUnit(outer) && !isUnit(inner) && inner.terms[0].coefficient > 0)
        this.wantedSplits.set(name, inner);
    }
    return dims.divide(position, divisor);
  }

  /** Whether `0 <= position < limit` at every point. Sizes may be negative, but not those that are strides. */
  private liesBelow(position: Dim, limit: Dim): boolean {
    const rises = position.terms.every(
      ({ coefficient, factors }) =>
        coefficient > 0 &&
        factors.every(({ kind, key }) => (kind === "variable" ? !key.startsWith("@") : !/[$@]/.test(key))) &&
        (factors.length === 0 || factors.some(({ key }) => isLoop(key))),
    );
    if (!rises) return false;
    const greatest = dims.substitute(position, (name) => {
      const extent = this.extents.get(name);
      return extent && dims.subtract(extent, 1);
    });
    const room = dims.asConstant(dims.subtract(limit, greatest));
    return room !== undefined && room >= 1;
  }
}

/** Where the shortest trailing runs with equal products start. The run of `to` is never empty. */
function shortestEqualRuns(from: Shape, to: Shape): [number, number] {
  const starts = new Map<string, number>();
  for (let start = 0; start <= from.length; start++) starts.set(dims.product(from.slice(start)).key, start);
  for (let start = to.length - 1; start > 0; start--) {
    const match = starts.get(dims.product(to.slice(start)).key);
    if (match !== undefined) return [match, start];
  }
  return [0, 0];
}
