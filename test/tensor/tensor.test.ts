import { inspect } from "node:util";
import { expect, test } from "vitest";
import { ShapeError, Tensor, tensor } from "../../src/index.ts";

const matrix = () =>
  tensor([
    [1, 2, 3],
    [4, 5, 6],
  ]);

test("a tensor describes itself", () => {
  const { shape, strides, rank, numel, dtype, device } = matrix();
  expect({ shape, strides, rank, numel, dtype, device }).toEqual({
    shape: [2, 3],
    strides: [3, 1],
    rank: 2,
    numel: 6,
    dtype: "f32",
    device: "cpu",
  });
  expect(inspect(tensor([1, 2], { dtype: "Int32" }))).toBe("Tensor i32[2] [1, 2]");
});

test("the constructor copies, and defaults to f64", () => {
  const data = new Float64Array([1, 2]);
  const made = new Tensor(data, [2, 1]);
  data[0] = 9;
  expect([made.dtype, made.toArray()]).toEqual(["f64", [[1], [2]]]);
});

test("reading", () => {
  expect(matrix().toVector()).toEqual([1, 2, 3, 4, 5, 6]);
  expect([matrix().index([1, 0]), matrix().index([0, -1]), tensor(2.5).item(), tensor(2.5).toArray()]).toEqual([
    4, 3, 2.5, 2.5,
  ]);
  expect(tensor([[], []]).toArray()).toEqual([[], []]);
  expect(tensor([1.5, 1 / 3], { dtype: "f16" }).toVector()).toEqual([1.5, 1365 / 4096]);
});

test("conversion truncates and saturates", () => {
  expect(tensor([-2.9, 1e20, Number.NaN]).toVector("i32")).toEqual([-2, 2 ** 31 - 1, 0]);
  expect(tensor([1e30, -0.5]).toVector("i64")).toEqual([2n ** 63n - 1n, 0n]);
  expect(tensor([0, 0.5]).toVector("bool")).toEqual([false, true]);
});

test("numbers never silently lose an integer's digits", () => {
  const large = tensor([2n ** 60n + 1n]);
  expect(large.toVector("i64")).toEqual([2n ** 60n + 1n]);
  expect(() => large.toVector()).toThrow(/past 2\^53/);
});

test("writing", () => {
  expect(tensor([1n, 2n]).fill(7).toVector()).toEqual([7, 7]);
  expect(
    tensor([0, 0], { dtype: "i16" })
      .copy(tensor([1.5, -2]))
      .toVector(),
  ).toEqual([1, -2]);
});

test.each([
  // @ts-expect-error
  [() => tensor([[1, 2], [3]]), "at [1] it has a row of 1, not a row of 2"],
  // @ts-expect-error
  [() => tensor([1, [2]]), "ragged"],
  // @ts-expect-error
  [() => new Tensor([1, 2, 3], [2, 2]), "[2, 2] has 4 elements, but the data has 3"],
  // @ts-expect-error
  [() => new Tensor([], [-1, 0]), "whole numbers"],
  [() => matrix().item(), "[2, 3] has 6"],
  [() => matrix().index([2, 0]), "not a position"],
  // @ts-expect-error
  [() => matrix().copy(tensor([1])), "cannot copy shape [1]"],
])("a wrong shape is a ShapeError: %#", (action, message) => {
  expect(action).toThrow(ShapeError);
  expect(action).toThrow(message);
});

test("wrong elements are a TypeError", () => {
  expect(() => tensor(JSON.parse('["1"]'))).toThrow(/not string/);
  expect(() => tensor([1], JSON.parse('{"dtype": "float"}'))).toThrow(/no element type `float`/);
});

test("mixed data is promoted, whatever comes first", () => {
  const made = [tensor([true, 2.5]), tensor([1n, 2.5]), tensor([true, 2n])];
  expect(made.map((x) => inspect(x))).toEqual([
    "Tensor f32[2] [1, 2.5]",
    "Tensor f32[2] [1, 2.5]",
    "Tensor i64[2] [1, 2]",
  ]);
});

test("JSON holds the elements", () => {
  expect(JSON.stringify({ y: matrix().add(1) })).toBe('{"y":[[2,3,4],[5,6,7]]}');
});
