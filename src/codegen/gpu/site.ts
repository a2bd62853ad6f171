// What a GPU schedule is given by the host function that it writes into.
import type { Product, Register, ScalarOperand } from "../../abi/device-program.ts";
import type { Dim } from "../../dims/dim.ts";
import type { Value } from "../../ir/ops.ts";

export interface DeviceSite<Kernel> {
  /** Where a tensor's elements are. For a rank-0 value: its buffer of one element, or nothing if the host holds it. */
  bufferOf(value: Value): Register | undefined;
  /** A rank-0 value that the host holds, to be passed by value. */
  scalarOf(value: Value): ScalarOperand;

  /** Uninitialised memory, which lasts until the end of the schedule, or of the `choose` or `repeat` around it. */
  scratch(bytes: Dim): Register;
  /** A kernel object that is launched again is listed once. */
  launch(kernel: Kernel, groups: Dim, buffers: readonly Register[], scalars: readonly ScalarOperand[]): void;
  /** Writes both branches, or only the one that is taken if `left - right` is a constant. */
  choose(left: Dim, right: Dim, whenLess: () => void, otherwise: () => void): void;
  /** A size that is worked out here, once, for what follows in the same variant. A constant stays one. */
  named(size: Dim): Dim;
  /** A loop on the host, over `0..count`. */
  repeat(count: Dim, body: (turn: Dim) => void): void;
  /** Offers a product to the device's library. `after` follows if it was taken, and `otherwise` if not. */
  offer(product: Product<Register, Dim>, after: () => void, otherwise: () => void): void;
}
