// Every kind of value, into compiled code and out again, through the public interface.
import { beforeAll, describe, expect, test } from "vitest";
import { compile, RuntimeError, ShapeError, Tensor, tensor } from "../../src/index.ts";
import { hasCompiler } from "../support/native.ts";

const source = `
type Layer<N> is { weight: f32[N], steps: i32 };

fn scalars(a: bool, b: u8, c: i16, d: i32, e: i64, f: f32, g: f64) -> (f64, f32, i64, i32, i16, u8, bool) =
    (g, f, e, d, c, b, a)

fn halves<N>(a: f16, b: bf16[N]) -> (bf16[N], f16) = (b, a)

fn twice<N>(x: f32[N]) -> (f32[N], f32[N], f32[N], f32[N]) {
    let y = x + 1.0;
    (x, x, y, y)
}

fn advance<N, L>(layers: [Layer<N>; L]) -> [Layer<N>; L] =
    tabulate(L, |i| Layer { weight: layers[i].weight * 2.0, steps: layers[i].steps + 1 })

fn positives(rows: List<f32[?]>) -> List<f32[?]> {
    let mut kept: List<f32[?]> = List();
    for row in rows { kept.push(filter(row, row > 0.0)); }
    kept
}

fn above<N>(x: f32[N], least: f32) -> f32[?] = filter(x, x > least)

fn depth(n: i64) -> i64 = if n == 0 { 0 } else { 1 + depth(n - 1) }

fn words(a: str, b: List<str>) -> (List<str>, str) = (b, a)

fn rows<V, D, B>(table: f32[V, D], ids: index<V>[B]) -> f32[B, D] = table[ids]

fn overwrite<N>(x: f32[N], i: i64) -> f32[N] {
    let mut y = x;
    y[i as index<N>] = 9.0;
    y
}
`;

type Functions = Record<string, (...values: unknown[]) => unknown>;

function plain(value: unknown): unknown {
  if (value instanceof Tensor) return value.toArray();
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, plain(field)]));
}

const tensorsOf = (value: unknown): Tensor[] => [value].flat().filter((item) => item instanceof Tensor);

describe.each(["native", "wasm", "interp"] as const)("%s", (backend) => {
  describe.skipIf(backend === "native" && !hasCompiler())("(native needs a C compiler)", () => {
    let f: Functions;
    beforeAll(async () => {
      f = (await compile<Functions>(source, { backend })).functions;
    });

    test("scalars keep their extreme values", () => {
      const values = [true, 255, -32768, -(2 ** 31), -(2n ** 63n) + 1n, 2 ** -149, 0.1];
      const results = tensorsOf(f.scalars(...values));
      expect(results.map(({ dtype }) => dtype)).toEqual(["f64", "f32", "i64", "i32", "i16", "u8", "bool"]);
      expect(results.map((result) => result.data()[0])).toEqual([1, ...values.slice(1)].reverse());
    });

    test("half-precision values keep their width", () => {
      const results = tensorsOf(f.halves(-1.5, tensor([0.5, 256], { dtype: "bf16" })));
      expect(results.map((result) => [...result.data()])).toEqual([[0x3f00, 0x4380], [0xbe00]]);
    });

    test.each([3, 100, 100_000])("results of %i elements share nothing with an argument or one another", (length) => {
      const x = tensor(Array(length).fill(0));
      const all = [x, ...tensorsOf(f.twice(x))];
      for (const [position, result] of all.entries()) result.data()[0] = position + 10;
      expect(all.map((result) => result.data()[0])).toEqual([10, 11, 12, 13, 14]);
      expect(all.map((result) => result.data()[length - 1])).toEqual([0, 0, 0, 1, 1]);
    });

    test("an array of records can be passed back as it came", () => {
      const layers = [1, 2, 3].map((n) => ({ weight: tensor([n, -n]), steps: n }));
      const expected = [1, 2, 3].map((n) => ({ weight: [4 * n, -4 * n], steps: n + 2 }));
      expect(plain(f.advance(f.advance(layers)))).toEqual(expected);
    });

    test("a result's size may depend on values", () => {
      const x = tensor([1, 5, 3]);
      expect([0, 2, 9, 2].map((least) => plain(f.above(x, least)))).toEqual([[1, 5, 3], [5, 3], [], [5, 3]]);
    });

    test("ragged lists, from none to more rows than the native desk holds", () => {
      expect(plain(f.positives([]))).toEqual([]);
      expect(plain(f.positives([tensor([1, -2, 3]), tensor([-1]), tensor([4])]))).toEqual([[1, 3], [], [4]]);
      const count = backend === "interp" ? 20 : 20_000;
      const many = Array.from({ length: count }, (_, row) => row + 1);
      const kept = tensorsOf(f.positives(many.map((value) => tensor([-1, value]))));
      expect(kept.flatMap((row) => row.toVector())).toEqual(many);
    });

    test("text", () => {
      expect(f.words("\ufeffπ\0😀", ["", "b"])).toEqual([["", "b"], "\ufeffπ\0😀"]);
    });

    test("indices are checked before anything runs", () => {
      const table = tensor([[1], [2]]);
      expect(plain(f.rows(table, [1, 1, 0]))).toEqual([[2], [2], [1]]);
      expect(() => f.rows(table, [2])).toThrow(ShapeError);
    });

    test("endless recursion is an error, after which a deep one still works", () => {
      expect(() => f.depth(-1)).toThrow(RuntimeError);
      expect(plain(f.depth(200))).toBe(200);
    });

    test("an argument is never changed, and a failure leaves the function usable", () => {
      const x = tensor([1, 2]);
      expect(() => f.overwrite(x, 2)).toThrow(RuntimeError);
      expect(plain([f.overwrite(x, 1), x])).toEqual([
        [1, 9],
        [1, 2],
      ]);
    });
  });
});
