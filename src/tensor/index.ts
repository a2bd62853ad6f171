// The eager library: gives `Tensor` its methods, and gathers the functions that are none.
import { backward, grad, jvp, noGrad, valueAndGrad, vjp } from "./autograd.ts";
import { jit, vmap } from "./jit.ts";
import { creation } from "./library/creation.ts";
import { effects } from "./library/effects.ts";
import { loops } from "./library/loops.ts";
import { concat, einsum, movement, stack } from "./library/movement.ts";
import { losses, operations } from "./library/operations.ts";
import { optimisers } from "./library/optimizers.ts";
import { processes } from "./library/processes.ts";
import { selections } from "./library/selections.ts";
import { Tensor, tensor } from "./tensor.ts";
import { copy, fill } from "./writes.ts";

export { useGpus } from "./devices.ts";
export { useTiers } from "./engine/kernel.ts";
export { AutogradError, DeviceError, TraceError } from "./errors.ts";
export { Tensor };

const { select, minimum, maximum, pow, matmul } = operations;
const { map, each, fold, scan, batches, tabulate, iterate, iterateUntil } = loops;

/** Each takes the tensor as its first argument. */
export const methods = {
  ...operations,
  ...movement,
  ...selections,
  ...losses,
  ...{ map, each, fold, scan, batches },
  ...{ backward, copy, fill },
  zerosLike: creation.zerosLike,
  shard: processes.shard,
  text: effects.text,
  stopGradient: optimisers.stopGradient,
};

export const functions = {
  tensor,
  ...creation,
  ...losses,
  ...optimisers,
  ...processes,
  ...effects,
  ...{ concat, stack, einsum, select, minimum, maximum, pow, matmul },
  ...{ tabulate, fold, scan, iterate, iterateUntil },
  ...{ jit, vmap, grad, valueAndGrad, vjp, jvp, noGrad },
};

for (const [name, perform] of Object.entries<(self: Tensor, ...values: unknown[]) => unknown>(methods)) {
  const { [name]: value } = {
    [name](this: Tensor, ...values: unknown[]) {
      return perform(this, ...values);
    },
  };
  Object.defineProperty(Tensor.prototype, name, { value, writable: true, configurable: true });
}
