#!/usr/bin/env node
// Checks each workload's result against PyTorch's, then times Quoin beside the peers. See README.md.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { parseArgs } from "node:util";

const STEPS_PER_RUN = 20; // as in peers.py
const TOLERANCE = 2e-3; // of the largest expected magnitude in each tensor
const here = dirname(fileURLToPath(import.meta.url));
const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peers: { type: "string", default: "eager,compile,jax" },
    backend: { type: "string", default: "native" },
    from: { type: "string", default: here },
    rounds: { type: "string", default: "2" },
    need: { type: "string", default: "0" },
    floor: { type: "string", default: "0" },
  },
});
const isGpu = options.backend === "cuda";
const folder = mkdtempSync(join(tmpdir(), "quoin-race-"));

function peers(...name) {
  const { OPENBLAS_CORETYPE, OPENBLAS_L2_SIZE, ...env } = process.env;
  const settings = {
    env: { PEER_DEVICE: isGpu ? "cuda" : "cpu", ...env, PYTHONPATH: options.from, PYTHONDONTWRITEBYTECODE: "1" },
    encoding: "utf8",
  };
  const args = [join(here, "peers.py"), folder, options.peers, ...name];
  return JSON.parse(
    execFileSync(process.env.PEER_PYTHON ?? "python3", args, settings)
      .trim()
      .split("\n")
      .at(-1),
  );
}

function importQuoin() {
  let target = JSON.parse(readFileSync("package.json", "utf8")).exports;
  while (typeof target !== "string") target = target["."] ?? target.node ?? target.import ?? target.default;
  return import(pathToFileURL(resolve(target)));
}

/** The largest error of any tensor in `want`, relative to that tensor's largest magnitude. NaN counts as infinite. */
function error(got, want) {
  if (!("toVector" in want)) return Math.max(...Object.keys(want).map((key) => error(got[key], want[key])));
  if (String(got.shape) !== String(want.shape)) return Infinity;
  const [a, b] = [got.toVector(), want.toVector()];
  const worst = b.reduce((most, x, i) => Math.max(most, Math.abs(x - a[i])), 0);
  return Number.isNaN(worst) ? Infinity : worst / b.reduce((most, x) => Math.max(most, Math.abs(x)), 1e-12);
}

function medianMs(start) {
  let began = 0;
  const warm = start();
  for (let i = 0; i < 3; i++) {
    began = performance.now();
    warm();
    wait();
  }
  const count = Math.max(1, Math.min(STEPS_PER_RUN, Math.floor(100 / (performance.now() - began))));
  const samples = [];
  for (const deadline = performance.now() + 1000; samples.length < 5 || performance.now() < deadline; ) {
    const call = start();
    wait();
    began = performance.now();
    for (let i = 0; i < count; i++) call();
    wait();
    samples.push((performance.now() - began) / count);
  }
  return samples.sort((a, b) => a - b)[samples.length >> 1];
}

async function race(quoin, name) {
  const { file, entry, parameters, ms } = peers(name);
  const source = [options.from, here].map((place) => join(place, `${file}.qn`)).find(existsSync);
  const program = await quoin.compileFile(source, { backend: options.backend });
  const f = program.functions[entry];
  const inputs = await quoin.load(join(folder, "in.safetensors"));
  const given = parameters.map((parameter) => inputs[parameter]);
  const args = isGpu ? program.place(given) : given;
  const off = error(f(...args), (await quoin.load(join(folder, "out.safetensors"))).results.out);
  if (!(off <= TOLERANCE)) throw new Error(`the result is off by ${off.toPrecision(2)}`);
  if (Object.keys(ms).length === 0) return { line: `right to ${off.toPrecision(1)}` };
  const start = () => {
    if (entry !== "step") return () => f(...args);
    // On a GPU the weights are donated, as JAX's are.
    const hand = isGpu ? quoin.donate : (value) => value;
    let [p, state] = isGpu ? program.place(given.slice(0, 2)) : args;
    const step = () => ([p, state] = f(hand(p), hand(state), args[2], args[3]));
    if (isGpu) step(); // untimed, as PyTorch's first is: it points the graph at the new weights
    return step;
  };
  let own = medianMs(start);
  for (let round = 1; round < Number(options.rounds); round++) {
    for (const [peer, time] of Object.entries(peers(name).ms)) ms[peer] = Math.min(ms[peer], time);
    own = Math.min(own, medianMs(start));
  }
  const ratio = Math.min(...Object.values(ms)) / own;
  const times = Object.entries({ quoin: own, ...ms }).map(([who, time]) => `${who} ${time.toPrecision(3)}`.padEnd(17));
  return { ratio, line: `${times.join("")}ms   ${ratio.toFixed(2)}x the fastest peer` };
}

const quoin = await importQuoin();
const wait = isGpu ? await (await import("./gpu/fence.mjs")).fence(quoin) : () => {};
const ratios = [];
let wrong = 0;
for (const name of positionals.length > 0 ? positionals : peers()) {
  try {
    const { ratio, line } = await race(quoin, name);
    if (ratio !== undefined) ratios.push(ratio);
    console.log(name.padEnd(13), line);
  } catch (fault) {
    wrong += 1;
    console.log(name.padEnd(13), `FAIL ${fault.message.split("\n")[0]}`);
  }
}
rmSync(folder, { recursive: true });
const mean = Math.exp(ratios.reduce((sum, ratio) => sum + Math.log(ratio), 0) / ratios.length);
const lowest = Math.min(...ratios);
console.log(
  `${wrong} wrong${ratios.length > 0 ? `; geometric mean ${mean.toFixed(2)}x, lowest ${lowest.toFixed(2)}x` : ""}`,
);
process.exit(wrong > 0 || mean < Number(options.need) || lowest < Number(options.floor) ? 1 : 0);
