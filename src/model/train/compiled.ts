// Compiles generated source, on the back end that suits the amount of work.
import type { HostTensor } from "../../base/dtype.ts";
import { invariant, present } from "../../base/invariant.ts";
import { UsageError } from "../../driver/errors.ts";
import { callable } from "../../driver/functions.ts";
import type { Backend, BackendChoice, Host } from "../../driver/host.ts";
import { openCompilation } from "../../driver/pipeline.ts";
import type { Effects } from "../../runtime/effects.ts";
import { toHost } from "../../runtime/storage.ts";
import { isTensor, type Value } from "../../runtime/value.ts";
import { type Job, layersOf } from "../job.ts";

export interface Where {
  readonly backend: BackendChoice;
  readonly threads?: number;
}

/** The functions of a program, by name. Each is compiled at its first call. */
export async function compileSource(host: Host, backend: Backend, text: string, effects: Effects) {
  const compilation = await openCompilation(host, backend, { path: "<network>", text }, {}, effects);
  if (backend.isAsynchronous) throw new UsageError(`a model file does not run on \`${backend.name}\``);
  return (name: string): ((...values: unknown[]) => Value) => {
    const call = callable(compilation, name, present(compilation.program.functions.get(name), `function ${name}`), {
      dims: {},
      wrap: (storage, shape) => toHost({ storage, shape }),
    });
    return (...values) => {
      const result = call(...values);
      invariant(!(result instanceof Promise), "a synchronous back end gives no promise");
      return result;
    };
  };
}

export function asTensor(value: Value): HostTensor {
  invariant(isTensor(value), "generated code must give a tensor here");
  return value;
}

export const parameterCount = ({ graph }: Job, width: number): number =>
  layersOf(graph, width).reduce((count, layer) => {
    if (layer.kind === "dense") return count + (layer.inputs + 1) * layer.outputs;
    return layer.kind === "batchnorm" ? count + 2 * layer.width : count;
  }, 0);

/** About as much arithmetic as WebAssembly does in the time that a C compiler takes over a network. */
const worthCompiling = 4e10;

/** The choice rests on sizes alone, never on a clock or a cache, because back ends differ in their last digits. */
export function openFor(host: Host, { backend, threads }: Where, operations: number): Promise<Backend> {
  const isSmall = backend === "auto" && operations < worthCompiling && typeof WebAssembly !== "undefined";
  return host.openBackend({ backend: isSmall ? "wasm" : backend, threads });
}
