// `quoin build --target js` under Node, and the declarations of `js` and `dts` under `tsc`.
import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { gzipSync } from "node:zlib";
import { beforeAll, expect, test } from "vitest";
import { modelFolder, quoin, run } from "./building.ts";

const folder = modelFolder();
const quiet = { status: 0, stdout: "", stderr: "" };

beforeAll(() => {
  expect(quoin(folder, "build source/model.qn --target js -o first --param n=3").status).toBe(0);
  expect(quoin(folder, "build source/model.qn --target dts -o .").status).toBe(0);
  renameSync(join(folder, "first"), join(folder, "built"));
  for (const data of ["source", "outside.npy"]) rmSync(join(folder, data), { recursive: true });
});

/** Runs a script that has the module's exports, far from any `node_modules`, and gives what it printed. */
function script(body: string): string {
  const text = `import assert from "node:assert/strict";
    import { donate, init, load, RuntimeError, ShapeError, UsageError } from "./built/index.js";
    const floats = (shape, ...values) => ({ data: new Float32Array(values), shape });
    const { functions: f, place, threads } = await init({ threads: 2 });
    ${body}`;
  writeFileSync(join(folder, "script.mjs"), text);
  const { status, stdout, stderr } = run("/", process.execPath, join(folder, "script.mjs"));
  expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
  return stdout;
}

test("the folder holds the module and the files that it loads, and a small runtime", () => {
  const names = [
    "index.d.ts",
    "index.js",
    "outside.npy",
    "package.json",
    "runtime.js",
    "weights",
    "weights/layer.safetensors",
  ];
  expect(readdirSync(join(folder, "built"), { recursive: true }).sort()).toEqual(names);
  expect(gzipSync(readFileSync(join(folder, "built/runtime.js"))).length).toBeLessThan(50_000);
});

test("every kind of value goes in and comes out", () => {
  const printed = script(`
    const two = floats([2], 1, -2);
    const layer = await load(new URL("built/weights/layer.safetensors", import.meta.url));
    assert.deepEqual(f.dense(floats([1, 2], 1, 1), layer), floats([1, 3], 3.5, 7.5, 11.5));
    assert.deepEqual(f.dense(floats([1, 2], 1, 1), place(layer)), floats([1, 3], 3.5, 7.5, 11.5));
    const stack = { layers: [0, 1].map(() => ({ weight: floats([2, 2], 1, 2, 3, 4), bias: two })), name: "stäck" };
    assert.deepEqual(f.deep(stack, two), [floats([2], 1, -8), "stäck has 2 layers", stack]);
    for (let call = 0; call < 2; call++) assert.deepEqual(f.stored(two), floats([3], -2.5, -4.5, -6.5));
    assert.deepEqual(f.reloaded(), floats([2], 33, 60));
    assert.deepEqual(f.offset(two), floats([2], 11, 18));
    assert.deepEqual([f.scaled(two), f.scaled(two, 3), f.scaled(two, undefined, 1)], [[0, -6], [0, -9], [3, -3]].map((values) => floats([2], ...values)));
    assert.deepEqual(f.counting(3), floats([3], 1, 1, 1));
    assert.deepEqual(f.positive(two), floats([1], 1));
    assert.deepEqual(f.pick(two, [1, 1, 0]), floats([3], -2, -2, 1));
    assert.deepEqual(f.along(floats([2, 2], 1, 2, 3, 4)), floats([2, 2], 1, 3, 3, 7));
    assert.equal(f.renamed(f.renamed({ class: 1, errno: true, größe: 16 })).größe.data[0], 2);

    let cache = place(two);
    const first = cache;
    for (let step = 0; step < 3; step++) cache = f.bump(donate(cache));
    assert.deepEqual([cache.data, two.data], [new Float32Array([4, 1]), new Float32Array([1, -2])]);
    assert.throws(() => first.data, /donat/);

    const ones = (...shape) => ({ data: new Float32Array(shape.reduce((a, b) => a * b)).fill(1), shape });
    const large = place({ weight: ones(403, 403), bias: ones(403) });
    for (let call = 0; call < 20; call++) assert(f.dense(ones(403, 403), large).data.every((value) => value === 404));
    assert.equal(threads, 2);
    f.show();`);
  expect(printed).toMatch(/^\[0\.1, 1e\+21, 1e-7, 123456\.75, -0, inf\] -3 2 /);
});

test("arguments are checked, and failures are located", () => {
  script(`
    const fails = (call, kind, message) => assert.throws(call, (error) => error instanceof kind && (assert.match(error.message, message), true));
    fails(() => f.first_half(floats([3], 1, 2, 3)), ShapeError, /argument .x. of .first_half. is f32\\[3\\], but it must be f32\\[2 \\* N\\]/);
    fails(() => f.pick(floats([1], 1), [1]), ShapeError, /holds 1 at position 0/);
    fails(() => f.bump({ data: new Float64Array(1), shape: [1] }), ShapeError, /is f64\\[1\\], but it must be f32\\[N\\]/);
    fails(() => f.bump(floats([2], 1)), ShapeError, /its data has 1 elements/);
    fails(() => f.scaled(), ShapeError, /argument .x. of .scaled. is missing/);
    fails(() => f.along(floats([1, 1], 1), 0), ShapeError, /requires .axis == 1./);
    fails(() => f.counting(2), ShapeError, /requires .n == 3./);
    fails(() => f.offset(floats([1], 1)), RuntimeError, /cannot load "outside.npy"/);
    assert.throws(() => f.positive(floats([1], 1)), (error) => error.place.line === 30);
    await assert.rejects(init({ threads: 0 }), UsageError);
    await assert.rejects(init({ thread: 1 }), /did you mean .threads./);
    await assert.rejects(load("absent.npy"), RuntimeError);
    await assert.rejects(load(7), TypeError);
    const bytes = (await import("node:fs")).readFileSync(new URL("built/outside.npy", import.meta.url));
    assert.deepEqual(await load(bytes), floats([2], 10, 20));`);
});

test("the declarations carry shapes", () => {
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(resolve("."), join(folder, "node_modules/quoin"));
  const usage = `
    import { compileFile, type Tensor as QuoinTensor, tensor, zeros } from "quoin";
    import { type DenseArgument, init, load, type Tensor } from "./built/index.js";
    import type { Functions } from "./model.js";

    const { functions: f } = await init();
    const data = new Float32Array(6);
    const layer = await load<DenseArgument<2, 3>>("layer.safetensors");
    export const product: Tensor<[5, 3], Float32Array> = f.dense({ data, shape: [5, 2] }, layer);
    const loose = { data, shape: [data.length / 2, 2] };
    f.dense(loose, layer);
    f.stored({ data, shape: [data.length] });
    f.pick(f.stored(f.scaled({ data, shape: [2] })), [0, 1]);
    // @ts-expect-error: the layer takes 2
    f.dense({ data, shape: [5, 4] }, layer);
    // @ts-expect-error: the result has 3 columns
    export const wrong: Tensor<[5, 2], Float32Array> = f.dense({ data, shape: [5, 2] }, layer);
    // @ts-expect-error: rank
    f.stored({ data, shape: [2, 1] });
    // @ts-expect-error: element type
    f.stored({ data: new Float64Array(2), shape: [2] });
    // @ts-expect-error: it was left out
    f.apply;

    const { functions: g } = await compileFile<Functions>("model.qn");
    const weights = { weight: zeros([3, 2]), bias: zeros([3]) };
    export const result: QuoinTensor<[5, 3], "f32"> = g.dense(zeros([5, 2]), weights);
    export const same: QuoinTensor<[2, 3, 4], "f64"> = g.any_rank(zeros([2, 3, 4], { dtype: "f64" }));
    g.stored({ data, shape: [2] });
    g.stored(zeros([data.length]));
    g.stored(await (await import("quoin")).load("x.npy"));
    g.scaled(tensor([1, 2]), 3).sum();
    // @ts-expect-error: the layer takes 2
    g.dense(zeros([5, 4]), weights);
    // @ts-expect-error: the result has 3 columns
    export const other: QuoinTensor<[5, 2], "f32"> = g.dense(zeros([5, 2]), weights);
    // @ts-expect-error: element type
    g.stored(zeros([2], { dtype: "i32" }));`;
  writeFileSync(join(folder, "usage.mts"), usage);
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  const flags = "--noEmit --strict --target es2022 --module nodenext usage.mts".split(" ");
  for (const compiler of ["typescript", "typescript5"]) {
    expect(run(folder, process.execPath, resolve(`node_modules/${compiler}/bin/tsc`), ...flags)).toEqual(quiet);
  }
});
