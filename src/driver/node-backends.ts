// Chooses and opens a back end under Node. Each is loaded only when it is wanted.
import type { WasmBackend } from "../backends/wasm/index.ts";
import { present } from "../base/invariant.ts";
import { RuntimeError } from "../runtime/error.ts";
import { Storage } from "../runtime/storage.ts";
import { UsageError } from "./errors.ts";
import { type Backend, type BackendChoice, type BackendOptions, backendChoices } from "./host.ts";
import { cacheFolder, diskCache } from "./node-cache.ts";

const maxThreads = 1024;

async function openNative(threads: number): Promise<Backend> {
  const { openNative } = await import("../backends/native/index.ts");
  const native = openNative({ cacheFolder: cacheFolder(), compiler: process.env.CC, threads });
  return {
    name: "native",
    description: native.description,
    place: (storages) => native.place(storages),
    async compiler() {
      const { generate } = await import("../codegen/index.ts");
      return (program, effects) => {
        const artifact = native.compile(generate(program, native.target));
        const executable = present(native.load(artifact, effects), "library that was just built");
        return { executable, artifact: new TextEncoder().encode(JSON.stringify(artifact)) };
      };
    },
    cache: {
      ...diskCache(native.key),
      restore: (artifact, effects) => native.load(JSON.parse(new TextDecoder().decode(artifact)), effects),
    },
  };
}

/** Each owns a memory and workers that last as long as the process. */
const wasmByThreads = new Map<number, WasmBackend>();

async function openWasm(threads: number): Promise<Backend> {
  if (typeof WebAssembly === "undefined") {
    const notes = ["help: start Node without `--jitless`, or use `--backend native`"];
    throw new RuntimeError("WebAssembly is switched off in this process", undefined, { notes });
  }
  const { WasmBackend, wasmTarget } = await import("../backends/wasm/index.ts");
  const { startNodeWorker } = await import("../backends/wasm/node-worker.ts");
  const wasm = wasmByThreads.get(threads) ?? new WasmBackend(threads, startNodeWorker);
  wasmByThreads.set(threads, wasm);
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

/** What the options leave out comes from `QUOIN_BACKEND` and `QUOIN_THREADS`. */
export async function openBackend(options: BackendOptions): Promise<Backend> {
  const choice = chosenBackend(options);
  const { usableCores } = await import("../backends/native/processor.ts");
  const written = options.threads ?? (process.env.QUOIN_THREADS || usableCores());
  const threads = Number(written);
  if (!Number.isInteger(threads) || threads < 1 || threads > maxThreads) {
    throw new UsageError(`the number of threads must be from 1 to ${maxThreads}, not \`${written}\``);
  }
  return openers[choice](threads);
}
