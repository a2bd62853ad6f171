// What schedules need to know about a GPU.
import type { Arithmetic } from "../target.ts";

export interface GpuTarget extends Arithmetic {
  /** How many neighbouring threads can `exchange` values: a power of two, and 1 where there is no such thing. */
  readonly warpSize: number;
  /** The most threads in a block: a power of two, at least 256. */
  readonly blockThreads: number;
  /** The most shared memory for a block: at least 16 KiB. */
  readonly sharedBytes: number;
  /** How many neighbouring elements a thread should move at once: 1 or 4. */
  readonly lanes: number;
  /** Whether code may be unrolled so far as to keep a row, or 64 sums of a product, in one thread's registers. */
  readonly hasManyRegisters: boolean;
  /** About how many blocks of 256 threads it takes to keep the device busy. Sums are cut by it, so it decides last digits. */
  readonly busyBlocks: number;
  /** Whether large plain products are offered to a library. */
  readonly offersProducts: boolean;
}

/** What every CUDA device offers, in the proportions of an H100. */
export const cudaTarget: GpuTarget = {
  vectorBytes: 16,
  fusedMultiplyAdd: true,
  pointerBytes: 8,
  warpSize: 32,
  blockThreads: 1024,
  sharedBytes: 48 * 1024,
  lanes: 4,
  hasManyRegisters: true,
  busyBlocks: 512,
  offersProducts: true,
};

/** The default limits of WebGPU. */
export const webGpuTarget: GpuTarget = {
  vectorBytes: 16,
  fusedMultiplyAdd: false,
  pointerBytes: 4,
  hasShaderFloats: true,
  warpSize: 1,
  blockThreads: 256,
  sharedBytes: 16 * 1024,
  lanes: 1,
  hasManyRegisters: false,
  busyBlocks: 128,
  offersProducts: false,
};
