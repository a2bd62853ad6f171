// The package's public interface under Node. docs/api.md describes it.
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
import { localPath } from "./driver/node/effects.ts";
import { nodeHost, readSourceFile } from "./driver/node/host.ts";
import { nodeGpus, nodeTiers } from "./driver/node/tiers.ts";
import { joinJob } from "./mpi/index.ts";
import { findLauncher } from "./mpi/launcher.ts";
import { describe } from "./runtime/entry/coerce.ts";
import type { WebSource } from "./runtime/web.ts";
import {
  checkWith,
  compileTextWith,
  compileWith,
  type Functions,
  fromHostValue,
  loadWith,
  type OnWebGpu,
  saveWith,
} from "./tensor/api.ts";
import { useGpus, useTiers } from "./tensor/index.ts";

export * from "./common.ts";

useTiers(nodeTiers);
useGpus(nodeGpus());

// At once, because the other processes wait for this one to join, whether or not it goes on to use Quoin.
const launcher = findLauncher(process.env);
if (launcher) {
  joinJob(launcher, (fault) => {
    console.error(fault);
    return 1;
  });
}

function pathOf(operation: string, given: string | URL): string {
  const path = localPath(given);
  if (path !== undefined) return path;
  const shown = typeof given === "string" || given instanceof URL ? `"${given}"` : describe(given);
  throw new TypeError(`the path for \`${operation}\` is ${shown}, but it must name a local file`);
}

/** Every error and warning, as `quoin check --json` gives them. */
export function check(source: string, options?: CheckOptions): Promise<Diagnostic[]> {
  return checkWith(nodeHost, source, options);
}

/** Rejects with a `CompileError` if the program has errors. */
export function compile<F = Functions>(
  source: string,
  options: CompileOptions & OnWebGpu,
): Promise<Program<Promised<F>>>;
export function compile<F = Functions>(source: string, options?: CompileOptions): Promise<Program<F>>;
export function compile(source: string, options?: CompileOptions): Promise<Program<unknown>> {
  return compileTextWith(nodeHost, source, options);
}

type FileOptions = Omit<CompileOptions, "file">;

export function compileFile<F = Functions>(
  path: string | URL,
  options: FileOptions & OnWebGpu,
): Promise<Program<Promised<F>>>;
export function compileFile<F = Functions>(path: string | URL, options?: FileOptions): Promise<Program<F>>;
export async function compileFile(path: string | URL, options?: FileOptions): Promise<Program<unknown>> {
  return compileWith(nodeHost, readSourceFile(pathOf("compileFile", path)), options);
}

/** Reads a data file whole, from a path, an address or a buffer. Dotted names become nested objects and arrays. */
export function load(source: `${string}.npy`): Promise<Tensor>;
export function load<T = Readonly<Record<string, Value>>>(source: WebSource, table?: LoadSettings): Promise<T>;
export async function load(source: WebSource, table?: LoadSettings): Promise<Value> {
  const path = localPath(source);
  if (path !== undefined) return loadWith(nodeHost, path, table);
  return fromHostValue(await (await import("./runtime/web.ts")).loadFromWeb(source, table));
}

/** Writes the format that the name gives, and replaces an existing file atomically. */
export async function save(path: string | URL, value: unknown): Promise<void> {
  await saveWith(nodeHost, pathOf("save", path), value);
}
