// The runtime of `quoin build --target wgsl`. scripts/bundle.mjs makes one file of it, which every such build carries.
import { type DeviceArtifact, DeviceExecutable } from "../backends/gpu/executable.ts";
import { memoryOf } from "../backends/gpu/memory.ts";
import { browserGpu, deviceKeeper } from "../backends/webgpu/open.ts";
import type { Elements } from "../base/dtype.ts";
import { ShapeError } from "../base/shape-error.ts";
import { isObject } from "../base/untyped.ts";
import { UsageError } from "../driver/errors.ts";
import { checkedOptions, checkedThreads } from "../driver/options.ts";
import { entryFunction, promising } from "../runtime/entry/index.ts";
import { donateWith, placeWith, replaceParts } from "../runtime/entry/ownership.ts";
import { RuntimeError } from "../runtime/error.ts";
import type { Wrap } from "../runtime/executable.ts";
import { type Storage, withHostTensors } from "../runtime/storage.ts";
import type { Description } from "./description.ts";
import { BuiltEffects } from "./effects.ts";
import { isNode, loaderFor, type PlainTensor, plainTensor, platformOf, withDefaults } from "./module.ts";

export { RuntimeError, ShapeError, UsageError };

class PlacedTensor implements PlainTensor {
  constructor(
    readonly storage: Storage,
    readonly shape: readonly number[],
  ) {}

  get data(): Elements {
    throw new RuntimeError(
      "this tensor is on `webgpu`, which cannot be read at once: use `await program.read(tensor)`",
    );
  }
}

const wrap: Wrap<PlainTensor> = (storage, shape) => new PlacedTensor(storage, shape);

export const donate = <T>(value: T): T => donateWith(value, wrap);

const read = <T>(value: T): Promise<T> =>
  withHostTensors((toHost) =>
    replaceParts(value, (part) => {
      if (!(part instanceof PlacedTensor)) return isObject(part) && ArrayBuffer.isView(part.data) ? part : undefined;
      const { dtype, data, shape } = toHost(part);
      return plainTensor(dtype, data, shape);
    }),
  );

/** Nobody else has seen the tensors of `result`, so their memory need not wait for the collector. */
async function readOnce<T>(result: T): Promise<T> {
  const copy = await read(result);
  replaceParts(result, (part) => {
    if (!(part instanceof PlacedTensor)) return undefined;
    part.storage.spend();
    return part;
  });
  return copy;
}

/** The exports of a build's `index.js`. */
export function standalone(description: Description<DeviceArtifact>) {
  let openDevice: ReturnType<typeof deviceKeeper> | undefined;

  async function init(options?: { readonly threads?: number }) {
    const { threads } = checkedOptions("init", options, ["threads"]);
    if (threads !== undefined) checkedThreads(threads);
    const platform = await platformOf(description);
    const source = isNode()
      ? (await import("../backends/webgpu/node-gpu.ts")).nodeGpu(description.importModule, description.address())
      : browserGpu;
    openDevice ??= deviceKeeper(source);
    const [{ host, folder }, device] = await Promise.all([platform.open(description), openDevice()]);
    const [effects, memory] = [new BuiltEffects(host, folder), memoryOf(device)];
    const resident = description.functions.map((fn) => {
      const calls = fn.variants.map(({ signature, code }) => {
        const executable = new DeviceExecutable(code, memory, effects);
        return promising(
          entryFunction({ signature: signature ?? executable.signature, wrap, select: () => executable }),
        );
      });
      return [fn.name, withDefaults(fn, calls)] as const;
    });
    const readBack = resident.map(([name, call]) => [name, (...values: unknown[]) => call(...values).then(readOnce)]);
    const placeAll = (storages: readonly Storage[]) => {
      memory.beforeCall();
      return storages.map((storage) => memory.place(storage));
    };
    return {
      functions: Object.fromEntries(readBack),
      resident: Object.fromEntries(resident),
      place: (value: unknown) => placeWith(placeAll, value, wrap),
      read,
      device: device.description,
    };
  }

  return { init, load: loaderFor(description) };
}
