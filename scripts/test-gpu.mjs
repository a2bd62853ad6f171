// `npm run test:gpu [-- FILTER…]`: the whole suite on this machine's GPUs, with nothing sliced, and then the benchmark.
// With a filter, which is vitest's, there is no benchmark.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const filters = process.argv.slice(2);
const node = (words, options) => spawnSync(process.execPath, words, options);

const report = node(["dist/cli/quoin.cjs", "doctor"], { encoding: "utf8" }).stdout;
const rowOf = (name) => new RegExp(`^${name} +(.*(\\n .*)*)`, "m").exec(report)?.[1] ?? "";
const hasCuda = rowOf("cuda").startsWith("works");
const hasWebGpu =
  rowOf("webgpu").startsWith("works") && !/swiftshader|llvmpipe|lavapipe|software/i.test(rowOf("webgpu"));
console.log(report);

// An NVIDIA GPU that cannot be used must not pass for a machine that has none.
if (!hasCuda && !(hasWebGpu && /no CUDA driver was found|finds no GPU/.test(rowOf("cuda")))) {
  console.error("error: this needs a GPU that works, and the rows `cuda` and `webgpu` above say what is missing");
  console.error("help: `npm test` needs none");
  process.exit(1);
}

const env = { ...process.env, QUOIN_WHOLE: "gpu", ...(hasCuda && { QUOIN_TEST_GPU: "1" }) };
const steps = [
  ["the tests", ["node_modules/vitest/vitest.mjs", "run", "--reporter=dot", ...filters]],
  ...(hasCuda && filters.length === 0
    ? [["the benchmark (bench/README.md says what it needs)", ["bench/gpu.mjs"]]]
    : []),
];
const failed = steps.filter(([, words]) => node(words, { env, stdio: "inherit" }).status !== 0).map(([name]) => name);
const gpus = [...(hasCuda ? ["CUDA"] : []), ...(hasWebGpu ? ["WebGPU"] : [])].join(" and ");
console.log(failed.length > 0 ? `FAILED on ${gpus}: ${failed.join("; ")}` : `passed on ${gpus}`);
process.exitCode = failed.length > 0 ? 1 : 0;
