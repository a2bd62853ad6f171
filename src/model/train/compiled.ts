// Compiles generated source, on the back end that suits the amount of work.

import type { HostTensor } from "../../base/dtype.ts";
import { invariant } from "../../base/invariant.ts";
import { CompileError } from "../../driver/errors.ts";
import { callables } from "../../driver/functions.ts";
import type { Backend, BackendChoice, Host } from "../../driver/host.ts";
import { openCompilation } from "../../driver/pipeline.ts";
import type { Effects } from "../../runtime/effects.ts";
import { isStoredTensor } from "../../runtime/entry/coerce.ts";
import { placeWith, replaceParts } from "../../runtime/entry/ownership.ts";
import { RuntimeError } from "../../runtime/error.ts";
import type { Tree } from "../../runtime/executable.ts";
import { type GpuName, type StoredTensor, storedTensor, withHostTensors } from "../../runtime/storage.ts";
import { isTensor, type Value } from "../../runtime/value.ts";
import { type Job, layersOf } from "../job.ts";

export interface Where {
  readonly backend: BackendChoice;
  readonly threads?: number;
}

/** A value whose tensors may be on the host, or still where a back end computed them. */
export type Held = Tree<StoredTensor | HostTensor>;

const generatedFile = "<network>";

/** Generated code fails only for want of memory. Its lines mean nothing to the user, so the model's takes their place. */
export function blamingModel({ graph }: Job, fault: unknown): never {
  if (!(fault instanceof RuntimeError) || fault.place?.file !== generatedFile) throw fault;
  const message = `[model ${graph.name}]: ${fault.message}`;
  const notes = [...fault.notes, "help: make its layers narrower, or `batch` smaller"];
  throw new CompileError([{ code: "E1002", severity: "error", message, span: graph.span, notes }]);
}

/** The functions of a program, by name. Each is compiled at its first call, and its results stay on the back end. */
export async function compileSource(host: Host, backend: Backend, text: string, effects: Effects) {
  const compilation = await openCompilation(host, backend, { path: generatedFile, text }, {}, effects);
  const functions = callables(compilation, { dims: {}, wrap: storedTensor });
  return (name: string) =>
    async (...values: unknown[]): Promise<Held> =>
      functions[name](...values);
}

/** The same value with its tensors on the host. */
export function fetched(value: Held): Promise<Value> {
  // Every tensor that was not the host's has been replaced by one that is.
  return withHostTensors(
    (toHost) => replaceParts(value, (part) => (isStoredTensor(part) ? toHost(part) : undefined)) as Value,
  );
}

export const isGpu = (name: BackendChoice): name is GpuName => name === "cuda" || name === "webgpu";

/** Copies what many calls will be given to a GPU once. A processor reads it where it is. */
export const placed = ({ name, place }: Backend, value: Held): Held =>
  isGpu(name) ? placeWith(place, value, storedTensor) : value;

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
