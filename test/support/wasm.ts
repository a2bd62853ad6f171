// The Wasm back end for tests that write loop IR by hand.
import { encodeModule } from "../../src/backends/wasm/encode/module.ts";
import { WasmBackend, wasmTarget } from "../../src/backends/wasm/index.ts";
import { startNodeWorker } from "../../src/backends/wasm/node-worker.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { LoopBackend } from "./procedures.ts";

export function wasmBackend(
  { threads = 2, startWorker = startNodeWorker } = {},
  changes: Partial<Target> = {},
): LoopBackend {
  const backend = new WasmBackend(threads, startWorker);
  return { target: { ...wasmTarget, ...changes }, load: (module) => backend.instantiate(encodeModule(module)) };
}
