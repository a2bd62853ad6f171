// The runtime of `quoin build --target js`. scripts/bundle.mjs makes one file of it, which every build carries.
import { WasmBackend } from "../backends/wasm/index.ts";
import { fromBase64 } from "../base/base64.ts";
import { type DType, type Elements, isStoredOnly } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { UsageError } from "../driver/errors.ts";
import { checkedOptions, checkedThreads } from "../driver/options.ts";
import type { Effects } from "../runtime/effects.ts";
import { entryFunction } from "../runtime/entry.ts";
import { RuntimeError } from "../runtime/error.ts";
import type { Tree, Wrap } from "../runtime/executable.ts";
import { donateWith, placeWith } from "../runtime/ownership.ts";
import type { Storage } from "../runtime/storage.ts";
import { isList, isTensor, type Value } from "../runtime/value.ts";
import type { WebSource } from "../runtime/web.ts";
import { builtIns } from "./built-ins.ts";
import type { Description, FunctionDescription } from "./description.ts";
import { BuiltEffects } from "./effects.ts";
import { type Platform, webPlatform } from "./platform.ts";

export { RuntimeError, ShapeError, UsageError };

interface PlainTensor {
  readonly data: Elements;
  readonly shape: readonly number[];
}

/** Where an array's class does not show its element type, a hidden `dtype` keeps it from being taken for another. */
function plainTensor(dtype: DType, data: Elements, shape: readonly number[]): PlainTensor {
  const tensor = { data, shape: [...shape] };
  return isStoredOnly(dtype) || dtype === "bool" ? Object.defineProperty(tensor, "dtype", { value: dtype }) : tensor;
}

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

function plainValue(value: Value): Tree<PlainTensor> {
  if (typeof value === "string") return value;
  if (isTensor(value)) return plainTensor(value.dtype, value.data, value.shape);
  if (isList(value)) return value.map(plainValue);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, plainValue(field)]));
}

async function platformOf({ importModule }: Description): Promise<Platform> {
  if (!globalThis.process?.versions?.node) return webPlatform;
  // The name says what the module is.
  const { createRequire } = (await importModule("node:module")) as typeof import("node:module");
  builtIns.get = createRequire(process.execPath);
  return (await import("./node-platform.ts")).nodePlatform;
}

async function functionOf({ parameters, variants }: FunctionDescription, backend: WasmBackend, effects: Effects) {
  const loaded = await Promise.all(
    variants.map(async ({ omits, signature, wasm }) => {
      const executable = backend.load(await WebAssembly.compile(fromBase64(wasm)), effects);
      const call = entryFunction({ signature: signature ?? executable.signature, wrap, select: () => executable });
      return { omitted: parameters.map(({ name }) => omits.includes(name)), call };
    }),
  );
  const [whole] = loaded;
  if (loaded.length === 1 && parameters.every((parameter) => parameter.default === undefined)) return whole.call;
  return (...given: unknown[]) => {
    const values = [...given];
    for (const [position, parameter] of parameters.entries()) {
      if (values[position] === undefined) values[position] = parameter.default;
    }
    const fits = ({ omitted }: typeof whole) => omitted.every((is, at) => !is || values[at] === undefined);
    const { omitted, call } = loaded.findLast(fits) ?? whole;
    return call(...values.filter((_, position) => !omitted[position]));
  };
}

/** The exports of a build's `index.js`. */
export function standalone(description: Description) {
  /** Each owns a memory and workers that last as long as the page or the process. */
  const backends = new Map<number, WasmBackend>();

  async function init(options?: { readonly threads?: number }) {
    const asked = checkedOptions("init", options, ["threads"]).threads;
    const platform = await platformOf(description);
    const threads = platform.threads(asked === undefined ? undefined : checkedThreads(asked));
    const backend = backends.get(threads) ?? new WasmBackend(threads, platform.startWorker);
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

  const load = async (source: WebSource) => plainValue(await (await platformOf(description)).load(source));

  return { init, load };
}
