// Makes an `Executable` of a function on tensors in JavaScript's memory, such as the interpreter.
import type { Signature } from "../../abi/signature.ts";
import { bytesOf } from "../../base/bytes.ts";
import type { Elements, HostTensor } from "../../base/dtype.ts";
import type { Donation } from "../../runtime/donation.ts";
import type { Executable, Tree, Wrap } from "../../runtime/executable.ts";
import { type AddressSpace, Storage, type StoredLeaf, type StoredTensor, toHost } from "../../runtime/storage.ts";
import { fromLeaves, isList, isTensor, type Leaf, type Value } from "../../runtime/value.ts";

/** An array that no caller has seen, so that a call to which it is donated may write to it. */
class Unseen implements AddressSpace {
  constructor(readonly elements: Elements) {}

  read(_: number, into: Elements): void {
    bytesOf(into).set(bytesOf(this.elements));
  }
}

/** The leaves and results of one call. */
class Exchange {
  /** The tensors and sequences that the call may change. */
  readonly given: object[] = [];
  /** The arrays of the given tensors, until a result has taken each. */
  private readonly spare = new Set<Elements>();

  constructor(private readonly donation: Donation | undefined) {}

  readonly leaf = (leaf: StoredLeaf): Leaf => {
    if (typeof leaf === "string") return leaf;
    if ("storage" in leaf && !leaf.isDonated) return toHost(leaf);
    const own = "storage" in leaf ? this.donated(leaf) : leaf.map(this.leaf);
    this.given.push(own);
    return own;
  };

  private donated({ storage, shape }: StoredTensor): HostTensor {
    const { space, dtype } = storage;
    const isOwn = space instanceof Unseen && this.donation?.handOver(storage, space);
    const data = isOwn ? space.elements : storage.read().slice();
    this.spare.add(data);
    return { dtype, shape, data };
  }

  /** Any other result may be an argument, a constant or another result, and its new owner is free to write to it. */
  result<Tensor>(value: Value, wrap: Wrap<Tensor>): Tree<Tensor> {
    if (typeof value === "string") return value;
    if (isList(value)) return value.map((item) => this.result(item, wrap));
    if (!isTensor(value)) {
      return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, this.result(field, wrap)]));
    }
    const { dtype, data, shape } = value;
    const [isHeir, isSpare] = [this.donation?.isHeir(dtype, data.length), this.spare.delete(data)];
    if (!isHeir && !isSpare) return wrap(Storage.of(dtype, data.slice()), shape);
    const space = new Unseen(isSpare ? data : data.slice());
    return wrap(Storage.leased(dtype, data.length, space, 0, space), shape);
  }
}

export const hostExecutable = (
  signature: Signature,
  call: (sizes: readonly number[], leaves: readonly Leaf[], given: readonly object[]) => readonly Leaf[],
): Executable => ({
  signature,
  run(sizes, leaves, wrap, donation) {
    const exchange = new Exchange(donation);
    const results = call(sizes, leaves.map(exchange.leaf), exchange.given);
    return exchange.result(fromLeaves(signature.result, results), wrap);
  },
});
