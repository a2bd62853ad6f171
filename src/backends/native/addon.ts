// Loads the addon that is built from c/, and says what it offers. Addresses are numbers.
import type { Elements } from "../../base/dtype.ts";
import type { Target } from "../../codegen/target.ts";

export interface Addon {
  /** Loads a library for good, and gives the address of its entry. */
  open(path: string): number;
  run(entry: number, frame: number, workers: number, effect: (index: number) => number): number;
  allocate(bytes: number): number;
  /** From now on the elements do not move. */
  addressOf(elements: Elements | Uint32Array): number;
  copy(to: number, from: number, bytes: number): void;
  /** Starts a lease with room for so many blocks. It ends at the first `sweep` after its holder has been collected. */
  lease(holder: object, capacity: number): number;
  /** Puts blocks under leases. At `pairs` lie `length` doubles: a lease, its block, a lease, its block. */
  keep(pairs: number, length: number): void;
  /** Does `keep`, frees every other block of the call, and gives the bytes that are still in use. */
  release(pairs: number, length: number): number;
  /** Gives the bytes that are still in use. */
  sweep(): number;
  /** Returns the blocks that are waiting for reuse to the system. */
  trim(): void;
  readonly vectorBytes: number;
  readonly vectorRegisters: number;
  readonly fusedMultiplyAdd: number;
  /** Zero where the system does not say. */
  readonly firstCacheBytes: number;
  readonly secondCacheBytes: number;
}

export function loadAddon(path: string): Addon {
  const module = { exports: {} };
  process.dlopen(module, path);
  // c/addon.c has filled it in.
  return module.exports as Addon;
}

export const targetOf = (addon: Addon): Target => ({
  vectorBytes: addon.vectorBytes,
  vectorRegisters: addon.vectorRegisters,
  fusedMultiplyAdd: addon.fusedMultiplyAdd === 1,
  pointerBytes: 8,
  cacheBytes: [addon.firstCacheBytes || 32 * 1024, addon.secondCacheBytes || 512 * 1024],
});
