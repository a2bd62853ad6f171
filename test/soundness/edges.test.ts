// Every rule about shapes and bounds, just inside and just outside each of its conditions. Random programs seldom land there.
import { expect, test } from "vitest";
import { compile, Tensor } from "../../src/index.ts";
import { boundEdges } from "./bound-edges.ts";
import { grid, interval, misjudged, shaped } from "./edge.ts";
import { indexEdges } from "./index-edges.ts";
import { operationEdges } from "./operation-edges.ts";
import { shapeEdges } from "./shape-edges.ts";

const tables = [shapeEdges, operationEdges, boundEdges, indexEdges].flatMap((each) => Object.entries(each));

test.each(tables)("the checker is exact about %s", async (_, edges) => {
  expect(await misjudged(edges)).toEqual([]);
  expect(new Set(edges.map(({ holds }) => holds))).toEqual(new Set([true, false]));
});

test("with broadcasting off, only a scalar meets another shape, unless it is asked for", async () => {
  const shapes = [[], [1], [2], [1, 2]];
  const edges = grid([shapes, shapes], (a, b) =>
    shaped([a, b], "a + b", (a === b || a.length === 0 || b.length === 0) && (a.length === 0 ? b : a)),
  );
  const asked = shaped([[1]], "broadcast_to(a, [3, 2])", [3, 2]);
  expect(await misjudged([...edges, asked], "", { shapes: { enableBroadcast: false } })).toEqual([]);
});

const checkedReads = {
  cast: "x[i as index<N>]",
  castOfTensor: "x[full([2], i) as index<N>][1]",
  castOfSum: "x[(arange(2) as Int + i - 1) as index<N>][1]",
  atOfScalar: "x.at(i)",
  atOfTensor: "x.at(full([2], i))[1]",
  atSecondAxis: "stack([x, x]).at(1, i)",
  atOfArray: "[(x, 0), (x, 0), (x, 0), (x, 0)].at(i).0.at(i)",
  atOfList: "{ let mut items: List<f32> = List(); for each in x { items.push(each); } items.at(i) }",
  required: "{ require(i >= 0 && i < N); x[i] }",
};

test("a check at run time lets through the first and the last position, and no other", async () => {
  const source = Object.entries(checkedReads).map(
    ([name, read]) => `fn ${name}<N>(x: f32[N], i: Int) -> f32 = ${read}`,
  );
  type Reads = Record<string, (x: Tensor, position: number) => Tensor>;
  const { functions } = await compile<Reads>(source.join("\n"), { backend: "interp" });
  const x = new Tensor(Float32Array.of(10, 11, 12, 13), [4], "cpu", "f32");
  for (const name of Object.keys(checkedReads)) {
    const read = (position: number) => functions[name](x, position).toVector();
    const first = name === "castOfSum" ? 1 : 0;
    expect([read(first), read(3)], name).toEqual([[10 + first], [13]]);
    for (const outside of [first - 1, 4]) expect(() => read(outside), name).toThrow(/out of range|does not hold/);
  }
});

/** Each cast, and the values that it is to let through. */
const checkedCasts: readonly (readonly [cast: string, passes: (value: number) => boolean])[] = [
  ["i as Nat", (i) => i >= 0],
  ["i as Int{self > -2 && 3 >= self}", (i) => i > -2 && i <= 3],
  ["i as Int{self + 1 < 0 || self == 2}", (i) => i < -1 || i === 2],
  ["i as Int{2 * self != 4}", (i) => i !== 2],
  ["i as Int{self * self <= 4}", (i) => Math.abs(i) <= 2],
  ["i as Int{self % 3 == -1}", (i) => i % 3 === -1],
  ["i as Int{self / 2 == -1}", (i) => Math.trunc(i / 2) === -1],
  ["i as Int{Min(self, 2) == Max(self, -1)}", (i) => i >= -1 && i <= 2],
  ["(i as f32) as f32{self > -2.0 && self <= 3.0}", (i) => i > -2 && i <= 3],
  ["(i as f32) as f32{self >= -2.0 && self < 3.0}", (i) => i >= -2 && i < 3],
  ["expect<index<3>[2]>(full([2], i))", (i) => i >= 0 && i < 3],
  ["expect<f32[1, 3]>(zeros([1, maximum(i, 0)]))", (i) => i === 3],
];

test("a cast that is checked at run time lets through the values of its type, and no other", async () => {
  const source = checkedCasts.map(([cast], row) => `fn f${row}(i: Int) -> f32 = sum((${cast}) as f32)`);
  type Casts = Record<string, (value: number) => unknown>;
  const { functions } = await compile<Casts>(source.join("\n"), { backend: "interp" });
  for (const [row, [cast, passes]] of checkedCasts.entries()) {
    for (const value of interval(-4, 4)) {
      const run = expect(() => functions[`f${row}`](value), `${cast} of ${value}`);
      if (passes(value)) run.not.toThrow();
      else run.toThrow(/does not meet|out of range|expected the shape/);
    }
  }
});

test("batches and chunks take every row once, in order", async () => {
  const source = `
    fn batched<N>(x: f32[N]) -> f32 {
      let mut digits = 0.0;
      for part in batches(x, 3) { digits = fold(digits, |all, each| 10.0 * all + each, part) * 10.0; }
      digits
    }
    fn chunked(x: f32[6]) -> f32[3, 2] { let (a, b, c) = chunk(x, 3); stack([c, a, b]) }`;
  const { functions } = await compile<Record<string, (x: Tensor) => Tensor>>(source, { backend: "interp" });
  const upTo = (last: number) => new Tensor(Float32Array.from(interval(1, last)), [last], "cpu", "f32");
  // A zero ends each batch.
  expect(interval(0, 4).flatMap((rows) => functions.batched(upTo(rows)).toVector())).toEqual([
    0, 10, 120, 1230, 123040,
  ]);
  expect(functions.chunked(upTo(6)).toVector()).toEqual([5, 6, 1, 2, 3, 4]);
});
