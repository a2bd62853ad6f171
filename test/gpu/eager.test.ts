// Eager tensors and `quoin/nn` on each GPU, against the processor. QUOIN_WHOLE=gpu tries every library function.
import { spawnSync } from "node:child_process";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { memoryOf } from "../../src/backends/gpu/memory.ts";
import { cuda } from "../../src/driver/node/gpus.ts";
import * as q from "../../src/index.ts";
import * as nn from "../../src/nn/index.ts";
import { gpuNamed } from "../../src/tensor/devices.ts";
import { agree } from "../support/compare.ts";
import { hasCuda, isRealGpu, needingCuda, useCuda } from "../support/cuda.ts";
import { isWholeOnGpus } from "../support/webgpu.ts";
import { calls, evaluate, operands } from "../tensor/calls.ts";
import { devices } from "./devices.ts";

async function home(value: unknown): Promise<unknown> {
  if (Array.isArray(value)) return Promise.all(value.map(home));
  if (!(value instanceof q.Tensor)) return value;
  const copy = value.device === "cpu" ? value : value.detach().to("cpu");
  await copy.read();
  return copy;
}

const numbers = async (x: q.Tensor) => Array.from<number | bigint, number>(await x.read(), Number);

/** The value of a call on a device, and the gradients that it leaves in its operands. */
async function outcome(expression: string, device: q.Device): Promise<q.Tensor[]> {
  const names = Object.keys(operands).filter((name) => new RegExp(`\\b${name}\\b`).test(expression));
  const given = names.map((name) => evaluate(`${name}.to("${device}")`)).filter((x) => x instanceof q.Tensor);
  for (const x of given) x.requiresGrad = x.dtype === "f32";
  const placed = expression
    .replace(/: typeof \w+/, "")
    .replace("q.tensor(0)", `q.tensor(0, { device: "${device}" })`)
    .replace(/^(q\.tabulate.*)\)$/, `$1, { device: "${device}" })`)
    .replace(/^(q\.(zeros|ones|full|eye|linspace|arange|uniform|normal|randint|permutation)\(.*)\)$/, (_, call) =>
      call.endsWith("}") ? `${call.slice(0, -1)}, device: "${device}" })` : `${call}, { device: "${device}" })`,
    );
  const results: q.Tensor[] = [await new Function("q", ...names, `return ${placed};`)(q, ...given)].flat();
  if (results[0].requiresGrad) results[0].backward(q.normal(q.key(0), results[0].shape).to(device));
  return [...results, ...given.filter(({ hasGrad }) => hasGrad).map(({ grad }) => grad)];
}

/** The last loss of a few steps, and the state that they leave. */
function train(device: q.Device, afterStep = () => {}) {
  nn.manualSeed(1);
  const model = new nn.Sequential(new nn.Linear(3, 4), new nn.Dropout(0.25), new nn.Linear(4, 2, false));
  const optimizer = new nn.Adam(model, 0.05);
  model.to(device);
  const step = q.jit((x: q.Tensor, y: q.Tensor) => {
    optimizer.zeroGrad();
    const loss = model.forward(x).crossEntropy(y);
    loss.backward();
    optimizer.step();
    return loss;
  });
  const [x, y] = [q.normal(q.key(1), [4, 3]).to(device), q.tensor([0n, 1n, 1n, 0n], { device })];
  const losses = Array.from({ length: 5 }, () => {
    const loss = step(x, y);
    optimizer.lr *= 0.9;
    afterStep();
    return loss;
  });
  return { model, tensors: [...losses, ...Object.values(model.stateDict())] };
}

for (const { device, title, isThere } of devices) {
  describe.skipIf(!isThere)(title, () => {
    beforeAll(() => (device === "cuda" ? useCuda() : undefined));
    const sample = () => new q.Tensor([1, 2, 3, 4, 5, 6], [2, 3], device, "f32");

    const tried = calls.filter(({ eager }) => isWholeOnGpus || /^(v\.filter|\w+\.unique|q\.vjp|q\.arange)/.test(eager));
    test.each(tried.map(({ eager }) => eager))("%s, and its gradients", async (expression) => {
      if (device === "webgpu" && expression.includes("iterateUntil(")) {
        await expect(outcome(expression, device)).rejects.toThrow(q.DeviceError);
        return;
      }
      const found = await outcome(expression, device);
      expect(found.map((x) => x.device)).toEqual(found.map(() => device));
      agree(await home(found), await outcome(expression, "cpu"), expression, 1e-4);
    });

    test("a write reaches views and no copy, and a read sees no later write", async () => {
      const a = sample();
      const [view, copy, before] = [a.reshape([6]), a.to(device), a.read()];
      a.fill(7);
      expect([await numbers(view), await numbers(copy)]).toEqual([Array(6).fill(7), [1, 2, 3, 4, 5, 6]]);
      expect([...(await before)]).toEqual([1, 2, 3, 4, 5, 6]);
      view.copy(q.arange(6));
      expect([a.device, await numbers(a)]).toEqual([device, [0, 1, 2, 3, 4, 5]]);
    });

    test("mixing devices names both, also where a number has gone before", async () => {
      const a = sample();
      expect(await numbers(a.mul(2))).toEqual([2, 4, 6, 8, 10, 12]);
      const both = new RegExp(`\`${device}\` and on \`cpu\``);
      expect(() => a.mul(q.tensor(2))).toThrow(both);
      expect(() => a.gather(q.tensor([0n]))).toThrow(both);
      expect(() => q.jit((x: q.Tensor) => x.add(q.ones([3])))(a)).toThrow(both);
    });

    test("a gradient returns through `to`", async () => {
      const w = q.tensor([1, 2], { requiresGrad: true });
      w.to(device).mul(3).backward();
      expect([w.grad.device, await numbers(w.grad)]).toEqual(["cpu", [3, 3]]);
    });

    test("`filter` takes its operands as they are at the call, and says when it must be awaited", async () => {
      const [a, keep] = [sample(), q.tensor([false, true], { device })];
      const rows = a.filter(keep);
      a.fill(0);
      keep.fill(true);
      if (device === "webgpu") expect(() => rows.sum()).toThrow(/`filter` gives a promise on `webgpu`/);
      expect([(await rows).shape, await numbers(await rows)]).toEqual([
        [1, 3],
        [4, 5, 6],
      ]);
      expect(() => a.filter(q.tensor([true, true]))).toThrow(q.DeviceError);
      expect(() => a.filter(q.ones([2], { device }))).toThrow(/`filter` of f32\[2, 3\], f32\[2\]/);
    });

    test("an index is checked, even one that only the device knows", async () => {
      const a = sample();
      expect(await numbers(a.gather(q.tensor([0, 9], { device }).argmax().squeeze()))).toEqual([4, 5, 6]);
      await expect(async () => a.gather([0, 7]).read()).rejects.toThrow(/`gather`.*index 7 is out of range/);
      expect(await numbers(a)).toEqual([1, 2, 3, 4, 5, 6]);
    });

    test("a new size compiles nothing, and nothing is read back", () => {
      const gpu = gpuNamed(device);
      q.ones([5], { device }).mul(2);
      const spies = [vi.spyOn(gpu, "compile"), vi.spyOn(gpu.memory.device, "read")];
      q.ones([3, 11], { device }).mul(4);
      for (const spy of spies) expect(spy).not.toHaveBeenCalled();
    });

    test("a module that was moved trains as on the processor", async () => {
      const [here, there] = [train("cpu"), train(device)];
      expect(new Set(there.tensors.map((x) => x.device))).toEqual(new Set([device]));
      agree(await home(there.tensors), here.tensors, "training", 1e-4);
      there.model.loadStateDict(here.model.stateDict());
      agree(await home(there.model.to("cpu").parameters()), here.model.parameters(), "weights", 1e-9);
    });
  });
}

describe.skipIf(!hasCuda)(needingCuda("cuda alone"), () => {
  beforeAll(useCuda);

  test("a training step is one graph, which the check of its labels does not cut", () => {
    const { counts } = cuda().device.queue;
    const replays: number[] = [];
    train("cuda", () => replays.push(counts.replays));
    expect(replays[4] - replays[2]).toBe(2);
  });

  test("elements are read at once", () => {
    const large = q.arange(5000).reshape([50, 100]).to("CUDA");
    expect([large.index([-1, 2]), large.device, large.toVector()[7]]).toEqual([4902, "cuda", 7]);
  });

  test("a loop runs in flat memory", () => {
    const [{ pool }, source] = [memoryOf(cuda().device), q.zeros([64])];
    const [turns, before] = [2 ** 16, pool.usedBytes];
    let most = 0;
    for (let turn = 0; turn < turns; turn++) {
      source.to("cuda");
      most = Math.max(most, pool.usedBytes);
    }
    expect(most - before).toBeLessThan((turns * 256) / 2);
  });
});

test.skipIf(isRealGpu)("a device that is missing is an error", () => {
  const script = `const q = await import("./dist/node/index.js");
    for (const device of ["cuda", "webgpu"]) {
      try { q.tensor([1]).to(device) } catch ({ name, message }) { console.log(name, message) }
    }`;
  const noDrivers = { VK_ADD_DRIVER_FILES: "", VK_ICD_FILENAMES: "none.json", CUDA_VISIBLE_DEVICES: "" };
  const env = { ...process.env, ...noDrivers, LD_LIBRARY_PATH: "" };
  const { stdout } = spawnSync(process.execPath, ["--input-type=module", "-e", script], { env, encoding: "utf8" });
  expect(stdout).toMatch(/^DeviceError .*`cpu` to `cuda`.*^help:.*^DeviceError .*`cpu` to `webgpu`.*^help:/ms);
});
