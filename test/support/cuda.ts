// CUDA for tests. With QUOIN_TEST_GPU set it is the machine's own; otherwise it is the emulator in test/cuda/emulator,
// which is put where the product looks for the real libraries.
import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import { koffi } from "../../src/backends/cuda/bindings.ts";
import { cuda } from "../../src/driver/node/gpus.ts";
import { hasCompiler } from "./native.ts";
import { needing, onPath } from "./outside.ts";

export const isRealGpu = Boolean(process.env.QUOIN_TEST_GPU);

// CUDA_HOME may name the emulator itself, to try `npm run test:gpu` on it.
const home = process.env.REAL_CUDA_HOME ?? process.env.CUDA_HOME ?? "/usr/local/cuda";

const inToolkit = (...paths: string[]): string | undefined =>
  ["", "targets/x86_64-linux", "targets/sbsa-linux"]
    .flatMap((target) => paths.map((path) => join(home, target, path)))
    .find(fs.existsSync);

const headerPaths = ["cuda.h", "nvrtc.h", "cublas_v2.h"].map((name) => inToolkit(`include/${name}`));
const realNvrtc = inToolkit(...[13, 12].flatMap((major) => [`lib64/libnvrtc.so.${major}`, `lib/libnvrtc.so.${major}`]));

/** The folder of NVIDIA's headers, if a C compiler is there to read them. */
export const cudaHeaders =
  headerPaths[0] && headerPaths.every(Boolean) && hasCompiler("cc") ? dirname(headerPaths[0]) : undefined;
export const nvcc = inToolkit("bin/nvcc") ?? onPath("nvcc");

export const hasEmulator = Boolean(cudaHeaders && realNvrtc && process.platform === "linux" && hasCompiler("c++"));
export const hasCuda = isRealGpu || hasEmulator;

export const needingCuda = (title: string, found: unknown = hasCuda): string =>
  needing(found, "NVRTC and CUDA's headers in CUDA_HOME", title);

const sources = resolve("test/cuda/emulator");
const run = promisify(execFile);

/** Only the interpreter gains from being optimised. */
const optimised = ["execute.cpp", "instructions.cpp", "memory.cpp", "cublas.c"];
const flags = ["-fPIC", "-ffp-contract=off", "-fno-strict-aliasing", "-fno-semantic-interposition", `-I${cudaHeaders}`];

async function build(folder: string): Promise<void> {
  const lib = join(folder, "lib");
  fs.mkdirSync(lib);
  const names = fs.readdirSync(sources).filter((name) => !name.endsWith(".h"));
  const objects = await Promise.all(
    names.map(async (name) => {
      const [compiler, standard] = name.endsWith(".c") ? ["cc", "gnu11"] : ["c++", "gnu++17"];
      const own = [`-std=${standard}`, optimised.includes(name) ? "-O2" : "-O0", `-DREAL_NVRTC="${realNvrtc}"`];
      const object = join(folder, `${name}.o`);
      await run(compiler, [...flags, ...own, "-c", join(sources, name), "-o", object]);
      return object;
    }),
  );
  await run("c++", [
    "-shared",
    "-Wl,-soname,libcuda.so.1,-Bsymbolic",
    "-o",
    join(lib, "libcuda.so.1"),
    ...objects,
    "-ldl",
  ]);
  const major = realNvrtc?.split(".").at(-1);
  for (const name of ["nvrtc", "cublas"]) fs.symlinkSync("libcuda.so.1", join(lib, `lib${name}.so.${major}`));
}

/** Builds the emulator unless it is there. Gives a folder that is laid out as a toolkit. */
export async function emulatorHome(): Promise<string> {
  const hash = createHash("sha256").update(`${realNvrtc} ${flags} ${optimised}`);
  for (const name of fs.readdirSync(sources)) hash.update(fs.readFileSync(join(sources, name)));
  const folder = resolve("node_modules/.cache", `cuda-emulator-${hash.digest("hex").slice(0, 16)}`);
  if (fs.existsSync(folder)) return folder;
  fs.mkdirSync(dirname(folder), { recursive: true });
  const draft = fs.mkdtempSync(`${folder}-`);
  try {
    await build(draft);
    fs.renameSync(draft, folder);
  } catch (fault) {
    // Another process may have been quicker.
    if (!fs.existsSync(folder)) throw fault;
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}

/** The variables under which a new process takes the emulator for CUDA. */
export async function emulatorVariables(): Promise<Record<string, string>> {
  const folder = await emulatorHome();
  const path = [join(folder, "lib"), ...(process.env.LD_LIBRARY_PATH?.split(delimiter) ?? [])];
  return { CUDA_HOME: folder, LD_LIBRARY_PATH: [...new Set(path)].join(delimiter) };
}

let loaded: { readonly folder: string; calls(name: string): number } | undefined;

/** Runs `open` where the product finds the emulator's NVRTC and cuBLAS, or with a real GPU as it is. */
export function findingCuda<Opened>(open: () => Opened): Opened {
  if (!loaded) return open();
  const { env } = process;
  process.env = { ...env, CUDA_HOME: loaded.folder };
  try {
    return open();
  } finally {
    process.env = env;
  }
}

/** Makes `cuda` work in this process, for good. One that it starts needs `emulatorVariables`, unless the GPU is real. */
export async function useCuda(): Promise<void> {
  if (isRealGpu || !hasEmulator || loaded) return;
  const folder = await emulatorHome();
  // The loader has read its path already, but it knows a library that is loaded by its name.
  const calls = koffi().load(join(folder, "lib/libcuda.so.1")).func("long emulatorCalls(const char *)");
  loaded = { folder, calls };
  findingCuda(() => cuda().device.describeLibrary());
}

/** How often the emulator's driver has been asked for this, by its exported name. */
export const driverCalls = (name: string): number => loaded?.calls(name) ?? Number.NaN;
