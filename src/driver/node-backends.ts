// Chooses and opens a back end under Node. Each is loaded only when it is wanted.
import type { NativeArtifact, NativeBackend, NativeOptions } from "../backends/native/index.ts";
import type { WasmBackend } from "../backends/wasm/index.ts";
import { present } from "../base/invariant.ts";
import type { LoopModule } from "../codegen/loop/ir.ts";
import type { Target } from "../codegen/target.ts";
import type { Program } from "../ir/ops.ts";
import { RuntimeError } from "../runtime/error.ts";
import { Storage } from "../runtime/storage.ts";
import { UsageError } from "./errors.ts";
import {
  type Artifact,
  type Backend,
  type BackendChoice,
  type BackendOptions,
  backendChoices,
  type CodeCache,
  type Compiler,
} from "./host.ts";
import { cacheFolder, diskCache } from "./node-cache.ts";

const maxThreads = 1024;

export const nativeOptions = (threads: number): NativeOptions => ({
  cacheFolder: cacheFolder(),
  compiler: process.env.CC,
  threads,
});

export const bytesOfArtifact = (artifact: NativeArtifact): Artifact =>
  new TextEncoder().encode(JSON.stringify(artifact));

export const nativeCompiler =
  (native: NativeBackend, generate: (program: Program, target: Target) => LoopModule): Compiler =>
  (program, effects) => {
    const artifact = native.compile(generate(program, native.target));
    const executable = present(native.load(artifact, effects), "library that was just built");
    return { executable, artifact: bytesOfArtifact(artifact) };
  };

export const nativeCache = (native: NativeBackend): CodeCache => ({
  ...diskCache(native.key),
  restore: (artifact, effects) => native.load(JSON.parse(new TextDecoder().decode(artifact)), effects),
});

async function openNative(threads: number): Promise<Backend> {
  const { openNative } = await import("../backends/native/index.ts");
  const native = openNative(nativeOptions(threads));
  return {
    name: "native",
    description: native.description,
    place: (storages) => native.place(storages),
    compiler: async () => nativeCompiler(native, (await import("../codegen/index.ts")).generate),
    cache: nativeCache(native),
  };
}

/** Each owns a memory and workers that last as long as the process. */
const wasmByThreads = new Map<number, WasmBackend>();

export function sharedWasm(threads: number, open: () => WasmBackend): WasmBackend {
  if (typeof WebAssembly === "undefined") {
    const notes = ["help: start Node without `--jitless`, or use `--backend native`"];
    throw new RuntimeError("WebAssembly is switched off in this process", undefined, { notes });
  }
  const wasm = wasmByThreads.get(threads) ?? open();
  wasmByThreads.set(threads, wasm);
  return wasm;
}

async function openWasm(threads: number): Promise<Backend> {
  const { WasmBackend, wasmTarget } = await import("../backends/wasm/index.ts");
  const { startNodeWorker } = await import("../backends/wasm/node-worker.ts");
  const wasm = sharedWasm(threads, () => new WasmBackend(threads, startNodeWorker));
  return {
    name: "wasm",
    description: `${8 * wasmTarget.vectorBytes}-bit vectors, ${threads} thread${threads === 1 ? "" : "s"}`,
    place: (storages) => wasm.place(storages),
    async compiler() {
      const { generate } = await import("../codegen/index.ts");
      const { encodeModule } = await import("../backends/wasm/encode/module.ts");
      return (program, effects) => {
        const artifact = encodeModule(generate(program, wasmTarget));
        return { executable: wasm.load(artifact, effects), artifact };
      };
    },
    cache: { ...diskCache("wasm"), restore: (artifact, effects) => wasm.load(artifact, effects) },
  };
}

const interpreter: Backend = {
  name: "interp",
  description: "the reference interpreter, which is slow",
  place: (storages) => storages.map((storage) => Storage.of(storage.dtype, storage.read().slice())),
  async compiler() {
    const { interpreted } = await import("../backends/interp/index.ts");
    return (program, effects) => ({ executable: interpreted(program, effects) });
  },
};

const openers: Record<BackendChoice, (threads: number) => Promise<Backend>> = {
  auto: (threads) =>
    openNative(threads).catch((fault) => (fault instanceof RuntimeError ? openWasm(threads) : Promise.reject(fault))),
  native: openNative,
  wasm: openWasm,
  interp: async () => interpreter,
};

export function chosenBackend(options: BackendOptions): BackendChoice {
  const asked = options.backend ?? (process.env.QUOIN_BACKEND || "auto");
  const choice = backendChoices.find((name) => name === asked);
  if (!choice) throw new UsageError(`there is no back end \`${asked}\`: choose from ${backendChoices.join(", ")}`);
  return choice;
}

export function chosenThreads(options: BackendOptions, cores: () => number): number {
  const written = options.threads ?? (process.env.QUOIN_THREADS || cores());
  const threads = Number(written);
  if (Number.isInteger(threads) && threads >= 1 && threads <= maxThreads) return threads;
  throw new UsageError(`the number of threads must be from 1 to ${maxThreads}, not \`${written}\``);
}

/** What the options leave out comes from `QUOIN_BACKEND` and `QUOIN_THREADS`. */
export async function openBackend(options: BackendOptions): Promise<Backend> {
  const choice = chosenBackend(options);
  const { usableCores } = await import("../backends/native/processor.ts");
  return openers[choice](chosenThreads(options, usableCores));
}
