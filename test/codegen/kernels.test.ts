// Each case is a small IR function of f32 tensors. It must come out as the stated number of kernels, and give the
// interpreter's result on every back end at sizes that exercise empty loops, tails, blocks and tasks.
import { describe, expect, test } from "vitest";
import type { HostTensor } from "../../src/base/dtype.ts";
import { planFunction } from "../../src/codegen/index.ts";
import type { Region, Step } from "../../src/codegen/plan/host-ir.ts";
import * as dims from "../../src/dims/dim.ts";
import { type Builder, range, rangesAlong } from "../../src/ir/builder.ts";
import { tensorType, type Value } from "../../src/ir/ops.ts";
import { shapeOf } from "../../src/ir/types.ts";
import { type Build, compiled, difference, programOf, run, shape } from "../support/ir.ts";
import { machines, nativeMachine, type TestMachine } from "../support/machines.ts";
import { hastyCompiler, nativeBackend } from "../support/native.ts";

const [M, N] = [dims.variable("M"), dims.variable("N")];
const whole = (size: dims.Dim) => range(0, size);

function softmax(b: Builder, x: Value, axis: number) {
  const raised = b.map("exp", b.map("subtract", x, b.reduce("max", x, [axis])));
  return b.map("divide", raised, b.reduce("sum", raised, [axis]));
}

interface Case {
  readonly kernels?: number;
  readonly inputs: readonly dims.Shape[];
  readonly build: Build;
}

const cases: Record<string, Case> = {
  "a chain of maps": {
    kernels: 1,
    inputs: [shape(M, N), shape(M, N), shape(N)],
    build: (b, x, y, z) => [b.map("tanh", b.map("add", b.map("multiply", x, y), z))],
  },
  "a softmax along rows": { kernels: 1, inputs: [shape(M, N)], build: (b, x) => [softmax(b, x, 1)] },
  "a softmax along columns": { inputs: [shape(M, N)], build: (b, x) => [softmax(b, x, 0)] },
  "a softmax of three classes": { kernels: 1, inputs: [shape(N, 3)], build: (b, x) => [softmax(b, x, 1)] },
  "a norm that also returns its scale": {
    kernels: 1,
    inputs: [shape(M, N)],
    build(b, x) {
      const scale = b.map("rsqrt", b.map("add", b.reduce("sum", b.map("multiply", x, x), [1]), 0.5));
      return [b.map("multiply", x, scale), scale];
    },
  },
  "three results that share their work": {
    kernels: 1,
    inputs: [shape(M, N), shape(M, N), shape(M, N)],
    build(b, p, m, g) {
      const mean = b.map("add", b.map("multiply", m, 0.9), g);
      const square = b.map("add", b.map("multiply", g, g), 1);
      return [b.map("subtract", p, b.map("divide", mean, b.map("sqrt", square))), mean, square];
    },
  },
  "a result that only an unrolled first axis walks": {
    kernels: 1,
    inputs: [shape(3), shape(M, 1), shape(N)],
    build(b, x, column, row) {
      const large = b.map("multiply", b.reshape(x, shape(3, 1, 1)), b.map("tanh", b.map("add", column, row)));
      return [b.map("exp", x), large];
    },
  },
  "a full sum and a full minimum": {
    kernels: 2,
    inputs: [shape(M, N), shape(M, N)],
    build: (b, x, y) => [b.reduceAll("sum", b.map("multiply", x, y)), b.reduceAll("min", b.transpose(x))],
  },
  "a sum over the outer and the inner axis": {
    kernels: 1,
    inputs: [shape(M, 5, N)],
    build: (b, x) => [b.reduce("sum", x, [0, 2])],
  },
  "all pairs, with no tensor of pairs": {
    kernels: 1,
    inputs: [shape(3, M)],
    build(b, x) {
      const apart = b.map("subtract", b.reshape(x, shape(3, 1, M)), b.reshape(x, shape(3, M, 1)));
      const inverse = b.map("rsqrt", b.map("add", b.reduce("sum", b.map("multiply", apart, apart), [0]), 0.5));
      return [b.reduce("sum", b.map("multiply", apart, inverse), [2])];
    },
  },
  "a transposed reshape of a map": {
    kernels: 1,
    inputs: [shape(M, N)],
    build: (b, x) => [b.reshape(b.transpose(b.map("negate", x)), [dims.multiply(M, N)])],
  },
  "a reshape that no split undoes": {
    kernels: 1,
    inputs: [shape(M, N), shape(N, M)],
    build: (b, x, y) => [b.map("add", b.reshape(b.transpose(y), [N, M]), b.transpose(x))],
  },
  "pairs pooled and spread again": {
    kernels: 1,
    inputs: [shape(M, dims.multiply(N, 2))],
    build(b, x) {
      const pairs = b.window(x, 1, N, dims.of(2), dims.of(2));
      const winners = b.map("equal", pairs, b.reduce("max", pairs, [2]));
      return [b.map("multiply", b.reshape(b.convert(winners, "f32"), shapeOf(x)), x)];
    },
  },
  "a triangular mask": {
    kernels: 1,
    inputs: [shape(M, N)],
    build: (b, x) => [b.map("select", b.map("lessEqual", b.iota([M, N], 1), b.iota([M, N], 0)), x, -1)],
  },
  "the place of each row's maximum": {
    kernels: 1,
    inputs: [shape(M, N)],
    build: (b, x) => [
      b.reduce("min", b.map("select", b.map("equal", x, b.reduce("max", x, [1])), b.iota([M, N], 1), -1), [1]),
    ],
  },
  "rows gathered and scattered by their order": {
    inputs: [shape(M, N), shape(M)],
    build(b, x, keys) {
      const order = b.argsort(keys, true);
      const halved = b.map("divide", order, 2);
      return [b.gather(x, [order]), b.gather(keys, [halved]), b.scatter("add", x, [halved], x), b.cumulate(x, 0)];
    },
  },
  "a stencil in a loop": {
    inputs: [shape(M, dims.add(N, 2))],
    build: (b, x) =>
      b.for(0, 3, [x], (_, [u]) => {
        const [left, right] = [0, 2].map((start) => b.slice(u, [whole(M), range(start, N)]));
        return [b.update(u, [whole(M), range(1, N)], b.map("add", left, right))];
      }),
  },
  "a tensor written backwards into itself": {
    inputs: [shape(M, N)],
    build(b, x) {
      const fresh = b.map("negate", x);
      return [b.update(fresh, [whole(M), range(dims.subtract(N, 1), N, -1)], fresh)];
    },
  },
  "padding, joining and reversing": {
    inputs: [shape(M, N)],
    build(b, x) {
      const reversed = b.slice(x, [whole(M), range(dims.subtract(N, 1), N, -1)]);
      return [
        b.pad(b.concat([x, reversed], 1), b.scalar("f32", 7), shape(1, 0), [dims.add(M, 2), dims.multiply(N, 2)]),
      ];
    },
  },
  "a bias and an activation after a product": {
    kernels: 1,
    inputs: [shape(M, 5), shape(N, 5), shape(N)],
    build: (b, x, weight, bias) => [b.map("maximum", b.map("add", b.matmul(x, b.transpose(weight)), bias), 0)],
  },
  "two results that share work after a product": {
    kernels: 1,
    inputs: [shape(M, 5), shape(5, N), shape(M, N)],
    build(b, x, weight, gate) {
      const shared = b.map("multiply", b.map("tanh", b.matmul(x, weight)), gate);
      return [b.map("add", shared, 1), b.map("multiply", shared, gate)];
    },
  },
  "a product of a view that loses its strides when what it views is stored": {
    inputs: [shape(M, 2, N), shape(N, 3)],
    build(b, x, weight) {
      const turned = b.permute(x, [1, 0, 2]);
      return [b.matmul(b.permute(turned, [1, 0, 2]), weight), turned];
    },
  },
  "two reductions down columns, in one pass": {
    inputs: [shape(N, M), shape(M)],
    build: (b, x, y) => [b.map("add", b.reduce("sum", b.map("multiply", x, y), [0]), b.reduce("max", x, [0]))],
  },
  "a reduction along a middle axis": {
    inputs: [shape(5, N, M)],
    build: (b, x) => [b.reduce("min", x, [1])],
  },
  "running sums along each axis, of floats and of integers": {
    inputs: [shape(2, M, N)],
    build: (b, x) => [...[1, 2].map((axis) => b.cumulate(b.map("abs", x), axis)), b.cumulate(b.convert(x, "i32"), 0)],
  },
  "a few long rows": { inputs: [shape(5, 40_003)], build: (b, x) => [b.reduce("sum", b.map("abs", x), [1])] },
  "a transpose of centred columns": {
    kernels: 2,
    inputs: [shape(M, N)],
    build: (b, x) => [b.transpose(b.map("subtract", x, b.reduce("max", x, [0])))],
  },
  "a map of a batch of transposes, of two widths": {
    inputs: [shape(M, 2, N), shape(N, 2, M)],
    build(b, x, y) {
      const [wide] = b.for(0, 2, [b.convert(x, "f64")], (_, [z]) => [b.map("multiply", z, z)]);
      const turned = [x, wide].map((z) => b.convert(b.permute(z, [2, 1, 0]), "f32"));
      return [b.map("add", b.map("multiply", turned[0], y), turned[1])];
    },
  },
  "a loop whose results overwrite what it carries, unless that is still needed": {
    inputs: [shape(M, N), shape(M, N)],
    build: (b, x, y) =>
      b.for(0, 3, [x, y, x], (_, [p, q, r]) => [b.map("add", p, q), p, b.map("subtract", r, b.reduce("max", r, [1]))]),
  },
  "a tape that is pushed and read back": {
    inputs: [shape(N)],
    build(b, x) {
      const [, tape] = b.for(0, 9, [x, b.sequence(x.type, [])], (_, [y, seen]) => [b.map("sin", y), b.push(seen, y)]);
      return b.for(0, 9, [x], (i, [total]) => [b.map("add", total, b.get(b.set(tape, 0, total), i))]);
    },
  },
};

function inputsAt({ inputs }: Case, sizes: readonly number[]): HostTensor[] {
  return inputs.map((symbolic, k) => {
    const concrete = symbolic.map((size) => dims.evaluate(size, (name) => sizes[name === "M" ? 0 : 1]));
    const length = concrete.reduce((a, b) => a * b, 1);
    return {
      dtype: "f32",
      shape: concrete,
      data: Float32Array.from({ length }, (_, i) => Math.sin(i * 12.9898 + k) * 2),
    };
  });
}

/** Schedules for 512-bit vectors, which the C compiler carries out on whatever this processor has. */
const wideMachine: TestMachine = {
  ...nativeMachine,
  name: "native, 16 lanes wide",
  target: () => ({ ...nativeMachine.target(), vectorBytes: 64, vectorRegisters: 32 }),
  load: (module) => nativeBackend({ compiler: hastyCompiler, threads: 2 }, wideMachine.target()).load(module),
};

const sizesTried = [
  [0, 0],
  [0, 5],
  [3, 0],
  [1, 1],
  [2, 7],
  [5, 16],
  [9, 37],
  [300, 67],
  [3, 9001],
];

describe.each(Object.entries(cases))("%s", (_, example) => {
  const program = programOf(
    ["M", "N"],
    example.inputs.map((sizes) => tensorType("f32", sizes)),
    example.build,
  );
  const expected = new Map();

  const { kernels } = example;
  if (kernels) {
    test(`is ${kernels} kernel(s)`, () => {
      const { steps } = planFunction(program.entry).body;
      expect(steps.filter(({ kind }) => kind === "kernel" || kind === "contraction")).toHaveLength(kernels);
    });
  }

  for (const machine of [...machines, wideMachine]) {
    test(`agrees with the interpreter on ${machine.name}`, ({ skip }) => {
      skip(machine.missing !== undefined, machine.missing);
      const call = compiled(program, machine);
      for (const sizes of sizesTried) {
        const inputs = inputsAt(example, sizes);
        if (!expected.has(sizes)) expected.set(sizes, run(program, sizes, inputs));
        expect(difference(call(sizes, inputs), expected.get(sizes), 1e-5), `at ${sizes}`).toBeUndefined();
      }
    });
  }
});

describe("a write in place", () => {
  const retains = ({ steps }: Region): Step[] =>
    steps.flatMap((step) =>
      step.kind === "retain" ? [step] : ("regions" in step ? step.regions : []).flatMap(retains),
    );

  test.each([
    ["elements", shape(N)],
    ["rows", shape(N, M)],
  ])("exchanges two %s in a branch with no copy of the tensor", (_, sizes) => {
    const program = programOf(["M", "N"], [tensorType("f32", sizes), tensorType("bool")], (b, x, flag) => {
      const places = [0, 1].map((start) => rangesAlong(sizes, 0, range(start, 1)));
      const [first, second] = places.map((place) => b.slice(x, place));
      return b.if(
        flag,
        () => [b.update(b.update(x, places[0], second), places[1], first)],
        () => [x],
      );
    });
    expect(retains(planFunction(program.entry).body)).toEqual([]);
  });
});

test("buffers whose sizes multiply past 2^53 take turns in one slot", () => {
  const program = programOf([], [tensorType("f32", shape(10_001, 10_001))], (b, x) =>
    b.reduceAll(
      "sum",
      [0, 1, 2, 3].reduce((power) => b.matmul(power, x), x),
    ),
  );
  const arenas = planFunction(program.entry).body.steps.flatMap((step) =>
    step.kind === "reserve" ? [step.arena] : [],
  );
  expect(arenas.map(({ slots }) => slots.length)).toEqual([2]);
});
