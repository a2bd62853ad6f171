// The package's public interface under Node. docs/api.md describes it.
import { fileURLToPath } from "node:url";
import type { DiagnosticJson } from "./base/render.ts";
import { nodeHost, readSourceFile } from "./driver/node-host.ts";
import { nodeTiers } from "./driver/node-tiers.ts";
import {
  type CheckOptions,
  type CompileOptions,
  checkWith,
  compileWith,
  type Functions,
  loadWith,
  type Program,
  saveWith,
  sourceFile,
  type Value,
} from "./tensor/api.ts";
import { useTiers } from "./tensor/index.ts";
import type { Tensor } from "./tensor/tensor.ts";

export type { DType } from "./base/dtype.ts";
export { ShapeError } from "./base/shape-error.ts";
export { CompileError, UsageError } from "./driver/errors.ts";
export { RuntimeError } from "./runtime/error.ts";
export type { ShapeConfig } from "./shapes/fault.ts";
export { ShapeVerifier, type Size } from "./shapes/verifier.ts";
export { donate } from "./tensor/ownership.ts";
export { Tensor, tensor } from "./tensor/tensor.ts";
export type { CheckOptions, CompileOptions, DiagnosticJson as Diagnostic, Program, Value };

useTiers(nodeTiers);

const pathOf = (path: string | URL) => (typeof path === "string" ? path : fileURLToPath(path));

/** Every error and warning, as `quoin check --json` gives them. */
export async function check(source: string, options: CheckOptions = {}): Promise<DiagnosticJson[]> {
  return checkWith(nodeHost, sourceFile(source, options), options);
}

/** Rejects with a `CompileError` if the program has errors. */
export async function compile<F = Functions>(source: string, options: CompileOptions = {}): Promise<Program<F>> {
  return compileWith(nodeHost, sourceFile(source, options), options);
}

export async function compileFile<F = Functions>(
  path: string | URL,
  options: Omit<CompileOptions, "file"> = {},
): Promise<Program<F>> {
  return compileWith(nodeHost, readSourceFile(pathOf(path)), options);
}

/** Reads a data file whole. Dotted names become nested objects and arrays. */
export function load(path: `${string}.npy`): Promise<Tensor>;
export function load<T = Readonly<Record<string, Value>>>(path: string | URL): Promise<T>;
export async function load(path: string | URL): Promise<Value> {
  return loadWith(nodeHost, pathOf(path));
}

/** Writes `.safetensors` or `.npy`, and replaces an existing file atomically. */
export async function save(path: string | URL, value: unknown): Promise<void> {
  saveWith(nodeHost, pathOf(path), value);
}
