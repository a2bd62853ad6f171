import { describe, expect, test } from "vitest";
import { nothing } from "../../src/abi/effect.ts";
import type { LeafType } from "../../src/abi/layout.ts";
import { DiagnosticError } from "../../src/base/diagnostic.ts";
import { elementCount } from "../../src/base/dtype.ts";
import { placeOf } from "../../src/base/source.ts";
import * as dims from "../../src/dims/dim.ts";
import { type Builder, range } from "../../src/ir/builder.ts";
import { elementwise } from "../../src/ir/elementwise.ts";
import { interpret } from "../../src/ir/interpreter/index.ts";
import type { Program, Value } from "../../src/ir/ops.ts";
import { instructionsIn } from "../../src/ir/traverse.ts";
import { dtypeOf, shapeOf } from "../../src/ir/types.ts";
import { transform } from "../../src/transform/index.ts";
import { activeValues } from "../../src/transform/reverse/activity.ts";
import { partials } from "../../src/transform/reverse/elements.ts";
import { pullbacks } from "../../src/transform/reverse/pullbacks.ts";
import { reversed, slopes } from "../support/differences.ts";
import { type Build, numbersOf, opsOf, programOf, run, seeded, span, tensorOf, typed } from "../support/ir.ts";
import { expanded, transformed } from "../support/random-trials.ts";
import { cases, differentiable, N, narrowed, typesOfCase } from "./derivative-cases.ts";

/** Follows a function with a curve, so that the second derivative of a linear op is not simply zero. */
const curved =
  (build: Build): Build =>
  (b, ...inputs) =>
    [build(b, ...inputs)].flat().map((result) => b.map("sin", result));

function expectAgreement({ measured, reverse, forward }: ReturnType<ReturnType<typeof slopes>>): void {
  for (const found of [reverse, forward])
    expect(Math.abs(found - measured)).toBeLessThan(1e-6 * (1 + Math.abs(measured)));
}

describe.each(Object.entries(cases))("%s", (_, subject) => {
  const [types, build] = [typesOfCase(subject), subject[1]];
  test.each([
    ["first derivatives", build, expanded],
    ["first derivatives, simplified", build, transformed],
    ["second derivatives", reversed(curved(build)), transformed],
  ])("has the right %s", (_order, differentiated, prepare) => {
    const measure = slopes({ sizes: ["N"], types, build: differentiated, prepare });
    const random = seeded(7);
    const draw = (offset: number) =>
      types.map((type) => {
        const sizes = shapeOf({ type }).map((size) => dims.evaluate(size, () => 4));
        return tensorOf(
          "f64",
          sizes,
          Array.from({ length: elementCount(sizes) }, () => random() + offset),
        );
      });
    for (let trial = 0; trial < 3; trial++) {
      expectAgreement(measure([4], draw(0.2), draw(-0.5)));
    }
  });
});

/** At points that random inputs miss. Each list of numbers is one argument. */
function expectSlopesAt(build: Build, ...points: number[][]): void {
  const [size, random] = [points[0].length, seeded(7)];
  const tensors = (lists: number[][]) => lists.map((list) => tensorOf("f64", [size], list));
  const measure = slopes({ sizes: ["N"], types: points.map(() => typed("f64", N)), build, prepare: transformed });
  expectAgreement(measure([size], tensors(points), tensors(points.map((point) => point.map(() => random() + 0.5)))));
}

test.each(differentiable)("%s has the right slope at large and small numbers of either sign", (name) => {
  const numbers = [-4.3, -0.9, -0.2, 0.15, 0.7, 3.3];
  const isOfPositives = ["power", "sqrt", "rsqrt", "log"].includes(name);
  const firsts = numbers.filter((x) => (isOfPositives ? x > 0 : name !== "log1p" || x > -1));
  const pairs = firsts.flatMap((x) => numbers.map((y) => [x, 1.13 * y]));
  const points = [0, 1].slice(0, elementwise[name].arity).map((k) => pairs.map((pair) => pair[k]));
  expectSlopesAt((b, ...operands) => b.map(name, ...operands), ...points);
});

test.each([[[2, 0, 3, 5]], [[2, 0, 0, 5]], [[0, 0, 0, 5]]])(
  "a product has the right second derivatives at %j",
  (point) =>
    expectSlopesAt(
      reversed((b, x) => b.reduce("product", x, [0])),
      point,
    ),
);

test("every rule has a case", () => {
  const covered = new Set<string>();
  for (const subject of [...Object.values(cases), narrowed]) {
    const { body } = programOf(["N"], typesOfCase(subject), subject[1]).entry;
    const active = activeValues(body, body.results);
    for (const { op, results } of instructionsIn(body)) {
      if (results.some((result) => active.has(result))) covered.add(op.kind).add(op.kind === "map" ? op.function : "");
    }
  }
  const rules = [
    ...Object.entries(pullbacks).filter(([, rule]) => rule),
    ...Object.entries(partials).filter(([, rule]) => rule.length > 0),
  ];
  expect(rules.map(([name]) => name).filter((name) => !covered.has(name))).toEqual([]);
});

const gradientOf = (types: LeafType[], build: Build): Program =>
  programOf(["N"], types, (b, ...inputs) => {
    const ones = (results: LeafType[]) => results.map((type) => b.full(dtypeOf({ type }), shapeOf({ type }), 1));
    return b.vjp(inputs, (primals) => [build(b, ...primals)].flat(), ones).gradients;
  });

function gradientsAt(build: Build, ...points: number[][]): number[][] {
  const program = transformed(gradientOf(Array(points.length).fill(typed("f64", N)), build));
  const inputs = points.map((point) => tensorOf("f64", [point.length], point));
  return run(program, [points[0].length], inputs).map((x) => numbersOf(x).map((slope) => slope + 0));
}

describe("kinks, ties and zeros follow PyTorch", () => {
  test.each<[string, Build, number[][], number[][]]>([
    ["abs", (b, x) => b.map("abs", x), [[-2, 0, 3]], [[-1, 0, 1]]],
    [
      "maximum",
      (b, x, y) => b.map("maximum", x, y),
      [
        [1, 2, 3],
        [2, 2, 2],
      ],
      [
        [0, 0.5, 1],
        [1, 0.5, 0],
      ],
    ],
    [
      "minimum",
      (b, x, y) => b.map("minimum", x, y),
      [
        [1, 2, 3],
        [2, 2, 2],
      ],
      [
        [1, 0.5, 0],
        [0, 0.5, 1],
      ],
    ],
    [
      "power",
      (b, x, y) => b.map("power", x, y),
      [
        [0, 0, 0],
        [0, 1, 2],
      ],
      [
        [0, 1, 0],
        [0, 0, 0],
      ],
    ],
    ["a shared max", (b, x) => b.reduce("max", x, [0]), [[5, 1, 5, 5, 5]], [[0.25, 0, 0.25, 0.25, 0.25]]],
    ["the first max", (b, x) => b.reduce("max", x, [0], "first"), [[1, 5, 5]], [[0, 1, 0]]],
    ["a max that is NaN", (b, x) => b.reduce("max", x, [0], "first"), [[9, NaN, 5]], [[0, 1, 0]]],
    ["a shared max that is NaN", (b, x) => b.reduce("max", x, [0]), [[9, NaN, NaN]], [[0, 0.5, 0.5]]],
    ["a pool of two NaNs", (b, x) => b.reduce("max", x, [0], "first"), [[NaN, 1, NaN]], [[0, 0, 1]]],
    ["a product with one zero", (b, x) => b.reduce("product", x, [0]), [[2, 0, 3]], [[0, 6, 0]]],
    ["a product with two zeros", (b, x) => b.reduce("product", x, [0]), [[0, 0, 3]], [[0, 0, 0]]],
    ["a conversion", narrowed[1], [[0.1, 7]], [[1, 1]]],
    ["a stopped gradient", (b, x) => b.map("multiply", x, b.stopGradient(x)), [[2, 3]], [[2, 3]]],
    ["an unused input", (b, x) => b.map("negate", x), [[1], [1]], [[-1], [0]]],
  ])("%s", (_, build, points, expected) => expect(gradientsAt(build, ...points)).toEqual(expected));
});

test("a primal that is also captured counts as a constant there", () => {
  const program = programOf([], [typed("f64")], (b, x) => {
    return b.vjp(
      [x],
      ([y]) => [b.map("multiply", x, y)],
      () => [b.scalar("f64", 1)],
    ).gradients;
  });
  expect(numbersOf(run(transformed(program), [], [tensorOf("f64", [], [3])])[0])).toEqual([3]);
});

test("the gradient of a sequence has its length, with zeros for what is not read", () => {
  const layers: LeafType = { kind: "sequence", element: typed("f64") };
  const program = transformed(gradientOf([layers], (b, xs) => b.map("multiply", b.get(xs, 1), 3)));
  const scalars = (...values: number[]) => values.map((value) => tensorOf("f64", [], [value]));
  expect(interpret(program, [0], [scalars(5, 6, 7)], () => [])).toEqual([scalars(0, 3, 0)]);
});

describe("tapes", () => {
  const taped = (types: LeafType[], build: Build): LeafType[] =>
    [...instructionsIn(transformed(gradientOf(types, build)).entry.body)]
      .filter(({ op }) => op.kind === "push")
      .map(({ operands }) => operands[1].type);
  const counts = (types: LeafType[]) => types.map((type) => dims.product(shapeOf({ type })).key);

  test("a loop that is linear needs none", () => {
    const sum: Build = (b, x) => b.for(0, N, [b.scalar("f64", 0)], (i, [s]) => [b.map("add", s, b.row(x, i))]);
    expect(taped([typed("f64", N)], sum)).toEqual([]);
  });

  test("a loop that updates a tensor saves only what it read", () => {
    const chain: Build = (b, x) =>
      b.for(1, N, [x], (i, [y]) => [b.update(y, [range(i, 1)], b.map("sin", b.row(y, dims.subtract(i, 1))))]);
    expect(counts(taped([typed("f64", N)], chain))).toEqual(["1"]);
  });

  test("so do nested loops", () => {
    const subject = cases["a table filled in place by nested loops"];
    const tensors = taped(typesOfCase(subject), subject[1]).filter(({ kind }) => kind === "tensor");
    expect(new Set(counts(tensors))).toEqual(new Set(["1"]));
  });

  test("an invariant is not saved", () => {
    const scaled: Build = (b, x, w) => b.for(0, N, [x], (_, [y]) => [b.map("multiply", y, b.map("sqrt", w))]);
    expect(counts(taped([typed("f64", 3), typed("f64", 3)], scaled))).toEqual(["3"]);
  });

  test("weights are not saved", () => {
    expect(counts(taped(typesOfCase(cases["a recurrence"]), cases["a recurrence"][1]))).toEqual(["3", "3"]);
  });

  test("a weight's gradient is computed in the weight's layout", () => {
    const { entry } = transformed(gradientOf(typesOfCase(cases["a linear layer"]), cases["a linear layer"][1]));
    const definer = entry.body.instructions.find(({ results }) => results.includes(entry.body.results[1]));
    expect(definer?.op.kind).toBe("dot");
  });

  test("nothing that the code generator refuses is left", () => {
    const left = Object.values(cases).flatMap((each) => opsOf(transformed(gradientOf(typesOfCase(each), each[1]))));
    expect(left.filter((kind) => ["vjp", "jvp", "tabulate", "composite", "stopGradient"].includes(kind))).toEqual([]);
  });
});

describe("E1501", () => {
  const print = (b: Builder, x: Value): Value => {
    const action = { kind: "write", pieces: [{}] } as const;
    b.effect(
      { action, operands: [{ kind: "tensor", dtype: "f64", shape: [] }], result: nothing, place: placeOf(span) },
      [x],
    );
    return x;
  };
  const halve: Build = (b, x) =>
    b.while(b.scalar("bool", 1), [x], ([y]) => [b.map("less", 1, y), b.map("divide", y, 2)]);
  const codeOf = (build: Build): string | undefined => {
    try {
      transform(gradientOf([typed("f64")], build));
      return undefined;
    } catch (error) {
      if (error instanceof DiagnosticError) return error.diagnostic.code;
      throw error;
    }
  };

  test.each<[string, Build, string | undefined]>([
    ["a while", halve, "E1501"],
    ["an effect", print, "E1501"],
    ["a call", (b, x) => b.emit({ kind: "call", callee: "f", sizes: [] }, [x], [x.type]), "E1501"],
    ["a while behind a stopped gradient", (b, x) => halve(b, b.stopGradient(x)), undefined],
    ["an effect behind a stopped gradient", (b, x) => b.map("add", x, print(b, b.stopGradient(x))), undefined],
  ])("%s", (_, build, code) => expect(codeOf(build)).toBe(code));
});
