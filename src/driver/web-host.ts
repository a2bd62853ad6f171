// The driver's host in a browser: no disk, no Z3, and Wasm or WebGPU.
import { WasmBackend } from "../backends/wasm/index.ts";
import { hasWebThreads, startWebWorker, usualWebThreads } from "../backends/wasm/web-worker.ts";
import { normalPath } from "../data/memory.ts";
import { RuntimeError } from "../runtime/error.ts";
import { webEffectHost } from "../runtime/web.ts";
import { interpreter, wasmBackend } from "./backends.ts";
import type { Backend, BackendOptions, Host } from "./host.ts";
import { checkedBackend, checkedThreads } from "./options.ts";

/** Each owns a memory and workers that last as long as the page. */
const wasmByThreads = new Map<number, WasmBackend>();

export function webWasm(threads: number): WasmBackend {
  const wasm = wasmByThreads.get(threads) ?? new WasmBackend(threads, startWebWorker);
  wasmByThreads.set(threads, wasm);
  return wasm;
}

async function openBackend(options: BackendOptions): Promise<Backend> {
  const choice = checkedBackend(options.backend ?? "auto");
  const asked = checkedThreads(options.threads ?? usualWebThreads());
  if (choice === "interp") return interpreter;
  if (choice === "webgpu") return (await import("./gpus.ts")).openBrowserGpu();
  if (choice !== "auto" && choice !== "wasm") {
    const notes = ['help: use `backend: "wasm"` or `"webgpu"`, or leave the option out'];
    throw new RuntimeError(`the back end \`${choice}\` does not run in a browser`, undefined, { notes });
  }
  const threads = hasWebThreads() ? asked : 1;
  await webWasm(threads).startWorkers();
  return wasmBackend(webWasm(threads), threads);
}

/** `files` are those that programs may import and load, by their normal paths. */
export const webHost = (files: ReadonlyMap<string, Uint8Array> = new Map()): Host => ({
  ...webEffectHost(files),
  readSource(path) {
    const bytes = files.get(normalPath(path));
    return bytes && { path, text: new TextDecoder().decode(bytes) };
  },
  beside: (from, path) => normalPath(`${from.path}/../${path}`),
  openBackend,
});
