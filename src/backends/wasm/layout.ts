// What the encoder and the loader agree on: the fixed addresses, the imports and exports, and the custom sections.
import { slotBytes } from "../../abi/memory.ts";
import type { Target } from "../../codegen/target.ts";

/** Wasm cannot ask about its processor, so the caches are those of a modest one. */
export const wasmTarget: Target = {
  vectorBytes: 16,
  vectorRegisters: 16,
  fusedMultiplyAdd: false,
  pointerBytes: 4,
  dividesWide: true,
  cacheBytes: [32 * 1024, 512 * 1024],
};

export const pageBytes = 2 ** 16;
/** One short of 4 GiB: Node 20 cannot hand a memory of the full size to a worker. */
export const maximumPages = 2 ** 16 - 1;

/** Calls never overlap, so every module uses the same places. Pages that are never touched cost nothing. */
export const addresses = {
  /** The words through which threads share a launch. */
  control: 64,
  /** The operands of the launch in progress, or the last ones of a call that has too many, one to a slot. */
  operands: 1024,
  frame: 2 ** 23,
  /** No element lies below this, so a displacement up to it can be taken out of an address without a wrap. */
  heap: 2 ** 24,
} as const;

export const operandAddress = (position: number): number => addresses.operands + position * slotBytes;

/** What every engine allows one function, as Wasm's JavaScript interface fixes it. */
export const functionLimits = { parameters: 1000, locals: 50_000, bytes: 7_654_321 } as const;

/** A kernel's parameters start with its task and its worker, which have no slots. */
export const parameterAddress = (position: number): number => operandAddress(position - 2);

/** Functions that a module imports from `quoin`, beside `memory` and the address of its `constants`. */
export interface Services {
  allocate(bytes: number): number;
  free(block: number): void;
  effect(index: number): number;
  workers(): number;
  /** Calls the module's `task` once for each task, and waits for them all. */
  launch(kernel: number, tasks: number): void;
}

export interface Exports {
  entry(frame: number): number;
  /** Calls a kernel, with the operands at `addresses.operands`. */
  task(kernel: number, task: number, worker: number): void;
}

/** With these, a module's bytes are all that is needed to load it. */
export const customSections = { manifest: "quoin.manifest", constants: "quoin.constants" } as const;
