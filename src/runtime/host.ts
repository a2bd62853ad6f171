// Makes an `Executable` of a function on tensors in JavaScript's memory, such as the interpreter.
import type { Signature } from "../abi/signature.ts";
import type { Executable, StoredLeaf, Tree, Wrap } from "./executable.ts";
import { fromHost, Storage, toHost } from "./storage.ts";
import { fromLeaves, isList, isTensor, type Leaf, type Value } from "./value.ts";

export const storedLeaf = (leaf: Leaf): StoredLeaf =>
  typeof leaf === "string" ? leaf : "data" in leaf ? fromHost(leaf) : leaf.map(storedLeaf);

const hostLeaf = (leaf: StoredLeaf): Leaf =>
  typeof leaf === "string" ? leaf : "storage" in leaf ? toHost(leaf) : leaf.map(hostLeaf);

/** A result may be an argument, a constant or another result, and its new owner is free to write to it. */
function copied<Tensor>(value: Value, wrap: Wrap<Tensor>): Tree<Tensor> {
  if (typeof value === "string") return value;
  if (isList(value)) return value.map((item) => copied(item, wrap));
  if (isTensor(value)) return wrap(Storage.of(value.dtype, value.data.slice()), value.shape);
  return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, copied(field, wrap)]));
}

export const hostExecutable = (
  signature: Signature,
  call: (sizes: readonly number[], leaves: readonly Leaf[]) => readonly Leaf[],
): Executable => ({
  signature,
  run: (sizes, leaves, wrap) => copied(fromLeaves(signature.result, call(sizes, leaves.map(hostLeaf))), wrap),
});
