// Loads the modules that `encode/module.ts` makes. A module that was cached loads with no part of the compiler.
import type { Effects } from "../../runtime/effects.ts";
import type { Executable } from "../../runtime/executable.ts";
import { marshalled } from "../../runtime/marshal.ts";
import { Heap } from "./heap.ts";
import { WasmMachine } from "./machine.ts";
import { Pool, type StartWorker } from "./pool.ts";

export { wasmTarget } from "./layout.ts";

/** One memory and one set of workers, for any number of modules. Both last as long as the process. */
export class WasmBackend {
  private readonly heap = new Heap();
  private readonly pool: Pool;

  /** `threads` counts the caller. */
  constructor(threads: number, startWorker: StartWorker) {
    this.pool = new Pool(this.heap, threads, startWorker);
  }

  /** Takes what `encodeModule` made. */
  instantiate(bytes: Uint8Array<ArrayBuffer>): WasmMachine {
    return new WasmMachine(this.heap, this.pool, new WebAssembly.Module(bytes));
  }

  load(bytes: Uint8Array<ArrayBuffer>, effects: Effects): Executable {
    const machine = this.instantiate(bytes);
    return marshalled(machine.manifest, machine, effects);
  }
}
