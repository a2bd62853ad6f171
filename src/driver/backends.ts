// The back ends that need nothing of their host, as the driver sees them.
import type { WasmBackend } from "../backends/wasm/index.ts";
import { wasmTarget } from "../backends/wasm/layout.ts";
import { counted } from "../base/counted.ts";
import { Storage } from "../runtime/storage.ts";
import type { Backend } from "./host.ts";

export const wasmBackend = (wasm: WasmBackend, threads: number): Backend => ({
  name: "wasm",
  description: `${8 * wasmTarget.vectorBytes}-bit vectors, ${counted(threads, "thread")}`,
  place: (storages, donated) => wasm.place(storages, donated),
  async compiler() {
    const { generate } = await import("../codegen/index.ts");
    const { encodeModule } = await import("../backends/wasm/encode/module.ts");
    return (program, effects) => {
      const artifact = encodeModule(generate(program, wasmTarget));
      return { executable: wasm.load(artifact, effects), artifact };
    };
  },
});

export const interpreter: Backend = {
  name: "interp",
  description: "the reference interpreter, which is slow",
  place: (storages) => storages.map((storage) => Storage.of(storage.dtype, storage.read().slice())),
  async compiler() {
    const { interpreted } = await import("../backends/interp/index.ts");
    return (program, effects) => ({ executable: interpreted(program, effects) });
  },
};
