// The package's public interface in a browser, where code runs on Wasm or WebGPU. docs/api.md describes it.
import type {
  CheckOptions,
  CompileOptions,
  Diagnostic,
  LoadSettings,
  Program,
  Promised,
  Tensor,
  Value,
} from "./common.ts";
import { eagerWebGpu } from "./driver/eager/gpu.ts";
import { wasmTier } from "./driver/eager/tiers.ts";
import { browserDevice } from "./driver/gpus.ts";
import { webHost, webWasm } from "./driver/web-host.ts";
import { Effects } from "./runtime/effects.ts";
import { RuntimeError } from "./runtime/error.ts";
import { loadFromWeb, type WebSource } from "./runtime/web.ts";
import { checkWith, compileTextWith, type Functions, fromHostValue, type OnWebGpu } from "./tensor/api.ts";
import { useGpus, useTiers } from "./tensor/index.ts";

export * from "./common.ts";

const host = webHost();

useTiers(() => ({ first: wasmTier(webWasm(1)), effects: new Effects(host) }));
useGpus({
  webgpu: eagerWebGpu(browserDevice, new Effects(host)),
  cuda() {
    throw new RuntimeError("a browser has no CUDA", undefined, { notes: ["help: use `webgpu`"] });
  },
});

/** Every error and warning, as `quoin check --json` gives them. A claim that only Z3 could decide is E1316. */
export function check(source: string, options?: CheckOptions): Promise<Diagnostic[]> {
  return checkWith(host, source, options);
}

/** Rejects with a `CompileError` if the program has errors. */
export function compile<F = Functions>(
  source: string,
  options: CompileOptions & OnWebGpu,
): Promise<Program<Promised<F>>>;
export function compile<F = Functions>(source: string, options?: CompileOptions): Promise<Program<F>>;
export function compile(source: string, options?: CompileOptions): Promise<Program<unknown>> {
  return compileTextWith(host, source, options);
}

/** Reads a data file whole, from an address or a buffer. Dotted names become nested objects and arrays. */
export function load(source: `${string}.npy`): Promise<Tensor>;
export function load<T = Readonly<Record<string, Value>>>(source: WebSource, table?: LoadSettings): Promise<T>;
export async function load(source: WebSource, table?: LoadSettings): Promise<Value> {
  return fromHostValue(await loadFromWeb(source, table));
}
