#!/usr/bin/env node
// The GPT step's time to its first result, and its peak memory, beside PyTorch's. See README.md.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const STEPS = 5; // as in first_step.py
const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const peak = () => process.resourceUsage().maxRSS / 1024;

/** Memory counts from before Quoin is imported, though PyTorch's counts from after. */
async function step(file) {
  const idle = peak();
  const { compileFile, load } = await import("../dist/node/index.js");
  let { p, state, x, y } = await load(file);
  const began = performance.now();
  const { functions } = await compileFile(here("gpt.qn"), { backend: "native" });
  [p, state] = functions.step(p, state, x, y);
  const seconds = (performance.now() - began) / 1000;
  for (let done = 1; done < STEPS; done++) [p, state] = functions.step(p, state, x, y);
  console.log(JSON.stringify({ seconds, megabytes: peak() - idle }));
}

function compare() {
  const folder = mkdtempSync(join(tmpdir(), "quoin-first-step-"));
  const file = join(folder, "in.safetensors");
  const python = process.env.PEER_PYTHON ?? "python3";
  const { OPENBLAS_CORETYPE, OPENBLAS_L2_SIZE, ...inherited } = process.env;
  const env = {
    ...inherited,
    QUOIN_CACHE_DIR: join(folder, "quoin"),
    TORCHINDUCTOR_CACHE_DIR: join(folder, "inductor"),
    TMPDIR: folder,
    CXX: here("g++-with-sleef"),
    PEER_PREFIX: dirname(dirname(resolve(python))),
    PYTHONDONTWRITEBYTECODE: "1",
  };
  const run = (program, ...words) =>
    JSON.parse(execFileSync(program, words.map(String), { env, encoding: "utf8" }) || "0");
  const torch = (mode, batch, length) => run(python, here("first_step.py"), mode, file, batch, length);
  const quoin = () => run(process.execPath, here("first-step.mjs"), file);

  torch("inputs", 16, 64);
  for (const cache of ["empty", "warm"]) {
    const [own, peer] = [quoin().seconds, torch("compile", 16, 64).seconds];
    console.log(
      `${cache} cache: Quoin ${own.toFixed(2)} s, torch.compile ${peer.toFixed(2)} s, ratio ${(own / peer).toFixed(3)}`,
    );
  }
  for (const [batch, length] of [
    [16, 64],
    [2, 1024],
    [2, 2048],
    [2, 4096],
  ]) {
    torch("inputs", batch, length);
    quoin();
    const [own, peer] = [quoin().megabytes, torch("eager", batch, length).megabytes];
    console.log(
      `${batch} x ${length} tokens: Quoin ${own.toFixed(0)} MB, PyTorch ${peer.toFixed(0)} MB, ratio ${(own / peer).toFixed(2)}`,
    );
  }
  rmSync(folder, { recursive: true });
}

if (process.argv[2]) await step(process.argv[2]);
else compare();
