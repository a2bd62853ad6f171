// The values that a random IR program has made so far, and ways to draw operands from them.
//
// Two implementations must agree on every program, so floats stay within about ±2, and whatever jumps (a comparison, a
// rounding, a sort) only looks at *exact* values: those that every implementation computes bit for bit alike.
import { type DType, elementCount, isFloat } from "../../src/base/dtype.ts";
import * as dims from "../../src/dims/dim.ts";
import { type Dim, type Shape, sameShape } from "../../src/dims/dim.ts";
import { type Builder, isUnit } from "../../src/ir/builder.ts";
import type { Value } from "../../src/ir/ops.ts";
import { dtypeOf, shapeOf } from "../../src/ir/types.ts";

export const sizeNames = ["A", "B", "C"];

/** Values of `A`, `B` and `C`. The last gives kernels enough work for threads. */
export const sizeSets = [
  [0, 3, 2],
  [1, 1, 1],
  [5, 0, 17],
  [3, 17, 0],
  [2, 4, 1],
  [7, 33, 5],
  [131, 259, 3],
];

/** The most elements that one op may touch, over all turns of the loops around it. */
const workLimit = 120_000;

export interface Position {
  readonly index: Dim;
  /** The index is less than this, and not negative. */
  readonly limit: Dim;
}

export class Pool {
  values: Value[] = [];
  /** The sizes that are bound around the place. */
  positions: Position[] = [];
  /** How often the place runs, at most. */
  turns = 1;
  depth = 0;
  isDifferentiated = false;
  private readonly exact = new Set<Value>();
  private readonly greatest = new Map<string, number>();

  /** A `smooth` program keeps to what finite differences can check: `f64`, and no stopped gradient. */
  constructor(
    readonly b: Builder,
    readonly random: () => number,
    readonly smooth: boolean,
    readonly widestFloat: "f32" | "f64",
  ) {}

  below(count: number): number {
    return Math.floor(this.random() * count);
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  chance(probability: number): boolean {
    return this.random() < probability;
  }

  floatType(): "f32" | "f64" {
    return this.smooth || this.chance(0.2) ? this.widestFloat : "f32";
  }

  size(): Dim {
    const bound = this.positions.map(({ index }) => index);
    return this.chance(0.05) && bound.length > 0
      ? this.pick(bound)
      : this.pick([...sizeNames, ...sizeNames].map(dims.variable).concat([1, 2, 3, 5, 19].map(dims.of)));
  }

  shape(): Shape {
    const shape = Array.from({ length: this.pick([0, 1, 1, 2, 2, 2, 3]) }, () => this.size());
    return this.affords(shape) ? shape : this.shape();
  }

  greatestOf(shape: Shape): number {
    const at = (sizes: number[]) => (name: string) => this.greatest.get(name) ?? sizes[sizeNames.indexOf(name)];
    const counts = sizeSets.map((sizes) =>
      elementCount(shape.map((size) => Math.max(1, dims.evaluate(size, at(sizes))))),
    );
    return Math.max(...counts);
  }

  affords(shape: Shape): boolean {
    return shape.length <= 5 && this.greatestOf(shape) * this.turns <= workLimit;
  }

  isExact(value: Value): boolean {
    return !isFloat(dtypeOf(value)) || this.exact.has(value);
  }

  /** Marks a value exact if all of `sources` are. */
  from(value: Value, ...sources: Value[]): Value {
    if (sources.every((source) => this.isExact(source))) this.exact.add(value);
    return value;
  }

  add(...values: Value[]): void {
    this.values.push(...values);
  }

  addPosition(index: Dim, limit: Dim): void {
    this.greatest.set(index.key, this.greatestOf([limit]));
    this.positions.push({ index, limit });
  }

  /** Runs `build` as a nested block would: nothing that it makes stays. */
  nested<T>(turns: number, build: () => T): T {
    const { values, positions, turns: outerTurns, depth, isDifferentiated } = this;
    Object.assign(this, {
      values: [...values],
      positions: [...positions],
      turns: outerTurns * turns,
      depth: depth + 1,
    });
    const built = build();
    Object.assign(this, { values, positions, turns: outerTurns, depth, isDifferentiated });
    return built;
  }

  /** Prefers what was made lately, so that programs are deep rather than wide. */
  find(isFit: (value: Value) => boolean = () => true): Value | undefined {
    const fit = this.values.filter((value) => isFit(value) && this.affords(shapeOf(value)));
    return fit.at(-1 - Math.floor(this.random() ** 2 * fit.length));
  }

  any(): Value {
    return this.find() ?? this.fresh(this.floatType(), []);
  }

  float(): Value {
    return this.find((value) => isFloat(dtypeOf(value))) ?? this.fresh(this.floatType(), []);
  }

  /** A tensor that depends on no input. */
  fresh(dtype: DType, shape: Shape): Value {
    const { b } = this;
    const position = b.reshape(b.iota([dims.product(shape)]), shape);
    const mixed = b.map("remainder", b.map("add", b.map("multiply", position, 7), this.below(13)), 13);
    return this.as(b.map("subtract", mixed, 6), dtype);
  }

  /** Converts, keeping floats small. A float that becomes anything else must be exact. */
  as(x: Value, dtype: DType): Value {
    const { b } = this;
    if (isFloat(dtypeOf(x)) === isFloat(dtype)) return this.from(b.convert(x, dtype), x);
    if (isFloat(dtype))
      return this.from(b.map("multiply", b.convert(b.map("remainder", b.convert(x, "i32"), 9), dtype), 0.25));
    // No value of a smooth program may sit on the edge between two integers.
    const scaled = b.map("add", b.map("multiply", x, 8), 0.0625);
    return dtype === "bool" ? b.map("less", 0, scaled) : b.convert(scaled, dtype);
  }

  /** A tensor of that type and shape, made from one in the pool where some can be arranged to fit. */
  like(dtype: DType, shape: Shape, exact = false): Value {
    const isUsable = (x: Value) => (this.isExact(x) || (!exact && isFloat(dtype))) && !!placement(shapeOf(x), shape);
    const isWhole = (x: Value) => isUsable(x) && sameShape(shapeOf(x), shape) && dtypeOf(x) === dtype;
    const x = (this.chance(0.6) && this.find(isWhole)) || this.find(isUsable);
    const places = x && placement(shapeOf(x), shape);
    if (!x || !places || this.chance(0.05)) return this.fresh(dtype, shape);
    const { b } = this;
    const order = [...places.keys()].sort((i, j) => places[i] - places[j]);
    const upright = shape.map((size, axis) => (places.includes(axis) ? size : dims.one));
    const converted = this.as(x, dtype);
    return this.from(b.broadcast(b.reshape(b.permute(converted, order), upright), shape), converted);
  }

  /** Indices below `limit`, which must be positive wherever the shape has elements. */
  ids(shape: Shape, limit: Dim): Value {
    const { b } = this;
    const natural = b.map("and", b.map("add", this.like("i64", shape), this.fresh("i64", shape)), 1023);
    return b.map("remainder", natural, b.size(limit));
  }
}

/** For each axis of `from`, a different axis of `to` of its size; -1 for an axis of size 1. */
function placement(from: Shape, to: Shape): number[] | undefined {
  const places: number[] = [];
  for (const size of from) {
    const axis = isUnit(size) ? -1 : to.findLastIndex((other, k) => other.key === size.key && !places.includes(k));
    if (axis < 0 && !isUnit(size)) return undefined;
    places.push(axis);
  }
  return places;
}
