// Builds dist/. With --if-stale, first installs what is missing, and does nothing when dist/ is newer than its sources.
import { spawnSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const compiler = "node_modules/typescript/bin/tsc";
const stamp = "dist/.built";

const modified = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const within = (folder) => [folder, ...readdirSync(folder, { recursive: true }).map((name) => join(folder, name))];

function install() {
  const args = ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"];
  const { status } = spawnSync("npm", args, { stdio: ["ignore", 2, 2], shell: process.platform === "win32" });
  if (status !== 0) process.exit(status ?? 1);
}

async function build() {
  await import("./embed-library.mjs");
  const { status } = spawnSync(process.execPath, [compiler], { stdio: "inherit" });
  for (const folder of ["backends/native/c", "build/c/runtime", "build/cuda/runtime"]) {
    cpSync(`src/${folder}`, `dist/${folder}`, { recursive: true });
  }
  await import("./bundle.mjs");
  if (status !== 0) process.exit(status ?? 1);
  await import("./list-unshipped.mjs");
  writeFileSync(stamp, "");
}

if (process.argv.includes("--if-stale")) {
  if (!existsSync(compiler)) install();
  const sources = [...["src", "std", "scripts"].flatMap(within), "package.json", "tsconfig.json"];
  if (sources.some((path) => modified(path) > modified(stamp))) await build();
} else await build();
