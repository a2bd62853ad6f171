// Times `quoin train` from start to finish: against its generated PyTorch script at 100,000 rows, and alone at a million.
// Usage: PEER_PYTHON=python3 node bench/train.mjs [BATCH]
import { spawnSync } from "node:child_process";
import { appendFileSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const inProject = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));
const binary = inProject("dist/cli/quoin.cjs");
const model = ["train.kyn", "--param", `batch=${process.argv[2] ?? 32}`];
const scratch = mkdtempSync(join(tmpdir(), "quoin-bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** Ten columns of numbers, one of words, and a class that depends on them. */
function makeTable(rows) {
  const folder = join(scratch, `${rows}`);
  mkdirSync(folder);
  copyFileSync(inProject("bench/train.kyn"), join(folder, "train.kyn"));
  let state = 1;
  const random = () => {
    state = (state * 48271) % 2147483647;
    return state / 2147483647;
  };
  const line = () => {
    const x = Array.from({ length: 10 }, () => 2 * random() - 1);
    const region = Math.floor(4 * random());
    const score = x[0] * x[1] + Math.sin(3 * x[2]) + x[3] - x[4] ** 2 + 0.3 * region + 0.2 * random();
    const segment = score < -0.3 ? "low" : score < 0.7 ? "middle" : "high";
    const cells = x.map((value, column) => (value * 10 ** (column % 3)).toFixed(4));
    return `${cells},${["north", "south", "east", "west"][region]},${segment}\n`;
  };
  const path = join(folder, "customers.csv");
  writeFileSync(path, `${Array.from({ length: 10 }, (_, column) => `x${column}`)},region,segment\n`);
  for (let done = 0; done < rows; done += 10_000) appendFileSync(path, Array.from({ length: 10_000 }, line).join(""));
  return folder;
}

function timed(cwd, program, args, variables = {}) {
  const start = performance.now();
  const { status, stdout, stderr, error } = spawnSync(program, args, {
    cwd,
    env: { ...process.env, ...variables },
    encoding: "utf8",
  });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} failed: ${error?.message ?? stderr}`);
  return { seconds: (performance.now() - start) / 1000, stdout };
}

const peakFile = join(scratch, "peak");
const peakHook = join(scratch, "peak.mjs");
writeFileSync(
  peakHook,
  `import { writeFileSync } from "node:fs";
  process.on("exit", () => writeFileSync(${JSON.stringify(peakFile)}, String(process.resourceUsage().maxRSS / 1024)));`,
);

function train(label, folder, cache, variables = {}) {
  const args = ["--import", pathToFileURL(peakHook).href, binary, "train", ...model, "--json"];
  const { seconds, stdout } = timed(folder, process.execPath, args, {
    QUOIN_CACHE_DIR: join(scratch, cache),
    ...variables,
  });
  const { metrics, backend } = JSON.parse(stdout);
  return {
    label: `${label} (${backend})`,
    seconds,
    megabytes: Number(readFileSync(peakFile, "utf8")),
    accuracy: metrics.accuracy,
  };
}

function show({ label, seconds, megabytes, accuracy }, remark = "") {
  const figures = `${seconds.toFixed(2).padStart(6)} s  ${megabytes.toFixed(0).padStart(4)} MB  accuracy ${accuracy.toFixed(3)}`;
  console.log(`${label.padEnd(42)}${figures}  ${remark}`);
}

const small = makeTable(100_000);
timed(small, process.execPath, [binary, "compile", ...model, "--target", "pytorch", "-o", "train.py"]);
const peer = timed(small, process.env.PEER_PYTHON || "python3", ["train.py"]);
console.log(
  `${"100,000 rows: the PyTorch script".padEnd(42)}${peer.seconds.toFixed(2).padStart(6)} s  ${
    peer.stdout
      .trim()
      .split("\n")
      .findLast((line) => line.includes("accuracy")) ?? ""
  }`,
);
const cold = train("100,000 rows: empty cache", small, "first");
const runs = [
  cold,
  train("100,000 rows: again", small, "first"),
  train("100,000 rows: no C compiler", small, "second", { CC: "false" }),
];
for (const run of runs) show(run, `${(peer.seconds / run.seconds).toFixed(1)}x as fast as the script`);
const large = train("1,000,000 rows: empty cache", makeTable(1_000_000), "third");
show(
  large,
  `${(large.seconds / cold.seconds).toFixed(1)}x the time, ${(large.megabytes / cold.megabytes).toFixed(1)}x the memory`,
);
