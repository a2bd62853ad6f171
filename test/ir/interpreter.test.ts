import { describe, expect, test } from "vitest";
import { limits } from "../../src/base/limits.ts";
import * as dims from "../../src/dims/dim.ts";
import { Builder, range } from "../../src/ir/builder.ts";
import type { IrFunction, Value } from "../../src/ir/ops.ts";
import { type Build, numbersOf, programOf, run, shape, span, tensorOf, typed } from "../support/ir.ts";

const N = dims.variable("N");
const zeros = () => tensorOf("f64", [3], [0, 0, 0]);
const results = (build: Build, input = zeros()) =>
  run(programOf(["N"], [typed("f64", N)], build), [3], [input]).map(numbersOf);

describe("asserts", () => {
  test.each<[string, Build, RegExp]>([
    ["a slice's bounds", (b, x) => b.slice(x, [range(2, 2)]), /2 positions from 2 by 1 do not fit an axis of 3/],
    ["a gather's bounds", (b, x) => b.gather(x, [b.size(N)]), /index 3 does not fit/],
    ["a window's bounds", (b, x) => b.window(x, 0, N, dims.of(2), dims.one), /do not fit an axis of 3/],
    ["a sequence's bounds", (b, x) => b.get(b.fill(N, x), -1), /index -1 does not fit a sequence of 3/],
    ["a coercion", (b, x) => b.coerceShape(x, shape(4)), /expected f64\[4\], found f64\[3\].* at test.qn:1:1/],
    ["a reshape", (b, x) => b.reshape(x, shape(2, 2)), /cannot be reshaped/],
    ["what a box hides", (b, x) => b.unbox(b.box(x), typed("f32", N)), /expected f32\[3\]/],
    ["that sizes are exact", (b) => b.size(b.bindSize(b.scalar("i64", 2n ** 60n))), /^the interpreter keeps sizes/],
    ["that sizes are not negative", (b) => b.iota([dims.subtract(N, 4)]), /negative/],
  ])("%s", (_, build, message) => expect(() => results(build)).toThrow(message));
});

describe("an update in place is never seen through another name", () => {
  const put = (b: Builder, x: Value, at: dims.DimLike, value: number) =>
    b.update(x, [range(at, 1)], b.scalar("f64", value));
  const [before, after] = [
    [1, 0, 0],
    [1, 2, 0],
  ];

  test.each<[string, (b: Builder, x: Value) => [alias: () => Value, target: Value]]>([
    ["the value itself", (_, x) => [() => x, x]],
    [
      "a reshape",
      (b, x) => {
        const alias = b.reshape(x, shape(1, N));
        return [() => alias, x];
      },
    ],
    [
      "a sequence",
      (b, x) => {
        const list = b.sequence(x.type, [x]);
        return [() => b.get(list, 0), b.get(list, 0)];
      },
    ],
    [
      "a second result of a branch",
      (b, x) => {
        const [first, second] = b.if(
          b.scalar("bool", 1),
          () => [x, x],
          () => [x, x],
        );
        return [() => first, second];
      },
    ],
    ["a capture that a loop gives back", (b, x) => [() => x, b.for(0, 2, [x], () => [x])[0]]],
  ])("%s", (_, split) => {
    const build: Build = (b, input) => {
      const [alias, target] = split(b, put(b, input, 0, 1));
      const changed = put(b, target, 1, 2);
      return [alias(), changed];
    };
    expect(results(build)).toEqual([before, after]);
  });

  test("the caller's argument", () => {
    const input = zeros();
    expect(results((b, x) => b.for(0, N, [x], (i, [y]) => [put(b, y, i, 5)]), input)).toEqual([[5, 5, 5]]);
    expect(input).toEqual(zeros());
  });
});

describe("recursion", () => {
  const call = (b: Builder, n: Value) => b.emit({ kind: "call", callee: "total", sizes: [] }, [n], [n.type])[0];
  const b = new Builder(span);
  const body = b.block([typed("i64")], ([n]) =>
    b.if(
      b.map("equal", n, 0),
      () => [n],
      () => [b.map("add", n, call(b, b.map("subtract", n, 1)))],
    ),
  );
  const total: IrFunction = { name: "total", sizes: [], body, span };
  const sumTo = (n: number) =>
    numbersOf(run(programOf([], [typed("i64")], call, [total]), [], [tensorOf("i64", [], [n])])[0]);

  test("goes as deep as the limit", () => {
    const n = limits.callDepth - 1;
    expect(sumTo(n)).toEqual([(n * (n + 1)) / 2]);
  });

  test("and no deeper", () => expect(() => sumTo(limits.callDepth)).toThrow("calls are nested more than 10000 deep"));
});
