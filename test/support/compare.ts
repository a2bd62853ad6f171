// Calls functions written in Quoin on seeded tensors, and compares what two of them give.
import { expect } from "vitest";
import type { BackendChoice } from "../../src/driver/host.ts";
import { compile, Tensor } from "../../src/index.ts";

export const functionsOn = async (backend: BackendChoice, source: string) =>
  (await compile(source, { backend, threads: 2 })).functions;

/** `f32` tensors with elements in `-1..1`. */
export function seeded(...shapes: readonly number[][]): Tensor[] {
  let state = 12345;
  const next = () => {
    state = (Math.imul(state, 1103515245) + 12345) >>> 0;
    return (state >>> 8) / 2 ** 23 - 1;
  };
  return shapes.map((shape) => {
    const length = shape.reduce((a, b) => a * b, 1);
    return new Tensor(Float32Array.from({ length }, next), shape, "cpu", "f32");
  });
}

/** Tensors, or arrays of them, are equal to within a fraction of the largest expected magnitude, or of 1. */
export function agree(got: unknown, wanted: unknown, label: string, tolerance = 2e-5): void {
  if (Array.isArray(wanted) && Array.isArray(got)) {
    expect(got.length, label).toBe(wanted.length);
    for (const [k, item] of wanted.entries()) agree(got[k], item, `${label}, result ${k}`, tolerance);
    return;
  }
  if (!(got instanceof Tensor && wanted instanceof Tensor)) throw new TypeError(`${label}: expected two tensors`);
  expect(got.shape, label).toEqual(wanted.shape);
  const [a, b] = [got.toVector(), wanted.toVector()];
  const largest = b.reduce((most, x) => Math.max(most, Math.abs(x)), 1);
  const worst = b.reduce((most, x, i) => Math.max(most, Math.abs(x - a[i])), 0);
  expect(worst / largest, label).toBeLessThan(tolerance);
}

/** A nest of tensors as plain data: what they hold, and nothing of where they hold it. */
export function contents(value: unknown): unknown {
  if (value instanceof Tensor) return { dtype: value.dtype, shape: value.shape, elements: value.toVector() };
  if (Array.isArray(value)) return value.map(contents);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, contents(field)]));
}
