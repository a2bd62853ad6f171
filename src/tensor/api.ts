// Checking, compiling, loading and saving from TypeScript, over any host.
import { type DiagnosticJson, toJson } from "../base/render.ts";
import type { SourceFile } from "../base/source.ts";
import { isObject, isSize } from "../base/untyped.ts";
import type { LoadSettings } from "../data/table/settings.ts";
import { checkSource } from "../driver/check.ts";
import { UsageError } from "../driver/errors.ts";
import type { Backend, BackendOptions, Host } from "../driver/host.ts";
import { checkedOptions } from "../driver/options.ts";
import { Effects, remarking } from "../runtime/effects.ts";
import { describe } from "../runtime/entry/coerce.ts";
import { donateWith, placeWith } from "../runtime/entry/ownership.ts";
import { loadUntyped, saveValue } from "../runtime/files/index.ts";
import { Storage, withHostTensors } from "../runtime/storage.ts";
import type { ShapeConfig } from "../shapes/fault.ts";
import { fromHostValue, toHostValue, type Value } from "./host-values.ts";
import { fromStorage } from "./tensor.ts";

export { fromHostValue, type Value };

export interface CheckOptions {
  /** The name that messages show, and the place where imports and literal paths start. */
  readonly file?: string;
  readonly shapes?: Partial<ShapeConfig>;
}

export interface CompileOptions extends CheckOptions, BackendOptions {
  /** Values for the generics of these names that the arguments leave open. */
  readonly dims?: Readonly<Record<string, number>>;
}

export type Functions = Readonly<Record<string, (...values: unknown[]) => Value>>;

/** The same functions on WebGPU, where every call gives a promise. */
export type Promised<F> = {
  readonly [Name in keyof F]: F[Name] extends (...values: infer Values) => infer Result
    ? (...values: Values) => Promise<Awaited<Result>>
    : F[Name];
};

export interface OnWebGpu {
  readonly backend: "webgpu";
}

export interface Program<F = Functions> {
  /** Each is compiled at its first call. */
  readonly functions: F;
  /** Copies the tensors of a value to the back end's memory, where calls then read them with no further copy. */
  place<T>(value: T): T;
  readonly backend: Backend["name"];
  readonly warnings: readonly DiagnosticJson[];
}

/**
 * Marks an argument, or a part of one, as given up: the call may update its tensors in place. From that call on, any use
 * of them or of their views throws.
 */
export const donate = <T>(value: T): T => donateWith(value, fromStorage);

/** One object may serve both `check` and `compile`. */
function optionsOf(operation: string, given: CompileOptions | null | undefined): CompileOptions {
  const options = checkedOptions(operation, given, ["file", "shapes", "backend", "threads", "dims"]);
  const { file, dims } = options;
  if (file !== undefined && typeof file !== "string")
    throw new UsageError(`\`file\` is ${describe(file)}, not a string`);
  if (dims !== undefined && !isObject(dims)) throw new UsageError(`\`dims\` is ${describe(dims)}, not an object`);
  const shapes = checkedOptions("shapes", options.shapes, ["enableBroadcast", "enablePolymorphism", "maxRank"]);
  return { ...options, shapes };
}

function sourceFile(text: string, { file = "<source>" }: CheckOptions): SourceFile {
  if (typeof text !== "string") throw new TypeError(`the source must be a string, and is ${describe(text)}`);
  return { path: file, text };
}

export async function checkWith(host: Host, source: string, given?: CheckOptions): Promise<DiagnosticJson[]> {
  const options = optionsOf("check", given);
  return (await checkSource(host, sourceFile(source, options), { shapes: options.shapes })).diagnostics.map(toJson);
}

export async function compileTextWith<F>(host: Host, source: string, given?: CompileOptions): Promise<Program<F>> {
  const options = optionsOf("compile", given);
  return programOf(host, sourceFile(source, options), options);
}

export const compileWith = <F>(host: Host, file: SourceFile, given?: CompileOptions): Promise<Program<F>> =>
  programOf(host, file, optionsOf("compileFile", given));

async function programOf<F>(host: Host, file: SourceFile, options: CompileOptions): Promise<Program<F>> {
  const dims = { ...options.dims };
  const wrong = Object.keys(dims).find((name) => !isSize(dims[name]));
  if (wrong) throw new UsageError(`\`dims.${wrong}\` is ${dims[wrong]}, which is not a size`);
  const backend = await host.openBackend(options);
  const { openCompilation } = await import("../driver/pipeline.ts");
  const { callables } = await import("../driver/functions.ts");
  const compilation = await openCompilation(host, backend, file, { shapes: options.shapes }, new Effects(host));
  // The caller vouches for `F`; every call is checked against the program's own signature all the same.
  const functions = callables(compilation, { dims, wrap: fromStorage }) as F;
  const place = <T>(value: T) => placeWith(backend.place, value, fromStorage);
  return { functions, place, backend: backend.name, warnings: compilation.checked.diagnostics.map(toJson) };
}

export const loadWith = (host: Host, path: string, table?: LoadSettings): Value =>
  fromHostValue(loadUntyped(host, path, { table, remark: remarking(host, path) }), Storage.owning);

export const saveWith = async (host: Host, path: string, value: unknown): Promise<void> =>
  saveValue(host, path, await withHostTensors((convert) => toHostValue("save", value, convert)));
