// Loads the modules that `encode/module.ts` makes. A module that was cached loads with no part of the compiler.
import type { Effects } from "../../runtime/effects.ts";
import type { Executable } from "../../runtime/executable.ts";
import { marshalled } from "../../runtime/marshal/index.ts";
import type { Storage } from "../../runtime/storage.ts";
import { Heap } from "./heap.ts";
import { WasmMachine } from "./machine.ts";
import { Pool, type StartWorker } from "./pool.ts";
import { Residents } from "./residents.ts";

export { wasmTarget } from "./layout.ts";

/** What `encodeModule` made, perhaps compiled already. */
type Code = Uint8Array<ArrayBuffer> | WebAssembly.Module;

/** One memory and one set of workers, for any number of modules. Both last as long as the process. */
export class WasmBackend {
  private readonly heap: Heap;
  private readonly residents: Residents;
  private readonly pool: Pool;

  /** `threads` counts the caller. */
  constructor(threads: number, startWorker: StartWorker, mostBytes?: number) {
    this.heap = new Heap(mostBytes);
    this.residents = new Residents(this.heap);
    this.pool = new Pool(this.heap, threads, startWorker);
  }

  /** A browser starts workers only while its event loop turns, so there they are started before the first call. */
  startWorkers(): Promise<void> {
    return this.pool.ready();
  }

  place(storages: readonly Storage[], donated: ReadonlySet<Storage>): Storage[] {
    return this.residents.place(storages, donated);
  }

  instantiate(code: Code): WasmMachine {
    const module = code instanceof WebAssembly.Module ? code : new WebAssembly.Module(code);
    return new WasmMachine(this.heap, this.residents, this.pool, module);
  }

  load(code: Code, effects: Effects): Executable {
    const machine = this.instantiate(code);
    return marshalled(machine.manifest, machine, effects);
  }
}
