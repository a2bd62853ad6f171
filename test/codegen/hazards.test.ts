// Each way to share a kernel or a buffer, against each way to read a tensor. Most pairs must be kept apart, and the
// interpreter, which shares nothing, shows whether they were.
import { describe, expect, test } from "vitest";
import { nothing } from "../../src/abi/effect.ts";
import { placeOf } from "../../src/base/source.ts";
import { planFunction } from "../../src/codegen/index.ts";
import type { Region, Step } from "../../src/codegen/plan/host-ir.ts";
import * as dims from "../../src/dims/dim.ts";
import { type Builder, range } from "../../src/ir/builder.ts";
import type { Program, Value } from "../../src/ir/ops.ts";
import {
  type Build,
  compiled,
  difference,
  programOf,
  run,
  seeded,
  shape,
  span,
  tensorOf,
  typed,
} from "../support/ir.ts";
import { wasmMachine } from "../support/machines.ts";

/** Several vectors and tiles long, with a tail. */
const side = 19;
const N = dims.variable("N");
const whole = range(0, N);

const add = (b: Builder, x: Value, y: Value | number): Value => b.map("add", x, y);
const curve = (b: Builder, x: Value): Value => b.map("sin", x);

/** Each takes a square matrix to something that broadcasts to one. */
const reads: Record<string, (b: Builder, x: Value) => Value> = {
  "in step": (_, x) => x,
  transposed: (b, x) => b.transpose(x),
  backwards: (b, x) => b.slice(x, [whole, range(dims.subtract(N, 1), N, -1)]),
  "at one element": (b, x) => b.slice(x, [range(0, 1), range(1, 1)]),
  "along one row": (b, x) => b.slice(x, [range(0, 1), whole]),
  "down one column": (b, x) => b.slice(x, [whole, range(0, 1)]),
  "in sums of rows": (b, x) => b.reduce("sum", x, [1]),
  "in sums of columns": (b, x) => b.reduce("sum", x, [0]),
  "by a gather": (b, x) => b.gather(x, [b.map("divide", b.iota([N]), 2)]),
};

type Sharing = (b: Builder, read: (x: Value) => Value, x: Value, y: Value) => Value[];

/** The first turn is lent its tensors, and the second owns them. */
const twice = (b: Builder, initial: Value[], turn: (...carried: Value[]) => Value[]): Value[] =>
  b.for(0, 2, initial, (_, carried) => turn(...carried));

const sharings: Record<string, Sharing> = {
  "a map joins the map that feeds it": (b, read, x, y) => {
    const first = add(b, x, y);
    return [first, add(b, first, read(first))];
  },
  "a map joins another, across steps that need the first": (b, read, x, y) => {
    const first = add(b, x, y);
    const later = b.cumulate(b.cumulate(first, 0), 1);
    return [first, later, add(b, first, read(first)), add(b, first, read(later))];
  },
  "a map joins a product": (b, read, x, y) => {
    const product = b.matmul(x, y);
    return [add(b, product, read(product))];
  },
  "a map joins a product that is needed too": (b, read, x, y) => {
    const product = b.matmul(x, y);
    return [product, add(b, product, read(x))];
  },
  "a map takes the buffer of its source": (b, read, x) => twice(b, [x], (p) => [add(b, p, read(p))]),
  "two maps take the buffers of each other's sources": (b, read, x, y) =>
    twice(b, [x, y], (p, q) => [add(b, p, read(q)), b.map("subtract", q, read(p))]),
  "a product's map takes the buffer of its other source": (b, read, x, y) =>
    twice(b, [x], (p) => [add(b, add(b, b.matmul(x, y), p), read(p))]),
  "a product's map takes the buffer of a factor": (b, read, x, y) =>
    twice(b, [x], (p) => [add(b, b.matmul(p, y), read(p))]),
  "a write reads its own target": (b, read, x) =>
    twice(b, [x], (p) => {
      const inner = [whole, range(1, dims.subtract(N, 1))];
      return [b.update(p, inner, b.slice(add(b, p, read(p)), inner))];
    }),
  "a write's target is read afterwards": (b, read, x, y) =>
    twice(b, [x], (p) => [add(b, b.update(p, [range(0, 1), whole], b.slice(y, [range(1, 1), whole])), read(p))]),
  "an inner loop carries what it also reads": (b, read, x) =>
    twice(b, [x], (p) => twice(b, [p], (q) => [add(b, q, read(p))])),
};

const programFor = (build: Build): Program => programOf(["N"], [typed("f32", N, N), typed("f32", N, N)], build);

const random = seeded(3);
const inputs = [0, 1].map(() =>
  tensorOf(
    "f32",
    [side, side],
    Array.from({ length: side * side }, () => random() - 0.5),
  ),
);

function disagreement(build: Build): string | undefined {
  const program = programFor(build);
  return difference(compiled(program, wasmMachine)([side], inputs), run(program, [side], inputs), 1e-5);
}

test.each(Object.entries(sharings))("%s, only where that is safe", (_, sharing) => {
  for (const [name, read] of Object.entries(reads)) {
    expect(
      disagreement((b, x, y) => sharing(b, (value) => read(b, value), x, y)),
      name,
    ).toBeUndefined();
  }
});

test.each([
  ["all but a border", range(1, 17)],
  ["all but the end", range(0, 17)],
  ["every second column", range(1, 9, 2)],
  ["columns from right to left", range(17, 17, -1)],
])("a stencil over %s keeps the other elements", (_, columns) => {
  const build: Build = (b, x) =>
    twice(b, [b.coerceShape(x, shape(side, side))], (p) => [
      b.update(p, [range(1, 16), columns], curve(b, b.slice(p, [range(0, 16), range(2, columns.size)]))),
    ]);
  expect(disagreement(build)).toBeUndefined();
});

describe("an element is taken out of its sequence only if nothing will look for it", () => {
  const sequenceOf = (b: Builder, x: Value, y: Value): Value =>
    b.sequence(x.type, [curve(b, x), curve(b, y), add(b, x, y)]);
  const elements = (b: Builder, sequence: Value): Value[] => [0, 1, 2].map((k) => b.get(sequence, k));

  test.each([0, 1])("when place %i is set after place 0 is read", (place) => {
    const build: Build = (b, x, y) => {
      const sequence = sequenceOf(b, x, y);
      return elements(b, b.set(sequence, place, add(b, b.get(sequence, 0), 1)));
    };
    expect(disagreement(build)).toBeUndefined();
  });

  test.each<[string, (b: Builder, turn: dims.Dim) => dims.DimLike]>([
    ["its own place", (_, turn) => turn],
    ["one place", () => 1],
    ["a place that two turns share", (_, turn) => dims.divide(turn, 2)],
    ["a place that it computes", (b, turn) => dims.subtract(turn, b.bindSize(b.map("minimum", b.size(turn), 1)))],
  ])("when each turn of a loop reads %s", (_, place) => {
    for (const isReadAgain of [false, true]) {
      const build: Build = (b, x, y) => {
        const sequence = sequenceOf(b, x, y);
        const totals = b.for(0, 3, [x], (turn, [total]) => [add(b, total, b.get(sequence, place(b, turn)))]);
        return isReadAgain ? [...totals, ...elements(b, sequence)] : totals;
      };
      expect(disagreement(build)).toBeUndefined();
    }
  });
});

describe("a kernel does not join another", () => {
  const failure = {
    action: { kind: "fail", pieces: ["stopped"] },
    operands: [],
    result: nothing,
    place: placeOf(span),
  } as const;
  const stepsOf = ({ steps }: Region): Step[] =>
    steps.flatMap((step) => [step, ...("regions" in step ? step.regions : []).flatMap(stepsOf)]);

  test.each<[string, (b: Builder, holds: Value) => void]>([
    ["an assertion", (b, holds) => b.assert(holds, failure, [])],
    [
      "a branch",
      (b, holds) =>
        void b.if(
          holds,
          () => [],
          () => {
            b.assert(holds, failure, []);
            return [];
          },
        ),
    ],
  ])("above %s that makes its reads safe", (_, check) => {
    const program = programFor((b, x, y) => {
      const ids = b.convert(b.map("multiply", b.map("abs", x), 2 ** 29), "i64");
      check(b, b.map("less", b.reduceAll("max", ids), b.size(N)));
      return [ids, b.gather(y, [ids, ids])];
    });
    expect(() => compiled(program, wasmMachine)([side], inputs)).toThrow("stopped");
  });

  test("whose elements it would have to compute again, for other points", () => {
    const { entry } = programFor((b, x) => {
      const first = curve(b, x);
      return [first, add(b, first, b.transpose(first))];
    });
    expect(stepsOf(planFunction(entry).body).filter(({ kind }) => kind === "kernel")).toHaveLength(2);
  });

  test("below a write into its source, which would then have to be copied", () => {
    const { entry } = programFor((b, x, y) => {
      const before = add(b, x, y);
      const written = b.update(x, [range(0, 1), whole], b.scalar("f32", 0));
      return [before, written, add(b, before, written)];
    });
    expect(stepsOf(planFunction(entry).body).filter(({ kind }) => kind === "retain")).toEqual([]);
  });
});

test("a run of a flattened transpose goes on into the next row only where it reaches it", () => {
  const build: Build = (b, x) => {
    const flat = b.reshape(b.transpose(b.slice(x, [range(0, 6), range(0, 3)])), [dims.of(18)]);
    return [0, 1, 2, 7].flatMap((start) => [5, 6, 7].map((size) => b.slice(flat, [range(start, size)])));
  };
  expect(disagreement(build)).toBeUndefined();
});
