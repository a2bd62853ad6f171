// The back ends that run loop IR, for tests that hold on all of them.
import type { LoopModule } from "../../src/codegen/loop/ir.ts";
import type { Target } from "../../src/codegen/target.ts";
import type { Machine } from "../../src/runtime/marshal/machine.ts";
import { hasCompiler, nativeBackend } from "./native.ts";
import { wasmBackend } from "./wasm.ts";

export interface TestMachine {
  readonly name: string;
  /** Why it cannot run here. */
  readonly missing?: string;
  target(): Target;
  /** `target` is the one that the module was written for, if that is not the machine's own. */
  load(module: LoopModule, target?: Target): Machine;
}

const wasm = wasmBackend();

export const wasmMachine: TestMachine = { name: "wasm", target: () => wasm.target, load: wasm.load };

export const nativeMachine: TestMachine = {
  name: "native",
  missing: hasCompiler() ? undefined : "needs a C compiler",
  target: () => nativeBackend().target,
  load: (module, target) => nativeBackend({ threads: 2 }, target).load(module),
};

export const machines: readonly TestMachine[] = [wasmMachine, nativeMachine];
