// The steps of a random IR program that hold no block. Each gives a new value, or nothing if it finds no operand.
import { arrayTypes, type ComputeType, type DType, isFloat } from "../../src/base/dtype.ts";
import type { Dim, Shape } from "../../src/dims/dim.ts";
import * as dims from "../../src/dims/dim.ts";
import { tiled } from "../../src/ir/attention.ts";
import { range, rangesAlong } from "../../src/ir/builder.ts";
import { logSoftmax, normalize, softmax } from "../../src/ir/composites.ts";
import { type Convolution, convolutionRoles, type Range, type Value } from "../../src/ir/ops.ts";
import { convolutionShape, dtypeOf, shapeOf } from "../../src/ir/types.ts";
import type { Pool } from "./random-pool.ts";

export type Step = (pool: Pool) => Value | readonly Value[] | undefined;

const integers: readonly ComputeType[] = ["u8", "i16", "i32", "i64"];

/** A step along a random axis of a random tensor. */
const alongAxis =
  (step: (pool: Pool, x: Value, axis: number, size: Dim) => Value | undefined, isFit = (_: Value) => true): Step =>
  (pool) => {
    const x = pool.find((value) => shapeOf(value).length > 0 && isFit(value));
    const axis = x ? pool.below(shapeOf(x).length) : 0;
    return x && step(pool, x, axis, shapeOf(x)[axis]);
  };

const isNumber = (x: Value): boolean => dtypeOf(x) !== "bool";
const isReal = (x: Value): boolean => isFloat(dtypeOf(x));

function rangeIn(pool: Pool, size: Dim): Range {
  const position = pool.positions.findLast(({ limit }) => dims.equal(limit, size))?.index;
  if (position && pool.chance(0.8)) {
    const mirrored = dims.subtract(size, dims.add(position, 1));
    const wrapped = dims.modulo(dims.subtract(position, 2), size);
    const starts = [position, position, position, mirrored, dims.divide(position, 2), wrapped];
    return pool.chance(0.9) ? range(pool.pick(starts), 1) : range(0, position);
  }
  const cut = dims.min(1 + pool.below(2), size);
  return pool.pick([
    range(0, size),
    range(0, size),
    range(0, cut),
    range(cut, dims.subtract(size, cut)),
    range(1, dims.divide(size, 2), 2),
    range(dims.subtract(size, 1), size, -1),
  ]);
}

/** Keeps a sum of so many terms small. */
function averaged({ b }: Pool, total: Value, terms: Shape): Value {
  if (!isReal(total)) return total;
  return b.map("divide", total, b.convert(b.size(dims.add(dims.product(terms), 1)), dtypeOf(total)));
}

/** `x` with one more slab along an axis, so that the axis is never empty. */
function lengthened(pool: Pool, x: Value, axis: number, before = 0): Value {
  const shape = shapeOf(x);
  const fill = pool.like(dtypeOf(x), []);
  const starts = shape.map((_, k) => dims.of(k === axis ? before : 0));
  return pool.from(pool.b.pad(x, fill, starts, shape.with(axis, dims.add(shape[axis], 1))), x, fill);
}

function smoothFunction(pool: Pool): Value {
  const { b } = pool;
  const x = pool.float();
  const y = pool.like(dtypeOf(x), shapeOf(x));
  const times = (z: Value, factor: number | Value) => b.map("multiply", z, factor);
  const positive = (z: Value) => b.map("add", times(times(z, z), 0.25), 0.5);
  return pool.pick([
    () => pool.from(times(b.map(pool.pick(["add", "subtract"] as const), x, y), 0.5), x, y),
    () => pool.from(b.map("negate", x), x),
    () => times(times(x, y), 0.5),
    () => times(b.map("divide", x, positive(y)), 0.5),
    () => times(b.map("power", positive(x), y), 0.5),
    () => times(b.map("power", x, pool.pick([2, 3])), 0.25),
    () => b.map(pool.pick(["sin", "cos", "tanh", "erf", "sigmoid"] as const), x),
    () => b.map(pool.pick(["exp", "expm1", "tan"] as const), times(x, 0.25)),
    () => b.map(pool.pick(["sqrt", "rsqrt", "log", "log1p"] as const), positive(x)),
  ])();
}

function jumpingFunction(pool: Pool): Value {
  const { b } = pool;
  const [dtype, shape] = [pool.floatType(), shapeOf(pool.any())];
  const [x, other] = [pool.like(dtype, shape, true), pool.like(dtype, shape, true)];
  // A smooth program keeps off ties and edges, where differences mean nothing.
  const y = pool.smooth ? b.map("add", other, 0.01 + pool.random() / 100) : other;
  return pool.from(
    pool.pick([
      () => b.map(pool.pick(["minimum", "maximum"] as const), x, y),
      () => b.map(pool.pick(["abs", "floor", "ceil", "round"] as const), y),
      () => b.map("remainder", y, 0.75),
      () => b.map(pool.pick(["equal", "notEqual", "less", "lessEqual"] as const), x, y),
    ])(),
  );
}

function integerFunction(pool: Pool): Value {
  const { b } = pool;
  const [dtype, shape] = [pool.pick<ComputeType>([...integers, "bool"]), shapeOf(pool.any())];
  const operands = (count: number, type = dtype) => Array.from({ length: count }, () => pool.like(type, shape));
  const forAll = ["and", "or", "xor", "minimum", "maximum", "equal", "notEqual", "less", "lessEqual"] as const;
  const forNumbers = ["add", "subtract", "multiply", "divide", "remainder", "power"] as const;
  if (pool.chance(0.08)) return b.map("randomBits", ...operands(4, "i32"));
  if (pool.chance(0.2))
    return b.map(dtype === "bool" ? "not" : pool.pick(["not", "negate", "abs"] as const), ...operands(1));
  return b.map(dtype === "bool" || pool.chance(0.4) ? pool.pick(forAll) : pool.pick(forNumbers), ...operands(2));
}

function convolution(pool: Pool): Value | undefined {
  const some = (...choices: number[]) => dims.of(pool.pick(choices));
  const pair = (make: (axis: number) => Dim) => [make(0), make(1)] as const;
  const [kernel, stride] = [pair(() => some(1, 2, 3)), pair(() => some(1, 1, 2))];
  const [padding, dilation] = [pair(() => some(0, 1)), pair(() => some(1, 1, 2))];
  const reach = pair((axis) => dims.add(dims.multiply(dims.subtract(kernel[axis], 1), dilation[axis]), 1));
  const input = pair((axis) => dims.add(pool.size(), reach[axis]));
  const output = pair((axis) => {
    const room = dims.subtract(dims.add(input[axis], padding[axis], padding[axis]), reach[axis]);
    return dims.add(dims.divide(room, stride[axis]), 1);
  });
  const channels = { batch: pool.size(), groups: some(1, 1, 2), inChannels: pool.size(), outChannels: pool.size() };
  const sizes: Convolution = { ...channels, input, kernel, output, stride, padding, dilation };
  const work = [dims.product([...convolutionShape(sizes, "output"), sizes.inChannels, ...kernel])];
  if (!pool.affords(work)) return undefined;
  const [solveFor, dtype] = [pool.pick(convolutionRoles), pool.floatType()];
  const [first, second] = convolutionRoles
    .filter((role) => role !== solveFor)
    .map((role) => convolutionShape(sizes, role))
    .map((shape) => pool.b.map("multiply", pool.like(dtype, shape), pool.fresh(dtype, shape)));
  const terms = {
    input: [sizes.outChannels, ...kernel],
    weight: [sizes.batch, ...output],
    output: [sizes.inChannels, ...kernel],
  };
  return averaged(pool, pool.b.convolve(solveFor, sizes, first, second), terms[solveFor]);
}

/** Like `pool.like`, but at times widened from half width. */
function operand(pool: Pool, dtype: DType, shape: Shape): Value {
  if (dtype !== "f32" || pool.chance(0.7)) return pool.like(dtype, shape);
  const { b } = pool;
  const stored = pool.chance(0.5) ? shape : shape.toReversed();
  const wide = b.convert(b.convert(pool.like(dtype, stored, true), pool.pick(["f16", "bf16"] as const)), dtype);
  return stored === shape ? wide : b.permute(wide, [...shape.keys()].reverse());
}

function attention(pool: Pool): Value | undefined {
  const q = pool.find((value) => shapeOf(value).length >= 2 && isReal(value));
  if (!q) return undefined;
  const [batch, [queries, depth]] = [shapeOf(q).slice(0, -2), shapeOf(q).slice(-2)];
  const [isCausal, valueDepth] = [pool.chance(0.5), pool.size()];
  const keys = isCausal ? dims.add(queries, pool.pick([dims.zero, pool.size()])) : pool.size();
  if (![depth, valueDepth].every((size) => pool.affords([...batch, queries, keys, size]))) return undefined;
  const matrices = [[keys, depth], [keys, valueDepth], ...(pool.chance(0.4) ? [[queries, keys]] : [])];
  const others = matrices.map((matrix) => operand(pool, dtypeOf(q), [...batch, ...matrix]));
  return tiled(pool.b, { name: "attention", isCausal }, [averaged(pool, q, [depth]), ...others])[0];
}

export const plainSteps: Record<string, readonly [weight: number, step: Step]> = {
  smoothFunction: [12, smoothFunction],
  jumpingFunction: [3, jumpingFunction],
  integerFunction: [3, integerFunction],
  select: [
    2,
    (pool) => {
      const x = pool.any();
      const y = pool.like(dtypeOf(x), shapeOf(x));
      return pool.from(pool.b.map("select", pool.like("bool", shapeOf(x)), x, y), x, y);
    },
  ],
  convert: [
    2,
    (pool) => {
      const x = pool.any();
      if (!pool.isExact(x)) return pool.b.convert(x, pool.floatType());
      if (pool.smooth || !isReal(x) || pool.chance(0.7))
        return pool.as(x, pool.pick([...integers, "bool", pool.floatType()]));
      const narrow = pool.b.convert(pool.b.convert(x, "f32"), pool.pick(["f16", "bf16"] as const));
      return pool.from(pool.b.convert(pool.b.permute(narrow, [...shapeOf(x).keys()].reverse()), "f32"));
    },
  ],
  size: [1, (pool) => pool.b.size(pool.pick([pool.size(), ...pool.positions.map(({ index }) => index)]))],
  table: [
    0.5,
    (pool) =>
      pool.from(pool.b.constant(pool.widestFloat, [3], arrayTypes[pool.widestFloat].of(0.5, -1.25, pool.below(8) / 4))),
  ],
  rearrange: [
    2,
    (pool) => {
      const x = pool.any();
      return pool.like(dtypeOf(x), pool.chance(0.5) ? pool.shape() : shapeOf(x).toReversed());
    },
  ],
  stopGradient: [0.5, (pool) => (pool.smooth ? undefined : pool.b.stopGradient(pool.any()))],
  reshape: [
    2,
    alongAxis((pool, x, axis) => {
      const shape = shapeOf(x);
      const merged = shape.toSpliced(axis, 2, dims.product(shape.slice(axis, axis + 2)));
      return pool.from(
        pool.b.reshape(x, pool.pick([merged, shape.toReversed(), shape.toSpliced(axis, 0, dims.one)])),
        x,
      );
    }),
  ],
  permute: [2, alongAxis((pool, x, axis) => pool.from(pool.b.transpose(x, axis, pool.below(shapeOf(x).length)), x))],
  slice: [
    4,
    alongAxis((pool, x) =>
      pool.from(
        pool.b.slice(
          x,
          shapeOf(x).map((size) => rangeIn(pool, size)),
        ),
        x,
      ),
    ),
  ],
  window: [
    1.5,
    alongAxis((pool, x, axis, size) => {
      const [taps, stride, dilation] = [2 + pool.below(2), 1 + pool.below(3), pool.pick([1, 1, 2])];
      const count = dims.max(0, dims.add(dims.divide(dims.subtract(size, (taps - 1) * dilation + 1), stride), 1));
      return pool.from(pool.b.window(x, axis, count, dims.of(taps), dims.of(stride), dims.of(dilation)), x);
    }),
  ],
  pad: [1, alongAxis((pool, x, axis) => lengthened(pool, x, axis, pool.below(2)))],
  concat: [
    1,
    alongAxis((pool, x, axis) => {
      const shape = shapeOf(x).with(axis, pool.size());
      const y = pool.affords(shape) ? pool.like(dtypeOf(x), shape) : x;
      return pool.from(pool.b.concat([x, y], axis), x, y);
    }),
  ],
  update: [3, alongAxis((pool, x) => updated(pool, x))],
  gather: [
    2,
    alongAxis((pool, x) => {
      const [source, picked] = [lengthened(pool, x, 0), pool.shape()];
      if (!pool.affords([...picked, ...shapeOf(x).slice(1)])) return undefined;
      return pool.from(pool.b.gather(source, [pool.ids(picked, shapeOf(source)[0])]), source);
    }),
  ],
  scatter: [
    2,
    alongAxis((pool, x) => {
      const count = 1 + pool.below(Math.min(2, shapeOf(x).length));
      const target = [...Array(count).keys()].reduce((y, axis) => lengthened(pool, y, axis), x);
      const picked = pool.shape();
      const shape = [...picked, ...shapeOf(x).slice(count)];
      if (!pool.affords(shape)) return undefined;
      const ids = shapeOf(target)
        .slice(0, count)
        .map((size) => pool.ids(picked, size));
      const parts = pool.like(dtypeOf(x), shape);
      if (!isNumber(x) || pool.chance(0.5))
        return pool.from(pool.b.scatter("replace", target, ids, parts), target, parts);
      return averaged(pool, pool.b.scatter("add", target, ids, parts), picked);
    }),
  ],
  sum: [
    4,
    alongAxis((pool, x, axis) => {
      const axes = [...shapeOf(x).keys()].filter((k) => k === axis || pool.chance(0.3));
      const total = averaged(
        pool,
        pool.b.reduce("sum", x, axes),
        axes.map((k) => shapeOf(x)[k]),
      );
      return pool.chance(0.5)
        ? total
        : pool.b.reshape(
            total,
            shapeOf(x).filter((_, k) => !axes.includes(k)),
          );
    }, isNumber),
  ],
  product: [
    0.7,
    alongAxis((pool, x, axis, size) => {
      const factors = isReal(x) ? pool.b.map("add", averaged(pool, x, [size, dims.of(4)]), 1) : x;
      return pool.b.reduce("product", factors, [axis]);
    }, isNumber),
  ],
  extreme: [
    2,
    alongAxis((pool, x, axis) => {
      const source = lengthened(pool, x, axis);
      if (pool.isDifferentiated && !pool.isExact(source)) return undefined;
      const ties = pool.pick(["share", "first"] as const);
      return pool.from(pool.b.reduce(pool.pick(["max", "min"] as const), source, [axis], ties), source);
    }),
  ],
  cumulate: [1, alongAxis((pool, x, axis, size) => averaged(pool, pool.b.cumulate(x, axis), [size]), isNumber)],
  argsort: [
    0.7,
    alongAxis((pool, x) => (pool.isExact(x) && !pool.smooth ? pool.b.argsort(x, pool.chance(0.5)) : undefined)),
  ],
  dot: [
    4,
    (pool) => {
      const x = pool.find((value) => shapeOf(value).length >= 2 && isNumber(value));
      const columns = pool.size();
      if (!x || !pool.affords([...shapeOf(x), dims.add(dims.divide(columns, 8), 1)])) return undefined;
      const inner = shapeOf(x).slice(-1);
      const batch = pool.chance(0.5) ? shapeOf(x).slice(0, -2) : [];
      if (!pool.affords([...batch, ...inner, columns]) || !pool.affords(shapeOf(x).with(-1, columns))) return undefined;
      return averaged(pool, pool.b.matmul(x, operand(pool, dtypeOf(x), [...batch, ...inner, columns])), [
        ...inner,
        dims.of(2),
      ]);
    },
  ],
  convolution: [2, convolution],
  attention: [2, attention],
  composite: [
    2,
    alongAxis((pool, x, axis) => {
      const { b } = pool;
      const eps = b.map("add", b.map("sigmoid", pool.like(dtypeOf(x), [])), 0.5);
      if (pool.chance(0.5)) return b.map("tanh", normalize(b, x, eps, [axis], pool.chance(0.5)));
      return pool.chance(0.5) ? softmax(b, x, [axis]) : b.map("multiply", logSoftmax(b, x, [axis]), 0.125);
    }, isReal),
  ],
  row: [
    6,
    (pool) => {
      const position = pool.pick(pool.positions);
      const isIndexed = (size: Dim) => dims.equal(size, position.limit);
      const x = position && pool.values.findLast((value) => shapeOf(value).some(isIndexed) && pool.chance(0.6));
      const axis = x ? shapeOf(x).findIndex(isIndexed) : 0;
      if (!x || !pool.affords(shapeOf(x).toSpliced(axis, 1))) return undefined;
      const slab = pool.b.slice(x, rangesAlong(shapeOf(x), axis, range(position.index, 1)));
      return pool.from(pool.b.reshape(slab, shapeOf(x).toSpliced(axis, 1)), x);
    },
  ],
};

export function updated(pool: Pool, x: Value): Value {
  const ranges = shapeOf(x).map((size) => rangeIn(pool, size));
  const shape = ranges.map(({ size }) => size);
  if (!pool.affords(shape)) return x;
  const { b } = pool;
  const other = pool.like(dtypeOf(x), shape);
  if (!isNumber(x) || pool.chance(0.6)) return pool.from(b.update(x, ranges, other), x, other);
  const sum = b.map("add", b.slice(x, ranges), averaged(pool, other, [dims.of(pool.turns)]));
  return b.update(x, ranges, sum);
}
