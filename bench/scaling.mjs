#!/usr/bin/env node
// What ten times the input costs, in processor time and in memory, for several shapes of input. See README.md.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { extname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { inputs } from "./scaling/inputs.mjs";

/** From the file to Wasm, to a PyTorch script or to tensors. Errors are rendered, as the command line would. */
async function open(path) {
  const { nodeHost, readSourceFile } = await import("../dist/driver/node/host.js");
  if (extname(path) === ".qn") {
    const { CompileError } = await import("../dist/driver/errors.js");
    const { openCompilation } = await import("../dist/driver/pipeline.js");
    const backend = { ...(await nodeHost.openBackend({ backend: "wasm", threads: 1 })), cache: undefined };
    try {
      (await openCompilation(nodeHost, backend, readSourceFile(path), {})).executable({});
    } catch (fault) {
      if (!(fault instanceof CompileError && readFileSync(path, "utf8").includes("missing"))) throw fault;
    }
  } else if (extname(path) === ".kyn") {
    const { loadModule } = await import("../dist/model/pipeline.js");
    const { jobOf } = await import("../dist/model/job.js");
    const { pytorchScript } = await import("../dist/model/write/pytorch/script.js");
    pytorchScript(jobOf(loadModule(nodeHost, readSourceFile(path))), ".");
  } else (await import("../dist/runtime/files/index.js")).loadUntyped(nodeHost, path);
}

/** Memory is the growth of the process's peak, so the sizes go in rising order. */
async function measure({ usual, files }) {
  const folder = mkdtempSync(join(tmpdir(), "quoin-scaling-"));
  const costs = [];
  try {
    const paths = [2, usual, 10 * usual].map((n) => {
      const own = mkdtempSync(join(folder, "size-"));
      const contents = Object.entries(files(n));
      for (const [name, bytes] of contents) writeFileSync(join(own, name), bytes);
      return join(own, contents[0][0]);
    });
    for (const path of [paths[0], paths[1], paths[1], paths[2]]) {
      const began = process.cpuUsage();
      await open(path);
      const { user, system } = process.cpuUsage(began);
      costs.push({ seconds: (user + system) / 1e6, megabytes: process.resourceUsage().maxRSS / 1024 });
    }
  } finally {
    rmSync(folder, { recursive: true });
  }
  const [least, first, warm, large] = costs;
  return {
    seconds: [warm.seconds, large.seconds],
    megabytes: [first.megabytes - least.megabytes, large.megabytes - least.megabytes],
  };
}

const [mode, chosen] = process.argv.slice(2);
if (mode === "--one") console.log(JSON.stringify(await measure(inputs[chosen])));
else {
  const row = (name, ...cells) => console.log(name.padEnd(20), ...cells.map((cell) => `${cell}`.padStart(9)));
  const grown = ([small, large], digits) => [
    small.toFixed(digits),
    large.toFixed(digits),
    small >= 10 ** -digits ? (large / small).toFixed(1) : "-",
  ];
  row("input", "size", "s", "s at 10x", "ratio", "MiB", "at 10x", "ratio");
  for (const [name, { usual }] of Object.entries(inputs).filter(([name]) => new RegExp(mode ?? "").test(name))) {
    const command = [fileURLToPath(import.meta.url), "--one", name];
    const { stdout, stderr, status } = spawnSync(process.execPath, command, { encoding: "utf8" });
    if (status !== 0) throw new Error(`${name}: ${stderr}`);
    const { seconds, megabytes } = JSON.parse(stdout);
    row(name, usual, ...grown(seconds, 3), ...grown(megabytes, 0));
  }
}
