#!/usr/bin/env node
// Races the eager library against its peers, each in a process of its own, and watches its memory. See README.md.
import { execFileSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { rate, shapes } from "./eager/jobs.mjs";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "1" }, jobs: { type: "string" }, without: { type: "string" } },
});
const { OPENBLAS_CORETYPE, OPENBLAS_L2_SIZE, QUOIN_BACKEND, ...environment } = process.env;
const pathOf = (file) => fileURLToPath(new URL(`eager/${file}`, import.meta.url));

function lastLine(program, words, env = {}) {
  const printed = execFileSync(program, words, { env: { ...environment, ...env }, encoding: "utf8" });
  return JSON.parse(printed.trim().split("\n").at(-1));
}

const script =
  (file, env, mode = "time") =>
  (jobs) =>
    lastLine(process.execPath, [pathOf(file), mode, ...jobs], env);

/** Native code is put in the cache first, as an earlier run would have left it. */
const quoin = (STYLE) => (jobs) => {
  script("with-quoin.mjs", { STYLE, QUOIN_BACKEND: "native" }, "prepare")(jobs);
  return script("with-quoin.mjs", { STYLE })(jobs);
};

const tfjs = script("with-tfjs.mjs");
const torch = (jobs) =>
  lastLine(process.env.PEER_PYTHON ?? "python3", [pathOf("with_torch.py"), JSON.stringify([shapes, rate]), ...jobs]);

const geometricMean = (values) => Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
const row = (cells) =>
  console.log(
    cells
      .map((cell) => `${cell}`.padEnd(14))
      .join("")
      .trimEnd(),
  );

/** The first side is the one that is measured. Gives, for each other side, its time over the first's in each job. */
function race(title, allJobs, allSides) {
  const jobs = allJobs.filter((job) => options.jobs?.split(",").includes(job) ?? true);
  const sides = Object.entries(allSides).filter(([name]) => !options.without?.split(",").includes(name));
  const rounds = Array.from({ length: Number(options.rounds) }, () => sides.map(([, side]) => side(jobs)));
  const times = sides.map((_, side) => jobs.map((job) => Math.min(...rounds.map((round) => round[side][job].ms))));
  console.log(`\n${title}: microseconds, and each time over ${sides[0][0]}'s`);
  row(["", ...sides.flatMap(([name], side) => (side === 0 ? [name] : [name, ""]))]);
  const ratios = times.map((own) => own.map((ms, job) => ms / times[0][job]));
  for (const [position, job] of jobs.entries()) {
    const checks = rounds[0].map((found) => found[job].check);
    if (!checks.every((check) => Math.abs(check / checks[0] - 1) < 1e-3)) throw new Error(`${job} differs: ${checks}`);
    const cells = sides.flatMap((_, side) => [
      Number((1000 * times[side][position]).toPrecision(3)),
      ...(side === 0 ? [] : [`${ratios[side][position].toFixed(2)}x`]),
    ]);
    row([job, ...cells]);
  }
  row(["mean", "", ...ratios.slice(1).flatMap((each) => ["", `${geometricMean(each).toFixed(2)}x`])]);
}

const modes = {
  eager: () =>
    race("Operation by operation", Object.keys(shapes), {
      quoin: quoin("eager"),
      tfjs,
      "jax-js": script("with-jax-js.mjs"),
      pytorch: torch,
    }),
  jit: () =>
    race(
      "jit beside the same code in the language",
      ["chain-small", "chain-large", "matmul", "step-small", "step-large"],
      {
        language: quoin("language"),
        jit: quoin("jit"),
      },
    ),
  wasm: () =>
    race("Compiled programs on Wasm", ["matmul", "chain-large", "step-large"], {
      quoin: script("with-quoin.mjs", { STYLE: "language", QUOIN_BACKEND: "wasm" }),
      tfjs,
      "jax-js": script("with-jax-js.mjs", { STYLE: "jit" }),
    }),
  memory() {
    console.log("\nResident megabytes after each tenth of a loop of additions, with no await");
    for (const backend of ["auto", "wasm"]) {
      const loops = lastLine(process.execPath, [pathOf("memory.mjs")], { QUOIN_BACKEND: backend });
      for (const [name, samples] of Object.entries(loops)) {
        console.log(`${backend}, ${name}`.padEnd(24) + samples.map((each) => each.toFixed(0).padStart(5)).join(""));
      }
    }
  },
};

const unknown = positionals.find((mode) => !Object.hasOwn(modes, mode));
if (unknown) throw new Error(`there is no mode \`${unknown}\`: choose from ${Object.keys(modes).join(", ")}`);
for (const mode of positionals.length > 0 ? positionals : ["eager", "jit"]) modes[mode]();
