// The back ends that run loop IR, for tests that hold on all of them.
import { encodeModule } from "../../src/backends/wasm/encode/module.ts";
import { WasmBackend, wasmTarget } from "../../src/backends/wasm/index.ts";
import { startNodeWorker } from "../../src/backends/wasm/node-worker.ts";
import type { LoopModule } from "../../src/codegen/loop/ir.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { Machine } from "../../src/runtime/machine.ts";
import { hasCompiler, nativeBackend } from "./native.ts";

export interface TestMachine {
  readonly name: string;
  /** Why it cannot run here. */
  readonly missing?: string;
  target(): Target;
  /** `target` is the one that the module was written for, if that is not the machine's own. */
  load(module: LoopModule, target?: Target): Machine;
}

const wasm = new WasmBackend(2, startNodeWorker);

export const wasmMachine: TestMachine = {
  name: "wasm",
  target: () => wasmTarget,
  load: (module) => wasm.instantiate(encodeModule(module)),
};

export const nativeMachine: TestMachine = {
  name: "native",
  missing: hasCompiler() ? undefined : "needs a C compiler",
  target: () => nativeBackend().target,
  load: (module, target) => nativeBackend({ threads: 2 }, target).load(module),
};

export const machines: readonly TestMachine[] = [wasmMachine, nativeMachine];
