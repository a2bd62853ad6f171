// Takes tensors to another device: as an operation, which has a derivative and can be traced, or in place.
import type { Tree, Wrap } from "../runtime/executable.ts";
import type { Storage, StoredTensor } from "../runtime/storage.ts";
import { apply } from "./apply.ts";
import { copyOn, type Device } from "./devices.ts";
import { type Kind, kindOf, operandName } from "./engine/form.ts";
import { Memo } from "./engine/memo.ts";
import { Plan } from "./engine/plan.ts";
import type { Leaf } from "./history.ts";
import { asTensor } from "./library/roles.ts";
import { type Tensor, typed } from "./tensor.ts";

/** To the language it is the identity, and to run it takes no kernel. */
class Transfer extends Plan {
  constructor(
    from: Kind,
    private readonly to: Kind,
  ) {
    const device = to.device === "cpu" ? from.device : to.device;
    super("to", { body: operandName(0), operands: [from], sizes: [], device }, [to]);
  }

  override run<Result>([{ storage, shape }]: readonly StoredTensor[], wrap: Wrap<Result>): Tree<Result> {
    return wrap(copyOn(this.to.device, storage), shape);
  }
}

const transfers = new Memo<Transfer>(2048);

/** A copy. One of the two places is a GPU. */
export function transfer(x: Tensor, device: Device): Tensor {
  const branch = transfers.root.next(x.kind).next(device);
  branch.value ??= new Transfer(x.kind, kindOf(x.dtype, x.shape, device));
  return apply(branch.value, [x])[0];
}

/**
 * Gives each tensor new memory on the device, so that whoever holds it need not be told. Those that shared memory or a
 * gradient still do, and a gradient comes along. Nothing changes unless there is room for all.
 */
export function relocate(given: readonly unknown[], device: Device): void {
  const copies = new Map<Storage, Storage>();
  const copyOf = ({ storage, dtype, shape }: Tensor): Tensor => {
    const copy = copies.get(storage) ?? copyOn(device, storage);
    copies.set(storage, copy);
    return typed(copy, kindOf(dtype, shape, device));
  };
  const strays = [...new Set(given)].map((x) => asTensor("to", x)).filter((x) => x.device !== device);
  const leaves = new Map<Leaf, Leaf>();
  const moved = strays.map((x) => {
    const [{ history }, copy] = [x, copyOf(x)];
    if (history?.origin !== "leaf") return copy;
    const { gradient, kind } = history;
    const leaf = leaves.get(history) ?? {
      ...history,
      owner: strays.includes(history.owner) ? history.owner : x,
      kind: kindOf(kind.dtype, kind.shape, device),
      gradient: gradient && copyOf(gradient),
    };
    leaves.set(history, leaf);
    copy.history = leaf;
    return copy;
  });
  for (const [position, x] of strays.entries()) Object.assign(x, moved[position]);
}
