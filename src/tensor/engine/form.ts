// What the engine computes: an expression of the language, with the types of its operands.
import { type DType, elementCount, showSizes } from "../../base/dtype.ts";
import type { GpuName } from "../../runtime/storage.ts";

export type Device = "cpu" | GpuName;

/** An element type, a shape and a device. Equal ones are nearly always one object, so caches may go by identity. */
export interface Kind {
  readonly dtype: DType;
  readonly shape: readonly number[];
  readonly count: number;
  readonly device: Device;
}

/**
 * In `body`, `x0` is the first operand, `$s0` the first of the `sizes`, and `$a0_1` the size of axis 1 of `x0`.
 * Its value is a tensor, or a tuple of several.
 */
export interface Form {
  readonly body: string;
  readonly operands: readonly Kind[];
  readonly sizes: readonly number[];
  /** Where it runs. Operands that are elsewhere are copied there at each run. */
  readonly device: Device;
}

const mostKinds = 4096;
const kinds = new Map<string, Kind>();

export function kindOf(dtype: DType, shape: readonly number[], device: Device): Kind {
  const key = `${device}${dtype}${shape}`;
  let kind = kinds.get(key);
  if (!kind) {
    if (kinds.size >= mostKinds) kinds.clear();
    kind = { dtype, shape: Object.freeze([...shape]), count: elementCount(shape), device };
    kinds.set(key, kind);
  }
  return kind;
}

/** As the language writes the type. */
export const showKind = ({ dtype, shape }: { readonly dtype: string; readonly shape: readonly unknown[] }): string =>
  shape.length > 0 ? `${dtype}[${shape.join(", ")}]` : dtype;

export const operandName = (position: number): string => `x${position}`;

export const axisName = (operand: number, axis: number): string => `a${operand}_${axis}`;

export const sizeName = (position: number): string => `s${position}`;

/** The value of each size that a form mentions, by its name. */
export function sizesOf({ operands, sizes }: Form): Map<string, number> {
  const values = new Map<string, number>();
  for (const [operand, { shape }] of operands.entries()) {
    for (const [axis, size] of shape.entries()) values.set(axisName(operand, axis), size);
  }
  for (const [position, size] of sizes.entries()) values.set(sizeName(position), size);
  return values;
}

/** A user's pattern is a string of the language, and stays as it is. */
export const withSizes = (body: string, spell: (name: string) => string): string =>
  body.replace(/"(?:[^"\\]|\\.)*"|\$(\w+)/g, (match, name?: string) => (name ? spell(name) : match));

export function literalBody(form: Form): string {
  const values = sizesOf(form);
  return withSizes(form.body, (name) => `${values.get(name)}`);
}

export const tupleOf = (items: readonly string[]): string => (items.length === 1 ? items[0] : `(${items.join(", ")})`);

export const reshaped = (name: string, shape: readonly number[]): string => `reshape(${name}, ${showSizes(shape)})`;

/**
 * The gradients of the `wanted` operands. After the operands of `form` it takes a cotangent for each of the `seeded`
 * results. What it computes again of `form` is dead code unless a derivative reads it.
 */
export function pullback(
  form: Form,
  results: readonly Kind[],
  wanted: readonly number[],
  seeded: readonly number[],
): Form {
  const resultName = (position: number) => `result${position}`;
  const varying = tupleOf(wanted.map(operandName));
  const all = tupleOf(results.map((_, position) => resultName(position)));
  const compute = `|varying| { let ${varying} = varying; let ${all} = ${form.body}; ${tupleOf(seeded.map(resultName))} }`;
  const seeds = tupleOf(seeded.map((_, position) => operandName(form.operands.length + position)));
  return {
    body: `vjp(${compute}, ${varying}, ${seeds}).1`,
    operands: [...form.operands, ...seeded.map((position) => results[position])],
    sizes: form.sizes,
    device: form.device,
  };
}
