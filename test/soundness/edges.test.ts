// Every rule about shapes and bounds, just inside and just outside each of its conditions. Random programs seldom land there.
import { expect, test } from "vitest";
import { compile, Tensor } from "../../src/index.ts";
import { boundEdges } from "./bound-edges.ts";
import { misjudged } from "./edge.ts";
import { indexEdges } from "./index-edges.ts";
import { operationEdges } from "./operation-edges.ts";
import { shapeEdges } from "./shape-edges.ts";

const tables = [shapeEdges, operationEdges, boundEdges, indexEdges].flatMap((each) => Object.entries(each));

test.each(tables)("the checker is exact about %s", async (_, edges) => {
  expect(await misjudged(edges)).toEqual([]);
  expect(new Set(edges.map(({ holds }) => holds))).toEqual(new Set([true, false]));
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
