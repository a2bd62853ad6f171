// Checks that imports between the folders of src/ run one way, and that the core uses no Node API.
// Usage: node scripts/check-imports.mjs [FOLDER]
import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { posix } from "node:path";
import { fileURLToPath } from "node:url";

const root = process.argv[2] ?? fileURLToPath(new URL("../src", import.meta.url));

/** Each layer may import these, and whatever they may. */
const layers = {
  base: [],
  dims: ["base"],
  abi: ["dims", "data"],
  shapes: ["dims"],
  syntax: ["base"],
  check: ["syntax", "shapes", "data"],
  ir: ["abi"],
  elaborate: ["check", "ir"],
  transform: ["ir"],
  codegen: ["ir"],
  data: ["base"],
  disk: [],
  runtime: ["data", "abi"],
  "backends/interp": ["ir", "runtime"],
  "backends/gpu": ["codegen", "runtime"],
  "backends/webgpu": ["backends/gpu"],
  "backends/native": ["codegen", "runtime", "disk"],
  "backends/cuda": ["backends/gpu", "backends/native"],
  "backends/wasm": ["codegen", "runtime"],
  mpi: ["backends/native"],
  driver: ["elaborate", "transform", "backends/interp", "backends/webgpu", "backends/cuda", "backends/wasm"],
  tensor: ["driver"],
  standalone: ["driver"],
  build: ["standalone"],
  model: ["build"],
  "common.ts": ["tensor"],
  "index.ts": ["common.ts", "mpi"],
  "browser.ts": ["common.ts"],
  nn: ["index.ts", "browser.ts"],
  ide: ["model"],
  lsp: ["ide"],
  repl: ["ide"],
  explain: ["base"],
  cli: ["mpi", "lsp", "repl", "explain"],
};

/** The package's entries, the native and CUDA back ends, builds, the command line, and files that say so in their name. */
const mayUseNode =
  /^(model\/|nn\/)?index\.ts$|^standalone\/(index|module|webgpu)\.ts$|^(backends\/(native|cuda)|build|disk|mpi|cli|lsp)\/|^(driver|model|standalone|backends\/(wasm|webgpu))\/(.*\/)?node[-./]/;

const nodeGlobal = /(?<![\w.])(process\.|Buffer\.|__dirname\b|setImmediate\()/;
const importedPath = /\b(?:from|import)\s*\(?"([^"\n]+)"/g;
const commentOrText = /\/\/.*|\/\*[\s\S]*?\*\/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`(?:[^`\\]|\\[\s\S])*`/g;

const layerOf = (file) => Object.keys(layers).find((layer) => file === layer || file.startsWith(`${layer}/`));
const reaches = (from, to) => from === to || layers[from].some((below) => reaches(below, to));

function* faultsOf(file) {
  const layer = layerOf(file);
  if (!layer) return yield "belongs to no layer";
  const text = readFileSync(posix.join(root, file), "utf8");
  const withoutComments = text.replace(commentOrText, (match) => (match[0] === '"' ? match : ""));
  for (const [, path] of withoutComments.matchAll(importedPath)) {
    if (isBuiltin(path) && !mayUseNode.test(file)) yield `imports ${path}, but must run without Node`;
    if (!path.startsWith(".")) continue;
    const target = posix.join(posix.dirname(file), path);
    if (!reaches(layer, layerOf(target))) yield `imports ${target}, which ${layer} may not`;
    else if (mayUseNode.test(target) && !mayUseNode.test(file)) {
      yield `imports ${target}, but must run without Node`;
    }
  }
  const [used] = text.replace(commentOrText, "").match(nodeGlobal) ?? [];
  if (used && !mayUseNode.test(file)) yield `uses ${used}, but must run without Node`;
}

const files = readdirSync(root, { recursive: true })
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => /\.c?ts$/.test(file) && !file.endsWith(".generated.ts"));
const faults = files.flatMap((file) => Array.from(faultsOf(file), (fault) => `${file} ${fault}`));
console.log(faults.length > 0 ? faults.join("\n") : `imports run one way in ${files.length} files`);
process.exitCode = faults.length > 0 ? 1 : 0;
