// What the marshaller needs of a CPU back end: one compiled module, and the memory that it works on.
import type { DType, Elements } from "../../base/dtype.ts";
import type { Storage } from "../storage.ts";

/** Addresses are plain numbers. A call is: `reserve` and write the arguments, `run`, read the result, `release`. */
export interface Machine {
  /** The address of `manifest.frameSlots` slots. */
  readonly frame: number;

  /** Calls the entry on the frame and gives its status. `effect` gives 0 or 1. A full stack is a `RangeError`. */
  run(effect: (index: number) => number): number;
  /** Frees every block that is left from this call, whether or not it failed, except those that were adopted. */
  release(): void;

  /** The `allocate` service: a block that the program may free, or 0 if there is no room. */
  allocate(bytes: number): number;
  /** As `allocate`, for an argument, which the program never frees. */
  reserve(bytes: number): number;

  /** An `i64` slot that holds a size or an address. */
  getInteger(address: number): number;
  setInteger(address: number, value: number): void;
  getFloat(address: number): number;
  setFloat(address: number, value: number): void;
  /** These two copy as many bytes as the array has. */
  read(address: number, into: Elements): void;
  write(address: number, from: Elements): void;

  /** The address of the elements, if they lie in a block of this memory that nothing but the storage can reach. */
  locate(storage: Storage): number | undefined;
  /** Reserves a lent handle that points at the elements where they lie. Without it, those elsewhere are copied in. */
  lend?(storage: Storage): number;
  /** Whether every result can be adopted. If not, only the heirs of donated arguments are, and the rest are copied out. */
  readonly adoptsAll: boolean;
  /** Hands a block of the result over to a `Storage`. */
  adopt(block: number, dtype: DType, length: number): Storage;
}
