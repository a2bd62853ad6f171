// One Wasm module, instantiated on the shared heap, as the marshaller sees it.
import type { Manifest } from "../../abi/manifest.ts";
import { headerBytes, slotBytes } from "../../abi/memory.ts";
import type { DType, Elements } from "../../base/dtype.ts";
import { InternalError, invariant } from "../../base/invariant.ts";
import { RuntimeError } from "../../runtime/error.ts";
import type { Machine } from "../../runtime/marshal/machine.ts";
import type { Storage } from "../../runtime/storage.ts";
import type { Heap } from "./heap.ts";
import { addresses, customSections, type Exports, type Services } from "./layout.ts";
import type { Pool, Program } from "./pool.ts";
import type { Residents } from "./residents.ts";

/** Gives back what a machine holds in the heap and in the workers, once nothing refers to it. */
const abandoned = new FinalizationRegistry<() => void>((release) => release());

/** Made apart from the machine, so that the closure cannot keep it alive. */
const releaser =
  (heap: Heap, pool: Pool, { program, constants }: Program, constantBytes: number) =>
  () => {
    pool.forget(program);
    if (constants !== 0) heap.unpin(constants, constantBytes);
  };

let programCount = 0;

export class WasmMachine implements Machine {
  readonly adoptsAll = false;
  readonly frame = addresses.frame;
  readonly manifest: Manifest;
  private readonly entry: Exports["entry"];
  private effect: (index: number) => number = () => 1;

  constructor(
    private readonly heap: Heap,
    private readonly residents: Residents,
    pool: Pool,
    module: WebAssembly.Module,
  ) {
    const section = (name: string) => new Uint8Array(WebAssembly.Module.customSections(module, name)[0]);
    this.manifest = JSON.parse(new TextDecoder().decode(section(customSections.manifest)));
    invariant(this.frame + this.manifest.frameSlots * slotBytes <= addresses.heap, "the frame overlaps the heap");

    const data = section(customSections.constants);
    const constants = data.length > 0 ? heap.pin(data.length) : 0;
    if (data.length > 0 && constants === 0) {
      throw new RuntimeError(
        "the program's constants do not fit in the 4 GiB of Wasm memory",
        this.manifest.signature.place,
      );
    }
    this.write(constants, data);

    const program: Program = { program: ++programCount, module, constants };
    const services: Services = {
      allocate: (bytes) => heap.allocate(bytes),
      // Wasm hands JavaScript its `i32` as signed.
      free: (block) => heap.free(block >>> 0),
      effect: (index) => this.effect(index),
      workers: () => pool.threads,
      launch: (kernel, tasks) => pool.launch(program, task, kernel, tasks),
    };
    const instance = new WebAssembly.Instance(module, { quoin: { ...services, memory: heap.memory, constants } });
    // The encoder gives every module these exports.
    const { entry, task } = instance.exports as WebAssembly.Exports & Exports;
    this.entry = entry;
    abandoned.register(this, releaser(heap, pool, program, data.length));
  }

  run(effect: (index: number) => number): number {
    this.effect = effect;
    try {
      return this.entry(this.frame);
    } catch (error) {
      if (error instanceof WebAssembly.RuntimeError) throw new InternalError(`the Wasm code trapped: ${error.message}`);
      throw error;
    }
  }

  release(): void {
    this.residents.afterCall();
    this.heap.reset();
  }

  locate(storage: Storage): number | undefined {
    return this.residents.locate(storage);
  }

  adopt(block: number, dtype: DType, length: number): Storage {
    return this.residents.keep(block, block + headerBytes, dtype, length);
  }

  allocate(bytes: number): number {
    return this.heap.allocate(bytes);
  }

  reserve(bytes: number): number {
    return this.heap.allocate(bytes);
  }

  getInteger(address: number): number {
    const { view } = this.heap;
    return view.getInt32(address + 4, true) * 2 ** 32 + view.getUint32(address, true);
  }

  setInteger(address: number, value: number): void {
    const { view } = this.heap;
    view.setUint32(address, value, true);
    view.setInt32(address + 4, Math.floor(value / 2 ** 32), true);
  }

  getFloat(address: number): number {
    return this.heap.view.getFloat64(address, true);
  }

  setFloat(address: number, value: number): void {
    this.heap.view.setFloat64(address, value, true);
  }

  read(address: number, into: Elements): void {
    this.heap.read(address, into);
  }

  write(address: number, from: Elements): void {
    this.heap.write(address, from);
  }
}
