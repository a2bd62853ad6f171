// `--target js`: a module whose functions are Wasm.
import { encodeModule } from "../backends/wasm/encode/module.ts";
import { wasmTarget } from "../backends/wasm/layout.ts";
import type { SourceFile } from "../base/source.ts";
import { generate } from "../codegen/index.ts";
import type { Host } from "../driver/host.ts";
import type { BuildSettings, BuiltFiles } from "./entries.ts";
import { buildModule, type ModuleTarget } from "./module.ts";
import { wasmTyping } from "./typescript.ts";

const target: ModuleTarget = {
  name: "js",
  typing: wasmTyping,
  compile(program, moved) {
    const module = generate(program, wasmTarget);
    const manifest = { ...module.manifest, effects: module.manifest.effects.map(moved) };
    return Buffer.from(encodeModule({ ...module, manifest })).toString("base64");
  },
};

export const buildJavaScript = (host: Host, file: SourceFile, settings: BuildSettings = {}): Promise<BuiltFiles> =>
  buildModule(target, host, file, settings);
