// The bindings, the printer and the device, on kernels that are written by hand; and the emulator's own checks.
import { spawnSync } from "node:child_process";
import { beforeAll, describe, expect, test } from "vitest";
import { type CudaBuffer, type CudaDevice, openDevice } from "../../src/backends/cuda/device.ts";
import { printKernel } from "../../src/backends/cuda/print.ts";
import type { KernelSource } from "../../src/backends/cuda/source.ts";
import { bytesOf } from "../../src/base/bytes.ts";
import type { Elements } from "../../src/base/dtype.ts";
import { present } from "../../src/base/invariant.ts";
import { indices } from "../../src/base/lists.ts";
import { cudaTarget } from "../../src/codegen/gpu/target.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import { cudaHeaders, driverCalls, findingCuda, hasCuda, isRealGpu, needingCuda, useCuda } from "../support/cuda.ts";
import { handWritten, operatorTrials, threads, type Writing } from "../support/gpu-kernels.ts";
import { arrayOf } from "../support/loop-cases.ts";
import { awkward } from "../support/operator-cases.ts";
import { claims } from "./bindings.ts";

test.skipIf(!cudaHeaders)(needingCuda("the bindings are those of NVIDIA's headers", cudaHeaders), () => {
  const complaints = (input: string) =>
    spawnSync("cc", ["-fsyntax-only", `-I${cudaHeaders}`, "-xc", "-"], { input, encoding: "utf8" }).stderr;
  expect(complaints(claims())).toBe("");
  const mistaken = claims()
    .replace('"cuMemAlloc_v2"', '"cuMemAlloc"')
    .replace("(CUdevice *, int)", "(CUdevice *, size_t)")
    .replace("CUBLAS_OP_T == 1", "CUBLAS_OP_T == 2");
  expect(complaints(mistaken).match(/static.assert(ion)? failed/g)).toHaveLength(3);
});

let device: CudaDevice;
const binaries = new Map<string, Uint8Array>();
const cache = {
  read: (key: readonly string[]) => binaries.get(`${key}`),
  write: (key: readonly string[], bytes: Uint8Array) => void binaries.set(`${key}`, bytes),
};

const open = (own = cache): CudaDevice =>
  findingCuda(() => {
    const opened = openDevice(own);
    opened.describeLibrary();
    return opened;
  });

const kernelOf = (...writing: Writing): KernelSource =>
  JSON.parse(JSON.stringify(printKernel(handWritten(cudaTarget, ...writing))));

function upload(array: Elements, on = device): CudaBuffer {
  const buffer = present(on.allocate(256 * Math.ceil((array.byteLength || 1) / 256)), "room");
  on.write(buffer, 0, bytesOf(array));
  return buffer;
}

function download<Array extends Elements>(buffer: CudaBuffer, into: Array, on = device): Array {
  on.read(buffer, bytesOf(into));
  return into;
}

/** Starts at least `count` threads. Gives a function that reads every array back. */
function launch(kernel: KernelSource, count: number, arrays: readonly Elements[], scalars: (number | bigint)[] = []) {
  const buffers = arrays.map((array) => upload(array));
  return {
    start: () => device.launch(kernel, Math.ceil(count / threads), buffers, scalars),
    finish: () => arrays.map((array, at) => [...download(buffers[at], array)]),
  };
}

function run(...job: Parameters<typeof launch>) {
  const { start, finish } = launch(...job);
  start();
  return finish();
}

const addTo = kernelOf(["f32"], ["f32", "size"], (code, { index, pointers: [x], scalars: [amount, count] }) =>
  code.if(e.less(index, count), () => code.store("f32", x, index, e.add(e.load("f32", x, index), amount))),
);

describe.skipIf(!hasCuda)(needingCuda("CUDA"), () => {
  beforeAll(async () => {
    await useCuda();
    device = open();
  });

  test("every operator is its arithmetic, on every type", () => {
    const trials = operatorTrials(cudaTarget, awkward);
    const jobs = trials.map(({ kernel, rows, arrays }) => launch(printKernel(kernel), rows, arrays));
    for (const { start } of jobs) start();
    for (const { finish } of jobs) finish();
    expect(trials.flatMap(({ faults }) => faults(() => 0))).toEqual([]);
  });

  test("constants and operands by value keep every bit", () => {
    const types = ["i32", "i64", "f32", "f64"] as const;
    const jobs = types.map((type) => {
      const kernel = kernelOf([type], Array(awkward[type].length).fill(type), (code, { pointers: [x], scalars }) => {
        const constants = awkward[type].map((item) => e.constant(e.typeOf(type), item));
        for (const [at, value] of [...constants, ...scalars].entries()) code.store(type, x, at, value);
      });
      return launch(kernel, 1, [arrayOf(type, Array(2 * awkward[type].length).fill(9))], [...awkward[type]]);
    });
    for (const { start } of jobs) start();
    expect(jobs.map(({ finish }) => finish()[0])).toEqual(
      types.map((type) => [...arrayOf(type, [...awkward[type], ...awkward[type]])]),
    );
  });

  test("a size beyond 32 bits, passed or written, gets wide arithmetic", () => {
    const tripling = (constant: number) =>
      kernelOf(["i64"], ["size"], (code, { pointers: [x], scalars: [size] }) =>
        code.store("i64", x, 0, e.convert(e.add(e.multiply(size, 3), constant), "i64")),
      );
    expect(run(tripling(1), 1, [new BigInt64Array(1)], [-(2 ** 40)])).toEqual([[-3n * 2n ** 40n + 1n]]);
    expect(run(tripling(2 ** 33), 1, [new BigInt64Array(1)], [5])).toEqual([[2n ** 33n + 15n]]);
    expect(() => device.launch(addTo, 2 ** 31, [], [])).toThrow("CUDA allows 2147483647");
  });

  test("a stretch that comes again is one graph, in which only what has changed is patched", () => {
    const [x, y, z] = indices(3).map(() => upload(new Float32Array(4)));
    const step = (turn: number) => {
      device.launch(addTo, 1, [x], [1, 4]);
      device.launch(addTo, 1 + (turn % 2), [x], [turn, 2]);
      device.write(x, 12, bytesOf(Float32Array.of(turn)));
      device.copy(turn % 2 ? y : z, x, 16);
      device.submit();
    };
    const counts = () => ["cuLaunchKernel", "cuGraphLaunch", "cuGraphExecKernelNodeSetParams_v2"].map(driverCalls);
    device.finish();
    const [before, { replays }] = [counts(), { ...device.queue.counts }];
    for (const turn of indices(10)) step(turn);
    expect([y, z].map((buffer) => [...download(buffer, new Float32Array(4))])).toEqual([
      [55, 55, 10, 9],
      [45, 45, 9, 8],
    ]);
    expect(device.queue.counts).toEqual({ replays: replays + 9, refusals: 0 });
    if (!isRealGpu) expect(counts().map((count, at) => count - before[at])).toEqual([3, 9, 16]);
  });

  test("cuBLAS gets every layout that it can walk, also inside a graph, and keeps all of a float's digits", () => {
    const [batch, rows, depth, columns] = [2, 258, 256, 128];
    // TF32 would round the factor to 1.
    const element = (seed: number) => (at: number) => (((at * seed) % 7) - 3) * (seed === 5 ? 1 + 2 ** -12 : 1);
    const { replays, refusals } = device.queue.counts;
    for (const [dtype, turns] of [
      ["f32", 0],
      ["f32", 1],
      ["f32", 2],
      ["f64", 3],
    ] as const) {
      const operand = (seed: number, height: number, width: number, isTurned: number, batchStride: number) => {
        const [rowStride, columnStride] = isTurned ? [1, height + 3] : [width + 1, 1];
        const buffer = upload(arrayOf(dtype, indices(200_000).map(element(seed))));
        const at = (b: number, i: number, j: number) =>
          element(seed)(5 + b * batchStride + i * rowStride + j * columnStride);
        return { buffer, start: 5, batchStride, rowStride, columnStride, at };
      };
      const [left, right] = [operand(5, rows, depth, turns & 1, 70_001), operand(3, depth, columns, turns & 2, 0)];
      const output = arrayOf(dtype, Array(batch * rows * columns).fill(Number.NaN));
      const [result, counter] = [upload(output), upload(new Float32Array(4))];
      const product = { dtype, batch, rows, depth, columns, left, right, result };
      expect(device.multiply({ ...product, rows: 4 })).toBe(false);
      expect(device.multiply({ ...product, left: { ...left, rowStride: 2, columnStride: 600 } })).toBe(false);
      device.launch(addTo, 1, [counter], [1, 4]);
      expect(device.multiply(product), device.describeLibrary()).toBe(true);
      device.launch(addTo, 1, [counter], [1, 4]);
      download(result, output);
      for (const [b, i, j] of [
        [0, 0, 0],
        [0, 257, 3],
        [1, 17, 127],
        [1, 257, 126],
      ]) {
        const expected = indices(depth).reduce((sum, k) => sum + left.at(b, i, k) * right.at(b, k, j), 0);
        expect(output[(b * rows + i) * columns + j]).toBe(expected);
      }
    }
    // For another layout the real cuBLAS may launch more kernels, which no patch can add.
    const refused = device.queue.counts.refusals - refusals;
    expect(refused).toBeLessThanOrEqual(isRealGpu ? 1 : 0);
    expect(device.queue.counts.replays).toBe(replays + 2 - refused);
  });

  test("a binary that is in the cache is not compiled again", () => {
    run(addTo, 1, [new Float32Array(1)], [1, 1]);
    const compiled: string[] = [];
    const counting = {
      ...cache,
      write: (...entry: Parameters<typeof cache.write>) => void compiled.push(`${cache.write(...entry)}`),
    };
    for (const _ of indices(2)) {
      const fresh = open(counting);
      const x = upload(Float32Array.of(1, 2, 3), fresh);
      fresh.launch({ ...addTo, residentBlocks: 2 }, 1, [x], [0.5, 2]);
      expect([...download(x, new Float32Array(3), fresh)]).toEqual([1.5, 2.5, 3]);
    }
    expect(compiled).toHaveLength(1);
  });

  test("too much memory is refused, a kernel that does not compile says why, and the device goes on", () => {
    expect(device.allocate(2 ** 45)).toBeUndefined();
    expect(() => run({ ...addTo, definition: "() { absent(); }" }, 1, [new Int32Array(1)])).toThrow(
      expect.objectContaining({ notes: expect.arrayContaining([expect.stringContaining('"absent" is undefined')]) }),
    );
    const x = upload(Float32Array.of(1, 2, 3));
    device.launch(addTo, 1, [x], [1, 1]);
    device.free(x);
    expect(run(addTo, 1, [Float32Array.of(4)], [1, 1])).toEqual([[5]]);
  });

  test.skipIf(isRealGpu)("the emulator finds what is undefined on a GPU", ({ onTestFinished }) => {
    // Opening a device ends the fault, which would be every later test's.
    onTestFinished(() => void open());
    const shared = "__shared__ f32 row[64]; row[threadIdx.x] = threadIdx.x;";
    const faulty = {
      "out of bounds of 256": "x[threadIdx.x + 1] = 1;",
      misaligned: "*(Vector<f32, 4> *)(x + 1) = Vector<f32, 4>{{1, 2, 3, 4}};",
      "of shared memory": `${shared} if (!blockIdx.x) x[threadIdx.x] = row[63 - threadIdx.x];`,
      "of global memory": "x[threadIdx.x] = blockIdx.x;",
      "diverge around": `${shared} if (threadIdx.x < 40) __syncthreads(); if (!blockIdx.x) x[threadIdx.x] = row[threadIdx.x];`,
      "whole warp": "x[0] = __shfl_xor_sync(0xffff, x[1], 1);",
    };
    const sources = Object.values(faulty).map((body) => ({
      ...addTo,
      parameters: ["i64" as const],
      definition: `(f32 *x) { ${body} }`,
    }));
    for (const [at, message] of Object.keys(faulty).entries()) {
      const fresh = open();
      fresh.launch(sources[at], 2, [present(fresh.allocate(256), "room")], []);
      expect(() => fresh.finish()).toThrow(message);
      expect(() => fresh.allocate(256)).toThrow(message);
    }
  });
});
