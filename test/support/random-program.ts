// Seeded random IR programs, with every op and element type, symbolic sizes, control flow and derivatives.
import { nothing } from "../../src/abi/effect.ts";
import type { LeafType } from "../../src/abi/layout.ts";
import { type DType, type HostTensor, isFloat } from "../../src/base/dtype.ts";
import { placeOf } from "../../src/base/source.ts";
import * as dims from "../../src/dims/dim.ts";
import { Builder } from "../../src/ir/builder.ts";
import { convertElement } from "../../src/ir/interpreter/elements.ts";
import { generate } from "../../src/ir/interpreter/tensors.ts";
import { tensorType, type Value } from "../../src/ir/ops.ts";
import { sizesInType } from "../../src/ir/traverse.ts";
import { dtypeOf, shapeOf, tensorTypeOf } from "../../src/ir/types.ts";
import { type Build, seeded, span } from "./ir.ts";
import { Pool, sizeNames } from "./random-pool.ts";
import { plainSteps, type Step, updated } from "./random-steps.ts";

export interface Recipe {
  readonly seed: number;
  /** How many steps the outermost block takes. Fewer steps give the start of the same program. */
  readonly steps: number;
  /** See `Pool`. Its inputs and results are all `f64`, and it takes no derivative of what a `while` gives. */
  readonly smooth?: boolean;
  /** With `f32`, the program keeps to the types that WebGPU has. */
  readonly widestFloat?: "f32" | "f64";
}

const deepest = 3;

const likeAll = (pool: Pool, values: readonly Value[]): Value[] => values.map((x) => pool.like(dtypeOf(x), shapeOf(x)));

const some = <T>(pool: Pool, make: () => T): T[] => Array.from({ length: 1 + pool.below(2) }, make);

/** A value made lately whose type can leave the block. */
function leaving(pool: Pool, outer: readonly string[], isFit = (_: Value) => true): Value {
  const canLeave = (x: Value) => isFit(x) && [...sizesInType(x.type)].every((name) => outer.includes(name));
  return pool.find(canLeave) ?? pool.fresh(pool.floatType(), []);
}

const sizesInScope = (pool: Pool): string[] => [...sizeNames, ...pool.positions.map(({ index }) => index.key)];

const isReal = (x: Value): boolean => isFloat(dtypeOf(x));

/** The next value of something that a loop carries. A float moves only part of the way, so that errors do not grow. */
function advanced(pool: Pool, x: Value): Value {
  const { b } = pool;
  if (!pool.affords(shapeOf(x)) || (shapeOf(x).length > 0 && pool.chance(0.5))) return updated(pool, x);
  const [next] = likeAll(pool, [x]);
  return isReal(x) && pool.chance(0.7) ? b.map("add", b.map("multiply", x, 0.5), b.map("multiply", next, 0.25)) : next;
}

function turnsOf(pool: Pool): dims.Dim {
  const size = pool.size();
  return pool.affords([size, dims.of(200)]) ? size : dims.of(2);
}

const controlSteps: typeof plainSteps = {
  if: [
    3,
    (pool) => {
      const models = some(pool, () => pool.any());
      const branch = () => pool.nested(1, () => takeSteps(pool, pool.below(4)) ?? likeAll(pool, models));
      return pool.b.if(pool.like("bool", []), branch, branch);
    },
  ],
  for: [
    4,
    (pool) => {
      const [limit, initial] = [turnsOf(pool), some(pool, () => pool.any())];
      return pool.b.for(pool.pick([0, 0, 1]), limit, initial, (index, carried) =>
        pool.nested(pool.greatestOf([limit]), () => {
          pool.addPosition(index, limit);
          pool.add(...carried);
          takeSteps(pool, 1 + pool.below(5));
          return carried.map((x) => advanced(pool, x));
        }),
      );
    },
  ],
  independentTurns: [
    3,
    (pool) => {
      const { b } = pool;
      const limit = turnsOf(pool);
      const isWritten = (x: Value) => shapeOf(x).some((size) => dims.equal(size, limit));
      const initial = some(pool, () => (pool.chance(0.7) && pool.find(isWritten)) || pool.float());
      const share = (x: Value) => b.map("divide", likeAll(pool, [x])[0], b.convert(b.size(limit), dtypeOf(x)));
      const takeIn = (x: Value): Value => {
        if (!pool.isDifferentiated && pool.chance(0.25))
          return b.map(pool.pick(["minimum", "maximum"] as const), x, likeAll(pool, [x])[0]);
        const add = () => pool.nested(1, () => [b.map(pool.pick(["add", "subtract"] as const), x, share(x))]);
        return (pool.chance(0.5) ? add() : b.if(pool.like("bool", []), add, pool.pick([add, () => [x]])))[0];
      };
      return b.for(pool.pick([0, 0, 1]), limit, initial, (index, carried) =>
        pool.nested(pool.greatestOf([limit]), () => {
          pool.addPosition(index, limit);
          pool.add(...[plainSteps.row[1](pool) ?? b.size(index)].flat());
          takeSteps(pool, pool.below(3));
          return carried.map((x) => (isWritten(x) ? updated(pool, x) : takeIn(x)));
        }),
      );
    },
  ],
  while: [
    0.7,
    (pool) => {
      const { b } = pool;
      if (pool.isDifferentiated) return undefined;
      const count = b.map("and", pool.like("i32", []), 3);
      return b.while(b.map("less", 0, count), [count, pool.any()], ([left, x]) =>
        pool.nested(3, () => {
          pool.add(left, x);
          takeSteps(pool, pool.below(3));
          return [b.map("less", 1, left), b.map("subtract", left, 1), advanced(pool, x)];
        }),
      );
    },
  ],
  tabulate: [
    4,
    (pool) => {
      const [limit, outer] = [turnsOf(pool), sizesInScope(pool)];
      return pool.b.tabulate(limit, (index) =>
        pool.nested(pool.greatestOf([limit]), () => {
          pool.addPosition(index, limit);
          pool.add(...[plainSteps.row[1](pool) ?? pool.b.size(index)].flat());
          takeSteps(pool, 1 + pool.below(5));
          return some(pool, () => leaving(pool, outer));
        }),
      );
    },
  ],
  bindSize: [
    1,
    (pool) => {
      const x = pool.find((value) => shapeOf(value).length > 0);
      const limit = x && dims.asConstant(shapeOf(x)[0]) ? shapeOf(x)[0] : dims.of(3);
      pool.addPosition(pool.b.bindSize(pool.ids([], limit)), limit);
      return plainSteps.row[1](pool);
    },
  ],
  sequence: [
    1.5,
    (pool) => {
      const { b } = pool;
      const [x, limit] = [pool.any(), turnsOf(pool)];
      if (!pool.affords([limit, ...shapeOf(x)])) return undefined;
      const start = pool.chance(0.5) ? b.fill(dims.of(2), x) : b.sequence(x.type, likeAll(pool, [x, x]));
      const [list] = b.for(0, limit, [start], (index, [soFar]) =>
        pool.nested(pool.greatestOf([limit]), () => {
          const next = advanced(pool, b.get(soFar, index));
          return [b.push(pool.chance(0.3) ? b.set(soFar, 0, next) : soFar, next)];
        }),
      );
      const step = (index: dims.Dim, [total]: Value[]) => [
        b.map("select", b.map("less", b.size(index), 2), b.get(list, index), total),
      ];
      return [b.get(list, dims.subtract(b.bindSize(b.length(list)), 1)), ...b.for(0, limit, [x], step)];
    },
  ],
  box: [
    0.7,
    (pool) => {
      const { b } = pool;
      const x = pool.any();
      const boxed = () => [b.box(likeAll(pool, [x])[0])];
      return b.unbox(b.if(pool.like("bool", []), boxed, boxed)[0], x.type);
    },
  ],
  assert: [
    0.5,
    (pool) => {
      const { b } = pool;
      const failure = {
        action: { kind: "fail", pieces: ["a byte is negative"] },
        operands: [],
        result: nothing,
      } as const;
      b.assert(b.map("lessEqual", 0, b.convert(pool.like("u8", []), "i32")), { ...failure, place: placeOf(span) }, []);
      return [];
    },
  ],
  derivative: [
    2.5,
    (pool) => {
      const { b } = pool;
      const [primals, outer] = [some(pool, () => pool.float()), sizesInScope(pool)];
      const compute = (inputs: Value[]) =>
        pool.nested(2, () => {
          pool.isDifferentiated = true;
          pool.add(...inputs.map((input, k) => pool.from(input, primals[k])));
          takeSteps(pool, 2 + pool.below(5));
          return [leaving(pool, outer, isReal)];
        });
      const seed = (types: LeafType[]) =>
        likeAll(
          pool,
          types.map((type) => ({ type })),
        );
      const { results, ...rest } = pool.chance(0.7)
        ? b.vjp(primals, compute, seed)
        : b.jvp(primals, likeAll(pool, primals), compute);
      // A gradient may sum over all of the result, and its error grows with that.
      const count = b.size(dims.add(dims.product(shapeOf(results[0])), 1));
      const slopes = Object.values(rest).flat();
      return [...results, ...slopes.map((x) => b.map("tanh", b.map("divide", x, b.convert(count, dtypeOf(x)))))];
    },
  ],
};

function takeSteps(pool: Pool, count: number): undefined {
  const steps = Object.values(pool.depth < deepest ? { ...plainSteps, ...controlSteps } : plainSteps);
  const total = steps.reduce((sum, [weight]) => sum + weight, 0);
  for (let taken = 0; taken < count; ) {
    let ticket = pool.random() * total;
    const [, step]: readonly [number, Step] =
      steps.find(([weight]) => {
        ticket -= weight;
        return ticket < 0;
      }) ?? steps[0];
    const made = step(pool);
    if (!made) continue;
    pool.add(...[made].flat());
    taken++;
  }
}

export function randomProgram({ seed, steps, smooth = false, widestFloat = "f64" }: Recipe): {
  types: LeafType[];
  build: Build;
} {
  const chooser = new Pool(new Builder(span), seeded(seed), smooth, widestFloat);
  const dtypes: DType[] = smooth
    ? ["f64"]
    : ["f32", "f32", "f32", "f32", widestFloat, "u8", "i16", "i32", "i64", "bool"];
  const types = Array.from({ length: 4 }, () => tensorType(chooser.pick(dtypes), chooser.shape()));
  const build: Build = (b, ...inputs) => {
    const pool = new Pool(b, seeded(~seed), smooth, widestFloat);
    pool.isDifferentiated = smooth;
    pool.add(...inputs.map((input) => pool.from(input)));
    takeSteps(pool, steps);
    const canLeave = (x: Value) => [...sizesInType(x.type)].every((name) => sizeNames.includes(name));
    const all = pool.values.filter((x) => canLeave(x) && (isReal(x) || !smooth));
    return all.filter((_, k) => k >= all.length - 3 || (k >= inputs.length && pool.chance(0.3)));
  };
  return { types, build };
}

/** Multiples of a quarter, which make ties; or for a smooth program any numbers, which make none. */
export function randomInputs(
  types: readonly LeafType[],
  sizes: readonly number[],
  seed: number,
  smooth = false,
): HostTensor[] {
  const random = seeded(seed);
  return types.map((type) => {
    const { dtype, shape } = tensorTypeOf({ type });
    const concrete = shape.map((size) => dims.evaluate(size, (name) => sizes[sizeNames.indexOf(name)]));
    return generate(dtype, concrete, () => {
      const step = Math.floor(random() * 17) - 8;
      if (smooth) return 4 * random() - 2;
      return isFloat(dtype) ? step / 4 : convertElement(BigInt(dtype === "bool" ? step & 1 : step * 19), dtype);
    });
  });
}
