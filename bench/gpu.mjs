#!/usr/bin/env node
// Holds the CUDA back end to its targets: memory-bound kernels against a copy, and two training steps against the peers.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { openDevice } from "../dist/backends/cuda/device.js";
import * as quoin from "../dist/node/index.js";
import { fence } from "./gpu/fence.mjs";

const LEAST_SHARE = 0.8;
const LEAST_RATIOS = { "mlp-small": 2, gpt: 1 / 1.25 };
const CALLS = 20;
const { values: options } = parseArgs({
  options: { megabytes: { type: "string", default: "512" }, peers: { type: "string", default: "eager,compile,jax" } },
});
const bytes = Number(options.megabytes) * 2 ** 20;
const beside = (name) => fileURLToPath(new URL(name, import.meta.url));

/** The best of five runs. The first run also compiles. */
function secondsFor(call, wait) {
  const times = Array.from({ length: 6 }, () => {
    const began = performance.now();
    for (let i = 0; i < CALLS; i++) call();
    wait();
    return (performance.now() - began) / 1000 / CALLS;
  });
  return Math.min(...times.slice(1));
}

function copyBandwidth() {
  const device = openDevice({ read() {}, write() {} });
  console.log(`${device.description}\n${device.describeLibrary()}`);
  const [from, to] = [device.allocate(bytes), device.allocate(bytes)];
  if (!from || !to) throw new Error("the GPU has too little memory: lower --megabytes");
  const copy = () => {
    device.copy(to, from, bytes);
    device.submit();
  };
  const seconds = secondsFor(copy, () => device.finish());
  for (const buffer of [from, to]) device.free(buffer);
  return (2 * bytes) / seconds;
}

function numbers(shape, seed) {
  const data = new Float32Array(shape.reduce((a, b) => a * b));
  for (let i = 0; i < data.length; i++) data[i] = (Math.imul(i + seed, 0x9e3779b1) >> 8) / 2 ** 23;
  return quoin.tensor(data).reshape(shape);
}

async function bandwidths() {
  const copying = copyBandwidth();
  const show = (name, rate, more = "") => console.log(`${name.padEnd(20)}${(rate / 1e9).toPrecision(4)} GB/s${more}`);
  show("copy", copying);
  const [gpu, cpu] = await Promise.all(
    ["cuda", "wasm"].map((backend) => quoin.compileFile(beside("gpu/memory.qn"), { backend })),
  );
  const wait = await fence(quoin);
  const cases = [
    ["scale", 1024, (shape) => [shape]],
    ["chain", 1024, (shape) => [shape, shape, shape]],
    ...[128, 1024, 8192].map((width) => ["row_softmax", width, (shape) => [shape]]),
    ...[768, 4096].map((width) => ["row_norm", width, (shape) => [shape, [width], [width]]]),
  ];
  return cases.map(([name, width, shapesOf]) => {
    const [f, rows] = [gpu.functions[name], Math.ceil(bytes / 4 / width)];
    const few = shapesOf([Math.min(rows, 1031), width]).map(numbers);
    const [got, want] = [f, cpu.functions[name]].map((each) => each(...few).toVector());
    if (!want.every((x, i) => Math.abs(x - got[i]) <= 1e-6 + 1e-4 * Math.abs(x))) throw new Error(`${name} is wrong`);
    const shapes = shapesOf([rows, width]);
    let [x, ...rest] = gpu.place(shapes.map(numbers));
    const moved = 4 * [shapes[0], ...shapes].reduce((sum, shape) => sum + shape.reduce((a, b) => a * b), 0);
    const rate = moved / secondsFor(() => (x = f(quoin.donate(x), ...rest)), wait);
    show(`${name} ${width}`, rate, `  ${(100 * (rate / copying)).toFixed(0)}% of the copy`);
    return [`${name} ${width}`, rate / copying >= LEAST_SHARE];
  });
}

function race([name, least]) {
  const words = [beside("race.mjs"), "--backend", "cuda", "--peers", options.peers, "--floor", `${least}`, name];
  return [name, spawnSync(process.execPath, words, { stdio: "inherit", cwd: beside("..") }).status === 0];
}

try {
  const results = [...(await bandwidths()), ...Object.entries(LEAST_RATIOS).map(race)];
  const missed = results.flatMap(([name, isMet]) => (isMet ? [] : name));
  const unraced = options.peers ? "" : ", but no peer was timed";
  console.log(missed.length > 0 ? `missed or failed: ${missed.join(", ")}` : `every target is met${unraced}`);
  process.exitCode = missed.length > 0 ? 1 : 0;
} catch (fault) {
  console.error([`error: ${fault.message}`, ...(fault.notes ?? [])].join("\n"));
  process.exitCode = 1;
}
