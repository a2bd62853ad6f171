// Work that is moved into a contraction, or out of a loop around one.
import { describe, expect, test } from "vitest";
import { wasmTarget } from "../../src/backends/wasm/layout.ts";
import { generate, planFunction } from "../../src/codegen/index.ts";
import { isWork } from "../../src/codegen/plan/host-ir.ts";
import { agree, functionsOn, seeded } from "../support/compare.ts";
import { loweredEntry, requireBackend } from "../support/programs.ts";

const source = `
fn layer<B, H, W>(x: f32[B, 4, H, W], w: f32[4, 2, 3, 3], bias: f32[4]) -> f32[B, 4, H, W] where H >= 1, W >= 1 =
    relu(conv2d(x, w, bias=bias, padding=1, groups=2) + x)
fn slope<B, H, W>(x: f32[B, 4, H, W], w: f32[4, 2, 3, 3], bias: f32[4]) -> f32[B, 4, H, W] where H >= 1, W >= 1 =
    grad(|x: f32[B, 4, H, W]| sum(layer(tanh(x), w, bias)))(x)
fn recur<B, D>(x: f32[B, D], w: f32[D, D]) -> f32[B, D] {
    let mut h = x;
    for turn in 0..3 { h = tanh(linear(h, w) * 0.05 + (h @ w) * 0.02); }
    h
}
fn cornered<B, D>(x: f32[B, D], w: f32[D, D]) -> (f32[B, D], f32[B, D]) where B >= 1, D >= 1 {
    let mut total = x * 2.0;
    let mut last = x;
    for turn in 0..2 {
        last = (x + (turn as f32)) @ w;
        total = total + last + (total[0] + x)[.., 0..1];
    }
    (total, last)
}`;

describe.for(["wasm", "native"] as const)("%s", (backend) => {
  test.for([
    [
      "layer",
      [
        [2, 4, 1, 1],
        [3, 4, 9, 13],
        [1, 4, 41, 37],
        [1, 4, 2, 1500],
      ],
    ],
    [
      "slope",
      [
        [3, 4, 9, 13],
        [1, 4, 41, 37],
      ],
    ],
  ] as const)("a convolution's epilogue: %s", async ([name, shapes], context) => {
    requireBackend(backend, context);
    const [ours, plain] = [await functionsOn(backend, source), await functionsOn("interp", source)];
    for (const shape of shapes) {
      const given = seeded([...shape], [4, 2, 3, 3], [4]);
      agree(ours[name](...given), plain[name](...given), `${shape}`);
    }
  });

  test("an epilogue does not overwrite an element that all its tiles read", async (context) => {
    requireBackend(backend, context);
    const [ours, plain] = [await functionsOn(backend, source), await functionsOn("interp", source)];
    const given = seeded([200, 19], [19, 19]);
    agree(ours.cornered(...given), plain.cornered(...given), "200 rows");
  });

  test("weights that are packed before a loop", async (context) => {
    requireBackend(backend, context);
    const [ours, plain] = [await functionsOn(backend, source), await functionsOn("interp", source)];
    for (const [B, D] of [
      [0, 9],
      [3, 0],
      [1, 40],
      [5, 1],
      [20, 37],
      [14, 531],
    ]) {
      const given = seeded([B, D], [D, D]);
      agree(ours.recur(...given), plain.recur(...given), `${[B, D]}`);
    }
  });
});

test("a convolution, its bias, a residual and an activation are one step", async () => {
  const { steps } = planFunction((await loweredEntry(source, "layer")).entry).body;
  expect(steps.filter(isWork).map(({ kind }) => kind)).toEqual(["contraction"]);
});

test("a loop's weights are packed by a kernel of their own", async () => {
  const { functions } = generate(await loweredEntry(source, "recur"), wasmTarget);
  expect(functions.some(({ name }) => name.startsWith("pack_weights"))).toBe(true);
});
