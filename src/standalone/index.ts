// The runtime of `quoin build --target js`. scripts/bundle.mjs makes one file of it, which every build carries.
import { WasmBackend } from "../backends/wasm/index.ts";
import { fromBase64 } from "../base/base64.ts";
import type { Elements } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { UsageError } from "../driver/errors.ts";
import { checkedOptions, checkedThreads } from "../driver/options.ts";
import type { Effects } from "../runtime/effects.ts";
import { entryFunction } from "../runtime/entry/index.ts";
import { donateWith, placeWith } from "../runtime/entry/ownership.ts";
import { RuntimeError } from "../runtime/error.ts";
import type { Wrap } from "../runtime/executable.ts";
import type { Storage } from "../runtime/storage.ts";
import type { Description, FunctionDescription } from "./description.ts";
import { BuiltEffects } from "./effects.ts";
import { loaderFor, type PlainTensor, plainTensor, platformOf, withDefaults } from "./module.ts";

export { RuntimeError, ShapeError, UsageError };

/** One that lies in Wasm's memory, where calls read it. Its `data` is a copy. */
class PlacedTensor implements PlainTensor {
  constructor(
    readonly storage: Storage,
    readonly shape: readonly number[],
  ) {}

  get data(): Elements {
    return this.storage.read();
  }
}

const placed: Wrap<PlainTensor> = (storage, shape) => new PlacedTensor(storage, shape);

const wrap: Wrap<PlainTensor> = (storage, shape) =>
  storage.elements ? plainTensor(storage.dtype, storage.elements, shape) : placed(storage, shape);

export const donate = <T>(value: T): T => donateWith(value, placed);

async function functionOf(description: FunctionDescription<string>, backend: WasmBackend, effects: Effects) {
  const calls = description.variants.map(async ({ signature, code }) => {
    const executable = backend.load(await WebAssembly.compile(fromBase64(code)), effects);
    return entryFunction({ signature: signature ?? executable.signature, wrap, select: () => executable });
  });
  return withDefaults(description, await Promise.all(calls));
}

/** The exports of a build's `index.js`. */
export function standalone(description: Description<string>) {
  /** Each owns a memory and workers that last as long as the page or the process. */
  const backends = new Map<number, WasmBackend>();

  async function init(options?: { readonly threads?: number }) {
    const asked = checkedOptions("init", options, ["threads"]).threads;
    const platform = await platformOf(description);
    const threads = platform.threads(asked === undefined ? undefined : checkedThreads(asked));
    const backend = backends.get(threads) ?? new WasmBackend(threads, platform.startWorker, platform.mostBytes?.());
    backends.set(threads, backend);
    const [{ host, folder }] = await Promise.all([
      platform.open(description),
      platform.startsWorkersEarly && backend.startWorkers(),
    ]);
    const effects = new BuiltEffects(host, folder);
    const functions = description.functions.map(async (fn) => [fn.name, await functionOf(fn, backend, effects)]);
    return {
      functions: Object.fromEntries(await Promise.all(functions)),
      place: (value: unknown) => placeWith((storages, donated) => backend.place(storages, donated), value, placed),
      threads,
    };
  }

  return { init, load: loaderFor(description) };
}
