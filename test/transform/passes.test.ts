// What the simplifier and batching make of small programs. Each must also keep its meaning, at sizes 0, 1 and more.
import { describe, expect, test } from "vitest";
import { nothing } from "../../src/abi/effect.ts";
import { placeOf } from "../../src/base/source.ts";
import type { Dim, DimLike } from "../../src/dims/dim.ts";
import * as dims from "../../src/dims/dim.ts";
import { type Builder, range } from "../../src/ir/builder.ts";
import { softmax } from "../../src/ir/composites.ts";
import type { Program, Value } from "../../src/ir/ops.ts";
import { instructionsIn } from "../../src/ir/traverse.ts";
import { shapeOf } from "../../src/ir/types.ts";
import { type Build, compiled, opsOf, programOf, run, shape, span, tensorOf, typed } from "../support/ir.ts";
import { wasmMachine } from "../support/machines.ts";
import { sizeNames, sizeSets } from "../support/random-pool.ts";
import { compare, transformed } from "../support/random-trials.ts";

const [A, B] = sizeNames.map(dims.variable);

/** Builds a function of `x: f32[A]`, `m: f32[A, B]` and `s: f32`. */
function passedThrough(build: Build): Program {
  const source = programOf(sizeNames, [typed("f32", A), typed("f32", A, B), typed("f32")], build);
  expect(compare(source, 1, [], sizeSets.slice(0, 5))).toBeUndefined();
  return transformed(source);
}

const free = ["constant", "size", "reshape", "broadcast"];
const work = (build: Build): string[] => opsOf(passedThrough(build)).filter((name) => !free.includes(name));

const at = (b: Builder, x: Value, ...indices: DimLike[]): Value => indices.reduce((y: Value, i) => b.row(y, i), x);
const put = (b: Builder, x: Value, indices: DimLike[], part: Value): Value =>
  b.update(
    x,
    indices.map((i) => range(i, 1)),
    part,
  );

function assert(b: Builder, condition: Value, message: string): void {
  const action = { kind: "fail", pieces: [message] } as const;
  b.assert(condition, { action, operands: [], result: nothing, place: placeOf(span) }, []);
}

describe("simplification", () => {
  test("a loop with no way out stays, though nothing needs its results", () => {
    const endless: Build = (b, x) => {
      b.while(b.scalar("bool", 1), [x], ([y]) => [b.scalar("bool", 1), b.map("sin", y)]);
      return [x];
    };
    expect(opsOf(transformed(programOf(sizeNames, [typed("f32", A)], endless)))).toContain("while");
  });

  test.each<[string, Build, string[]]>([
    ["constants fold", (b, x) => b.map("multiply", x, b.map("exp", b.map("subtract", b.scalar("f32", 2), 2))), []],
    ["adding 0 stays, for the sake of -0", (b, x) => b.map("add", x, 0), ["add"]],
    ["multiplying by 0 stays, for the sake of NaN", (b, x) => b.map("multiply", x, 0), ["multiply"]],
    ["nothing is computed twice", (b, x) => b.map("add", b.map("sin", x), b.map("sin", x)), ["sin", "add"]],
    ["views cancel", (b, _, m) => b.reshape(b.reshape(b.transpose(b.transpose(m)), shape(B, A)), shape(A, B)), []],
    ["a known size is not bound", (b) => b.size(b.bindSize(b.map("add", b.size(A), 1))), []],
    [
      "a known branch is taken",
      (b, x) =>
        b.if(
          b.map("less", b.size(A), b.size(dims.add(A, 1))),
          () => [b.map("sin", x)],
          () => [x],
        ),
      ["sin"],
    ],
    ["sums merge", (b, _, m) => b.reduceAll("sum", b.reshape(b.reduce("sum", m, [1]), [A])), ["reduce"]],
    [
      "a dead carried value goes",
      (b, x, _, s) => b.for(0, B, [x, s], (_, [y, t]) => [b.map("sin", y), b.map("cos", t)])[0],
      ["for", "sin"],
    ],
    [
      "invariant work leaves a loop",
      (b, x) => b.for(0, B, [x], (_, [y]) => [b.map("multiply", y, b.map("sin", x))]),
      ["sin", "for", "multiply"],
    ],
    [
      "a read that only the loop makes safe stays in it",
      (b, x, _, s) => b.for(0, A, [s], (_, [t]) => [b.map("multiply", t, at(b, x, 0))]),
      ["for", "slice", "multiply"],
    ],
  ])("%s", (_, build, expected) => expect(work(build)).toEqual(expected));

  test("work on a scalar stays scalar", () => {
    const { entry } = passedThrough((b, _, m, s) => b.map("add", m, b.map("exp", b.broadcast(s, shapeOf(m)))));
    const raised = [...instructionsIn(entry.body)].find(({ op }) => op.kind === "map" && op.function === "exp");
    expect(raised?.results[0].type).toEqual(typed("f32"));
  });
});

describe("tabulate", () => {
  const over =
    (size: DimLike, element: (b: Builder, i: Dim, ...inputs: Value[]) => Value): Build =>
    (b, ...inputs) =>
      b.tabulate(dims.of(size), (i) => [element(b, i, ...inputs)]);

  test.each<[string, Build, string[]]>([
    ["a map", over(A, (b, i, x) => b.map("sin", at(b, x, i))), ["sin"]],
    ["a reversal", over(A, (b, i, x) => at(b, x, dims.subtract(A, dims.add(i, 1)))), ["slice"]],
    ["a transpose", over(B, (b, j, _, m) => b.tabulate(A, (i) => [at(b, m, i, j)])[0]), ["permute"]],
    [
      "an outer product",
      over(A, (b, i, x) => b.tabulate(A, (j) => [b.map("multiply", at(b, x, i), at(b, x, j))])[0]),
      ["multiply"],
    ],
    ["a sliding read", over(dims.max(dims.subtract(A, 1), 0), (b, i, x) => b.slice(x, [range(i, 2)])), ["window"]],
    [
      "a product for each row",
      over(A, (b, i, _, m) => b.matmul(b.transpose(b.reshape(at(b, m, i), shape(B, 1))), b.transpose(m))),
      ["permute", "dot"],
    ],
    [
      "a cheap branch",
      over(
        A,
        (b, i, x) =>
          b.if(
            b.map("less", at(b, x, i), 0),
            () => [b.map("exp", at(b, x, i))],
            () => [at(b, x, i)],
          )[0],
      ),
      ["less", "exp", "select"],
    ],
  ])("batches %s", (_, build, expected) => expect(work(build)).toEqual(expected));

  test.each<[string, Build]>([
    ["an uneven read", over(A, (b, i, x) => at(b, x, dims.modulo(dims.subtract(i, 2), A)))],
    ["a read that needs a position", over(A, (b, i, x) => b.map("subtract", at(b, x, i), at(b, x, 0)))],
    ["a composite", over(A, (b, i, _, m) => softmax(b, at(b, m, i)))],
  ])("needs no loop for %s", (_, build) => expect(work(build)).not.toContain("for"));

  test("keeps a branch that guards a read", () => {
    const previous = over(
      A,
      (b, i, x, _, s) =>
        b.if(
          b.map("less", 0, b.size(i)),
          () => [at(b, x, dims.subtract(i, 1))],
          () => [s],
        )[0],
    );
    expect(work(previous)).toEqual(expect.arrayContaining(["for", "if"]));
  });

  test("checks an assertion before the read that it guards", () => {
    const program = transformed(
      programOf(
        ["A"],
        [typed("i64", A)],
        over(A, (b, i, ids) => {
          assert(b, b.map("less", at(b, ids, i), b.size(A)), "out of range");
          return at(b, ids, b.bindSize(at(b, ids, i)));
        }),
      ),
    );
    expect(run(program, [3], [tensorOf("i64", [3], [2, 0, 1])])).toEqual([tensorOf("i64", [3], [1, 2, 0])]);
    expect(() => run(program, [3], [tensorOf("i64", [3], [2, 3, 1])])).toThrow("out of range");
  });
});

describe("loops", () => {
  const sumOver = (b: Builder, size: Dim, term: (k: Dim) => Value): Value =>
    b.for(0, size, [b.scalar("f32", 0)], (k, [total]) => [b.map("add", total, term(k))])[0];

  test.each<[string, Build]>([
    ["a sum", (b, x) => sumOver(b, A, (i) => b.map("sin", at(b, x, i)))],
    [
      "an update of each element from itself",
      (b, x) => b.for(0, A, [x], (i, [y]) => [put(b, y, [i], b.map("sin", at(b, y, i)))]),
    ],
    [
      "a stencil into another tensor",
      (b, _, m) =>
        b.for(1, A, [m], (i, [rows]) =>
          b.for(0, dims.subtract(B, 1), [rows], (j, [y]) => [
            put(b, y, [i, j], b.map("subtract", at(b, m, dims.subtract(i, 1), j), at(b, m, i, dims.add(j, 1)))),
          ]),
        ),
    ],
    [
      "three loops of a matrix product",
      (b, _, m) =>
        b.for(0, A, [b.full("f32", [A, A], 0)], (i, [rows]) =>
          b.for(0, A, [rows], (j, [y]) => [
            put(
              b,
              y,
              [i, j],
              sumOver(b, B, (k) => b.map("multiply", at(b, m, i, k), at(b, m, j, k))),
            ),
          ]),
        ),
    ],
    [
      "the same, adding in place",
      (b, _, m) =>
        b.for(0, A, [b.full("f32", [A, A], 1)], (i, [rows]) =>
          b.for(0, A, [rows], (j, [cells]) =>
            b.for(0, B, [cells], (k, [y]) => [
              put(b, y, [i, j], b.map("add", at(b, y, i, j), b.map("multiply", at(b, m, i, k), at(b, m, j, k)))),
            ]),
          ),
        ),
    ],
  ])("%s becomes whole-tensor work", (_, build) => expect(work(build)).not.toContain("for"));

  test("a sum may have more terms than a 32-bit target can index", () => {
    const count = 2n ** 31n + 5n;
    const program = programOf(["A"], [], (b) =>
      b.for(0, A, [b.scalar("i64", 0)], (i, [total]) => [b.map("add", total, b.size(i))]),
    );
    const [total] = compiled(transformed(program), wasmMachine)([Number(count)], []);
    expect(total.data[0]).toBe(BigInt.asIntN(64, (count * (count - 1n)) / 2n));
  });

  test.each<[string, Build]>([
    [
      "a recurrence",
      (b, x) => b.for(1, A, [x], (i, [y]) => [put(b, y, [i], b.map("sin", at(b, y, dims.subtract(i, 1))))]),
    ],
    ["writes to one place", (b, x) => b.for(0, A, [x], (i, [y]) => [put(b, y, [dims.divide(i, 2)], at(b, x, i))])],
    [
      "a running total that is read",
      (b, x, _, s) => b.for(0, A, [s, x], (i, [t, y]) => [b.map("add", t, at(b, x, i)), put(b, y, [i], t)]),
    ],
    [
      "a fixed place that exists only if the loop runs",
      (b, x) => b.for(0, A, [x], (i, [y]) => [put(b, y, [0], b.map("add", at(b, y, 0), at(b, x, i)))]),
    ],
    ["steps of one length", (b, _x, _m, s) => sumOver(b, A, () => s)],
    [
      "a sum whose terms need memory",
      (b, x) => sumOver(b, A, (i) => b.reduceAll("max", softmax(b, b.map("multiply", x, at(b, x, i))))),
    ],
  ])("%s stays a loop", (_, build) => expect(work(build)).toContain("for"));
});
