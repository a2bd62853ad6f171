// What the executor needs of a GPU. All work goes into one queue and takes effect in the order that it was asked for.
import type { Product } from "../../abi/device-program.ts";
import type { GpuName } from "../../runtime/storage.ts";

/** A size is a number. So is any scalar but an `i64`, which may be either: `bool` is 0 or 1, and a half is its bits. */
export type ScalarArgument = number | bigint;

/**
 * `Code` is the printed form of a program's kernels, and survives JSON. Faults are `RuntimeError`s, and a lack of
 * memory that shows only later is an `OutOfMemory`. The executor gives them a place.
 */
export interface Device<Code = unknown, Kernel = unknown, Buffer = unknown> {
  readonly name: GpuName;
  /** Whether `read` and `finish` give promises. */
  readonly isAsynchronous: boolean;
  /** Whether a kernel's result may take the buffer of an operand, so that a launch is passed it twice. */
  readonly overwritesOperands: boolean;
  /** The size of the largest buffer that a kernel can be passed. */
  readonly mostBufferBytes: number;
  /** All of its memory, where that is known. */
  readonly totalBytes?: number;
  /** Whether it refuses all work, and another can be opened in its place. */
  readonly hasFailed?: boolean;

  /** One for each of the program's kernels. */
  load(code: Code): readonly Kernel[];

  /** Uninitialised memory, or nothing if there is no room. The executor pools it, and asks for multiples of 256. */
  allocate(bytes: number): Buffer | undefined;
  /** Queued work may still be using it. */
  free(buffer: Buffer): void;

  /** The array may change as soon as this returns. `offset` is a multiple of 4. */
  write(buffer: Buffer, offset: number, from: Uint8Array): void;
  copy(to: Buffer, from: Buffer, bytes: number): void;
  /** `groups` is positive. The arrays are used again, so they must not be kept. */
  launch(kernel: Kernel, groups: number, buffers: readonly Buffer[], scalars: readonly ScalarArgument[]): void;
  /** Hands a product to a library, unless there is none or it would not do well. No size is 0. */
  multiply?(product: Product<Buffer, number>): boolean;

  /**
   * Ends a stretch of work that is likely to come again: a call, or a turn of a loop. Until then the device may hold
   * launches back, and so replay as one graph a stretch whose kernels it has met before.
   */
  submit(): void;
  /** Waits for the queue, and fills the array from the start of the buffer. */
  read(buffer: Buffer, into: Uint8Array): void | Promise<void>;
  /** Waits for the queue, and reports what has failed in it. */
  finish(): void | Promise<void>;
}
