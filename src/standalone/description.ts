// What the `index.js` of a build tells the runtime about its program.
import type { Signature } from "../abi/signature.ts";

export type Literal = number | bigint | boolean | string;

export interface VariantDescription<Code> {
  /** The parameters whose defaults this code computes for itself. */
  readonly omits: readonly string[];
  /** What callers are held to, if that is stricter than the signature inside the code. */
  readonly signature?: Signature;
  /** Wasm in Base64, or a device program with its shaders. */
  readonly code: Code;
}

export interface FunctionDescription<Code> {
  readonly name: string;
  readonly parameters: readonly { readonly name: string; readonly default?: Literal }[];
  /** Each comes after those that omit only some of what it does. */
  readonly variants: readonly VariantDescription<Code>[];
}

/** The functions are those that a bundler has to see in order to follow them, or not to. */
export interface Description<Code> {
  readonly functions: readonly FunctionDescription<Code>[];
  /** By their paths in the build's folder. */
  files(): readonly (readonly [path: string, address: URL])[];
  /** That of `index.js`. */
  address(): string;
  importModule(name: string): Promise<unknown>;
}
