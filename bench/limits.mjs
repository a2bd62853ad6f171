#!/usr/bin/env node
// Quoin's large kernels as shares of what the machine can do at best, which limits.c measures. See README.md.
import { execFileSync, spawn } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile, Tensor } from "../dist/node/index.js";

const [rounds, threads, side, elements] = [Number(process.argv[2] ?? 3), availableParallelism(), 2048, 2 ** 26];

const { functions: f } = await compile(
  `fn product<N>(a: f32[N, N], b: f32[N, N]) -> f32[N, N] = a @ b
   fn triad<M, N>(a: f32[M, N], b: f32[M, N]) -> f32[M, N] = a + 3.0 * b
   fn total<M, N>(a: f32[M, N], b: f32[M, N]) -> f32 = sum(a * b)
   fn rows<M, N>(a: f32[M, N], b: f32[M, N]) -> f32[M] = sum_axis(a * b, 1)
   fn columns<M, N>(a: f32[M, N], b: f32[M, N]) -> f32[N] = sum_axis(a * b, 0)
   fn apply<T: Float, M, N>(a: T[M, N], v: f32[N]) -> f32[M] = (a as f32) @ v
   fn narrow<M, N>(a: f32[M, N]) -> bf16[M, N] = a as bf16
   fn filled<M, N>(column: f32[M, 1], row: f32[N]) -> f32[M, N] = sin(column + row)`,
  { backend: "native", threads },
);

const random = (...shape) => new Tensor(Float32Array.from({ length: shape[0] }, Math.random), shape, "cpu", "f32");
const pair = (rows, columns) => [0, 1].map(() => f.filled(random(rows, 1), random(columns)));
const [matrices, arrays] = [pair(side, side), pair(2 ** 13, elements / 2 ** 13)];
const tall = f.filled(random(2 ** 14, 1), random(elements / 2 ** 13));
const [halved, vector] = [f.narrow(tall), random(elements / 2 ** 13)];

/** The work is in FLOP or in bytes, which count each element once. */
const kernels = [
  { name: `matmul ${side}`, limit: "multiplyAdd", work: 2 * side ** 3, call: () => f.product(...matrices) },
  { name: "a + 3 * b", limit: "triad", work: 12 * elements, call: () => f.triad(...arrays) },
  { name: "sum of all", limit: "read", work: 8 * elements, call: () => f.total(...arrays) },
  { name: "sums of rows", limit: "read", work: 8 * elements, call: () => f.rows(...arrays) },
  { name: "sums of columns", limit: "read", work: 8 * elements, call: () => f.columns(...arrays) },
  { name: "matrix by vector", limit: "read", work: 8 * elements, call: () => f.apply(tall, vector) },
  { name: "the same in bf16", limit: "read", work: 4 * elements, call: () => f.apply(halved, vector) },
];

function medianSeconds(call) {
  const times = Array.from({ length: 9 }, () => {
    const began = performance.now();
    call();
    return (performance.now() - began) / 1000;
  });
  return times.sort((a, b) => a - b)[4];
}

const folder = mkdtempSync(join(tmpdir(), "quoin-limits-"));
const [source, program] = [fileURLToPath(new URL("limits.c", import.meta.url)), join(folder, "limits")];
const [compiler, ...flags] = (process.env.CC || "cc").split(" ");
const tuning = process.arch === "x64" ? ["-march=native", "-mprefer-vector-width=512"] : [];
execFileSync(compiler, ["-O2", "-ffp-contract=fast", ...tuning, ...flags, "-pthread", "-o", program, source]);

const best = {};
const keep = (name, rate) => {
  best[name] = Math.max(best[name] ?? 0, rate);
};
for (let round = 0; round < rounds; round++) {
  const limits = JSON.parse(execFileSync(program, [threads, elements].map(String), { encoding: "utf8" }));
  for (const [name, rate] of Object.entries(limits)) keep(name, rate);
  for (const { name, work, call } of kernels) keep(name, work / medianSeconds(call) / 1e9);
}
rmSync(folder, { recursive: true });

for (const { name, limit } of kernels) {
  const rates = `${best[name].toFixed(1)} of ${best[limit].toFixed(1)} ${limit === "multiplyAdd" ? "GFLOP/s" : "GB/s"}`;
  console.log(name.padEnd(17), rates.padEnd(26), `${((100 * best[name]) / best[limit]).toFixed(0)}%`);
}

// A fair scheduler leaves all but one core's worth of time, and at most half a core more.
const small = pair(256, 256);
const products = () =>
  medianSeconds(() => {
    for (let turn = 0; turn < 200; turn++) f.product(...small);
  });
const alone = products();
const hog = spawn(process.execPath, ["-e", "for (const end = Date.now() + 30000; Date.now() < end; );"]);
const beside = products();
hog.kill();
console.log(
  `beside a busy process, matmul 256 on ${threads} threads takes ${(beside / alone).toFixed(2)} times as long`,
);
