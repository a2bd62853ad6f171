// The WGSL printer and the WebGPU device, on kernels that are written by hand, within WebGPU's default limits.
import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { arrange } from "../../src/backends/webgpu/arrange.ts";
import { WebGpuDevice } from "../../src/backends/webgpu/device.ts";
import { nodeGpu } from "../../src/backends/webgpu/node-gpu.ts";
import { deviceKeeper, findAdapter } from "../../src/backends/webgpu/open.ts";
import { printKernel } from "../../src/backends/webgpu/wgsl/print.ts";
import { bytesOf } from "../../src/base/bytes.ts";
import { arrayTypes } from "../../src/base/dtype.ts";
import { indices } from "../../src/base/lists.ts";
import { webGpuTarget } from "../../src/codegen/gpu/target.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression, Stored } from "../../src/codegen/loop/ir.ts";
import { mathFunctions } from "../../src/codegen/math/index.ts";
import { OutOfMemory } from "../../src/runtime/error.ts";
import { operatorTrials, threads } from "../support/gpu-kernels.ts";
import { arrayOf } from "../support/loop-cases.ts";
import { operandsFor, references, ulpsApart } from "../support/math-cases.ts";
import { awkward, type Item, type Tested } from "../support/operator-cases.ts";
import { gpuSource, hasWebGpu, isWholeOnGpus, needingWebGpu } from "../support/webgpu.ts";
import { launch, shaderOf, upload } from "./launch.ts";

const openDefault = async () => (await findAdapter(gpuSource)).requestDevice();

let device: WebGpuDevice;

const increment = shaderOf(["i32"], ["size"], (code, { index, pointers: [x], scalars: [count] }) =>
  code.if(e.less(index, count), () => code.store("i32", x, index, e.add(e.load("i32", x, index), 1))),
);

const seeded = <T>(arbitrary: fc.Arbitrary<T>): T[] => fc.sample(arbitrary, { seed: 1, numRuns: 40 });

/** The types that are computed in pairs of words are tried on many more values. */
const values: Record<Tested, readonly Item[]> = {
  ...awkward,
  // A GPU may take subnormal `f32` for 0.
  f32: awkward.f32.filter((x) => x === 0 || !(Math.abs(Number(x)) < 2 ** -126)),
  i64: [...awkward.i64, ...seeded(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)).map((x, at) => x >> BigInt(at))],
  f64: [
    ...awkward.f64,
    ...[5e-324, 1.5e-323, 2 ** -1022, Number.MAX_VALUE, 1 + 2 ** -52, 2 ** -53, 1 - 2 ** -53, 1 + 2 ** -24, 2 ** -150],
    ...seeded(fc.double()),
    ...indices(40).map((at) => Math.tan(at + 1) * 3 ** at),
  ],
};

describe.skipIf(!hasWebGpu)(needingWebGpu("WebGPU"), () => {
  beforeAll(async () => {
    device = new WebGpuDevice(await openDefault(), "the defaults", gpuSource.pace);
  });

  test("every operator is its arithmetic, on every type", async () => {
    const division = { values: [values.i64, values.i64.filter((x) => x !== 0n && x !== -1n)] };
    const trials = operatorTrials(webGpuTarget, values, (one) => {
      // A driver may fuse what it likes.
      if (/ f32, (near|written)/.test(one.name)) return undefined;
      return /^(divide|remainder) i64$/.test(one.name) ? { ...one, ...division } : one;
    });
    for (const { kernel, rows, arrays } of trials) await launch(device, printKernel(kernel), rows, arrays);
    // WGSL allows these two a few units in the last place.
    const slackOf = (name: string) => (/^(divide|sqrt) f32/.test(name) ? 2 ** -21 : 0);
    expect(trials.flatMap(({ faults }) => faults(slackOf))).toEqual([]);
  });

  test("the elementary functions keep their accuracy", async () => {
    const names = Object.keys(references) as (keyof typeof references)[]; // It has no other keys.
    // Emulated `f64` is slow to compile, and is there for what `normal` and an optimiser need.
    const tried = { f32: names, f64: names.filter((name) => isWholeOnGpus || name === "cos") };
    for (const float of ["f32", "f64"] as const) {
      const isNormal = (x: number) => float === "f64" || x === 0 || !(Math.abs(x) < 2 ** -126);
      for (const name of tried[float]) {
        const [reference, allowed] = references[name];
        const [x, y] = operandsFor(float, 2).map((list) => new arrayTypes[float](list));
        const result = x.slice();
        const shader = shaderOf([float, float, float], [], (code, { index, pointers }) =>
          code.if(e.less(index, x.length), () => {
            const operands = [0, 1].map((at) => code.let(e.load(float, pointers[at], index)));
            code.store(float, pointers[2], index, mathFunctions[name](code, operands[0], operands[1]));
          }),
        );
        await launch(device, shader, x.length, [x, y, result]);
        const isClose = (at: number) => {
          const exact = reference(x[at], y[at]);
          if (![x[at], y[at], exact].every(isNormal)) return true;
          const ulps = ulpsApart(float, result[at], exact);
          if (float === "f32") return ulps <= allowed.f32 + 1.5;
          // In `f64` an angle is reduced to 60 bits after the point, and a power is the exponential of a logarithm.
          const [angle, power] = [/sin|cos|tan$/.test(name), name === "power"];
          const slope = angle ? 1 + (name === "tan" ? exact ** 2 : 0) : 0;
          return (
            ulps <= (power ? 2048 : allowed.f64 + 2) ||
            Math.abs(result[at] - exact) < slope * 2 ** -58 ||
            1 / slope < 2 ** -100
          );
        };
        const wrong = indices(x.length).filter((at) => !isClose(at));
        expect
          .soft(
            wrong.slice(0, 3).map((at) => `${x[at]}, ${y[at]} gives ${result[at]}`),
            `${name} of ${float}`,
          )
          .toEqual([]);
      }
    }
  });

  test("constants and operands by value keep every bit, and no constant expression is refused", async () => {
    const [f32, i32] = [(x: number) => e.constant(e.typeOf("f32"), x), (x: number) => e.constant(e.typeOf("i32"), x)];
    const folded: [Expression, number][] = [
      [e.divide(f32(1), 0), Infinity],
      [e.multiply(f32(3e38), 10), Infinity],
      [e.sqrt(f32(-1)), NaN],
      [e.multiply(f32(Infinity), 0), NaN],
      [e.convert(e.shiftLeft(i32(3), 31), "f32"), -(2 ** 31)],
      [e.convert(e.negate(i32(-(2 ** 31))), "f32"), -(2 ** 31)],
      [e.reinterpret(i32(0x7f800000), "f32"), Infinity],
      [indices(300).reduce((sum) => e.add(sum, 1), f32(0)), 300],
    ];
    for (const type of ["i32", "i64", "f32", "f64"] as const) {
      const extra = type === "f32" ? folded : [];
      const shader = shaderOf(
        [type],
        Array(awkward[type].length).fill(type),
        (code, { index, pointers: [x], scalars }) => {
          const constants = awkward[type].map((item) => e.constant(e.typeOf(type), item));
          code.if(e.less(index, 0), () => code.let(e.remainder(index, 0), "__loop"));
          for (const [at, value] of [...constants, ...scalars, ...extra.map(([value]) => value)].entries())
            code.store(type, x, at, value);
        },
      );
      const expected = arrayOf(type, [...awkward[type], ...awkward[type], ...extra.map(([, value]) => value)]);
      const output = arrayOf(type, Array(expected.length).fill(9));
      await launch(device, shader, 1, [output], awkward[type]);
      expect([...output]).toEqual([...expected]);
    }
  });

  test("threads store neighbouring elements of any width, alone or in vectors, and touch no others", async () => {
    const types: Stored[] = ["u8", "i16", "u16", "i32", "i64", "f32", "f64"];
    const count = 4001;
    for (const lanes of [1, 2, 4]) {
      const tried = types.filter((stored) => lanes * e.storedBytes[stored] <= 16);
      const shader = shaderOf([...tried, ...tried], [], (code, { index, pointers }) =>
        code.if(e.less(index, count), () => {
          for (const [at, stored] of tried.entries()) {
            // Neighbours are far apart in the grid.
            const place = e.multiply(e.remainder(e.multiply(index, 1999), count), lanes);
            const loaded = code.let(e.load(stored, pointers[at], place, lanes));
            const halves = indices(lanes).map((lane) => e.divide(e.lane(loaded, lanes - 1 - lane), 2));
            code.store(stored, pointers[tried.length + at], place, e.build(halves));
          }
        }),
      );
      const inputs = tried.map((stored) =>
        arrayOf(
          stored,
          indices(count * lanes).map((at) => 40000 - 9002 * at),
        ),
      );
      const outputs = tried.map((stored) => arrayOf(stored, Array(count * lanes + 3).fill(77)));
      await launch(device, shader, count, [...inputs, ...outputs]);
      const expected = inputs.map((input, at) =>
        arrayOf(tried[at], [...indices(input.length).map((k) => Number(input[k ^ (lanes - 1)]) / 2), 77, 77, 77]),
      );
      expect(outputs.map(String)).toEqual(expected.map(String));
    }
  });

  test("a buffer may be passed twice, and may be empty", async () => {
    const shader = shaderOf(["f32", "f32", "i32", "f32"], [], (code, { index, pointers: [x, y, z] }) =>
      code.store("i32", z, index, e.convert(e.add(e.load("f32", x, index), e.load("f32", y, index)), "i32")),
    );
    const x = Float32Array.from(indices(threads));
    await launch(device, shader, threads, [x, x, x, new Float32Array(0)]);
    expect([...new Int32Array(x.buffer)]).toEqual(indices(threads).map((at) => 2 * at));
  });

  test("a grid longer than one axis allows runs each thread once", async () => {
    const count = threads * 65_537 - 1;
    const x = new Int32Array(count + 2 * threads);
    const everyThread = shaderOf(["i32"], [], (code, { index, pointers: [x] }) =>
      code.store("i32", x, index, e.add(e.load("i32", x, index), 1)),
    );
    await launch(device, everyThread, count, [x]);
    expect([x.findIndex((value) => value !== 1), x.findLastIndex((value) => value !== 0)]).toEqual([count + 1, count]);
  });

  test("work takes effect in the order that it was asked for, in few submissions", async () => {
    const gpuDevice = await openDefault();
    const [{ queue }, own] = [gpuDevice, new WebGpuDevice(gpuDevice, "")];
    const submit = queue.submit.bind(queue);
    let submissions = 0;
    queue.submit = (commands) => void (submit(commands) ?? submissions++);
    const [x, y] = [upload(own, Int32Array.of(0, 0, 0)), upload(own, new Int32Array(3))];
    for (let turn = 0; turn < 1000; turn++) own.launch(increment, 1, [x], [1 + (turn % 2)]);
    own.copy(y, x, 12);
    own.write(x, 4, Uint8Array.of(7));
    own.launch(increment, 1, [x], [3]);
    const [first, second] = [new Int32Array(3), new Int32Array(3)];
    const reads = [own.read(x, bytesOf(first)), own.read(y, bytesOf(second))];
    own.launch(increment, 1, [y], [3]);
    own.free(y);
    await Promise.all([...reads, own.finish()]);
    expect([...first, ...second]).toEqual([1001, 8, 1, 1000, 500, 0]);
    expect(submissions).toBeLessThan(10);
  });

  test("what is beyond the limits is refused, and the device goes on", async () => {
    expect(device.mostBufferBytes).toBe(2 ** 27);
    expect(device.allocate(2 ** 27 + 256)).toBeUndefined();
    const x = Int32Array.of(4);
    await expect(launch(device, increment, 1, [x], [2 ** 31])).rejects.toThrow("counts in 32 bits");
    await expect(launch(device, increment, 2 ** 32, [x], [1])).rejects.toThrow("counts in 32 bits");
    await expect(launch(device, { ...increment, sharedBytes: 2 ** 15 }, 1, [x], [1])).rejects.toThrow(
      "allows 256 and 16384",
    );
    await launch(device, increment, 1, [x], [1]);
    expect(x[0]).toBe(5);
  });

  test("a lost device fails every later request, and its keeper opens another", async () => {
    const opened: GPUDevice[] = [];
    const gpu = await gpuSource.gpu();
    const requestAdapter = async () => {
      const adapter = await findAdapter(gpuSource);
      const request = adapter.requestDevice.bind(adapter);
      return Object.assign(adapter, { requestDevice: async () => opened[opened.push(await request()) - 1] });
    };
    const open = deviceKeeper({
      adapterNotes: [],
      gpu: async () => Object.assign(Object.create(gpu), { requestAdapter }),
    });
    const [first, x] = [await open(), Int32Array.of(4)];
    expect(await open()).toBe(first);
    opened[0].destroy();
    await expect(launch(first, increment, 1, [x], [1])).rejects.toThrow("the WebGPU device was lost");
    await expect(first.finish()).rejects.toThrow("the WebGPU device was lost");
    await launch(await open(), increment, 1, [x], [1]);
    expect(x[0]).toBe(5);
  });

  test("a lack of memory fails all who wait, and not only the first", async () => {
    const gpuDevice = await openDefault();
    const own = new WebGpuDevice(gpuDevice, "");
    const pop = gpuDevice.popErrorScope.bind(gpuDevice);
    const planted = [{ message: "VK_ERROR_OUT_OF_DEVICE_MEMORY" }];
    gpuDevice.popErrorScope = () => {
      const error = planted.pop();
      return pop().then((found) => error ?? found);
    };
    const outcomes = await Promise.allSettled([
      own.finish(),
      own.read(upload(own, Int32Array.of(1)), new Uint8Array(4)),
    ]);
    expect(outcomes).toEqual(Array(2).fill({ status: "rejected", reason: expect.any(OutOfMemory) }));
  });
});

test("the smallest buffers share bindings, each of which stays within the limit", () => {
  const sizes = (list: number[], count: number) =>
    arrange(
      list.map((bytes) => ({ bytes })),
      { count, bytes: 10 },
    ).map((parts) => parts.map(({ bytes }) => bytes));
  expect(sizes([9, 1, 8, 2], 3)).toEqual([[9], [8], [1, 2]]);
  expect(sizes([5, 4, 9, 5, 4], 3)).toEqual([[9], [4, 4], [5, 5]]);
  expect(() => sizes([9, 9, 9, 9], 3)).toThrow("do not fit this WebGPU device's 3 bindings of 10 bytes");
});

test("with no package and with no adapter, the error says what to install", async () => {
  await expect(findAdapter(nodeGpu((name) => import(`${name}-that-is-absent`)))).rejects.toMatchObject({
    notes: ["help: run `npm install webgpu`"],
  });
  const gpu = async () => Object.assign(Object.create(null), { requestAdapter: async () => null });
  await expect(findAdapter({ ...gpuSource, gpu })).rejects.toMatchObject({
    message: "WebGPU found no device",
    notes: gpuSource.adapterNotes,
  });
});
