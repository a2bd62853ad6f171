// Compiles contraction schedules on their own, and runs them on arrays that have guards around them.
import { expect } from "vitest";
import { headerBytes, slotBytes } from "../../src/abi/memory.ts";
import { arrayTypes } from "../../src/base/dtype.ts";
import { Code } from "../../src/codegen/loop/code.ts";
import * as e from "../../src/codegen/loop/expression.ts";
import type { Expression } from "../../src/codegen/loop/ir.ts";
import type { Site } from "../../src/codegen/site.ts";
import type { Target } from "../../src/codegen/target.ts";
import { moduleOf, type Procedure } from "../support/procedures.ts";
import type { Platform } from "./platforms.ts";

export type Element = "f32" | "f64";

/** Gives the next of the call's sizes, read at run time. */
export type NextSize = () => Expression;

export type Writer = (site: Site, nextSize: NextSize, arrays: readonly Expression[]) => void;

/** The positions of a procedure's arguments. */
const positions = { workers: 0, arrays: 1, sizes: 4 };
const frameSlots = 24;
const guardElements = 64;
const fence = 0x5a5a5a5a;

/** Lets a call say how many workers there are, which may be more than will really come. */
function pretendWorkers(code: Code, workers: Expression): void {
  const service = Code.prototype.service.bind(code);
  code.service = (name, ...operands) => (name === "workers" ? workers : service(name, ...operands));
}

/** Scratch memory starts full of NaN, and the entry fails if anything is written after its end. */
function guardedSite(code: Code<Target>): Site {
  const i32 = (value: number) => e.constant(e.typeOf("i32"), value);
  return {
    code,
    withScratch(bytes, use) {
      const words = code.let(e.divideUp(e.convert(e.size(bytes), "size"), 4));
      const end = code.let(e.add(words, guardElements));
      const block = code.service("allocate", e.convert(e.multiplyAdd(end, 4, headerBytes), "i64"));
      const memory = code.let(e.offset(block, headerBytes));
      code.for(0, end, 1, (word) => code.store("i32", memory, word, e.select(e.less(word, words), i32(-1), fence)));
      use(memory);
      code.for(words, end, 1, (word) =>
        code.if(e.notEqual(e.load("i32", memory, word), fence), () => code.return(i32(1))),
      );
      code.service("free", block);
    },
  };
}

export interface Call {
  readonly schedule: number;
  readonly sizes?: readonly number[];
  readonly workers?: number;
  readonly operands: readonly [readonly number[], readonly number[]];
  readonly resultLength: number;
}

/** Each schedule takes two operands and a result. The sizes that it does not make constant come from the call. */
export function compile(platform: Platform, schedules: readonly Writer[]): (call: Call) => number[] {
  const { element } = platform;
  const target = { ...platform.machine.target(), ...platform.differences };
  const procedures = schedules.map(
    (write): Procedure =>
      (code, given) => {
        pretendWorkers(code, given.size(positions.workers));
        const arrays = [0, 1, 2].map((array) => given.pointer(positions.arrays + array));
        let next = positions.sizes;
        write(guardedSite(code), () => given.size(next++), arrays);
      },
  );
  const module = moduleOf(target, procedures);
  const machine = platform.machine.load({ ...module, manifest: { ...module.manifest, frameSlots } }, target);

  return ({ schedule, sizes = [], workers = 2, operands, resultLength }) => {
    const guard = new Array<number>(guardElements).fill(Number.NaN);
    const arrays = [...operands, new Array<number>(resultLength).fill(Number.NaN)].map((values) =>
      arrayTypes[element].from([...guard, ...values, ...guard]),
    );
    const starts = arrays.map((array) => machine.reserve(headerBytes + array.byteLength) + headerBytes);
    // A result's guard is a number, so that a stray NaN shows too.
    arrays[2].fill(0.5, 0, guardElements).fill(0.5, -guardElements);
    for (const [index, array] of arrays.entries()) machine.write(starts[index], array);
    const addresses = starts.map((start) => start + guardElements * e.storedBytes[element]);
    for (const [slot, value] of [schedule, workers, ...addresses, ...sizes].entries()) {
      machine.setInteger(machine.frame + slot * slotBytes, value);
    }
    const status = machine.run(() => 1);
    machine.read(starts[2], arrays[2]);
    machine.release();
    expect(status, "the scratch memory is overrun").toBe(0);
    const guards = [...arrays[2].subarray(0, guardElements), ...arrays[2].subarray(-guardElements)];
    expect(new Set(guards), "the result is overrun").toEqual(new Set([0.5]));
    return Array.from(arrays[2].subarray(guardElements, -guardElements));
  };
}

/** Small integers, whose sums of products are exact in any order. */
export function integers(length: number, seed: number): number[] {
  let state = seed;
  return Array.from({ length }, () => {
    state = (state * 48271) % 2147483647;
    return (state % 9) - 4;
  });
}

export const fractions = (length: number, seed: number): number[] =>
  integers(length, seed).map((value, index) => value + Math.sin(index));

export function expectSame(got: readonly number[], wanted: readonly number[]): void {
  const index = wanted.findIndex((value, at) => value !== got[at]);
  expect(index < 0 ? "none" : `element ${index} is ${got[index]}, not ${wanted[index]}`).toBe("none");
}
