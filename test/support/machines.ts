// The back ends that run loop IR, for tests that hold on all of them.
import { encodeModule } from "../../src/backends/wasm/encode/module.ts";
import { WasmBackend, wasmTarget } from "../../src/backends/wasm/index.ts";
import { startNodeWorker } from "../../src/backends/wasm/node-worker.ts";
import type { LoopModule } from "../../src/codegen/loop/ir.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { Machine } from "../../src/runtime/machine.ts";

export interface TestMachine {
  readonly name: string;
  /** Why it cannot run here. */
  readonly missing?: string;
  target(): Target;
  load(module: LoopModule): Machine;
}

const wasm = new WasmBackend(2, startNodeWorker);

export const wasmMachine: TestMachine = {
  name: "wasm",
  target: () => wasmTarget,
  load: (module) => wasm.instantiate(encodeModule(module)),
};

export const machines: readonly TestMachine[] = [wasmMachine];
