// The back ends and targets that contractions are tested on. Any target's code runs on any processor, if slowly.
import type { Target } from "../../src/codegen/target.ts";
import { nativeMachine, type TestMachine, wasmMachine } from "../support/machines.ts";
import type { Element } from "./harness.ts";

export interface Platform {
  readonly name: string;
  readonly machine: TestMachine;
  readonly element: Element;
  /** How it differs from the machine's own target. */
  readonly differences: Partial<Target>;
  /** Each case with constant sizes is more code to compile. */
  readonly triesConstants?: true;
}

/** With these, small operands already take several blocks, passes and bands. */
const cacheBytes = [2048, 16384] as const;

const nativeLike = (name: string, element: Element, vectorBytes: number, vectorRegisters: number): Platform => ({
  name: `native like ${name}`,
  machine: nativeMachine,
  element,
  differences: { vectorBytes, vectorRegisters, cacheBytes },
});

export const platforms: readonly Platform[] = [
  { name: "wasm", machine: wasmMachine, element: "f32", differences: {}, triesConstants: true },
  { name: "wasm with small caches", machine: wasmMachine, element: "f64", differences: { cacheBytes } },
  nativeLike("AVX2", "f32", 32, 16),
  nativeLike("NEON", "f32", 16, 32),
  nativeLike("AVX-512", "f64", 64, 32),
];
