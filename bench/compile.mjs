#!/usr/bin/env node
// Times the way from source to a first result for the GPT's training step, at two depths. See README.md.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { compile, compileFile, Tensor } from "../dist/index.js";

const depths = [12, 48];
const [vocabulary, width] = [65, 32];

function gpt(layers) {
  const zeros = (...shape) => new Tensor(new Float32Array(shape.reduce((a, b) => a * b)), shape, "cpu", "f32");
  const dense = (inputs, outputs) => ({ weight: zeros(outputs, inputs), bias: zeros(outputs) });
  const norm = { weight: zeros(width), bias: zeros(width) };
  const block = { norm1: norm, qkv: dense(width, 3 * width), out: dense(width, width), norm2: norm };
  const blocks = Array(layers).fill({ ...block, up: dense(width, 4 * width), down: dense(4 * width, width) });
  return { tokens: zeros(vocabulary, width), positions: zeros(64, width), blocks, norm };
}

/** In a process and a cache of its own. The addon, which is built once for a machine, is built before the clock starts. */
async function timeOne(backend, layers) {
  await compile("", { backend });
  const p = gpt(layers);
  const began = performance.now();
  const { functions } = await compileFile(new URL("../examples/gpt.qn", import.meta.url), { backend });
  const [first, second] = [0, 1].map(() => {
    functions.step(p, { step: 0, m: p, v: p }, [[1, 2, 3]], 0.001);
    return performance.now();
  });
  console.log((first - began - (second - first)) / 1000);
}

function seconds(backend, layers) {
  const cache = mkdtempSync(join(tmpdir(), "quoin-compile-"));
  try {
    const words = [fileURLToPath(import.meta.url), "--one", backend, layers];
    return Number(execFileSync(process.execPath, words, { env: { ...process.env, QUOIN_CACHE_DIR: cache } }));
  } finally {
    rmSync(cache, { recursive: true });
  }
}

if (process.argv[2] === "--one") await timeOne(process.argv[3], Number(process.argv[4]));
else {
  for (const backend of ["native", "wasm"]) {
    const rounds = Array.from({ length: Number(process.argv[2] ?? 5) }, () => depths.map((n) => seconds(backend, n)));
    const best = depths.map((_, position) => Math.min(...rounds.map((round) => round[position])));
    const times = depths.map((layers, position) => `${layers} layers ${best[position].toFixed(2)} s`);
    console.log(`${backend.padEnd(8)}${times.join(", ")}: ${(best[1] / best[0]).toFixed(2)}x`);
  }
}
