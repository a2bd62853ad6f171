// Whole programs on WebGPU, within its default limits: a slice, or with QUOIN_WHOLE=gpu all the test programs and many
// random ones.
import { beforeAll, describe, expect, test } from "vitest";
import { WebGpuDevice } from "../../src/backends/webgpu/device.ts";
import { findAdapter } from "../../src/backends/webgpu/open.ts";
import { gpuBackend, webGpu } from "../../src/driver/gpus.ts";
import type { Backend } from "../../src/driver/host.ts";
import { names, readCase } from "../programs/cases.ts";
import { hostOn, runSource } from "../support/programs.ts";
import { sizeSets } from "../support/random-pool.ts";
import type { Recipe } from "../support/random-program.ts";
import { compareOn, randomSource, specialised } from "../support/random-trials.ts";
import { gpuSource, hasWebGpu, isWholeOnGpus, needingWebGpu } from "../support/webgpu.ts";

const refusal = "WebGPU cannot compute on tensors of `f64`";

const programs = names.map((name) => ({ name, ...readCase(name) })).filter(({ runs }) => runs);

const recipes = (first: number, count: number): Recipe[] =>
  Array.from({ length: isWholeOnGpus ? 20 * count : count }, (_, k) => ({
    seed: first + k,
    steps: 4 + ((first + k) % 12),
    widestFloat: "f32",
  }));

describe.skipIf(!hasWebGpu)(needingWebGpu("on WebGPU"), () => {
  let backend: Backend;
  const run = (text: string) => runSource({ path: "test.qn", text }, {}, hostOn(backend));

  beforeAll(async () => {
    const device = await (await findAdapter(gpuSource)).requestDevice();
    backend = gpuBackend(webGpu(new WebGpuDevice(device, "the defaults", gpuSource.pace)));
  });

  test.for(programs.filter(({ name }) => isWholeOnGpus || name.startsWith("training")))(
    "$name runs",
    async ({ valid, judge }, { skip }) => {
      const outcome = await runSource(valid, {}, hostOn(backend));
      skip(isWholeOnGpus && !!outcome.stopped?.includes(refusal), "it has tensors of f64");
      judge(outcome);
    },
  );

  test.each(recipes(1_000_000, 4))("program $seed agrees with the interpreter", async (recipe) => {
    const sizes = recipe.seed % 3 === 0 ? sizeSets : sizeSets.slice(0, -1);
    expect(await compareOn(backend, randomSource(recipe), recipe.seed, sizes)).toBeUndefined();
  });

  test.each(recipes(2_000_000, 4))("program $seed agrees with the interpreter, with static sizes", async (recipe) => {
    const sizes = sizeSets[recipe.seed % sizeSets.length];
    expect(await compareOn(backend, specialised(randomSource(recipe), sizes), recipe.seed, [sizes])).toBeUndefined();
  });

  test("a kernel reads more tensors than there are bindings, and writes them", async () => {
    const names = [..."abcdefghijkl"];
    const { printed } = await run(`
      ${names.map((name, k) => `let ${name} = cumsum(full([5], ${k}.0), axis=0);`).join("\n")}
      print(${names.join(" + ")}, ${names.map((name) => `${name} * b > 20.0`)});`);
    const above = (k: number) => `[${[1, 4, 9, 16, 25].map((square) => k * square > 20).join(", ")}]`;
    expect(printed).toBe(`[66, 132, 198, 264, 330] ${names.map((_, k) => above(k)).join(" ")}\n`);
  });

  test("`normal` gives the interpreter's numbers, to the last digit", async () => {
    const text = "print(normal(key(7), [900]));";
    expect(await run(text)).toEqual(await runSource({ path: "test.qn", text }, { backend: "interp" }));
  });

  test("a tensor of f64 is refused where it is computed, and one that is too large where it is made", async () => {
    expect((await run("let x = arange(4) as f64;\nprint(x / 3.0);")).stopped).toMatch(/test\.qn:2:.*/s);
    expect((await run("print(cumsum(ones([40000000]), axis=0)[7]);")).stopped).toContain("134217728 bytes at most");
  });
});
