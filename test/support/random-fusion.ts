// Random programs of maps, views, reductions and subscripts with many results and tiny axes, which make kernels join and unroll.
import { indices } from "../../src/base/lists.ts";
import * as dims from "../../src/dims/dim.ts";
import { type Builder, range, rangesAlong } from "../../src/ir/builder.ts";
import { type Program, tensorType, type Value } from "../../src/ir/ops.ts";
import { shapeOf } from "../../src/ir/types.ts";
import { Dice } from "./dice.ts";
import { compiled, programOf, seeded } from "./ir.ts";
import type { TestMachine } from "./machines.ts";
import { sizeNames } from "./random-pool.ts";
import { subscript, subscriptShape } from "./random-subscripts.ts";
import { disagreement, specialised, transformed } from "./random-trials.ts";

const fusionSizes = [
  [0, 3, 2],
  [1, 1, 1],
  [5, 0, 9],
  [3, 9, 0],
  [2, 4, 1],
  [7, 9, 3],
];

const extents = [1, 2, 2, 3, 3, 4, 5, 9, ...sizeNames.map(dims.variable), ...sizeNames.map(dims.variable)].map(dims.of);

const fits = (shape: dims.Shape): boolean => shape.length <= 4 && dims.evaluate(dims.product(shape), () => 9) <= 4000;

class Draw extends Dice {
  /** Not under a derivative, where rounding would decide which of two close values has the slope. */
  allowsKinks = true;
}

type Move = (b: Builder, dice: Draw, x: Value, y: Value) => Value | undefined;

const axisOf = (dice: Draw, x: Value): number => dice.below(shapeOf(x).length);

/** The axes of `y` meet equal axes of `x` where they can, and others go before or after. */
const combine: Move = (b, dice, x, y) => {
  const joint = [...shapeOf(x)];
  const places = [...joint.keys()];
  let next = 0;
  const met = shapeOf(y).map((size) => {
    const equal = joint.findIndex((each, axis) => axis >= next && dims.equal(each, size));
    const at = equal >= 0 ? equal : dice.pick([next, joint.length]);
    if (equal < 0) {
      joint.splice(at, 0, size);
      for (const [k, place] of places.entries()) if (place >= at) places[k]++;
    }
    next = at + 1;
    return at;
  });
  const spread = (z: Value, axes: readonly number[]) =>
    b.reshape(
      z,
      joint.map((size, axis) => (axes.includes(axis) ? size : dims.one)),
    );
  if (!fits(joint)) return undefined;
  return b.map(
    dice.pick(["add", "multiply", "subtract", dice.allowsKinks ? "maximum" : "add"] as const),
    spread(x, places),
    spread(y, met),
  );
};

const reduce: Move = (b, dice, x) => {
  const axes = [...new Set([axisOf(dice, x), axisOf(dice, x)].slice(dice.below(2)))];
  const reduced = b.map(
    "tanh",
    b.reduce(dice.pick(["sum", "sum", dice.allowsKinks ? "max" : "sum"] as const), x, axes),
  );
  const rest = shapeOf(x).filter((_, axis) => !axes.includes(axis));
  return rest.length > 0 && dice.below(2) ? b.reshape(reduced, rest) : reduced;
};

const part = (dice: Draw, size: dims.Dim) =>
  dice.pick([
    range(dims.divide(size, 2), dims.subtract(size, dims.divide(size, 2))),
    range(0, dims.divide(size, 2), 2),
    range(dims.subtract(size, 1), size, -1),
    range(0, dims.min(size, 1)),
  ]);

/** Subscripts for the first axes of `x`, and the shape of what they pick. */
function picking(b: Builder, dice: Draw, x: Value) {
  const limits = shapeOf(x).slice(0, 1 + dice.below(2));
  const own = subscriptShape(dice, limits, extents);
  const shape = [...own, ...shapeOf(x).slice(limits.length)];
  if (shape.length === 0 || !fits(shape)) return undefined;
  return { shape, ids: () => limits.map((limit) => subscript(b, dice, own, limit)) };
}

const gather: Move = (b, dice, x) => {
  const picked = picking(b, dice, x);
  return picked && b.gather(x, picked.ids());
};

const scatter: Move = (b, dice, x) => {
  const picked = picking(b, dice, x);
  if (!picked) return undefined;
  const ramp = b.map("sin", b.convert(b.iota(picked.shape, dice.below(picked.shape.length)), "f32"));
  const parts = dice.below(2) ? b.gather(x, picked.ids()) : dice.pick([ramp, b.map("tanh", b.reduceAll("sum", ramp))]);
  return b.map("tanh", b.scatter(dice.pick(["add", "add", "replace"] as const), x, picked.ids(), parts));
};

/** A loop over the rows of `x` that adds each into a row of its result, or overwrites that. */
const byRows: Move = (b, dice, x) => {
  const [size] = shapeOf(x);
  const [last, adds] = [dims.subtract(size, 1), dice.below(3) > 0];
  const step = (i: dims.Dim, [made]: Value[]) => {
    const at = dice.pick([i, dims.zero, last, dims.subtract(last, i), dims.divide(i, 2), dims.modulo(i, 3)]);
    const [from, to] = [dice.pick([i, i, at]), at].map((start) => rangesAlong(shapeOf(x), 0, range(start, 1)));
    const row = b.map("multiply", b.map("tanh", b.slice(dice.pick([x, x, x, made]), from)), 0.25);
    return [b.update(made, to, adds ? b.map("add", b.slice(made, to), row) : row)];
  };
  return b.map("tanh", b.for(0, size, [x], step)[0]);
};

/** What a few more moves make of `x`. */
function further(b: Builder, dice: Draw, x: Value, y: Value): Value {
  const pool = [y, x];
  grow(b, dice, pool, 1 + dice.below(3));
  return pool[pool.length - 1];
}

const batched: Move = (b, dice, x, y) => {
  const [size, ...rest] = shapeOf(x);
  if (rest.length === 0) return undefined;
  const element = (i: dims.Dim) => {
    const row = b.row(x, i);
    const made = further(b, dice, row, y);
    return [fits([size, ...shapeOf(made)]) ? made : row];
  };
  return b.tabulate(size, element)[0];
};

const slope: Move = (b, dice, x, y) => {
  // The mean, since a large gradient would magnify the rounding in it.
  const loss = ([given]: Value[]) => {
    const smooth = new Draw(dice.below(2 ** 31));
    smooth.allowsKinks = false;
    const made = b.map("sin", further(b, smooth, given, y));
    const count = b.convert(b.size(dims.max(dims.product(shapeOf(made)), 1)), "f32");
    return [b.map("divide", b.reduceAll("sum", made), count)];
  };
  return b.map("tanh", b.vjp([x], loss, () => [b.convert(b.size(1), "f32")]).gradients[0]);
};

const moves: readonly Move[] = [
  gather,
  gather,
  scatter,
  scatter,
  byRows,
  batched,
  slope,
  ...Array<Move>(6).fill(combine),
  ...Array<Move>(3).fill(reduce),
  ...Array<Move>(3).fill((b, dice, x) => b.map(dice.pick(["tanh", "sin", "negate"] as const), x)),
  (b, dice, x) => b.transpose(x, axisOf(dice, x), axisOf(dice, x)),
  (b, _, x) => b.reshape(x, shapeOf(x).toReversed()),
  (b, dice, x) => {
    const [shape, cut] = [shapeOf(x), axisOf(dice, x)];
    return b.reshape(x, [dims.product(shape.slice(0, cut)), dims.product(shape.slice(cut))]);
  },
  (b, dice, x) => {
    const shape = [dice.pick(extents), ...shapeOf(x)];
    return fits(shape) ? b.broadcast(x, shape) : undefined;
  },
  (b, dice, x) => {
    const axis = axisOf(dice, x);
    return b.slice(x, rangesAlong(shapeOf(x), axis, part(dice, shapeOf(x)[axis])));
  },
  (b, dice, x) => {
    const axis = axisOf(dice, x);
    const [to, size] = [rangesAlong(shapeOf(x), axis, part(dice, shapeOf(x)[axis])), shapeOf(x)[axis]];
    const from = to.with(axis, range(dims.subtract(size, to[axis].size), to[axis].size));
    return b.update(x, to, b.map("sin", b.slice(x, from)));
  },
  (b, dice, x) => {
    const axis = axisOf(dice, x);
    const shape = shapeOf(x).with(axis, dims.multiply(shapeOf(x)[axis], 2));
    return fits(shape) ? b.concat([x, b.map("negate", x)], axis) : undefined;
  },
  (b, _, x) => {
    const shape = shapeOf(x);
    if (shape.length < 2 || !fits(shape.with(-1, shape[shape.length - 2]))) return undefined;
    return b.map("tanh", b.matmul(x, b.transpose(b.map("sin", x))));
  },
];

/** Adds values to `pool`. */
function grow(b: Builder, dice: Draw, pool: Value[], steps: number): void {
  for (const _ of indices(steps)) {
    const made = dice.pick(moves)(b, dice, dice.pick([dice.pick(pool), pool[pool.length - 1]]), dice.pick(pool));
    if (made) pool.push(made);
  }
}

/** Half of them run in a loop that carries their inputs, so that results take over buffers. */
export function fusionProgram(seed: number): Program {
  const dice = new Draw(Math.floor(seeded(seed)() * 2 ** 31));
  const types = indices(3).map(() =>
    tensorType(
      "f32",
      indices(1 + dice.below(3)).map(() => dice.pick(extents)),
    ),
  );
  return programOf(sizeNames, types, (b, ...inputs) => {
    const turn = (_: dims.Dim, carried: Value[]): Value[] => {
      const pool = [...carried];
      grow(b, dice, pool, 3 + dice.below(8));
      return carried.map((old) => {
        const count = dims.product(shapeOf(old));
        const like = pool.findLast((value) => dims.equal(dims.product(shapeOf(value)), count)) ?? old;
        return b.map("sin", b.reshape(like, shapeOf(old)));
      });
    };
    const always = dice.below(2) ? b.for(0, 2, inputs, turn) : [];
    const pool = [...(always.length > 0 ? always : inputs)];
    grow(b, dice, pool, 3 + dice.below(10));
    return [...always, ...pool.slice(3, -1).filter(() => dice.below(2)), pool[pool.length - 1]];
  });
}

/** Describes a fault, if there is one. One program in three has static sizes. */
export function fusionTrial(seed: number, machine: TestMachine): string | undefined {
  const sizes = fusionSizes[Math.floor(seed / 3) % fusionSizes.length];
  const [source, sets] =
    seed % 3 ? [fusionProgram(seed), fusionSizes] : [specialised(fusionProgram(seed), sizes), [sizes]];
  return disagreement(source, seed, [{ name: machine.name, call: compiled(transformed(source), machine) }], sets);
}
