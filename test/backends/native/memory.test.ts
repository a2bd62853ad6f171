import { describe, expect, test } from "vitest";
import { openNative } from "../../../src/backends/native/index.ts";
import type { Code } from "../../../src/codegen/loop/code.ts";
import * as e from "../../../src/codegen/loop/expression.ts";
import type { Expression } from "../../../src/codegen/loop/ir.ts";
import { Storage, type StoredTensor, storedTensor } from "../../../src/runtime/storage.ts";
import { cacheFolder, defaultCompiler, hasCompiler, nativeBackend } from "../../support/native.ts";
import { compileProcedures } from "../../support/procedures.ts";
import { scaling } from "./scaling.ts";

const megabyte = 2 ** 20;
const open = () => scaling(openNative({ cacheFolder, compiler: defaultCompiler }));
const ones = (length: number) => storedTensor(Storage.of("f32", new Float32Array(length).fill(1)), [length]);

function growthDuring(work: () => void): number {
  const before = process.memoryUsage.rss();
  work();
  return process.memoryUsage.rss() - before;
}

describe.skipIf(!hasCompiler())("native memory (needs a C compiler)", () => {
  // Each loop makes at least 2 GB of results.
  test.each([
    { length: 4096, calls: 125_000 },
    { length: 2 ** 20, calls: 500 },
  ])("a loop of $calls calls on $length elements runs in flat memory", ({ length, calls }) => {
    const scale = open();
    let x = ones(length);
    const growth = growthDuring(() => {
      for (let call = 0; call < calls; call++) x = scale(x, call % 2 ? 0.5 : 2);
    });
    expect(growth).toBeLessThan(200 * megabyte);
    expect(new Set<unknown>(x.storage.data())).toEqual(new Set([1]));
  });

  test("results that die old are taken back too", () => {
    const [scale, x] = [open(), ones(2 ** 18)];
    const recent: StoredTensor[] = [];
    const growth = growthDuring(() => {
      for (let call = 0; call < 2000; call++) recent[call % 40] = scale(x, 2);
    });
    expect(growth).toBeLessThan(400 * megabyte);
  });

  test("sizes that keep changing do not pile up spare blocks", () => {
    const [scale, all] = [open(), new Float32Array(2 ** 22)];
    const growth = growthDuring(() => {
      for (let length = 1; length < all.length; length = Math.ceil(length * 1.01)) {
        scale({ data: all.subarray(0, length), shape: [length] }, 2);
      }
    });
    expect(growth).toBeLessThan(300 * megabyte);
  });

  test("a failed call frees its blocks, and the next one works", () => {
    const [scale, x] = [open(), ones(2 ** 20)];
    const growth = growthDuring(() => {
      for (let call = 0; call < 300; call++) expect(() => scale(x, 0)).toThrow("the factor is zero");
    });
    expect(growth).toBeLessThan(100 * megabyte);
    expect(scale(ones(3), 7).storage.data()).toEqual(Float32Array.of(7, 7, 7));
  });

  test.each([5, 2 ** 16])("results of %i elements that are kept are never reused", (length) => {
    const [scale, x, noise] = [open(), ones(length), ones(2 ** 18)];
    const kept = Array.from({ length: 100 }, (_, index) => {
      scale(noise, -1);
      scale(x, -1);
      return scale(x, index + 1);
    });
    const distinct = kept.map(({ storage }) => [...new Set<unknown>(storage.data())]);
    expect(distinct).toEqual(kept.map((_, index) => [index + 1]));
  });

  test("recursion that fills the stack is an error, not a crash", () => {
    const descend = (code: Code, depth: Expression): void =>
      void code.routine(
        "descend",
        { depth },
        ({ depth }) => code.if(e.notEqual(depth, 0), () => descend(code, e.subtract(depth, 1))),
        "host",
      );
    const [call] = compileProcedures(nativeBackend(), [(code, given) => descend(code, given.size(0))]);
    expect(() => call(-1)).toThrow(RangeError);
    expect(call(10_000)).toBe(0);
  });

  test("a write to a result is seen when it is passed back", () => {
    const scale = open();
    const result = scale(ones(2), 3);
    scale(result, 1);
    result.storage.data()[1] = 10;
    expect(scale(result, 2).storage.data()).toEqual(Float32Array.of(6, 20));
  });

  test("an argument whose buffer has been transferred away is refused", () => {
    const [scale, x] = [open(), ones(1000)];
    scale(x, 2);
    const { buffer } = x.storage.data();
    structuredClone(buffer, { transfer: [buffer] });
    expect(() => scale(x, 2)).toThrow("argument `x` is f32[1000], but its data has 0 elements");
  });
});
