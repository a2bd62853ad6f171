// Every GPU schedule against the interpreter, with sizes that are known when it is compiled and sizes that are not.
import { beforeAll, describe, expect, test } from "vitest";
import { deviceKeeper } from "../../src/backends/webgpu/open.ts";
import { generateForDevice } from "../../src/codegen/device/index.ts";
import { cudaTarget, type GpuTarget } from "../../src/codegen/gpu/target.ts";
import type { Expression, GpuKernel } from "../../src/codegen/loop/ir.ts";
import { everyStatement, expressionsOf, subexpressions } from "../../src/codegen/loop/outline.ts";
import { asConstant } from "../../src/dims/dim.ts";
import { type Gpu, gpuBackend, webGpu } from "../../src/driver/gpus.ts";
import type { Backend } from "../../src/driver/host.ts";
import { cuda } from "../../src/driver/node/gpus.ts";
import { hasCuda, needingCuda, useCuda } from "../support/cuda.ts";
import { programOf } from "../support/ir.ts";
import { sizeNames, sizeSets } from "../support/random-pool.ts";
import { compareOn, randomSource, specialised, transformed } from "../support/random-trials.ts";
import { gpuSource, hasWebGpu, isWholeOnGpus, needingWebGpu } from "../support/webgpu.ts";
import { scheduleCases } from "./schedule-cases.ts";

/** A device that a few blocks keep busy takes the variants for large tensors at sizes that the interpreter can follow. */
function shrunk<Code>(gpu: Gpu<Code>): Backend {
  const target: GpuTarget = { ...gpu.target, busyBlocks: 8, offersProducts: false };
  return gpuBackend({ ...gpu, target, refusesDoubles: false });
}

/** Compiling is what takes the time, so by default each device runs a few cases, at their first sizes. */
const devices = [
  {
    title: needingCuda("CUDA"),
    isThere: hasCuda,
    open: () => useCuda().then(() => shrunk(cuda())),
    slice:
      /^(a (softmax|norm.*|product|transpose|strided convolution|map of.*|write.*)|causal attention|running sums)$/,
  },
  {
    title: needingWebGpu("WebGPU"),
    isThere: hasWebGpu,
    open: async () => shrunk(webGpu(await deviceKeeper(gpuSource)())),
    slice: /^(a (product of halves|scatter that adds|depthwise convolution)|reductions over.*|sorts)$/,
  },
];

for (const { title, isThere, open, slice } of devices) {
  describe.skipIf(!isThere)(title, { timeout: 900_000 }, () => {
    let backend: Backend;
    beforeAll(async () => {
      backend = await open();
    });

    const cases = Object.entries(scheduleCases).filter(([name]) => isWholeOnGpus || slice.test(name));
    test.each(cases)("%s", async (_, { inputs, build, sizes }) => {
      const source = programOf(sizeNames, inputs, build);
      const sets = sizes.map((set) => sizeNames.map((_, k) => set[k] ?? 1));
      if (isWholeOnGpus) expect(await compareOn(backend, source, 1, sets)).toBeUndefined();
      for (const set of isWholeOnGpus ? sets : sets.slice(0, 1))
        expect(await compareOn(backend, specialised(source, set), 2, [set])).toBeUndefined();
    });

    if (!isWholeOnGpus) return;
    test.each(Array.from({ length: 40 }, (_, k) => 8000 + k))("random program %i", async (seed) => {
      const source = randomSource({ seed, steps: 12 });
      const largest = sizeSets[sizeSets.length - 1];
      expect(
        await compareOn(backend, seed % 2 ? source : specialised(source, largest), seed, [largest]),
      ).toBeUndefined();
    });
  });
}

/** What a case becomes for CUDA at sizes that are known, with no device at hand. */
function scheduled(name: string, sizes: readonly number[]) {
  const { inputs, build } = scheduleCases[name];
  const source = transformed(specialised(programOf(sizeNames, inputs, build), sizes));
  const { program, kernels } = generateForDevice(source, cudaTarget);
  return {
    steps: program.functions[0].steps,
    kernels,
    names: kernels.map((kernel) => kernel.name.replace(/_\d+$/, "")),
  };
}

/** The lanes of each load from a buffer, wherever it stands. */
function loadsOf({ body, buffers }: GpuKernel): number[] {
  const inside = (expression: Expression): Expression[] => [expression, ...subexpressions(expression).flatMap(inside)];
  const all = everyStatement(body).flatMap(expressionsOf).flatMap(inside);
  return all.flatMap((each) =>
    each.kind === "load" && buffers.some(({ pointer }) => pointer === each.access.pointer) ? each.type.lanes : [],
  );
}

describe("what the schedules make", () => {
  test("a softmax is one kernel, which loads each element once, 16 bytes at a time", () => {
    const { kernels } = scheduled("a softmax", [4096, 1024, 1]);
    expect(kernels.map(loadsOf)).toEqual([[4, 4, 4, 4]]);
    expect(kernels[0].threads).toBe(256);
  });

  test("a softmax of one long row is shared among many blocks", () => {
    const { steps } = scheduled("a softmax", [1, 2 ** 22, 1]);
    const blocks = steps.flatMap((step) => (step.kind === "launch" ? asConstant(step.groups) : []));
    // The maximum and the sum.
    expect(blocks.filter((count) => count === cudaTarget.busyBlocks)).toHaveLength(2);
  });

  test("only a large product is offered to the library", () => {
    const isOffered = (sizes: number[]) => scheduled("a product", sizes).steps.some(({ kind }) => kind === "product");
    expect(
      [
        [32, 64, 64],
        [1, 4096, 4096],
        [64, 4096, 512],
      ].map(isOffered),
    ).toEqual([false, false, true]);
  });

  test("attention and its gradient allocate nothing as large as the scores", () => {
    const { steps, names } = scheduled("causal attention", [8192, 0, 16]);
    const bytes = steps.flatMap((step) => (step.kind === "allocate" ? step.bytes.map(asConstant) : []));
    expect(names).toEqual(expect.arrayContaining(["attention", "query_gradient", "key_gradient"]));
    expect(Math.max(...bytes.map(Number))).toBe(2 * 8192 * (16 + 16 + 12) * 4);
  });

  test("a scatter that cannot collide is not sorted", () => {
    expect(scheduled("a scatter of one element to each row", [5000, 7, 1]).names).toEqual(["map"]);
  });
});
