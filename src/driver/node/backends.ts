// Chooses and opens a back end under Node. Each is loaded only when it is wanted.
import type { NativeArtifact, NativeBackend, NativeOptions } from "../../backends/native/index.ts";
import type { WasmBackend } from "../../backends/wasm/index.ts";
import { present } from "../../base/invariant.ts";
import type { LoopModule } from "../../codegen/loop/ir.ts";
import type { Target } from "../../codegen/target.ts";
import { cacheFolder } from "../../disk/cache-folder.ts";
import type { Program } from "../../ir/ops.ts";
import { RuntimeError } from "../../runtime/error.ts";
import { currentWorld, inTurn } from "../../runtime/world.ts";
import { interpreter, wasmBackend } from "../backends.ts";
import type { Artifact, Backend, BackendChoice, BackendOptions, CodeCache, Compiler } from "../host.ts";
import { checkedBackend, checkedThreads } from "../options.ts";
import { diskCache } from "./cache.ts";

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
  const { openNative } = await import("../../backends/native/index.ts");
  const native = inTurn(["addon"], () => openNative(nativeOptions(threads)));
  return {
    name: "native",
    description: native.description,
    place: (storages, donated) => native.place(storages, donated),
    compiler: async () => nativeCompiler(native, (await import("../../codegen/index.ts")).generate),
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
  const { WasmBackend } = await import("../../backends/wasm/index.ts");
  const { roomInContainer, startNodeWorker } = await import("../../backends/wasm/node-worker.ts");
  const wasm = sharedWasm(threads, () => new WasmBackend(threads, startNodeWorker, roomInContainer()));
  const restore: CodeCache["restore"] = (artifact, effects) => wasm.load(artifact, effects);
  return { ...wasmBackend(wasm, threads), cache: { ...diskCache("wasm"), restore } };
}

const openers: Record<BackendChoice, (threads: number) => Promise<Backend>> = {
  auto: (threads) =>
    openNative(threads).catch((fault) => (fault instanceof RuntimeError ? openWasm(threads) : Promise.reject(fault))),
  native: openNative,
  wasm: openWasm,
  cuda: async () => (await import("./gpus.ts")).openCuda(),
  webgpu: async () => (await import("./gpus.ts")).openWebGpu(),
  interp: async () => interpreter,
};

export const chosenBackend = (options: BackendOptions): BackendChoice =>
  checkedBackend(options.backend ?? (process.env.QUOIN_BACKEND || "auto"));

export const chosenThreads = (options: BackendOptions, cores: () => number): number =>
  checkedThreads(options.threads ?? (process.env.QUOIN_THREADS || (currentWorld()?.cores ?? cores())));

/** What the options leave out comes from `QUOIN_BACKEND` and `QUOIN_THREADS`. */
export async function openBackend(options: BackendOptions): Promise<Backend> {
  const choice = chosenBackend(options);
  const { usableCores } = await import("../../backends/native/processor.ts");
  return openers[choice](chosenThreads(options, usableCores));
}
