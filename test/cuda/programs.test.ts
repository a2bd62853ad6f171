// Whole programs on CUDA: a slice, or with QUOIN_WHOLE=gpu all the test programs and workloads, and many random ones.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { beforeAll, describe, expect, test } from "vitest";
import { openNvrtc } from "../../src/backends/cuda/nvrtc.ts";
import { printKernel } from "../../src/backends/cuda/print.ts";
import { fileOf, sizeTypes } from "../../src/backends/cuda/source.ts";
import type { SourceFile } from "../../src/base/source.ts";
import { fixingOf, lowerEntry, prepareEntries } from "../../src/build/entries.ts";
import { generateForDevice } from "../../src/codegen/device/index.ts";
import { cudaTarget } from "../../src/codegen/gpu/target.ts";
import { UsageError } from "../../src/driver/errors.ts";
import type { Backend } from "../../src/driver/host.ts";
import { cuda, openCuda } from "../../src/driver/node/gpus.ts";
import { nodeHost, readSourceFile } from "../../src/driver/node/host.ts";
import { compile, donate, type Tensor, tensor } from "../../src/index.ts";
import { faultsOf } from "../oracles/judge.ts";
import { readSuite } from "../oracles/suite.ts";
import { names, readCase } from "../programs/cases.ts";
import { binary, quoin, saying } from "../support/command.ts";
import {
  driverCalls,
  emulatorVariables,
  findingCuda,
  hasCuda,
  hasEmulator,
  isRealGpu,
  needingCuda,
  useCuda,
} from "../support/cuda.ts";
import { isWholeOnGpus, pythonWith } from "../support/outside.ts";
import { runSource } from "../support/programs.ts";
import { sizeSets } from "../support/random-pool.ts";
import { compareOn, randomSource, specialised } from "../support/random-trials.ts";

const programs = names.map((name) => ({ name, ...readCase(name) }));
const workloads = ["bench", "bench/gpu", "examples"].flatMap((folder) =>
  readdirSync(folder).flatMap((name) => (name.endsWith(".qn") ? readSourceFile(`${folder}/${name}`) : [])),
);

const sliced = <Item>(items: readonly Item[], isInSlice: (item: Item) => boolean) =>
  items.filter((item) => isWholeOnGpus || isInSlice(item));

const recipes = (first: number, count: number) =>
  Array.from({ length: isWholeOnGpus ? 40 * count : count }, (_, k) => ({
    seed: first + k,
    steps: 4 + ((first + k) % 12),
  }));

/** Of every function that can be an entry, with its sizes left to run time, and so with all the variants. */
async function kernelsOf(file: SourceFile) {
  const modules = await prepareEntries(nodeHost, file, {}, (chosen) =>
    generateForDevice(lowerEntry(chosen, fixingOf(chosen, {}), {}).ir, cudaTarget),
  ).catch((fault) => (fault instanceof UsageError ? [] : Promise.reject(fault)));
  return modules.flatMap(({ kernels }) => kernels.map(printKernel));
}

// A model with open sizes has hundreds of variants of its kernels.
describe.skipIf(!hasCuda)(needingCuda("on CUDA"), isWholeOnGpus ? { timeout: 3_600_000 } : {}, () => {
  let backend: Backend;

  beforeAll(async () => {
    await useCuda();
    backend = await openCuda();
  });

  const compiled = new Set<string>();
  const sources = [...programs.map(({ valid }) => valid), ...workloads];

  test.for(
    sliced(sources, ({ path }) => path.endsWith("one-process.qn") || path.endsWith("a-vocabulary-and-its-windows.qn")),
  )("every kernel of $path compiles for sm_90", async (file) => {
    const kernels = await kernelsOf(file);
    if (workloads.includes(file)) expect(kernels).not.toEqual([]);
    const fresh = kernels.filter(({ definition }) => !compiled.has(definition) && compiled.add(definition));
    if (fresh.length === 0) return;
    const nvrtc = findingCuda(() => openNvrtc({ version: 13_000, capability: 90 }));
    const binary = Buffer.from(nvrtc.compile(fileOf(fresh, sizeTypes(fresh.some(({ isWide }) => isWide)))));
    expect([nvrtc.architecture, binary.toString("latin1", 1, 4)]).toEqual(["sm_90", "ELF"]);
    expect(fresh.filter(({ name }, position) => !binary.includes(`.text.${name}_${position}\0`))).toEqual([]);
  });

  const running = programs.filter(({ runs }) => runs);

  test.for(sliced(running, ({ name }) => /^training.(a-short|causal|an-array)/.test(name)))(
    "$name runs",
    async ({ valid, judge }) => {
      judge(await runSource(valid, { backend: "cuda" }));
    },
  );

  test.each(recipes(3_000_000, 3))("program $seed agrees with the interpreter", async (recipe) => {
    const sizes = recipe.seed % 3 === 0 ? sizeSets : sizeSets.slice(0, -1);
    expect(await compareOn(backend, randomSource(recipe), recipe.seed, sizes)).toBeUndefined();
  });

  test.each(recipes(4_000_000, 3))("program $seed agrees with the interpreter, with static sizes", async (recipe) => {
    const sizes = sizeSets[recipe.seed % sizeSets.length];
    expect(await compareOn(backend, specialised(randomSource(recipe), sizes), recipe.seed, [sizes])).toBeUndefined();
  });

  const python = isWholeOnGpus && pythonWith("torch");
  const cases = python ? readSuite(python, "pytorch_cases").cases : [];

  for (let first = 0; first < cases.length; first += 10) {
    test(`PyTorch agrees on the cases from ${first + 1}`, async () => {
      expect(await faultsOf(cases.slice(first, first + 10), backend)).toEqual([]);
    });
  }

  test("a product's epilogue overwrites what it reads, whether or not cuBLAS takes the product", async () => {
    const text = "fn descend<N>(w: f32[64, 64], x: f32[N, 64]) -> f32[64, 64] = w - 0.5 * (x.transpose() @ x)";
    const { functions, place } = await compile<{ descend(w: Tensor, x: Tensor): Tensor }>(text, { backend: "cuda" });
    const filled = (rows: number) => tensor(new Float32Array(rows * 64).fill(3)).reshape([rows, 64]);
    for (const rows of [8, 4096]) {
      const result = functions.descend(donate(place(filled(64))), filled(rows));
      expect(new Set(result.toVector())).toEqual(new Set([3 - 4.5 * rows]));
    }
  });

  test("a training step is replayed as one graph, with no wait, and learns as the interpreter does", async () => {
    const text = `
      type Net is { first: f32[5, 16], last: f32[16, 3] };
      fn step(p: Net, state: AdamState<Net>, x: f32[8, 5], y: index<3>[8]) -> (Net, AdamState<Net>, f32) {
          let (value, gradient) = value_and_grad(|q: Net| cross_entropy(relu(x @ q.first) @ q.last, y))(p);
          let (next, next_state) = adam(p, gradient, state, lr=0.05);
          (next, next_state, value)
      }
      fn start() -> (Net, AdamState<Net>, f32[8, 5]) {
          let p = Net { first: normal(key(1), [5, 16]), last: normal(key(2), [16, 3]) };
          (p, adam_init(p), normal(key(3), [8, 5]))
      }`;
    type Functions = { start(): [object, object, Tensor]; step(...given: object[]): [object, object, Tensor] };
    const watched = ["cuGraphLaunch", "cuLaunchKernel", "cuStreamSynchronize", "cuMemcpyHtoDAsync_v2"];
    const counts = () => [cuda().device.queue.counts.replays, ...(isRealGpu ? [] : watched.map(driverCalls))];
    const train = async (backend: "cuda" | "interp") => {
      const { functions, place } = await compile<Functions>(text, { backend });
      const y = place(tensor([0, 1, 2, 0, 1, 2, 0, 1], { dtype: "i64" }));
      let [p, state, x] = functions.start();
      let [loss, before] = [x, counts()];
      for (let turn = 0; turn < 12; turn++) {
        if (turn === 4) before = counts();
        [p, state, loss] = functions.step(donate(p), donate(state), x, y);
      }
      return { more: counts().map((count, at) => count - before[at]), loss: loss.toVector()[0] };
    };
    const { refusals } = cuda().device.queue.counts;
    const [{ more, loss }, expected] = [await train("cuda"), await train("interp")];
    expect(loss).toBeCloseTo(expected.loss, 4);
    expect(more).toEqual([8, 8, 0, 0, 0].slice(0, more.length));
    expect(cuda().device.queue.counts.refusals).toBe(refusals);
  });
});

describe.skipIf(!hasEmulator)(needingCuda("the command", hasEmulator), () => {
  const program = "test/programs/training/running-statistics.qn";
  const under = async (variables: Record<string, string>) =>
    quoin(".", `run ${program} --backend cuda`, { ...(await emulatorVariables()), ...variables });

  test.for([
    [{ EMULATED_DEVICES: "0" }, "the CUDA driver finds no GPU"],
    [{ EMULATED_DRIVER_VERSION: "11080" }, "the driver is for CUDA 11.8, and 12.0 or later is needed"],
    [{ EMULATED_MEGABYTES: "0" }, "out of memory on `cuda`"],
  ] as const)("with %j it says why it cannot run", async ([variables, message]) => {
    expect(await under(variables)).toEqual(saying(1, message));
  });

  // On a machine with a GPU there may be other versions of NVRTC to find.
  test.skipIf(isRealGpu).for([
    [{ EMULATED_DRIVER_VERSION: "12040" }, "is newer than the driver, which is for CUDA 12.4\n"],
    [{ EMULATED_CAPABILITY: "61" }, "no longer supports compute capability 6.1"],
    [{ CUDA_HOME: "/absent", LD_LIBRARY_PATH: "" }, "no CUDA driver was found"],
  ] as const)("with %j it says what to install", async ([variables, message]) => {
    const { status, stderr } = await under(variables);
    expect([status, stderr]).toEqual([1, expect.stringContaining(message)]);
    expect(stderr).toMatch(/help: .*(nvidia-cuda-nvrtc-cu12|install NVIDIA's driver)/);
  });

  test("doctor names the parts, and a GPU that is newer than NVRTC gets PTX", async () => {
    const env = { ...process.env, ...(await emulatorVariables()), EMULATED_CAPABILITY: "95", CC: "absent" };
    expect(spawnSync(process.execPath, [binary, "doctor"], { env, encoding: "utf8" }).stdout).toMatch(
      /^cuda +works: Emulated GPU, 4 GiB, a driver for CUDA 13.0, NVRTC 1.* for compute_90\n +cuBLAS 1. does large products$/m,
    );
  });
});
