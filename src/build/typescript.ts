// The fixed parts of the declarations that builds write.

const keywords =
  "any arguments await bigint boolean break case catch class const continue debugger default delete do else enum eval " +
  "export extends false finally for function if implements import in infer instanceof interface keyof let never new " +
  "null number object package private protected public readonly return static string super switch symbol this throw " +
  "true try typeof undefined unique unknown var void while with yield";

const ownTypes =
  "Array ArrayBuffer ArrayBufferView ArrayLike DType Data Elements Error Exclude Fitting Functions Indices Integers " +
  "Nested NoInfer Program Promise Readonly ReadonlyArray RuntimeError Scalar ShapeError Tensor TensorArgument Truth " +
  "URL Unknown UsageError Value (?:Big)?(?:Float|Int|Uint)\\d+Array";

export const typeScriptWords = new RegExp(`^(?:${`${keywords} ${ownTypes}`.replaceAll(" ", "|")})$`);

const fitting = `/** \`number\` is assignable to an enum, and no other number is: sizes that \`tsc\` does not know are checked at run time. */
declare enum Unknown {
  Size = -1,
}

type Fitting<Shape extends readonly number[]> =
  | Readonly<{ [Axis in keyof Shape]: Shape[Axis] | Unknown }>
  | (readonly number[] & { readonly length: Unknown });

type Nested = number | bigint | ArrayLike<Nested>;`;

export const modulePrelude = `export type Elements =
  | Uint8Array
  | Int16Array
  | Uint16Array
  | Int32Array
  | BigInt64Array
  | Float32Array
  | Float64Array;

/** Row-major. \`bool\` is a \`Uint8Array\` of 0 and 1; \`f16\` and \`bf16\` are their bits, in a \`Uint16Array\`. */
export interface Tensor<Shape extends readonly number[] = readonly number[], Data extends Elements = Elements> {
  readonly data: Data;
  readonly shape: Readonly<Shape>;
}

${fitting}

export interface TensorArgument<Shape extends readonly number[], Data extends Elements> {
  readonly data: Data;
  readonly shape: Fitting<Shape>;
}

type Integers = Uint8Array | Int16Array | Int32Array | BigInt64Array;
export type Indices<Shape extends readonly number[]> = TensorArgument<Shape, Integers> | Nested;
export type Scalar = number | bigint | TensorArgument<[], Elements>;
export type Truth = boolean | TensorArgument<[], Uint8Array>;
export type Value = Tensor | string | readonly Value[] | { readonly [field: string]: Value };`;

/** How the declarations of one target's module differ from another's. */
export interface ModuleTyping {
  readonly isAsynchronous: boolean;
  readonly init: string;
}

export const wasmTyping: ModuleTyping = {
  isAsynchronous: false,
  init: `export interface Program {
  readonly functions: Functions;
  /** Copies the tensors of a value to Wasm's memory once, so that calls need not. */
  place<T>(value: T): T;
  /** How many threads share the work: 1 in a page that is not cross-origin isolated. */
  readonly threads: number;
}

export function init(options?: { readonly threads?: number }): Promise<Program>;`,
};

export const webGpuTyping: ModuleTyping = {
  isAsynchronous: true,
  init: `export interface Program {
  /** Their results are read back from the device. */
  readonly functions: Functions;
  /** The same functions, whose results stay on the device, as placed tensors. */
  readonly resident: Functions;
  /** Copies the tensors of a value to the device once, so that calls need not. Their \`data\` then throws. */
  place<T>(value: T): T;
  /** Copies the placed tensors of a value back from the device. */
  read<T>(value: T): Promise<T>;
  /** Names the adapter. */
  readonly device: string;
}

/** Rejects with a \`RuntimeError\` if there is no WebGPU. \`threads\` has no effect. */
export function init(options?: { readonly threads?: number }): Promise<Program>;`,
};

export const moduleEnding = `/** Reads safetensors, npy, npz or IDX. Dotted names become nested objects and arrays. \`T\` is a type that you vouch for. */
export function load<T = Value>(source: string | URL | ArrayBuffer | ArrayBufferView): Promise<T>;

/** Lets the call that takes these placed tensors update them in place. Any later use of them throws. */
export function donate<T>(value: T): T;

/** An argument does not fit. The message names the parameter. */
export class ShapeError extends Error {}

/** A check failed while the program ran, or a file could not be read. */
export class RuntimeError extends Error {
  readonly place?: { readonly file: string; readonly line: number; readonly column: number };
  readonly notes: readonly string[];
}

/** An option is wrong. */
export class UsageError extends Error {}`;

export const programPrelude = `import type { DType, Tensor } from "quoin";

${fitting}

export type TensorArgument<Shape extends readonly number[], D extends DType> =
  | Tensor<Shape, D>
  | { readonly data: ReturnType<Tensor<Shape, NoInfer<D>>["data"]>; readonly shape: Fitting<Shape> };

export type Indices<Shape extends readonly number[]> = TensorArgument<Shape, "u8" | "i16" | "i32" | "i64"> | Nested;
export type Scalar = number | bigint | TensorArgument<[], DType>;
export type Truth = boolean | TensorArgument<[], "bool">;`;
