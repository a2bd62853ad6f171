// What the package exports both under Node and in a browser. docs/api.md describes it.
export type { DType } from "./base/dtype.ts";
export type { DiagnosticJson as Diagnostic } from "./base/render.ts";
export { ShapeError } from "./base/shape-error.ts";
export type { LoadSettings } from "./data/table/settings.ts";
export { CompileError, UsageError } from "./driver/errors.ts";
export { RuntimeError } from "./runtime/error.ts";
export type { ShapeConfig } from "./shapes/fault.ts";
export { ShapeVerifier, type Size } from "./shapes/verifier.ts";
export {
  type CheckOptions,
  type CompileOptions,
  donate,
  type Program,
  type Promised,
  type Value,
} from "./tensor/api.ts";
export * from "./tensor/types/index.ts";
