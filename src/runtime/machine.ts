// What the marshaller needs of a CPU back end: one compiled module, and the memory that it works on.
import type { DType, Elements } from "../base/dtype.ts";
import type { Storage } from "./storage.ts";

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

  /** Reserves a lent handle that points at the elements where they lie. Without it, arguments are copied in. */
  lend?(storage: Storage): number;
  /** Hands a block of the result over to a `Storage`. Without it, results are copied out. */
  adopt?(block: number, dtype: DType, length: number): Storage;
}
