// A kernel as it is printed: what the printer and the device agree on. Plain data, which survives JSON.
import type { Scalar, Stored } from "../../codegen/loop/ir.ts";
import { RuntimeError } from "../../runtime/error.ts";

export type ValueType = Exclude<Scalar, "pointer">;

export interface ShaderBuffer {
  readonly stored: Stored;
  /** The numbers of lanes that it is loaded by, and stored by. */
  readonly loads: readonly number[];
  readonly stores: readonly number[];
}

/**
 * Which buffers share a binding is known only at a launch, so `source` declares none. It reaches them through the
 * functions that `accessor` names, and its other operands through the uniform `given`; bindings.ts writes both.
 */
export interface Shader {
  readonly name: string;
  readonly threads: number;
  readonly sharedBytes: number;
  readonly buffers: readonly ShaderBuffer[];
  readonly scalars: readonly ValueType[];
  readonly source: string;
}

/** A load takes an index, and a store an index and a value. */
export const accessor = (action: "load" | "store", buffer: number, lanes: number): string =>
  `${action}${buffer}${lanes > 1 ? `x${lanes}` : ""}`;

export const isWide = (type: ValueType | Stored): boolean => type === "i64" || type === "f64";

const scalarNames: Record<ValueType, string> = {
  bool: "bool",
  i32: "i32",
  size: "i32",
  f32: "f32",
  i64: "vec2u",
  f64: "vec2u",
};

export function typeName(type: ValueType, lanes = 1): string {
  if (lanes === 1) return scalarNames[type];
  return isWide(type) ? `array<vec2u, ${lanes}>` : `vec${lanes}<${scalarNames[type]}>`;
}

/** The value whose bits are in the words that `word` spells, counted from its own first. */
export const fromWords = (type: ValueType, word: (position: number) => string): string =>
  isWide(type) ? `vec2u(${word(0)}, ${word(1)})` : `bitcast<${scalarNames[type]}>(${word(0)})`;

/** Among the words of `given`, each scalar has two. After them, each buffer has one for its start in a joint binding. */
export const givenWord = (position: number): string => `given.words[${position >> 2}][${position & 3}]`;

export function tooLargeSize(size: number | bigint): never {
  throw new RuntimeError(`WebGPU counts in 32 bits, and a kernel here would have to count to ${size}`, undefined, {
    notes: ["help: split the work into smaller tensors, or use another back end"],
  });
}
