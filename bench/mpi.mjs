#!/usr/bin/env node
// Two single-threaded processes train the GPT: apart, together, and under PyTorch's DistributedDataParallel. See README.md.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const [BATCH, LENGTH, STEPS, ROUNDS] = [16, 64, 8, 21];
const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
const bytesIn = (tree) =>
  Array.isArray(tree.shape)
    ? tree.shape.reduce((bytes, size) => bytes * size, 4)
    : Object.values(tree).reduce((bytes, part) => bytes + bytesIn(part), 0);

/** The ways take turns, so that a change in the machine's load falls on both. */
async function work(file) {
  const { allMean, compileFile, load, processIndex } = await import("../dist/node/index.js");
  const { p, x, y } = await load(file);
  const { functions } = await compileFile(here("mpi.qn"), { backend: "native", threads: 1 });
  const seconds = (waits, together) => 1 / allMean(1 / functions.train(p, x, y, STEPS, waits, together).item());
  seconds(false, true);
  const rounds = Array.from({ length: ROUNDS }, () => [
    seconds(false, false),
    seconds(true, false),
    seconds(false, true),
  ]);
  const [apart, waiting, together] = [0, 1, 2].map((way) => median(rounds.map((round) => round[way])));
  const exchange = median(rounds.map(() => functions.exchange(p, 10).item()));
  if (processIndex() === 0) console.log(JSON.stringify({ apart, waiting, together, exchange, bytes: bytesIn(p) }));
}

const networks = [
  { name: "10 Gbit/s, 30 µs", bytesPerSecond: 1.25e9, latency: 30e-6 },
  { name: "100 Gbit/s, 2 µs", bytesPerSecond: 12.5e9, latency: 2e-6 },
];

/** The model of docs/distributed.md, with one process on each host. */
function printEstimate({ apart, exchange, bytes }) {
  const ms = (seconds) => `${(1000 * seconds).toFixed(2)} ms`;
  console.log(`\nmeasured: c = ${ms(apart)}, e = ${ms(exchange)}, M = ${(bytes / 1e6).toFixed(2)} MB. Estimated:\n`);
  console.log("| network | hosts | step | efficiency | tokens a second |\n|---|---|---|---|---|");
  for (const { name, bytesPerSecond, latency } of networks) {
    for (const hosts of [64, 1024]) {
      const wire = (2 * (1 - 1 / hosts) * bytes) / bytesPerSecond + 3 * Math.log2(hosts) * latency;
      const step = apart + exchange + wire;
      const tokens = Number(((hosts * BATCH * LENGTH) / step).toPrecision(2)).toLocaleString("en");
      console.log(
        `| ${name} | ${hosts.toLocaleString("en")} | ${ms(step)} | ${Math.round((100 * apart) / step)}% | ${tokens} |`,
      );
    }
  }
}

async function compare(launcher = "mpirun") {
  const folder = mkdtempSync(join(tmpdir(), "quoin-mpi-"));
  const file = join(folder, "in.safetensors");
  const python = process.env.PEER_PYTHON ?? "python3";
  const { OPENBLAS_CORETYPE, OPENBLAS_L2_SIZE, ...inherited } = process.env;
  const env = {
    ...inherited,
    OMP_NUM_THREADS: "1",
    GLOO_SOCKET_IFNAME: "lo",
    PYTHONDONTWRITEBYTECODE: "1",
    OMPI_ALLOW_RUN_AS_ROOT: "1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: "1",
  };
  // Gloo prints a greeting, so the result is the last line.
  const run = async (program, ...words) => {
    const { stdout } = await promisify(execFile)(program, words.map(String), { env });
    return JSON.parse(stdout.trim().split("\n").at(-1) || "0");
  };
  try {
    await run(python, here("first_step.py"), "inputs", file, BATCH, LENGTH);
    const own = await run(launcher, "-n", 2, process.execPath, here("mpi.mjs"), "--work", file);
    const ranks = [0, 1].map((rank) => run(python, here("mpi_ddp.py"), join(folder, "meeting"), rank, STEPS, ROUNDS));
    const peer = median((await Promise.all(ranks))[0]);
    const ways = { apart: own.apart, "barrier only": own.waiting, together: own.together, "PyTorch DDP": peer };
    for (const [name, seconds] of Object.entries(ways)) {
      const tokens = Math.round((2 * BATCH * LENGTH) / seconds);
      console.log(`${name.padEnd(12)} ${(1000 * seconds).toFixed(1).padStart(7)} ms a step, ${tokens} tokens a second`);
    }
    console.log(`together, the rate is ${((100 * own.apart) / own.together).toFixed(1)}% of that apart`);
    console.log(`and ${(peer / own.together).toFixed(2)} times that of DistributedDataParallel`);
    printEstimate(own);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

await (process.argv[2] === "--work" ? work(process.argv[3]) : compare(process.argv[2]));
