#!/usr/bin/env node
// The peak memory of loading a checkpoint, above that of an idle process, and how reading a table grows with its rows.
// Usage: bench/load.mjs [GIGABYTES]
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const api = new URL("../dist/index.js", import.meta.url).href;
const cli = fileURLToPath(new URL("../dist/cli/quoin.cjs", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "quoin-load-"));
const limit = 1.2;

const probe = join(folder, "probe.cjs");
const [width, hidden] = [1024, 4096];

/** Each run is a process of its own, which reports its own peak as it exits. */
function measure(...words) {
  const start = performance.now();
  const output = execFileSync(process.execPath, ["-r", probe, ...words], { cwd: folder, encoding: "utf8" });
  const lines = output.trim().split("\n");
  return { seconds: (performance.now() - start) / 1000, bytes: 1024 * Number(lines.pop()), output: lines.join("\n") };
}

const script = (text) => measure("--input-type=module", "-e", `import * as quoin from "${api}"; ${text}`);

/** Block `n` is filled with `n`, so the sum of every element is known. */
const writeCheckpoint = (name, blocks) =>
  script(`const block = (n) => {
      const data = new Uint16Array(${width * hidden}).fill(new Uint32Array(Float32Array.of(n % 128).buffer)[0] >>> 16);
      return { up: { data, shape: [${hidden}, ${width}], dtype: "bf16" }, down: { data, shape: [${width}, ${hidden}], dtype: "bf16" } };
    };
    await quoin.save("${name}", { blocks: Array.from({ length: ${blocks} }, (_, n) => block(n)) });`);

const source = (dtype) => `type Block is { up: ${dtype}[${hidden}, ${width}], down: ${dtype}[${width}, ${hidden}] };
type Model<L> is { blocks: [Block; L] };
fn total<L>(model: Model<L>) -> f64 {
    let mut all: f64 = 0.0;
    for block in model.blocks { all += sum(block.up as f64) + sum(block.down as f64); }
    all
}
fn from_file(path: str) -> f64 { let model: Model<?L> = load(path); total(model) }
`;

const fromLanguage = (backend, name, dtype = "bf16") => {
  writeFileSync(join(folder, "main.qn"), `${source(dtype)}print(from_file("${name}"));`);
  return measure(cli, "run", "main.qn", "--backend", backend);
};

const fromTypeScript = (backend, call) =>
  script(`const { functions, place } = await quoin.compile(${JSON.stringify(source("bf16"))}, { backend: "${backend}" });
    console.log((${call}).item());`);

function checkpoints(idle, gigabytes) {
  const blocks = 2 * Math.round((gigabytes * 1e9) / (8 * width * hidden));
  writeCheckpoint("model.safetensors", blocks);
  writeCheckpoint("half.safetensors", blocks / 2);
  const bytes = statSync(join(folder, "model.safetensors")).size;
  const sumOf = (count) =>
    2 * width * hidden * Array.from({ length: count }, (_, n) => n % 128).reduce((a, b) => a + b);
  const loaded = 'functions.total(await quoin.load("model.safetensors"))';
  const placed = 'functions.total(place(quoin.donate(await quoin.load("model.safetensors"))))';
  const cases = [
    ["language, native", blocks, () => fromLanguage("native", "model.safetensors")],
    ["language, wasm", blocks, () => fromLanguage("wasm", "model.safetensors")],
    ["language, native, bf16 widened to f32", blocks / 2, () => fromLanguage("native", "half.safetensors", "f32")],
    ["TypeScript load, then a native call", blocks, () => fromTypeScript("native", loaded)],
    ["TypeScript load, donate, place, native", blocks, () => fromTypeScript("native", placed)],
    ["TypeScript load, donate, place, wasm", blocks, () => fromTypeScript("wasm", placed)],
    [
      "TypeScript call that loads, wasm",
      blocks,
      () => fromTypeScript("wasm", 'functions.from_file("model.safetensors")'),
    ],
  ];
  console.log(`${(bytes / 1e9).toFixed(2)} GB of weights; an idle process has ${Math.round(idle / 1e6)} MB`);
  for (const [name, count, run] of cases) {
    const { bytes: peak, seconds, output } = run();
    const ratio = (peak - idle) / bytes;
    const fault = Number(output) !== sumOf(count) ? `  WRONG SUM ${output}` : ratio >= limit ? `  OVER ${limit}` : "";
    console.log(`  ${name.padEnd(40)} peak ${ratio.toFixed(2)} x the weights  ${seconds.toFixed(1)} s${fault}`);
    if (fault) process.exitCode = 1;
  }
}

function tables(idle) {
  const row = (n) =>
    `${Array.from({ length: 10 }, (_, column) => (9 * Math.sin(n * 11 + column)).toFixed(5))},${"abc"[n % 3]}\n`;
  const rows = Array.from({ length: 10_000 }, (_, n) => row(n)).join("");
  console.log("a table of ten number columns and one of text, loaded from TypeScript");
  for (const count of [100_000, 1_000_000]) {
    const path = join(folder, "table.csv");
    writeFileSync(path, `${[..."abcdefghijk"]}\n`);
    for (let done = 0; done < count; done += 10_000) appendFileSync(path, rows);
    const { bytes, output } = script(
      'const start = performance.now(); await quoin.load("table.csv"); console.log(performance.now() - start);',
    );
    const speed = statSync(path).size / 1000 / Number(output);
    console.log(
      `  ${`${count}`.padStart(7)} rows  ${Math.round(output)} ms  ${Math.round(speed)} MB/s  peak ${Math.round((bytes - idle) / 1e6)} MB`,
    );
  }
}

try {
  writeFileSync(
    probe,
    `if (require("node:worker_threads").isMainThread)
    process.on("exit", () => require("node:fs").writeSync(1, process.resourceUsage().maxRSS + "\\n"));`,
  );
  const idle = measure("-e", "").bytes;
  checkpoints(idle, Number(process.argv[2] ?? 1));
  tables(idle);
} finally {
  rmSync(folder, { recursive: true });
}
