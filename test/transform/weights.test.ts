// What real models need of the passes: weights that are read where they lie, and heads that cost no division.
import { expect, test } from "vitest";
import { planFunction } from "../../src/codegen/index.ts";
import { positionOf, reachable } from "../../src/codegen/kernel/formula.ts";
import { rootsOf } from "../../src/codegen/kernel/kernel.ts";
import { definedBy, isWork, type Region, type Work } from "../../src/codegen/plan/host-ir.ts";
import { atomsOf, product } from "../../src/dims/dim.ts";
import { shapeOf } from "../../src/ir/types.ts";
import { agree, functionsOn, seeded } from "../support/compare.ts";
import { loweredEntry } from "../support/programs.ts";

const source = `
type Layer is { w: bf16[24, 24] };
fn embedded<T>(table: bf16[24, 24], ids: index<24>[T]) -> f32[T, 24] = tanh(table[ids]) @ table.transpose()
fn layered<L, T>(x: f32[T, 24], layers: [Layer; L]) -> f32 { let mut h = x; for p in layers { h = tanh(linear(h, p.w)); } sum(h) }
fn stacked<L, T>(x: f32[T, 24], w: bf16[L, 24, 24]) -> f32 { let mut h = x; for m in w { h = tanh(h @ m); } sum(h) }
fn through_layers<L, T>(x: f32[T, 24], layers: [Layer; L]) -> f32[T, 24] = grad(layered)(x, layers)
fn through_stack<L, T>(x: f32[T, 24], w: bf16[L, 24, 24]) -> f32[T, 24] = grad(stacked)(x, w)
fn expert<T>(x: f32[T, 24], w: f32[3, 24, 24], scores: f32[3]) -> f32[T, 24] = x @ w[argmax(scores)]
fn expert_by_mask<T>(x: f32[T, 24], w: f32[3, 24, 24], scores: f32[3]) -> f32[T, 24] =
    x @ sum_axis(w * one_hot(argmax(scores)).reshape([3, 1, 1]), 0)

fn joined<T, D>(x: f32[6, T, D / 6], y: f32[T, D]) -> f32[T, D] where D % 6 == 0 = y + x.transpose(0, 1).reshape([T, D])
`;

const workIn = ({ steps }: Region): Work[] =>
  steps.filter(isWork).flatMap((step) => [step, ...(step.kind === "instruction" ? step.regions.flatMap(workIn) : [])]);

const kernelsOf = async (name: string) =>
  workIn(planFunction((await loweredEntry(source, name)).entry).body).filter((work) => work.kind === "kernel");

test.for(["embedded", "layered", "stacked", "through_layers", "through_stack", "expert"])(
  "%s makes no copy of a weight",
  async (name) => {
    const sizes = (await kernelsOf(name)).flatMap(definedBy).map((value) => product(shapeOf(value)).key);
    expect(sizes).not.toContain(`${24 * 24}`);
  },
);

test("the expert that is read in place is the one that was chosen", async () => {
  const { expert, expert_by_mask } = await functionsOn("wasm", source);
  const [x, w, ...choices] = seeded([5, 24], [3, 24, 24], [3], [3], [3], [3]);
  for (const scores of choices) agree(expert(x, w, scores), expert_by_mask(x, w, scores), `${scores}`);
});

test("joining heads of a run-time size divides no index", async () => {
  const [{ kernel }] = await kernelsOf("joined");
  const positions = reachable(rootsOf(kernel.stores)).flatMap((formula) => positionOf(formula) ?? []);
  const divisions = positions.flatMap(atomsOf).filter(({ kind }) => kind === "div");
  expect(divisions.length).toBeGreaterThan(0);
  expect(divisions.filter(({ key }) => kernel.loops.some((loop) => key.includes(loop)))).toEqual([]);
});
