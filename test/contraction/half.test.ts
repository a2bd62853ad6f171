// Products read `f16` and `bf16` operands at their own width, by every method.
import { describe, expect, test } from "vitest";
import { planFunction } from "../../src/codegen/index.ts";
import { isWork } from "../../src/codegen/plan/host-ir.ts";
import { agree, functionsOn, seeded } from "../support/compare.ts";
import { loweredEntry, requireBackend } from "../support/programs.ts";

const source = (half: string) => `
fn narrow<M, N>(x: f32[M, N]) -> ${half}[M, N] = x as ${half}
fn right<M, K, N>(a: f32[M, K], b: ${half}[K, N], turned: ${half}[N, K]) -> (f32[M, N], f32[M, N]) =
    (a @ (b as f32), linear(a, turned as f32))
fn left<M, K, N>(a: f32[M, K], b: ${half}[K, N], turned: ${half}[N, K]) -> (f32[N, M], f32[N, M]) =
    ((b as f32).transpose() @ a.transpose(), (turned as f32) @ a.transpose())
`;

const shapes = [
  [1, 0, 3],
  [1, 67, 41],
  [2, 200, 9],
  [13, 19, 37],
  [131, 70, 2],
  [3, 530, 101],
];

describe.for([
  ["wasm", "f16"],
  ["native", "bf16"],
] as const)("%s, %s", ([backend, half]) => {
  test.for(["right", "left"])("on the %s", async (name, context) => {
    requireBackend(backend, context);
    const [ours, plain] = [await functionsOn(backend, source(half)), await functionsOn("interp", source(half))];
    for (const [M, K, N] of shapes) {
      const [a, ...weights] = seeded([M, K], [K, N], [N, K]);
      const given = [a, ...weights.map((weight) => plain.narrow(weight))];
      agree(ours[name](...given), plain[name](...given), `${[M, K, N]}`);
    }
  });
});

test.for(["right", "left"])("no wide copy is made of an operand on the %s", async (name) => {
  const { steps } = planFunction((await loweredEntry(source("bf16"), name)).entry).body;
  expect(steps.filter(isWork).map(({ kind }) => kind)).toEqual(["contraction", "contraction"]);
});
